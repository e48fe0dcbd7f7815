#include "recording/replay_feed.h"

#include "base/text.h"
#include "model/job_part_rows.h"
#include "model/time_parse.h"
#include "recording/codec/encode.h"
#include "recording/follow.h"
#include "recording/rotation.h"
#include "recording/snapshot_file.h"
#include "recording/timeline_thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#define SPOOL_MAX_BYTES ((off_t)1 << 30)

/* Does nothing, because a replay cannot change what was collected. */
static void demand(struct feed *feed, const struct demand *wanted)
{
}

static void latest(struct feed *feed, struct snapshot *snapshot)
{
    timeline_latest(feed->owner, snapshot);
}

static int watch(struct feed *feed, table_set watched)
{
    const struct timeline *timeline = feed->owner;
    return timeline->wake_fd;
}

static size_t count_hosts(void *owner)
{
    struct timeline *timeline = owner;

    pthread_mutex_lock(&timeline->lock);
    size_t count = timeline->hosts.count;
    pthread_mutex_unlock(&timeline->lock);
    return count;
}

static void read_host(void *timeline, size_t index, struct cluster_host *host, struct snapshot *snapshot)
{
    struct snapshot unwanted = { 0 };

    snapshot = snapshot ? snapshot : &unwanted;
    timeline_host(timeline, index, snapshot);
    cluster_describe(snapshot, host);
    snapshot_release(&unwanted);
}

static void choose_host(void *timeline, size_t index)
{
    timeline_choose_host(timeline, index);
}

/* Records the rest of the file in memory, starting with `round`, so that JSON and pipes can be sought in too. */
static void spool(struct timeline *timeline, struct snapshot_file *file, struct round *round)
{
    const struct sample_stream *stream = snapshot_file_stream(file);
    struct encoder encoder = { 0 };
    const char *problem = NULL;

    do {
        timeline_add_hosts(timeline, round);
        encoder.out.count = 0;
        if (!encoder_add_round(&encoder, round) || lseek(timeline->seeker.fd, 0, SEEK_CUR) > SPOOL_MAX_BYTES ||
            write(timeline->seeker.fd, encoder.out.items, encoder.out.count) != (ssize_t)encoder.out.count)
            problem = "cut short: too large to hold in memory";
    } while (!problem && snapshot_file_next_round(file, round));
    problem = problem ? problem : stream->error ? stream->error : stream->note;
    FORMAT(timeline->permanent_note, "%s", problem ? problem : "");
    encoder_free(&encoder);
}

/* Returns NULL, or what went wrong. */
static const char *load(struct replay_feed *replay, struct snapshot_file *file)
{
    struct timeline *timeline = replay->timeline;
    const struct sample_stream *stream = snapshot_file_stream(file);
    struct round round = { 0 };
    int fd = snapshot_file_seekable(file);

    if (timeline->followed && fd < 0)
        return FOLLOW_REFUSAL;
    snapshot_file_judge(file);
    if (!snapshot_file_next_round(file, &round))
        return stream->error ? stream->error : "the recording holds no sample";
    /* The screen has the names and the time until the first sample is decoded. */
    LIST_EACH (snapshot, round)
        *LIST_PUSH(timeline->shown) =
            (struct snapshot){ .host = snapshot->host, .simulated = snapshot->simulated, .wall_ns = snapshot->wall_ns };
    timeline_add_hosts(timeline, &round);
    replay->is_job = job_part_of(round.items);
    timeline->seeker.fd = fd < 0 ? memfd_create("replay", MFD_CLOEXEC) : fcntl(fd, F_DUPFD_CLOEXEC, 0);
    timeline->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    const char *problem = timeline->seeker.fd < 0 || timeline->wake_fd < 0 ? strerror(errno) : NULL;
    if (!problem && fd < 0)
        spool(timeline, file, &round);
    else if (!problem)
        snapshot_file_take_index(file, &timeline->seeker.index);
    timeline->has_many_hosts = timeline->hosts.count > 1 || replay->is_job;
    seeker_update_index(&timeline->seeker);
    round_free(&round);
    return problem;
}

/* A time before the first sample switches to the rotated file that has it. `path` is NULL if there are none. */
static bool find_start(struct replay_feed *replay, const char *path, const char *from, uint64_t *from_ns)
{
    struct seeker *seeker = &replay->timeline->seeker;
    struct follower series = { 0 };
    numbered_path name;

    if (path) {
        follower_start(&series, path, seeker->fd);
        seeker->older_ns = follower_oldest_ns(&series);
    }
    bool is_time = seeker_parse_time(seeker, from, 0, from_ns);
    if (is_time && seeker->older_ns && *from_ns < seeker->index.earliest_ns) {
        unsigned number = follower_move_back(&series, *from_ns);
        seeker_rebuild_index(seeker);
        if (!replay->timeline->followed)
            replay->title = name_of(basename(rotation_name(name, series.path, number)));
    }
    seeker->older_ns = 0;
    return is_time;
}

static const char *start(struct replay_feed *replay, const char *path, bool seekable, const char *from)
{
    struct timeline *timeline = replay->timeline;
    uint64_t from_ns = 0;

    if (from && !find_start(replay, seekable && strcmp(path, "-") != 0 ? path : NULL, from, &from_ns))
        return "the start must be a time such as " TIME_EXAMPLES;
    if (seekable && !timeline->followed && !seeker_is_closed(&timeline->seeker))
        FORMAT(timeline->permanent_note, "cut short");
    if (timeline->has_many_hosts)
        *(replay->cluster = NEW(struct cluster)) =
            (struct cluster){ .owner = timeline, .count = count_hosts, .host = read_host, .choose = choose_host };
    timeline_start(timeline, from_ns);
    return NULL;
}

struct replay_feed *replay_feed_open(const char *path, const char *from, bool follow, char error[ERROR_SIZE])
{
    struct snapshot_file *file = snapshot_file_open(path, error);

    if (!file)
        return NULL;
    struct replay_feed *replay = NEW(struct replay_feed);
    struct timeline *timeline = replay->timeline = NEW(struct timeline);
    replay->feed = (struct feed){ .owner = timeline, .demand = demand, .latest = latest, .watch = watch };
    replay->title = basename(snapshot_file_stream(file)->title);
    timeline->seeker.fd = timeline->wake_fd = -1;
    timeline->followed = follow ? path : NULL;
    const char *problem = load(replay, file);
    if (problem || (problem = start(replay, path, snapshot_file_seekable(file) >= 0, from))) {
        format_into(error, ERROR_SIZE, "%s", problem);
        close(timeline->seeker.fd);
        sample_index_free(&timeline->seeker.index);
        close(timeline->wake_fd);
        round_free(&timeline->shown);
        free(timeline->hosts.items);
        map_clear(&timeline->hosts_by_name);
        free(timeline);
        free(replay);
    }
    snapshot_file_close(file);
    return problem ? NULL : replay;
}
