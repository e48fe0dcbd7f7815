#include "backend/host/hwmon.h"

#include "base/text.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

/* A sensor that is missing, such as that of a copper cable, reads 0. */
static float read_celsius(struct io *io, const char *stem, const char *suffix)
{
    uint64_t millidegrees;

    if (file_number(io, &millidegrees, "%s_%s", stem, suffix) || !millidegrees || millidegrees > 200000)
        return NAN;
    return (float)millidegrees / 1000;
}

/* The first sensor that is not a module's is the chip's. */
static void list_folder(struct hwmon *hwmon, struct io *io, const char *folder)
{
    char label[64], path[PATH_SIZE];
    name_list files;

    file_names(io, &files, "%s", folder);
    LIST_EACH (file, files) {
        if (fnmatch("temp*_input", *file, 0) != 0)
            continue;
        int stem = (int)(strlen(*file) - strlen("_input"));
        file_text(io, label, sizeof(label), "%s/%.*s_label", folder, stem, *file);
        struct hwmon_sensor *sensor = strcasestr(label, "module") ? &hwmon->module : &hwmon->chip;
        if (!sensor->stem)
            sensor->stem = name_of(FORMAT(path, "%s/%.*s", folder, stem, *file));
    }
    name_list_free(&files);
}

void hwmon_list(struct hwmon *hwmon, const struct device *device)
{
    const struct hwmon_sensor none = { .celsius = NAN, .critical = NAN };
    unsigned exhausted = file_exhaustion_count();
    char path[PATH_SIZE];
    name_list folders;

    if (hwmon->is_listed)
        return;
    hwmon->chip = hwmon->module = none;
    file_names(device->backend->io, &folders, "%s/device/hwmon", device->path);
    LIST_EACH (folder, folders)
        list_folder(hwmon, device->backend->io, FORMAT(path, "%s/device/hwmon/%s", device->path, *folder));
    name_list_free(&folders);
    /* Nothing tells which port a module's sensor belongs to. */
    if (device->ports.count > 1)
        hwmon->module = none;
    hwmon->is_listed = exhausted == file_exhaustion_count();
}

void hwmon_read(struct hwmon_sensor *sensor, struct io *io)
{
    if (!sensor->stem)
        return;
    sensor->celsius = read_celsius(io, sensor->stem, "input");
    if (!sensor->has_been_read)
        sensor->critical = read_celsius(io, sensor->stem, "crit");
    sensor->has_been_read = true;
}
