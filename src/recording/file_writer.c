#include "recording/file_writer.h"

#include "export/file_lock.h"
#include "recording/codec/decode.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool lacks_room(const struct file_writer *file, int error)
{
    /* Without rotation, a file that has reached the size limit of the system can never grow again. */
    return file->output.is_file &&
           (error == -ENOSPC || error == -EDQUOT || (error == -EFBIG && rotation_is_on(&file->rules)));
}

static bool fail(struct file_writer *file, const char *path, int error)
{
    file->out_of_room = lacks_room(file, error);
    if ((file->in_the_way = error == -EEXIST))
        FORMAT(file->error, "%s exists, and is left as it is", path);
    else
        FORMAT(file->error, "cannot write %s: %s", *path ? path : "the recording", output_error_text(error));
    return false;
}

/* On failure, the file still ends with a whole sample. */
static int append(struct file_writer *file, const uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(file->fd, bytes + done, size - done);
        if (written <= 0) {
            int error = written ? -errno : -EIO;
            return done && ftruncate(file->fd, (off_t)file->bytes) != 0 ? -errno : error;
        }
        done += (size_t)written;
    }
    file->bytes += size;
    return 0;
}

/* Readers can still read every sample of a file that lacks its closing mark, so a full disk is no error here. */
static int append_mark(struct file_writer *file, const struct frame *mark)
{
    uint8_t bytes[FRAME_HEADER_BYTES];

    frame_put(bytes, mark);
    int error = file->continues && file->bytes ? append(file, bytes, sizeof(bytes)) : 0;
    return lacks_room(file, error) ? 0 : error;
}

static void release_file(struct file_writer *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
    file->examined = file->continues = false;
}

/* Opens and locks the file that is at the path now, if there is one. */
static int claim_existing(struct file_writer *file)
{
    const char *path = file->output.path;
    enum file_kind kind = file_kind_of(path);

    if (kind == FILE_MISSING)
        return 0;
    if (kind == FILE_FOREIGN && !(file->rules.overwrite && rotation_is_on(&file->rules)))
        return -EEXIST;
    /* A recorder of release 0.1.0 takes no lock, and would write over our samples. */
    if (kind == FILE_RECORDING && file_is_open_for_writing(path))
        return -EBUSY;
    if ((file->fd = open(path, O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)) < 0)
        return -errno;
    /* If it is no longer at the path, another recorder has just rotated it. */
    if (file_claim(file->fd, FILE_RECORDED) && file_is_at_path(file->fd, path))
        return 0;
    release_file(file);
    return -EBUSY;
}

bool file_writer_open(struct file_writer *file, const char *path, const struct rotation_rules *rules)
{
    numbered_path name;

    *file = (struct file_writer){ .rules = *rules, .fd = -1 };
    int error = output_prepare(&file->output, path, !rules->overwrite && !rotation_is_on(rules));
    if (error && !lacks_room(file, error))
        return fail(file, path, error);
    if (!rotation_is_on(rules))
        return true;
    if (!file->output.is_file) {
        FORMAT(file->error, "%s is not a regular file, so it cannot be rotated", path);
        return false;
    }
    for (unsigned number = 1; !rules->overwrite && number <= rules->keep; number++)
        if (file_kind_of(rotation_name(name, file->output.path, number)) == FILE_FOREIGN)
            return fail(file, name, -EEXIST);
    /* A kill in the middle of a rotation leaves no FILE to take them from. */
    if (!file->output.permissions.known)
        permissions_read(&file->output.permissions, rotation_name(name, file->output.path, 1));
    file->output.keep_existing = true;
    return !(error = claim_existing(file)) || fail(file, file->output.path, error);
}

/* If the file was truncated just before our last write, it holds only that sample and no preamble. */
static bool holds_only_last_sample(const struct file_writer *file, uint64_t size)
{
    const struct byte_buffer *last = &file->encoder.out;
    uint8_t header[FRAME_HEADER_BYTES];

    return size == last->count && pread(file->fd, header, sizeof(header), 0) == sizeof(header) &&
           memcmp(header, last->items, sizeof(header)) == 0;
}

/* Notices what logrotate or a person has done to the file since the last sample. */
static void check_file(struct file_writer *file)
{
    char own_path[32];
    struct stat held;

    if (fstat(file->fd, &held) != 0)
        return;
    bool resized = file->examined && (uint64_t)held.st_size != file->bytes;
    if (!file_is_at_path(file->fd, file->output.path)) {
        file->outside_change = held.st_nlink ? "was moved" : "was removed";
        permissions_read(&file->output.permissions, FORMAT(own_path, "/proc/self/fd/%d", file->fd));
        if (!resized)
            append_mark(file, &(struct frame){ 0 });
        release_file(file);
    } else if (resized) {
        file->outside_change =
            (uint64_t)held.st_size < file->bytes ? "was truncated" : "was written to by another program";
        file->examined = false;
        if (holds_only_last_sample(file, (uint64_t)held.st_size))
            (void)!ftruncate(file->fd, 0);
    }
}

static bool has_same_hosts(const struct round *a, const struct round *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (strcmp(a->items[i].host, b->items[i].host) != 0 || a->items[i].simulated != b->items[i].simulated)
            return false;
    return a->count == b->count;
}

/* Whether it is a recording of these hosts, or holds no sample. */
static bool may_continue(const struct file_writer *file)
{
    struct decoder decoder = { .unwanted = ~(table_set)0 };
    enum decoder_step step = DECODER_NEEDS_INPUT;
    enum file_kind kind = file_kind_of(file->output.path);
    ssize_t got = 0;

    if (kind != FILE_RECORDING)
        return kind == FILE_EMPTY;
    lseek(file->fd, 0, SEEK_SET);
    while ((step = decoder_next(&decoder)) == DECODER_NEEDS_INPUT && (got = decoder_read(&decoder, file->fd)) > 0)
        continue;
    bool fits =
        step == DECODER_SAMPLE ? has_same_hosts(&decoder.round, file->round) : step == DECODER_NEEDS_INPUT && !got;
    decoder_free(&decoder);
    return fits;
}

/* Finds the file's size and age. If we can append to it, removes its closing mark or an incomplete last sample. */
static int examine(struct file_writer *file)
{
    struct sample_index index = { 0 };

    /* --force covers only the file that was there when recording started. */
    if (file->samples && file_kind_of(file->output.path) == FILE_FOREIGN)
        return -EEXIST;
    if ((file->continues = may_continue(file)))
        sample_index_update(&index, file->fd);
    file->bytes = file->continues ? index.end : (uint64_t)lseek(file->fd, 0, SEEK_END);
    file->begun_ns = file->now_ns - rotation_age_ns(&index, &file->rules);
    sample_index_free(&index);
    encoder_force_key(&file->encoder);
    if (file->continues && ftruncate(file->fd, (off_t)file->bytes) != 0)
        return -errno;
    file->examined = true;
    return file->continues || rotation_is_on(&file->rules) ? 0 : -EEXIST;
}

static int find_file(struct file_writer *file)
{
    int error = 0;

    if (file->fd >= 0)
        check_file(file);
    if (file->fd < 0 && (file->samples || rotation_is_on(&file->rules)))
        error = claim_existing(file);
    return error || file->fd < 0 || file->examined ? error : examine(file);
}

static bool encode(struct file_writer *file, bool is_first)
{
    file->encoder.out.count = 0;
    /* Version 1 cannot hold several hosts, so a recording of version 2 is joined on when the second one appears. */
    if (is_first || (file->is_one_host && file->round->count > 1)) {
        encoder_begin(&file->encoder, file->round->count);
        file->is_one_host = file->round->count == 1;
    }
    if (encoder_add_round(&file->encoder, file->round))
        return true;
    FORMAT(file->error, "a sample is beyond the limit of %zu MiB, or %zu MiB in memory; record fewer tables%s",
           FRAME_MAX_BYTES >> 20, ROUND_MAX_BYTES >> 20, file->round->count > 1 ? " or hosts" : "");
    return false;
}

static int write_stream(struct file_writer *file)
{
    int error = output_begin(&file->output);

    if (error)
        return error;
    fwrite(file->encoder.out.items, 1, file->encoder.out.count, file->output.stream);
    return output_end(&file->output);
}

static int rotate_out(struct file_writer *file, const struct frame *mark)
{
    int error = append_mark(file, mark);

    /* Sync this file before the oldest is deleted, so that a crash cannot lose both. */
    fdatasync(file->fd);
    file->examined = false;
    return error ? error : rotation_shift(file->output.path, &file->rules);
}

/* The new file is on disk before the full one is renamed, and is in place before any file is deleted. */
static int begin_file(struct file_writer *file, const struct frame *mark)
{
    struct output *output = &file->output;
    bool rotates = file->fd >= 0;
    int error = output_begin(output);

    if (error)
        return error;
    int fd = fcntl(fileno(output->stream), F_DUPFD_CLOEXEC, 0);
    fwrite(file->encoder.out.items, 1, file->encoder.out.count, output->stream);
    error = fd < 0 ? -errno : !file_claim(fd, FILE_RECORDED) ? -EBUSY : output_sync(output);
    if (!error && rotates)
        error = rotate_out(file, mark);
    error = error ? output_abandon(output, error) : output_end(output);
    output_close(output);
    if (error) {
        if (fd >= 0)
            close(fd);
        return error;
    }
    release_file(file);
    fcntl(fd, F_SETFL, O_APPEND);
    file->fd = fd;
    file->examined = file->continues = output->keep_existing = true;
    file->bytes = file->encoder.out.count;
    file->begun_ns = file->now_ns;
    if (rotates)
        rotation_prune(output->path, &file->rules);
    return 0;
}

static bool add_to_file(struct file_writer *file)
{
    const struct rotation_rules *rules = &file->rules;
    int error = find_file(file);

    if (error)
        return fail(file, file->output.path, error);
    if (!encode(file, !file->continues || !file->bytes))
        return false;
    struct frame mark = { .full_age_ns = file->now_ns - file->begun_ns,
                          .full_bytes = file->bytes + file->encoder.out.count + FRAME_HEADER_BYTES };
    bool full = file->continues && file->bytes &&
                ((rules->most_bytes && mark.full_bytes > rules->most_bytes) ||
                 (rules->longest_ns && mark.full_age_ns >= rules->longest_ns));
    if (full && !encode(file, true))
        return false;
    error = full || !file->continues ? begin_file(file, &mark)
                                     : append(file, file->encoder.out.items, file->encoder.out.count);
    /* Two recorders that start together both find the path free. */
    if (error == -EEXIST && file_is_claimed(file->output.path, FILE_RECORDED))
        error = -EBUSY;
    return !error || fail(file, file->output.path, error);
}

static bool add_to_stream(struct file_writer *file)
{
    if (!encode(file, !file->samples))
        return false;
    int error = write_stream(file);
    file->bytes += file->encoder.out.count;
    return !error || fail(file, "", error);
}

bool file_writer_add_round(struct file_writer *file, const struct round *round, uint64_t now_ns)
{
    file->round = round;
    file->now_ns = now_ns;
    *file->error = '\0';
    file->in_the_way = file->out_of_room = false;
    file->outside_change = NULL;
    bool written = (file->output.is_file ? add_to_file : add_to_stream)(file);
    file->samples += written;
    /* The next sample cannot build on one that is not in the file. */
    if (!written)
        encoder_force_key(&file->encoder);
    return written;
}

bool file_writer_add(struct file_writer *file, const struct snapshot *snapshot)
{
    return file_writer_add_round(file, ROUND_OF(snapshot), snapshot->at.now_ns);
}

int file_writer_descriptor(const struct file_writer *file)
{
    if (!file->output.is_file)
        return fileno(file->output.stream);
    return file->examined && file->continues && file->bytes ? file->fd : -1;
}

bool file_writer_close(struct file_writer *file)
{
    int error = 0;

    if (file->output.is_file && file->examined)
        check_file(file);
    if (file->output.is_file && file->examined) {
        error = append_mark(file, &(struct frame){ 0 });
    } else if (!file->output.is_file && file->samples && !*file->error) {
        file->encoder.out.count = 0;
        encoder_end(&file->encoder);
        error = write_stream(file);
    }
    if (error && !*file->error)
        fail(file, file->output.path, error);
    release_file(file);
    encoder_free(&file->encoder);
    return !*file->error;
}
