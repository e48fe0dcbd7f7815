#include "recording/file_reader.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void file_reader_plan(struct file_reader *reader, const struct time_range *times, const char *followed)
{
    const struct sample_index *index = &reader->seeker.index;
    struct byte_range growth = { .first = index->end, .end = NEVER };

    reader->ranges.count = reader->ranges_begun = 0;
    reader->range = (struct byte_range){ 0 };
    time_range_find(times, index, &reader->ranges);
    if (!followed)
        return;
    follower_start(&reader->follower, followed, reader->seeker.fd);
    LIST_EACH (range, reader->ranges) {
        range->end = MIN(range->end, index->end);
        range->is_last = false;
    }
    LIST_EACH (sample, index->samples) {
        if (sample_end_offset(sample) == index->end) {
            growth.begin = sample_key_offset(sample);
            reader->last_ns = sample->frame.time_ns;
        }
    }
    *LIST_PUSH(reader->ranges) = growth;
}

bool file_reader_is_live(const struct file_reader *reader)
{
    return *reader->follower.path && reader->ranges_begun == reader->ranges.count;
}

static void go_to(struct file_reader *reader, uint64_t offset)
{
    decoder_jump(&reader->decoder);
    reader->decoder.begun = offset;
    reader->decoder.closed = false;
    reader->at = reader->sample_end = offset;
}

static void begin_range(struct file_reader *reader, struct byte_range range)
{
    reader->range = range;
    reader->retried_at = NEVER;
    reader->decoder.next_key_distance = 0;
    go_to(reader, range.begin);
}

static bool next_range(struct file_reader *reader)
{
    reader->cut_short = (reader->range.is_last || !reader->seekable) && !reader->decoder.closed;
    if (reader->ranges_begun == reader->ranges.count)
        return false;
    begin_range(reader, reader->ranges.items[reader->ranges_begun++]);
    return true;
}

/* The file was truncated part-way, so the recorder appends after the samples that are left. */
static void find_new_end(struct file_reader *reader)
{
    struct byte_range growth = { .end = NEVER };

    seeker_rebuild_index(&reader->seeker);
    LIST_EACH (sample, reader->seeker.index.samples)
        if (sample->frame.time_ns <= reader->last_ns)
            growth = (struct byte_range){ .begin = sample_key_offset(sample),
                                          .first = sample_end_offset(sample),
                                          .end = NEVER };
    begin_range(reader, growth);
}

/* Called at the end of a followed file. Returns false if there is nothing to do but wait. */
static bool check_for_rotation(struct file_reader *reader)
{
    bool was_left_behind = reader->left_behind;
    struct stat file;

    if (was_left_behind && follower_move_on(&reader->follower, reader->last_ns)) {
        reader->left_behind = false;
        begin_range(reader, (struct byte_range){ .end = NEVER });
        return true;
    }
    /* A restarted recorder overwrites the closing mark or an incomplete sample, so read those bytes again. */
    go_to(reader, reader->sample_end);
    reader->left_behind = follower_is_left_behind(&reader->follower);
    if (!reader->left_behind && fstat(reader->seeker.fd, &file) == 0 && (uint64_t)file.st_size < reader->sample_end)
        find_new_end(reader);
    return reader->left_behind && !was_left_behind;
}

static ssize_t read_more(struct file_reader *reader)
{
    if (!reader->seekable)
        return decoder_read(&reader->decoder, reader->seeker.fd);
    uint64_t left = reader->range.end - MIN(reader->at, reader->range.end);
    ssize_t got = left ? decoder_read_at(&reader->decoder, reader->seeker.fd, reader->at, left) : 0;
    if (got > 0 && file_reader_is_live(reader) && !follower_is_intact(&reader->follower))
        return 0;
    reader->at += (uint64_t)MAX(got, 0);
    return got;
}

static bool take_sample(struct file_reader *reader)
{
    reader->sample_end = reader->at - decoder_unused(&reader->decoder);
    if (reader->seekable && reader->sample_end <= reader->range.first)
        return false;
    reader->last_ns = reader->decoder.snapshot.wall_ns;
    return true;
}

/* What looks like damage at the end of a followed file may be bytes that were written over after we read them. */
static bool read_again(struct file_reader *reader)
{
    if (!file_reader_is_live(reader) || reader->retried_at == reader->sample_end)
        return false;
    go_to(reader, reader->retried_at = reader->sample_end);
    return true;
}

/*
 * Sleeps and returns true on every second call. The file is thus checked again before READING_IDLE is returned, since
 * the sleep may have lasted any time.
 */
static bool wait_once(struct file_reader *reader)
{
    reader->waited = !reader->waited;
    if (reader->waited)
        poll(NULL, 0, FOLLOW_PERIOD / MILLISECOND);
    return reader->waited;
}

enum reading file_reader_next(struct file_reader *reader)
{
    for (;;) {
        enum decoder_step step = decoder_next(&reader->decoder);
        if (step == DECODER_SAMPLE && take_sample(reader))
            return READING_SAMPLE;
        if (step == DECODER_DAMAGED && !read_again(reader))
            return READING_DAMAGED;
        if (step == DECODER_REFUSED)
            return READING_FAILED;
        ssize_t got = step == DECODER_NEEDS_INPUT ? read_more(reader) : 1;
        if (got < 0 && errno != EINTR) {
            FORMAT(reader->decoder.problem, "%s", strerror(errno));
            return READING_FAILED;
        }
        if (got)
            continue;
        if (!file_reader_is_live(reader)) {
            if (!next_range(reader))
                return READING_END;
        } else if (!check_for_rotation(reader) && !wait_once(reader)) {
            return READING_IDLE;
        }
    }
}

void file_reader_free(struct file_reader *reader)
{
    sample_index_free(&reader->seeker.index);
    decoder_free(&reader->decoder);
    free(reader->ranges.items);
}
