#include "recording/file_reader.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void recording_reader_plan(struct recording_reader *reader, const struct span *span, const char *followed)
{
    const struct sample_index *index = &reader->seeker.index;
    struct stretch growth = { .first = index->end, .end = NEVER };

    reader->stretches.count = reader->stretches_begun = 0;
    reader->stretch = (struct stretch){ 0 };
    span_find(span, index, &reader->stretches);
    if (!followed)
        return;
    follower_start(&reader->follower, followed, reader->seeker.fd);
    LIST_EACH (stretch, reader->stretches)
        *stretch = (struct stretch){ stretch->begin, stretch->first, MIN(stretch->end, index->end), .is_last = false };
    LIST_EACH (place, index->places) {
        if (sample_end_offset(place) == index->end) {
            growth.begin = sample_key_offset(place);
            reader->last_ns = place->frame.time_ns;
        }
    }
    *LIST_PUSH(reader->stretches) = growth;
}

bool recording_reader_is_live(const struct recording_reader *reader)
{
    return *reader->follower.path && reader->stretches_begun == reader->stretches.count;
}

static void go_to(struct recording_reader *reader, uint64_t offset)
{
    decoder_jump(&reader->decoder);
    reader->decoder.begun = offset;
    reader->decoder.closed = false;
    reader->at = reader->sample_end = offset;
}

static void begin_stretch(struct recording_reader *reader, struct stretch stretch)
{
    reader->stretch = stretch;
    reader->retried_at = NEVER;
    reader->decoder.next_key_distance = 0;
    go_to(reader, stretch.begin);
}

static bool next_stretch(struct recording_reader *reader)
{
    reader->cut_short = (reader->stretch.is_last || !reader->seekable) && !reader->decoder.closed;
    if (reader->stretches_begun == reader->stretches.count)
        return false;
    begin_stretch(reader, reader->stretches.items[reader->stretches_begun++]);
    return true;
}

/* The file kept its start and lost its end, so what the recorder adds comes after the samples that are left. */
static void find_new_end(struct recording_reader *reader)
{
    struct stretch growth = { .end = NEVER };

    seeker_rebuild_index(&reader->seeker);
    LIST_EACH (place, reader->seeker.index.places)
        if (place->frame.time_ns <= reader->last_ns)
            growth =
                (struct stretch){ .begin = sample_key_offset(place), .first = sample_end_offset(place), .end = NEVER };
    begin_stretch(reader, growth);
}

/* At the end of a followed file. False if there was nothing to do but wait. */
static bool keep_up(struct recording_reader *reader)
{
    bool was_left_behind = reader->left_behind;
    struct stat file;

    if (was_left_behind && follower_move_on(&reader->follower, reader->last_ns)) {
        reader->left_behind = false;
        begin_stretch(reader, (struct stretch){ .end = NEVER });
        return true;
    }
    /* A recorder that starts again writes over the closing mark, or over half a sample. */
    go_to(reader, reader->sample_end);
    reader->left_behind = follower_is_left_behind(&reader->follower);
    if (!reader->left_behind && fstat(reader->seeker.fd, &file) == 0 && (uint64_t)file.st_size < reader->sample_end)
        find_new_end(reader);
    return reader->left_behind && !was_left_behind;
}

static ssize_t read_more(struct recording_reader *reader)
{
    if (!reader->seekable)
        return decoder_read(&reader->decoder, reader->seeker.fd);
    uint64_t left = reader->stretch.end - MIN(reader->at, reader->stretch.end);
    ssize_t got = left ? decoder_read_at(&reader->decoder, reader->seeker.fd, reader->at, left) : 0;
    if (got > 0 && recording_reader_is_live(reader) && !follower_is_intact(&reader->follower))
        return 0;
    reader->at += (uint64_t)MAX(got, 0);
    return got;
}

static bool take_sample(struct recording_reader *reader)
{
    reader->sample_end = reader->at - decoder_unused(&reader->decoder);
    if (reader->seekable && reader->sample_end <= reader->stretch.first)
        return false;
    reader->last_ns = reader->decoder.snapshot.wall_ns;
    return true;
}

/* What looks like damage at the end of a followed file may be bytes that were written over after we read them. */
static bool read_again(struct recording_reader *reader)
{
    if (!recording_reader_is_live(reader) || reader->retried_at == reader->sample_end)
        return false;
    go_to(reader, reader->retried_at = reader->sample_end);
    return true;
}

/* False every other time. Idleness is told only straight after a look at the file, as a wait can last any time. */
static bool wait_once(struct recording_reader *reader)
{
    reader->waited = !reader->waited;
    if (reader->waited)
        poll(NULL, 0, FOLLOW_PERIOD / MILLISECOND);
    return reader->waited;
}

enum reading recording_reader_next(struct recording_reader *reader)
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
        if (!recording_reader_is_live(reader)) {
            if (!next_stretch(reader))
                return READING_END;
        } else if (!keep_up(reader) && !wait_once(reader)) {
            return READING_IDLE;
        }
    }
}

void recording_reader_free(struct recording_reader *reader)
{
    sample_index_free(&reader->seeker.index);
    decoder_free(&reader->decoder);
    free(reader->stretches.items);
}
