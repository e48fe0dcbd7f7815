#include "recording/episode_scan.h"

#include "analysis/history/episodes.h"
#include "base/thread.h"
#include "model/time_parse.h"
#include "recording/timeline_thread.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = 32 << 10, MOST_EPISODES = 10000, MOST_EVENTS = 100000, FOLLOW_MS = 1000 };
#define PROGRESS_PERIOD (250 * MILLISECOND)
/* Decoding every port of a large fabric would make the scan many times slower. */
#define SCANNED_TABLES (EPISODE_INPUTS & ~TABLE(FABRIC_PORTS))

struct episode_scan {
    /* Only the scan's thread uses these. */
    struct timeline *timeline;
    struct decoder decoder;
    uint64_t offset;
    ino_t inode;

    pthread_mutex_t lock;           /* guards all below */
    LIST(struct episodes) episodes; /* for each host */
    struct map hosts_by_name;
    LIST(uint64_t) event_times; /* a ring, once it is full */
    uint64_t event_count;
    bool is_complete;
};

/* Unless the timeline has many hosts, they all share one entry, as they share the screen. */
static struct episodes *episodes_of(struct episode_scan *scan, const char *host)
{
    uint64_t key = scan->timeline->has_many_hosts ? (uintptr_t)host : 0;

    if (map_get(&scan->hosts_by_name, key) == MAP_MISSING) {
        map_put(&scan->hosts_by_name, key, scan->episodes.count);
        LIST_PUSH(scan->episodes)->max_ended = MOST_EPISODES;
    }
    return &scan->episodes.items[map_get(&scan->hosts_by_name, key)];
}

static void take_round(struct episode_scan *scan, const struct round *round, const struct frame *frame)
{
    pthread_mutex_lock(&scan->lock);
    for (size_t i = 0; i < (scan->timeline->has_many_hosts ? round->count : 1); i++)
        episodes_add(episodes_of(scan, round->items[i].host), &round->items[i]);
    if (frame->event_ns == frame->time_ns) {
        if (scan->event_times.count < MOST_EVENTS)
            (void)LIST_PUSH(scan->event_times);
        scan->event_times.items[scan->event_count++ % MOST_EVENTS] = round->items->wall_ns;
    }
    pthread_mutex_unlock(&scan->lock);
}

void episode_scan_add(struct episode_scan *scan, const struct snapshot *snapshot, const struct frame *frame)
{
    struct snapshot scanned = *snapshot;

    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (!(SCANNED_TABLES & TABLE_BIT(table)))
            scanned.sections[table] = NULL;
    take_round(scan, ROUND_OF(&scanned), frame);
}

/* Restarts if a followed file was rotated or truncated. */
static void check_offset(struct episode_scan *scan)
{
    const struct seeker *seeker = &scan->timeline->seeker;
    struct stat file;

    if (fstat(seeker->fd, &file) != 0)
        return;
    if (file.st_ino != scan->inode || (uint64_t)file.st_size < scan->offset) {
        scan->inode = file.st_ino;
        scan->offset = 0;
        decoder_jump(&scan->decoder);
    }
}

/* False at the end, or where the recording cannot be read any further. */
static bool read_more(struct episode_scan *scan)
{
    uint8_t chunk[CHUNK_BYTES];
    enum decoder_step step;

    check_offset(scan);
    ssize_t got = pread(scan->timeline->seeker.fd, chunk, sizeof(chunk), (off_t)scan->offset);
    if (got <= 0)
        return false;
    scan->offset += (uint64_t)got;
    decoder_add(&scan->decoder, chunk, (size_t)got);
    while ((step = decoder_next(&scan->decoder)) == DECODER_SAMPLE || step == DECODER_DAMAGED)
        if (step == DECODER_SAMPLE)
            take_round(scan, &scan->decoder.round, &scan->decoder.frame);
    if (step == DECODER_REFUSED)
        decoder_jump(&scan->decoder);
    return step != DECODER_REFUSED;
}

static void *run(void *argument)
{
    struct episode_scan *scan = argument;
    const struct timeline *timeline = scan->timeline;

    for (uint64_t woken_ns = time_monotonic_ns(); read_more(scan);) {
        if (time_monotonic_ns() - woken_ns > PROGRESS_PERIOD) {
            woken_ns = time_monotonic_ns();
            eventfd_write(timeline->wake_fd, 1);
        }
    }
    pthread_mutex_lock(&scan->lock);
    scan->is_complete = true;
    pthread_mutex_unlock(&scan->lock);
    eventfd_write(timeline->wake_fd, 1);
    while (timeline->followed)
        if (!read_more(scan))
            poll(NULL, 0, FOLLOW_MS);
    decoder_free(&scan->decoder);
    return NULL;
}

struct episode_scan *episode_scan_create(struct timeline *timeline)
{
    struct episode_scan *scan = NEW(struct episode_scan);

    scan->timeline = timeline;
    scan->is_complete = true;
    pthread_mutex_init(&scan->lock, NULL);
    return scan;
}

struct episode_scan *episode_scan_start(struct timeline *timeline)
{
    struct episode_scan *scan = episode_scan_create(timeline);
    pthread_t thread;

    scan->is_complete = false;
    scan->decoder.unwanted = ~SCANNED_TABLES;
    thread_start(&thread, run, scan);
    pthread_detach(thread);
    return scan;
}

bool episode_scan_is_complete(struct episode_scan *scan)
{
    pthread_mutex_lock(&scan->lock);
    bool is_complete = scan->is_complete;
    pthread_mutex_unlock(&scan->lock);
    return is_complete;
}

const struct section *episode_scan_section(struct episode_scan *scan, const char *host)
{
    pthread_mutex_lock(&scan->lock);
    const struct section *section = episodes_section(episodes_of(scan, host));
    pthread_mutex_unlock(&scan->lock);
    return section;
}

uint64_t episode_scan_event(struct episode_scan *scan, uint64_t from_ns, bool forwards)
{
    uint64_t nearest_ns = 0;

    pthread_mutex_lock(&scan->lock);
    LIST_EACH (time_ns, scan->event_times)
        if (time_is_nearer(*time_ns, nearest_ns, from_ns, forwards))
            nearest_ns = *time_ns;
    pthread_mutex_unlock(&scan->lock);
    return nearest_ns;
}
