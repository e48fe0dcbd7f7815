/* The temperatures that an adapter's driver offers through hwmon. They need no privilege. */
#pragma once

#include "backend/device/device.h"

struct hwmon_sensor {
    const char *input;       /* the path of its file; NULL if there is no such sensor */
    float celsius, critical; /* NAN if unknown */
};

/* Zeroed means not listed yet. */
struct hwmon {
    struct hwmon_sensor chip, module;
    bool is_listed;
};

/* Finds the sensors and their critical temperatures, the first time that it is called. */
void hwmon_list(struct hwmon *hwmon, const struct device *device);
/* Each reading is a firmware command. */
void hwmon_read(struct hwmon_sensor *sensor, struct io *io);
