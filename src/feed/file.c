#include "feed/file.h"

#include "analysis/analysis.h"
#include "export/json_read.h"
#include "export/snapshots.h"
#include "export/times.h"
#include "feed/tape.h"
#include "model/units.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct file {
    struct feed feed;
    const char *path;
    struct tape tape;
    bool is_json, seekable, following, judging, ended;
    struct analysis *analysis;
    const char *judged_host;
    struct json_reader json;
    struct playback playback;
    const char *from, *until;
    uint64_t from_ns, until_ns;
    struct snapshot ahead; /* read to see that the one before it was the start */
    uint64_t samples, last_ns;
    char error[ERROR_SIZE], note[ERROR_SIZE];
};

#define FAIL(file, format, ...) (FORMAT((file)->error, "%s" format, (file)->feed.title, __VA_ARGS__), false)

bool file_is_replaced(int fd, const char *path)
{
    struct stat held, named;

    return fstat(fd, &held) == 0 && stat(path, &named) == 0 && S_ISREG(named.st_mode) &&
           (held.st_ino != named.st_ino || held.st_dev != named.st_dev);
}

bool file_reopen(int fd, const char *path)
{
    int fresh = open(path, O_RDONLY | O_CLOEXEC);

    if (fresh < 0)
        return false;
    dup3(fresh, fd, O_CLOEXEC);
    close(fresh);
    return true;
}

/* At the end of a file that is being followed. What was written just before a rotation is read first. */
static void await_more(struct file *file)
{
    int fd = file->tape.fd;

    poll(NULL, 0, FOLLOW_PERIOD / MILLISECOND);
    if (file_is_replaced(fd, file->path) && playback_read(&file->playback, fd) == 0 && file_reopen(fd, file->path)) {
        table_set unwanted = file->playback.unwanted;
        playback_free(&file->playback);
        file->playback.unwanted = unwanted;
    }
}

static bool end_recording(struct file *file)
{
    char time[VALUE_TEXT_SIZE];

    if (!file->playback.closed && !file->samples && !*file->error)
        return FAIL(file, ": %s", "cut short before its first whole sample");
    if (!file->playback.closed && file->samples)
        file->feed.note = FORMAT(file->note, "%s: cut short, or still being written; its last whole sample is from %s",
                                 file->feed.title, time_format(time, file->last_ns));
    return false;
}

static bool read_recording(struct file *file, struct snapshot *snapshot)
{
    char time[VALUE_TEXT_SIZE];

    for (enum playback_step step; (step = playback_next(&file->playback)) != PLAYBACK_SAMPLE;) {
        if (step == PLAYBACK_REFUSED)
            return FAIL(file, ": %s", file->playback.problem);
        if (step == PLAYBACK_DAMAGED) {
            if (!*file->error)
                (void)FAIL(file, ": damaged after %s; the samples that could not be read are left out",
                           file->samples ? time_format(time, file->last_ns) : "its start");
            continue;
        }
        ssize_t got = playback_read(&file->playback, file->tape.fd);
        if (got < 0 && errno != EINTR)
            return FAIL(file, ": %s", strerror(errno));
        if (!got && !file->following)
            return end_recording(file);
        if (!got)
            await_more(file);
    }
    snapshot_copy(snapshot, &file->playback.snapshot);
    return true;
}

static bool read_json(struct file *file, struct snapshot *snapshot)
{
    bool read = json_read(&file->json, snapshot);

    if (*file->json.warning)
        file->feed.note = FORMAT(file->note, "%s:%s", file->feed.title, file->json.warning);
    if (read)
        return true;
    if (*file->json.error)
        return FAIL(file, ":%s", file->json.error);
    return !file->samples && FAIL(file, ": %s", "holds no snapshot: it is empty, or was cut short");
}

static bool read_any(struct file *file, struct snapshot *snapshot)
{
    if (file->ahead.host) {
        snapshot_release(snapshot);
        *snapshot = file->ahead;
        file->ahead = (struct snapshot){ 0 };
        return true;
    }
    if ((file->ended = file->ended || !(file->is_json ? read_json : read_recording)(file, snapshot)))
        return false;
    file->samples++;
    file->last_ns = snapshot->wall_ns;
    return true;
}

static bool read_limit(struct file *file, const char *text, uint64_t first_ns, uint64_t last_ns, uint64_t *time_ns)
{
    if (text && *text == '-' && !file->seekable)
        return FAIL(file, ": '%s' counts from the end, which only a recording in a regular file can", text);
    if (text && !time_parse_within(text, first_ns, last_ns, time_ns))
        return FAIL(file, ": '%s' is not a time such as " TIME_EXAMPLES, text);
    /* Times are printed to the millisecond, and one that is copied from there means that very sample. */
    if (text)
        *time_ns = *time_ns / MILLISECOND * MILLISECOND + MILLISECOND - 1;
    return true;
}

static bool read_limits(struct file *file, uint64_t first_ns, uint64_t last_ns)
{
    if (!read_limit(file, file->from, first_ns, last_ns, &file->from_ns))
        return false;
    /* A time of day that has yet to come must not mean yesterday's, if that is before the start. */
    if (file->from && file->until && *file->until != '+')
        first_ns = MAX(first_ns, file->from_ns / MILLISECOND * MILLISECOND);
    return read_limit(file, file->until, first_ns, last_ns, &file->until_ns);
}

/* Moves to the last sample that stands alone before the start. */
static bool skip_ahead(struct file *file, uint64_t first_ns)
{
    struct place place;

    if (!tape_find(&file->tape, NEVER, &place))
        return true;
    if (file->following && !file->from)
        file->from_ns = place.frame.time_ns;
    if (!read_limits(file, first_ns, place.frame.time_ns))
        return false;
    if (tape_find(&file->tape, file->from_ns, &place) && place.frame.time_ns > first_ns) {
        lseek(file->tape.fd, (off_t)(place.offset - MIN(place.frame.key_distance, place.offset)), SEEK_SET);
        playback_jump(&file->playback);
        file->from_ns = place.frame.time_ns;
    }
    return true;
}

static bool read_first(struct file *file, struct snapshot *snapshot)
{
    struct snapshot later = { 0 };

    if (!read_any(file, snapshot))
        return false;
    if (!file->from && !file->until && !file->following)
        return true;
    if (!(file->seekable ? skip_ahead(file, snapshot->wall_ns)
                         : read_limits(file, snapshot->wall_ns, snapshot->wall_ns)))
        return false;
    while (snapshot->wall_ns < file->from_ns && read_any(file, &later)) {
        snapshot_copy(later.wall_ns > file->from_ns ? &file->ahead : snapshot, &later);
        if (file->ahead.host)
            break;
    }
    snapshot_release(&later);
    return true;
}

static void judge(struct file *file, struct snapshot *snapshot)
{
    /* One host's history says nothing about the next. */
    if (file->analysis && file->judged_host != snapshot->host) {
        analysis_destroy(file->analysis);
        file->analysis = NULL;
    }
    if (!file->analysis)
        file->analysis = analysis_create(NULL, SECOND);
    file->judged_host = snapshot->host;
    analysis_run(file->analysis, snapshot);
}

static bool next(struct feed *feed, const struct demand *demand, bool more, struct snapshot *snapshot)
{
    struct file *file = (struct file *)feed;
    bool is_first = !file->samples;
    char time[VALUE_TEXT_SIZE];

    if (is_first && demand && !file->judging)
        file->playback.unwanted = file->json.unwanted = ~(demand->live | TABLE(SOURCES));
    bool read = (is_first ? read_first : read_any)(file, snapshot);
    if (read && is_first && snapshot->wall_ns > file->until_ns)
        (void)FAIL(file, ": '%s' is before the first sample that could be shown, which is from %s", file->until,
                   time_format(time, snapshot->wall_ns));
    if (read && snapshot->wall_ns <= file->until_ns) {
        if (file->judging && !snapshot->sections[TABLE_FINDINGS] &&
            (snapshot->sections[TABLE_PORTS] || snapshot->sections[TABLE_FABRIC_PORTS]))
            judge(file, snapshot);
        return true;
    }
    file->ended = true;
    feed->error = *file->error ? file->error : NULL;
    return false;
}

struct feed *file_feed_open(const char *path, char error[ERROR_SIZE])
{
    bool piped = strcmp(path, "-") == 0;
    int fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    char first = ' ';

    if (fd < 0 || read(fd, &first, 1) < 0) {
        format_into(error, ERROR_SIZE, "%s: %s", path, strerror(errno));
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    struct file *file = NEW(struct file);
    file->feed = (struct feed){ .next = next, .title = piped ? "standard input" : path, .is_replay = true };
    file->path = path;
    file->tape.fd = fd;
    file->until_ns = NEVER;
    if (first == *RECORDING_SIGNATURE) {
        playback_add(&file->playback, &first, 1);
        file->seekable = lseek(fd, 0, SEEK_CUR) == 1;
    } else {
        json_reader_start(&file->json, fd, &first, 1);
        file->is_json = true;
    }
    return &file->feed;
}

int file_feed_seekable(const struct feed *feed)
{
    const struct file *file = (const struct file *)feed;
    return file->seekable ? file->tape.fd : -1;
}

void file_feed_limit(struct feed *feed, const char *from, const char *until)
{
    ((struct file *)feed)->from = from;
    ((struct file *)feed)->until = until;
}

void file_feed_follow(struct feed *feed)
{
    ((struct file *)feed)->following = true;
}

void file_feed_judge(struct feed *feed)
{
    ((struct file *)feed)->judging = true;
}

void file_feed_close(struct feed *feed)
{
    struct file *file = (struct file *)feed;

    close(file->tape.fd);
    if (file->analysis)
        analysis_destroy(file->analysis);
    json_reader_free(&file->json);
    playback_free(&file->playback);
    snapshot_release(&file->ahead);
    free(file);
}
