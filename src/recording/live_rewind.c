#include "recording/live_rewind.h"

#include "base/thread.h"
#include "recording/episode_scan.h"
#include "recording/file_writer.h"
#include "recording/timeline_thread.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A key frame, with the range of times in it and in the deltas that follow it. */
struct key_frame {
    uint64_t offset, earliest_ns, latest_ns;
};

struct live_rewind {
    struct feed feed;
    struct feed *live;
    struct sample_stream *samples;
    struct timeline timeline;
    struct episode_scan *episodes;

    /* Only the thread uses these. */
    struct encoder encoder;
    LIST(struct key_frame) keys; /* oldest first */
    uint64_t end, max_bytes;

    pthread_mutex_t file_lock; /* held while the file is written; taken before `lock` */
    struct file_writer file;
    pthread_mutex_t lock; /* guards `recording` */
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

/* Discards the oldest samples, up to a key frame. A hole is punched, so that the offsets stay valid. */
static void make_room(struct live_rewind *rewind, uint64_t bytes)
{
    struct seeker *seeker = &rewind->timeline.seeker;
    size_t dropped = 0;

    while (dropped + 1 < rewind->keys.count &&
           rewind->end + bytes - rewind->keys.items[dropped].offset > rewind->max_bytes)
        dropped++;
    if (!dropped)
        return;
    rewind->keys.count -= dropped;
    memmove(rewind->keys.items, rewind->keys.items + dropped, rewind->keys.count * sizeof(*rewind->keys.items));
    seeker->start = rewind->keys.items[0].offset;
    fallocate(seeker->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)seeker->start);
}

/* If the clock was set back, the oldest sample is not the earliest, nor the newest the latest. */
static void extend_timeline(struct live_rewind *rewind, const struct sample_position *last)
{
    struct key_frame *own = &rewind->keys.items[rewind->keys.count - 1];
    uint64_t earliest_ns = NEVER, latest_ns = 0;

    own->earliest_ns = MIN(own->earliest_ns, last->frame.time_ns);
    own->latest_ns = MAX(own->latest_ns, last->frame.time_ns);
    LIST_EACH (key, rewind->keys) {
        earliest_ns = MIN(earliest_ns, key->earliest_ns);
        latest_ns = MAX(latest_ns, key->latest_ns);
    }
    timeline_grew(&rewind->timeline, earliest_ns, latest_ns, last);
}

static void store_sample(struct live_rewind *rewind, const struct snapshot *snapshot)
{
    struct encoder *encoder = &rewind->encoder;
    struct byte_buffer *out = &encoder->out;

    /* A key frame is discarded with all its deltas, so together they must stay a small part of the whole. */
    if (encoder->frame.key_distance > rewind->max_bytes / 4)
        encoder_force_key(encoder);
    out->count = 0;
    if (!encoder_add(encoder, snapshot) || out->count > rewind->max_bytes / 4) {
        encoder_force_key(encoder);
        return;
    }
    struct sample_position sample = { .offset = rewind->end, .frame = encoder->frame };
    if (!encoder->frame.key_distance)
        *LIST_PUSH(rewind->keys) = (struct key_frame){ .offset = sample.offset, .earliest_ns = NEVER };
    make_room(rewind, out->count);
    if (pwrite(rewind->timeline.seeker.fd, out->items, out->count, (off_t)rewind->end) != (ssize_t)out->count) {
        rewind->keys.count -= !encoder->frame.key_distance;
        encoder_force_key(encoder);
        return;
    }
    rewind->end += out->count;
    extend_timeline(rewind, &sample);
    episode_scan_add(rewind->episodes, snapshot, &sample.frame);
}

/* Called with `file_lock` held. */
static void update_recording_state(struct live_rewind *rewind, bool active)
{
    pthread_mutex_lock(&rewind->lock);
    rewind->recording =
        (struct rewind_recording){ .active = active, .samples = rewind->file.samples, .bytes = rewind->file.bytes };
    FORMAT(rewind->recording.error, "%s", rewind->file.error);
    pthread_mutex_unlock(&rewind->lock);
}

static void write_to_file(struct live_rewind *rewind, const struct snapshot *snapshot)
{
    pthread_mutex_lock(&rewind->file_lock);
    if (rewind->recording.active) {
        bool written = file_writer_add(&rewind->file, snapshot);
        if (!written)
            file_writer_close(&rewind->file);
        update_recording_state(rewind, written);
    }
    pthread_mutex_unlock(&rewind->file_lock);
}

static void *rewind_thread(void *argument)
{
    struct live_rewind *rewind = argument;
    struct snapshot snapshot = { 0 };

    while (rewind->samples->next(rewind->samples, NULL, true, &snapshot)) {
        store_sample(rewind, &snapshot);
        write_to_file(rewind, &snapshot);
    }
    return NULL;
}

struct live_rewind *live_rewind_open(struct feed *live, struct sample_stream *samples, uint64_t max_bytes)
{
    int fd = memfd_create("rewind", MFD_CLOEXEC);

    if (fd < 0)
        return NULL;
    struct live_rewind *rewind = NEW(struct live_rewind);
    rewind->feed = (struct feed){ .owner = rewind, .demand = demand, .latest = latest, .watch = watch };
    rewind->live = rewind->timeline.present = live;
    rewind->timeline.seeker.fd = fd;
    rewind->timeline.wake_fd = live->watch(live, 0);
    rewind->max_bytes = max_bytes;
    rewind->samples = samples;
    rewind->episodes = episode_scan_create(&rewind->timeline);
    pthread_mutex_init(&rewind->file_lock, NULL);
    pthread_mutex_init(&rewind->lock, NULL);
    timeline_start(&rewind->timeline, 0);
    thread_start(&(pthread_t){ 0 }, rewind_thread, rewind);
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

struct episode_scan *live_rewind_episodes(struct live_rewind *rewind)
{
    return rewind->episodes;
}

bool live_rewind_record_start(struct live_rewind *rewind, const char *path, char error[ERROR_SIZE])
{
    live_rewind_record_stop(rewind);
    pthread_mutex_lock(&rewind->file_lock);
    bool opened = file_writer_open(&rewind->file, path, &(struct rotation_rules){ 0 });
    format_into(error, ERROR_SIZE, "%s", rewind->file.error);
    if (opened)
        update_recording_state(rewind, true);
    pthread_mutex_unlock(&rewind->file_lock);
    return opened;
}

void live_rewind_record_stop(struct live_rewind *rewind)
{
    pthread_mutex_lock(&rewind->file_lock);
    if (rewind->recording.active) {
        file_writer_close(&rewind->file);
        update_recording_state(rewind, false);
    }
    pthread_mutex_unlock(&rewind->file_lock);
}

void live_rewind_record_state(struct live_rewind *rewind, struct rewind_recording *state)
{
    pthread_mutex_lock(&rewind->lock);
    *state = rewind->recording;
    pthread_mutex_unlock(&rewind->lock);
}
