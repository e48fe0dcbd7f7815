#include "recording/sample_index.h"

#include "recording/codec/decode.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SEARCH_BYTES = 16 << 10 };

/* What starts at an offset. */
struct item {
    enum { ITEM_NOTHING, ITEM_SIGNATURE, ITEM_HEADER } kind;
    struct sample_position sample;
};

static struct item item_at(int fd, uint64_t offset)
{
    uint8_t bytes[FRAME_HEADER_BYTES];
    struct item item = { .sample.offset = offset };
    ssize_t got = pread(fd, bytes, sizeof(bytes), (off_t)offset);

    if (got >= SIGNATURE_BYTES && memcmp(bytes, RECORDING_SIGNATURE, SIGNATURE_BYTES) == 0)
        item.kind = ITEM_SIGNATURE;
    else if (got == sizeof(bytes) && frame_find(bytes, sizeof(bytes), &item.sample.frame) == 0)
        item.kind = ITEM_HEADER;
    return item;
}

/* Finds the first signature or header at or after that offset. */
static struct item search(int fd, uint64_t offset)
{
    uint8_t chunk[SEARCH_BYTES];
    struct frame frame;

    for (ssize_t got; (got = pread(fd, chunk, sizeof(chunk), (off_t)offset)) >= FRAME_HEADER_BYTES;
         offset += (size_t)got - FRAME_HEADER_BYTES + 1) {
        size_t at = frame_find(chunk, (size_t)got, &frame);
        const uint8_t *signature = memmem(chunk, at, RECORDING_SIGNATURE, SIGNATURE_BYTES);
        if (signature || at < (size_t)got)
            return item_at(fd, offset + (signature ? (size_t)(signature - chunk) : at));
    }
    return (struct item){ 0 };
}

/*
 * After the clock was set back, release 0.1.0 gave each header the time of the one before plus 1 ns, even from one
 * file to the next. The true time is then only inside the sample.
 */
static uint64_t true_time(int fd, const struct sample_position *sample)
{
    uint64_t time_ns = sample->frame.time_ns;
    size_t size = sample->frame.body_bytes;

    if (size > FRAME_MAX_BYTES)
        return time_ns;
    uint8_t *body = reallocate(NULL, size, 1);
    if (pread(fd, body, size, (off_t)sample->offset + FRAME_HEADER_BYTES) == (ssize_t)size)
        decoder_peek_time(body, size, &time_ns);
    free(body);
    return time_ns;
}

static void note_time(struct sample_index *index, uint64_t time_ns, bool is_first)
{
    index->earliest_ns = is_first ? time_ns : MIN(index->earliest_ns, time_ns);
    index->latest_ns = is_first ? time_ns : MAX(index->latest_ns, time_ns);
}

static void add_sample(struct sample_index *index, int fd, struct sample_position sample)
{
    struct segment *segment = &index->segments.items[index->segments.count - 1];
    uint64_t header_ns = sample.frame.time_ns;

    if (!segment->count || header_ns == index->header_ns + 1)
        sample.frame.time_ns = true_time(fd, &sample);
    sample.frame.event_ns = sample.frame.event_ns == header_ns ? sample.frame.time_ns : 0;
    sample.number = index->discarded + index->samples.count;
    segment->earliest_ns = segment->count++ ? MIN(segment->earliest_ns, sample.frame.time_ns) : sample.frame.time_ns;
    note_time(index, sample.frame.time_ns, !index->samples.count);
    index->header_ns = header_ns;
    index->end = sample_end_offset(&sample);
    *LIST_PUSH(index->samples) = sample;
}

static void begin_segment(struct sample_index *index, uint64_t offset)
{
    struct segment *last = index->segments.count ? &index->segments.items[index->segments.count - 1] : NULL;

    if (last && last->begin >= offset)
        return;
    if (last && last->end > offset)
        last->end = offset;
    /* If it turns out to have no sample, this time keeps it after its neighbour when sorting. */
    struct segment segment = {
        .begin = offset, .end = NEVER, .first = index->samples.count, .earliest_ns = last ? last->earliest_ns : 0
    };
    *LIST_PUSH(index->segments) = segment;
}

static int compare_segments(const void *first, const void *second)
{
    const struct segment *a = first, *b = second;
    return a->earliest_ns != b->earliest_ns ? COMPARE(a->earliest_ns, b->earliest_ns) : COMPARE(a->begin, b->begin);
}

static void sort_segments(struct sample_index *index)
{
    struct sample_position *sorted = allocate(index->samples.count, sizeof(*sorted));
    size_t count = 0;

    qsort(index->segments.items, index->segments.count, sizeof(struct segment), compare_segments);
    LIST_EACH (segment, index->segments) {
        const struct sample_position *unsorted = index->samples.items + segment->first;
        for (segment->first = count; count < segment->first + segment->count; count++) {
            sorted[count] = *unsorted++;
            sorted[count].number = count;
        }
    }
    free(index->samples.items);
    index->samples.items = sorted;
    index->samples.capacity = count;
}

void sample_index_update(struct sample_index *index, int fd)
{
    bool is_first = !index->segments.count;
    struct stat file;

    if (is_first)
        begin_segment(index, 0);
    if (fstat(fd, &file) != 0)
        return;
    uint64_t size = (uint64_t)file.st_size;
    for (struct item item = search(fd, index->end), next; item.kind && item.sample.offset < size; item = next) {
        uint64_t offset = item.sample.offset;
        uint64_t end = item.kind == ITEM_SIGNATURE ? offset + PREAMBLE_BYTES : sample_end_offset(&item.sample);
        /* A recording that ends in mid-sample may have another joined on, so search inside that sample for a header. */
        if (end != size && !(next = item_at(fd, end)).kind)
            next = search(fd, offset + 1);
        else if (end == size)
            next = (struct item){ 0 };
        if (item.kind == ITEM_SIGNATURE)
            begin_segment(index, offset);
        else if (item.sample.frame.body_bytes && end <= size && (!next.kind || next.sample.offset >= end))
            add_sample(index, fd, item.sample);
    }
    if (is_first && index->segments.count > 1 && index->samples.count)
        sort_segments(index);
}

void sample_index_discard(struct sample_index *index, uint64_t before)
{
    size_t count = 0;

    index->end = MAX(index->end, before);
    while (count < index->samples.count && index->samples.items[count].offset < before)
        count++;
    if (!count)
        return;
    index->discarded += count;
    index->samples.count -= count;
    memmove(index->samples.items, index->samples.items + count, index->samples.count * sizeof(struct sample_position));
    LIST_EACH (sample, index->samples)
        note_time(index, sample->frame.time_ns, sample == index->samples.items);
}

const struct sample_position *sample_index_at(const struct sample_index *index, size_t number)
{
    size_t at = number - index->discarded;
    return at < index->samples.count ? &index->samples.items[at] : NULL;
}

const struct sample_position *sample_index_find(const struct sample_index *index, uint64_t time_ns)
{
    const struct sample_position *best = NULL;
    uint64_t best_ns = 0, most_ns = MAX(time_ns, index->earliest_ns);

    LIST_EACH (sample, index->samples) {
        if (sample->frame.time_ns <= most_ns && sample->frame.time_ns >= best_ns) {
            best = sample;
            best_ns = sample->frame.time_ns;
        }
    }
    return best;
}

void sample_index_free(struct sample_index *index)
{
    free(index->samples.items);
    free(index->segments.items);
    *index = (struct sample_index){ 0 };
}
