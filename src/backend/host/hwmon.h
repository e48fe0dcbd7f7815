/* The temperatures that an adapter's driver offers through hwmon. They need no privilege. */
#pragma once

#include "backend/device/device.h"

struct hwmon_sensor {
    const char *stem;        /* the path of its files, up to the underscore; NULL if there is no such sensor */
    float celsius, critical; /* NAN if unknown */
    bool has_been_read;
};

/* Zeroed means not listed yet. */
struct hwmon {
    struct hwmon_sensor chip, module;
    bool is_listed;
};

/* Finds the sensors, the first time that it is called. */
void hwmon_list(struct hwmon *hwmon, const struct device *device);
/* Each reading is a firmware command, and the first takes another for the critical temperature. */
void hwmon_read(struct hwmon_sensor *sensor, struct io *io);
