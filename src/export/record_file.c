#include "export/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

typedef char numbered_path[PATH_MAX + 16];

static bool fail(struct record_file *file, const char *path, int error)
{
    if ((file->in_the_way = error == -EEXIST))
        FORMAT(file->error, "%s exists, and is left as it is", path);
    else
        FORMAT(file->error, "cannot write %s: %s", *path ? path : "the recording", output_error_text(error));
    return false;
}

static bool rotates(const struct record_rules *rules)
{
    return rules->most_bytes || rules->longest_ns;
}

static const char *path_of(const struct record_file *file, unsigned age, numbered_path path)
{
    return age ? format_into(path, sizeof(numbered_path), "%s.%u", file->output.path, age) : file->output.path;
}

static bool is_other_than_recording(const char *path)
{
    char start[SIGNATURE_BYTES];
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

    if (fd < 0)
        return errno != ENOENT;
    bool other =
        read(fd, start, sizeof(start)) != sizeof(start) || memcmp(start, RECORDING_SIGNATURE, sizeof(start)) != 0;
    close(fd);
    return other;
}

/* Rotation ends by deleting a file, so it moves nothing but recordings. */
static bool may_rotate(struct record_file *file)
{
    numbered_path buffer;

    for (unsigned age = 0; !file->rules.overwrite && age <= file->rules.keep; age++)
        if (is_other_than_recording(path_of(file, age, buffer)))
            return fail(file, path_of(file, age, buffer), -EEXIST);
    return true;
}

static bool rotate(struct record_file *file)
{
    numbered_path from, to;

    if (access(file->output.path, F_OK) != 0)
        return true;
    if (!may_rotate(file))
        return false;
    for (unsigned age = file->rules.keep; age; age--)
        if (rename(path_of(file, age - 1, from), path_of(file, age, to)) != 0 && errno != ENOENT)
            return fail(file, to, -errno);
    return true;
}

bool record_file_open(struct record_file *file, const char *path, const struct record_rules *rules)
{
    *file = (struct record_file){ .rules = *rules };
    int error = output_prepare(&file->output, path, !rules->overwrite && !rotates(rules));
    if (error)
        return fail(file, path, error);
    if (rotates(rules) && !file->output.is_file) {
        FORMAT(file->error, "%s is not a regular file, so it cannot be rotated", path);
        return false;
    }
    return !rotates(rules) || may_rotate(file);
}

static bool write_out(struct record_file *file)
{
    struct bytes *out = &file->recorder.out;
    int error = output_begin(&file->output);

    if (!error) {
        fwrite(out->items, 1, out->count, file->output.stream);
        error = output_end(&file->output);
    }
    file->bytes += error ? 0 : out->count;
    out->count = 0;
    return !error || fail(file, file->output.path, error);
}

static bool finish(struct record_file *file)
{
    file->recorder.out.count = 0;
    recorder_end(&file->recorder);
    bool written = write_out(file);
    output_close(&file->output);
    return written;
}

static bool encode(struct record_file *file, const struct snapshot *snapshot)
{
    if (!file->samples) {
        recorder_begin(&file->recorder);
        file->begun_ns = snapshot->at.now_ns;
    }
    if (recorder_add(&file->recorder, snapshot))
        return true;
    FORMAT(file->error, "a sample is beyond the limit of %zu MiB; record fewer tables", FRAME_MAX_BYTES >> 20);
    return false;
}

static bool would_overfill(const struct record_file *file, const struct snapshot *snapshot)
{
    const struct record_rules *rules = &file->rules;

    return (rules->most_bytes && file->bytes + file->recorder.out.count + FRAME_HEADER_BYTES > rules->most_bytes) ||
           (rules->longest_ns && snapshot->at.now_ns - file->begun_ns >= rules->longest_ns);
}

bool record_file_add(struct record_file *file, const struct snapshot *snapshot)
{
    if (!encode(file, snapshot))
        return false;
    if (file->samples && would_overfill(file, snapshot)) {
        if (!finish(file))
            return false;
        file->samples = file->bytes = 0;
        if (!encode(file, snapshot))
            return false;
    }
    if ((!file->samples && rotates(&file->rules) && !rotate(file)) || !write_out(file))
        return false;
    file->samples++;
    return true;
}

bool record_file_close(struct record_file *file)
{
    bool sound = !*file->error && (!file->samples || finish(file));

    output_close(&file->output);
    recorder_free(&file->recorder);
    return sound;
}
