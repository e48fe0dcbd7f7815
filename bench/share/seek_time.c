/*
 * seek-time MINUTE DAY: repeats a minute's recording, with its times moved on, into a day's. Prints the mean seconds
 * that a seek takes in each: finding a random time in the file, and decoding every table of that sample.
 */
#include "model/time_parse.h"
#include "recording/file_writer.h"
#include "recording/seek.h"
#include "recording/snapshot_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { DAY_SAMPLES = 86400, SEEKS = 300 };

static void require(bool condition, const char *problem)
{
    if (!condition) {
        fprintf(stderr, "seek-time: %s\n", problem);
        exit(EXIT_FAILURE);
    }
}

static void write_day(const char *minute_path, const char *day_path)
{
    static struct file_writer day;
    LIST(struct snapshot) samples = { 0 };
    char error[ERROR_SIZE];
    struct snapshot_file *file = snapshot_file_open(minute_path, error);

    require(file, error);
    struct sample_stream *minute = snapshot_file_stream(file);
    while (minute->next(minute, NULL, true, LIST_PUSH(samples)))
        continue;
    require(--samples.count && !minute->error, "the minute's recording cannot be read");
    require(file_writer_open(&day, day_path, &(struct rotation_rules){ .overwrite = true }), day.error);
    for (uint64_t second = 0; second < DAY_SAMPLES; second++) {
        struct snapshot sample = samples.items[second % samples.count];
        sample.wall_ns = samples.items[0].wall_ns + second * SECOND;
        require(file_writer_add(&day, &sample), day.error);
    }
    require(file_writer_close(&day), day.error);
    LIST_EACH (sample, samples)
        snapshot_release(sample);
    free(samples.items);
    snapshot_file_close(file);
}

static double seek_seconds(const char *path)
{
    struct seeker seeker = { .fd = open(path, O_RDONLY | O_CLOEXEC) };
    struct sample_position first = { 0 }, last = { 0 }, found = { 0 };

    seeker_update_index(&seeker);
    require(seeker_first(&seeker, &first) && seeker_find(&seeker, NEVER, &last), "a recording holds no sample");
    uint64_t start_ns = time_monotonic_ns();
    for (uint64_t i = 0; i < SEEKS; i++) {
        uint64_t time_ns = first.frame.time_ns + hash_mix(i) % (last.frame.time_ns - first.frame.time_ns + 1);
        struct decoder decoder = { 0 };
        require(seeker_find(&seeker, time_ns, &found) &&
                    seeker_load(&seeker, &found, &decoder, &(struct sample_position){ 0 }) &&
                    time_ns - decoder.snapshot.wall_ns < 2 * SECOND,
                "a seek missed");
        decoder_free(&decoder);
    }
    close(seeker.fd);
    sample_index_free(&seeker.index);
    return to_seconds(time_monotonic_ns() - start_ns) / SEEKS;
}

int main(int argc, char **argv)
{
    require(argc == 3, "usage: seek-time MINUTE DAY");
    write_day(argv[1], argv[2]);
    printf("%g %g\n", seek_seconds(argv[1]), seek_seconds(argv[2]));
    return EXIT_SUCCESS;
}
