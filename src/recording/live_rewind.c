#include "recording/live_rewind.h"

#include "base/thread.h"
#include "base/time_parse.h"
#include "recording/file_writer.h"
#include "recording/timeline_thread.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A faster screen than this would only shorten the reach. */
#define SHORTEST_PERIOD (100 * MILLISECOND)

/* A sample that stands alone, with the range of times in it and in those that build on it. */
struct key {
    uint64_t offset, earliest_ns, latest_ns;
};

struct live_rewind {
    struct feed feed;
    struct feed *live;
    struct timeline timeline;

    /* The thread's own. */
    struct encoder encoder;
    LIST(struct key) keys; /* oldest first */
    uint64_t end, most_bytes, origin_ns;

    pthread_mutex_t file_lock; /* held while the file is written; taken before the other */
    struct file_writer file;
    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t wake;
    uint64_t interval_ns;
    struct rewind_recording recording;
};

static void demand(struct feed *feed, const struct demand *wanted)
{
    struct live_rewind *rewind = feed->owner;
    rewind->live->demand(rewind->live, wanted);
}

static void latest(struct feed *feed, struct snapshot *snapshot)
{
    struct live_rewind *rewind = feed->owner;
    timeline_latest(&rewind->timeline, snapshot);
}

static int watch(struct feed *feed, table_set watched)
{
    struct live_rewind *rewind = feed->owner;
    return rewind->live->watch(rewind->live, watched);
}

void live_rewind_set_interval(struct live_rewind *rewind, uint64_t interval_ns)
{
    pthread_mutex_lock(&rewind->lock);
    rewind->interval_ns = interval_ns;
    pthread_cond_signal(&rewind->wake);
    pthread_mutex_unlock(&rewind->lock);
}

/* Discards the oldest samples, back to one that stands alone. The file keeps its offsets, and gives up its pages. */
static void make_room(struct live_rewind *rewind, uint64_t bytes)
{
    struct seeker *seeker = &rewind->timeline.seeker;
    size_t dropped = 0;

    while (dropped + 1 < rewind->keys.count &&
           rewind->end + bytes - rewind->keys.items[dropped].offset > rewind->most_bytes)
        dropped++;
    if (!dropped)
        return;
    rewind->keys.count -= dropped;
    memmove(rewind->keys.items, rewind->keys.items + dropped, rewind->keys.count * sizeof(*rewind->keys.items));
    seeker->start = rewind->keys.items[0].offset;
    fallocate(seeker->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)seeker->start);
}

/* If the clock was set back, the oldest sample is not the earliest, nor the newest the latest. */
static void announce(struct live_rewind *rewind, const struct sample_position *last)
{
    struct key *own = &rewind->keys.items[rewind->keys.count - 1];
    uint64_t earliest_ns = NEVER, latest_ns = 0;

    own->earliest_ns = MIN(own->earliest_ns, last->frame.time_ns);
    own->latest_ns = MAX(own->latest_ns, last->frame.time_ns);
    LIST_EACH (key, rewind->keys) {
        earliest_ns = MIN(earliest_ns, key->earliest_ns);
        latest_ns = MAX(latest_ns, key->latest_ns);
    }
    timeline_grew(&rewind->timeline, earliest_ns, latest_ns, last);
}

static void remember(struct live_rewind *rewind, const struct snapshot *snapshot)
{
    struct encoder *encoder = &rewind->encoder;
    struct byte_buffer *out = &encoder->out;

    /* Room is made a run at a time, so no run may be a large part of the whole. */
    if (encoder->frame.key_distance > rewind->most_bytes / 4)
        encoder_force_key(encoder);
    out->count = 0;
    if (!encoder_add(encoder, snapshot) || out->count > rewind->most_bytes / 4) {
        encoder_force_key(encoder);
        return;
    }
    struct sample_position sample = { .offset = rewind->end, .frame = encoder->frame };
    if (!encoder->frame.key_distance)
        *LIST_PUSH(rewind->keys) = (struct key){ .offset = sample.offset, .earliest_ns = NEVER };
    make_room(rewind, out->count);
    if (pwrite(rewind->timeline.seeker.fd, out->items, out->count, (off_t)rewind->end) != (ssize_t)out->count) {
        rewind->keys.count -= !encoder->frame.key_distance;
        encoder_force_key(encoder);
        return;
    }
    rewind->end += out->count;
    announce(rewind, &sample);
}

/* With the file's lock held. */
static void report_recording(struct live_rewind *rewind, bool active)
{
    pthread_mutex_lock(&rewind->lock);
    rewind->recording =
        (struct rewind_recording){ .active = active, .samples = rewind->file.samples, .bytes = rewind->file.bytes };
    FORMAT(rewind->recording.error, "%s", rewind->file.error);
    pthread_mutex_unlock(&rewind->lock);
}

static void record(struct live_rewind *rewind, const struct snapshot *snapshot)
{
    pthread_mutex_lock(&rewind->file_lock);
    if (rewind->recording.active) {
        bool written = file_writer_add(&rewind->file, snapshot);
        if (!written)
            file_writer_close(&rewind->file);
        report_recording(rewind, written);
    }
    pthread_mutex_unlock(&rewind->file_lock);
}

/* Sources poll on the beat of the interval. Half-way between beats, each poll is seen once and whole. */
static void await_sample(struct live_rewind *rewind)
{
    uint64_t since_ns = time_monotonic_ns() - rewind->origin_ns;

    pthread_mutex_lock(&rewind->lock);
    for (;;) {
        uint64_t period_ns = MAX(rewind->interval_ns, SHORTEST_PERIOD), now_ns = time_monotonic_ns();
        uint64_t due_ns = rewind->origin_ns + (since_ns + period_ns / 2) / period_ns * period_ns + period_ns / 2;
        if (now_ns >= due_ns)
            break;
        thread_wait(&rewind->wake, &rewind->lock, now_ns, due_ns);
    }
    pthread_mutex_unlock(&rewind->lock);
}

static void *run(void *argument)
{
    struct live_rewind *rewind = argument;
    struct snapshot snapshot = { 0 };

    for (;;) {
        await_sample(rewind);
        rewind->live->latest(rewind->live, &snapshot);
        remember(rewind, &snapshot);
        record(rewind, &snapshot);
    }
    return NULL;
}

struct live_rewind *live_rewind_open(struct feed *live, uint64_t interval_ns, uint64_t most_bytes)
{
    int fd = memfd_create("rewind", MFD_CLOEXEC);
    pthread_t thread;

    if (fd < 0)
        return NULL;
    struct live_rewind *rewind = NEW(struct live_rewind);
    rewind->feed = (struct feed){ .owner = rewind, .demand = demand, .latest = latest, .watch = watch };
    rewind->live = rewind->timeline.present = live;
    rewind->timeline.seeker.fd = fd;
    rewind->timeline.wake_fd = live->watch(live, 0);
    rewind->most_bytes = most_bytes;
    rewind->interval_ns = interval_ns;
    rewind->origin_ns = time_monotonic_ns();
    pthread_mutex_init(&rewind->file_lock, NULL);
    pthread_mutex_init(&rewind->lock, NULL);
    pthread_cond_init(&rewind->wake, NULL);
    timeline_start(&rewind->timeline, 0);
    thread_start(&thread, run, rewind);
    pthread_detach(thread);
    return rewind;
}

struct feed *live_rewind_feed(struct live_rewind *rewind)
{
    return &rewind->feed;
}

struct timeline *live_rewind_timeline(struct live_rewind *rewind)
{
    return &rewind->timeline;
}

bool rewind_record_start(struct live_rewind *rewind, const char *path, char error[ERROR_SIZE])
{
    rewind_record_stop(rewind);
    pthread_mutex_lock(&rewind->file_lock);
    bool opened = file_writer_open(&rewind->file, path, &(struct rotation_rules){ 0 });
    format_into(error, ERROR_SIZE, "%s", rewind->file.error);
    if (opened)
        report_recording(rewind, true);
    pthread_mutex_unlock(&rewind->file_lock);
    return opened;
}

void rewind_record_stop(struct live_rewind *rewind)
{
    pthread_mutex_lock(&rewind->file_lock);
    if (rewind->recording.active) {
        file_writer_close(&rewind->file);
        report_recording(rewind, false);
    }
    pthread_mutex_unlock(&rewind->file_lock);
}

void rewind_record_state(struct live_rewind *rewind, struct rewind_recording *state)
{
    pthread_mutex_lock(&rewind->lock);
    *state = rewind->recording;
    pthread_mutex_unlock(&rewind->lock);
}
