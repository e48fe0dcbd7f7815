#include "recording/snapshot_file.h"

#include "analysis/cluster/file_analysis.h"
#include "export/json_read.h"
#include "model/snapshot.h"
#include "model/time_parse.h"
#include "model/units.h"
#include "recording/file_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct snapshot_file {
    struct sample_stream stream;
    const char *path;
    bool is_json, is_followed, is_silent, begun, ended;
    struct file_analysis *analysis; /* NULL unless findings are wanted */
    struct json_reader json;
    struct file_reader reader;
    uint64_t samples, last_ns; /* the count of samples read, and the time of the last */
    bool json_warned;

    const char *from, *until;
    struct time_range range;
    struct follower series; /* steps through the rotated files */
    bool went_back;         /* the time range begins in a rotated file */
    uint64_t opened_ns, earliest_ns;
    bool has_start; /* in a stream, the last sample at or before `from` has been found */
    bool start_checked;
    uint64_t before_start_ns;               /* the time of the last sample before `from`, if it was too old to return */
    uint64_t first_ns, first_life_ns;       /* of the earliest sample returned */
    struct round ahead;                     /* the sample after the start, which had to be read to find the start */
    uint64_t returned_ns, returned_life_ns; /* of the latest sample returned */

    uint64_t read_at_ns, silent_ns; /* when the followed recorder's last sample was read, and how old it then was */
    struct round current;           /* the sample that `next` is returning, a host at a time */
    size_t hosts_returned;
    char error[ERROR_SIZE], note[2 * ERROR_SIZE];
};

#define FAIL(file, format, ...) (FORMAT((file)->error, "%s" format, (file)->stream.title, __VA_ARGS__), false)

/* Appends to any note that the caller has not cleared. */
PRINTF_LIKE(2) static void add_note(struct snapshot_file *file, const char *format, ...)
{
    char text[ERROR_SIZE];
    size_t used = file->stream.note ? strlen(file->note) : 0;
    va_list values;

    va_start(values, format);
    vformat_into(text, sizeof(text), format, values);
    va_end(values);
    format_into(file->note + used, sizeof(file->note) - used, "%s%s%s", used ? "; " : "", file->stream.title, text);
    file->stream.note = file->note;
}

/* When a followed recorder stops, repeats its last sample as stale so that it does not pass for current. */
static bool repeat_as_stale(struct snapshot_file *file, struct round *round)
{
    const struct snapshot *last = &file->reader.decoder.snapshot;
    uint64_t age_ns = file->silent_ns + time_monotonic_ns() - file->read_at_ns;
    char time[VALUE_TEXT_SIZE];

    if (!file->is_followed || file->is_silent || !last->host || age_ns <= snapshot_life_ns(last))
        return false;
    add_note(file, ": no sample since %s, so its rows are stale; is the recorder running?",
             time_format(time, last->wall_ns));
    round_copy(round, &file->reader.decoder.round);
    LIST_EACH (snapshot, *round)
        snapshot_expire(snapshot, age_ns);
    return file->is_silent = true;
}

static bool take_recorded(struct snapshot_file *file, struct round *round)
{
    struct file_reader *reader = &file->reader;
    uint64_t wall_ns = reader->decoder.snapshot.wall_ns;

    round_copy(round, &reader->decoder.round);
    if (!file->is_followed)
        return true;
    if (reader->follower.fell_behind)
        add_note(file, ": its oldest files were deleted before they could be read, so samples may be missing");
    reader->follower.fell_behind = file->is_silent = false;
    file->read_at_ns = time_monotonic_ns();
    file->silent_ns = file_reader_is_live(reader) ? 0 : MAX(time_wall_ns(), wall_ns) - wall_ns;
    /* A follower that starts at the last sample wants the current state, so an old sample is marked stale at once. */
    if (!file->samples && !file->went_back && reader->sample_end == reader->seeker.index.end)
        repeat_as_stale(file, round);
    return true;
}

static bool end_recording(struct snapshot_file *file)
{
    char time[VALUE_TEXT_SIZE];

    if (file->reader.cut_short && !file->samples && !*file->error)
        return FAIL(file, ": %s", "cut short before its first whole sample");
    if (file->reader.cut_short && file->samples)
        add_note(file, ": cut short, or still being written; its last whole sample is from %s",
                 time_format(time, file->last_ns));
    return false;
}

/*
 * Moves from a rotated file to the next newer one, if the time range continues. When following, the reader does this.
 */
static bool go_on_to_newer(struct snapshot_file *file)
{
    struct seeker *seeker = &file->reader.seeker;

    if (!file->went_back || seeker->index.latest_ns > file->range.until_ns ||
        !follower_move_on(&file->series, seeker->index.latest_ns))
        return false;
    seeker_rebuild_index(seeker);
    file_reader_plan(&file->reader, &file->range, NULL);
    return true;
}

static bool read_recording(struct snapshot_file *file, struct round *round)
{
    char time[VALUE_TEXT_SIZE];

    for (;;) {
        enum reading reading = file_reader_next(&file->reader);
        if (reading == READING_SAMPLE)
            return take_recorded(file, round);
        if (reading == READING_END && !go_on_to_newer(file))
            return end_recording(file);
        if (reading == READING_FAILED)
            return FAIL(file, ": %s", file->reader.decoder.problem);
        if (reading == READING_IDLE && repeat_as_stale(file, round))
            return true;
        if (reading == READING_DAMAGED && !*file->error)
            (void)FAIL(file, ": damaged after %s; the samples that could not be read are left out",
                       file->samples ? time_format(time, file->last_ns) : "its start");
    }
}

static bool read_json(struct snapshot_file *file, struct round *round)
{
    round_clear(round);
    bool read = json_read(&file->json, LIST_PUSH(*round));
    if (*file->json.warning && !file->json_warned)
        add_note(file, ":%s", file->json.warning);
    file->json_warned = *file->json.warning;
    if (read)
        return true;
    if (*file->json.input.error)
        return FAIL(file, ":%s", file->json.input.error);
    return !file->samples && FAIL(file, ": %s", "holds no snapshot: it is empty, or was cut short");
}

static bool read_any(struct snapshot_file *file, struct round *round)
{
    if ((file->ended = file->ended || !(file->is_json ? read_json : read_recording)(file, round)))
        return false;
    file->samples++;
    file->last_ns = round->items->wall_ns;
    return true;
}

static bool read_limit(struct snapshot_file *file, const char *text, uint64_t not_before_ns, uint64_t *time_ns)
{
    const struct file_reader *reader = &file->reader;

    if (!text)
        return true;
    if (*text == '-' && !reader->seekable)
        return FAIL(file, ": '%s' counts from the end, which only a recording in a regular file can", text);
    if (reader->seekable
            ? !seeker_parse_time(&reader->seeker, text, not_before_ns, time_ns)
            : !time_parse_within(text, *text == '+' ? file->earliest_ns : MAX(file->earliest_ns, not_before_ns),
                                 file->earliest_ns, time_ns))
        return FAIL(file, ": '%s' is not a time such as " TIME_EXAMPLES, text);
    /* Times are printed to the millisecond, and one that is copied from there means that very sample. */
    *time_ns = *time_ns / MILLISECOND * MILLISECOND + MILLISECOND - 1;
    return true;
}

static bool read_limits(struct snapshot_file *file)
{
    struct time_range *range = &file->range;

    range->from_the_end = file->from && *file->from == '-';
    range->until_the_start = file->until && *file->until == '+';
    /* Parse `until` as no earlier than `from`, so that a time of day does not resolve to the day before. */
    if (!read_limit(file, file->from, 0, &range->from_ns) ||
        !read_limit(file, file->until, range->from_ns / MILLISECOND * MILLISECOND, &range->until_ns))
        return false;
    /* In a file, the clock may have been set back between the two. */
    return file->reader.seekable || range->from_ns <= range->until_ns ||
           FAIL(file, ": '%s' is before the start, '%s'", file->until, file->from);
}

static bool plan_file(struct snapshot_file *file)
{
    struct seeker *seeker = &file->reader.seeker;
    struct sample_position last = { 0 };

    seeker_update_index(seeker);
    if ((file->from || file->until) && strcmp(file->path, "-") != 0) {
        follower_start(&file->series, file->path, seeker->fd);
        seeker->older_ns = follower_oldest_ns(&file->series);
    }
    file->from = file->is_followed && !file->from ? "-0" : file->from;
    if (!read_limits(file))
        return false;
    file->is_followed &= !seeker_last(seeker, &last) || last.frame.time_ns <= file->range.until_ns;
    if (seeker->older_ns && (file->from ? file->range.from_ns : file->range.until_ns) < seeker->index.earliest_ns)
        file->went_back = follower_move_back(&file->series, file->range.from_ns);
    if (file->went_back)
        seeker_rebuild_index(seeker);
    file->earliest_ns = seeker->index.earliest_ns;
    file_reader_plan(&file->reader, &file->range, file->is_followed ? file->path : NULL);
    return true;
}

/* The reader applies the time range, except to the samples that arrive while it follows. */
static bool read_from_file(struct snapshot_file *file, struct round *round)
{
    if (!read_any(file, round))
        return false;
    return !(file->ended = file_reader_is_live(&file->reader) && round->items->wall_ns > file->range.until_ns);
}

/* Whether the last sample before `from` is stale by then. If so, its time is kept for the message. */
static bool is_too_old_for_start(struct snapshot_file *file, const struct snapshot *previous)
{
    if (!file->from || previous->wall_ns + snapshot_life_ns(previous) >= file->range.from_ns)
        return false;
    file->before_start_ns = MAX(file->before_start_ns, previous->wall_ns);
    return true;
}

/*
 * Whether to stop reading. An older recording may follow a newer one in the stream, so a late sample ends it only after
 * the start was found, or if it is newer than this command and so comes from a running recorder.
 */
static bool is_past_range(const struct snapshot_file *file, const struct round *round, bool has_start)
{
    return round->items->wall_ns > file->range.until_ns &&
           (has_start || file->range.until_the_start || round->items->wall_ns > file->opened_ns);
}

static bool take_ahead(struct snapshot_file *file, struct round *round)
{
    round_copy(round, &file->ahead);
    round_clear(&file->ahead);
    return round->count;
}

/* Keeps each host's latest snapshot at or before `from`. In JSON, every host comes as a sample of its own. */
static void update_start(struct round *start, const struct round *round)
{
    for (size_t i = 0; i < round->count; i++) {
        struct snapshot *kept = round_find(start, round->items[i].host, i);
        if (kept ? round->items[i].wall_ns >= kept->wall_ns : start->count < ROUND_MAX_HOSTS)
            snapshot_copy(kept ? kept : LIST_PUSH(*start), &round->items[i]);
    }
}

/* A pipe or JSON is read once, in the order that it has. The limits are read when its first time is known. */
static bool read_from_stream(struct snapshot_file *file, struct round *round)
{
    const struct time_range *range = &file->range;
    struct round start = { 0 };
    bool found = false;

    while (!found && read_any(file, round)) {
        if (file->samples == 1 || round->items->wall_ns < file->earliest_ns)
            file->earliest_ns = round->items->wall_ns;
        if ((file->samples == 1 && !read_limits(file)) || is_past_range(file, round, file->has_start || start.count))
            file->ended = true;
        else if (round->items->wall_ns > range->from_ns || !file->from)
            found = round->items->wall_ns <= range->until_ns;
        else if (!file->has_start && round->items->wall_ns <= range->until_ns)
            update_start(&start, round);
    }
    if (found)
        round_copy(&file->ahead, round);
    round_clear(round);
    LIST_EACH (snapshot, start)
        if (!is_too_old_for_start(file, snapshot))
            snapshot_copy(LIST_PUSH(*round), snapshot);
    round_free(&start);
    file->has_start |= round->count > 0;
    return round->count || take_ahead(file, round);
}

static bool read_in_range(struct snapshot_file *file, struct round *round)
{
    return take_ahead(file, round) || (file->reader.seekable ? read_from_file : read_from_stream)(file, round);
}

static bool explain_empty_range(struct snapshot_file *file)
{
    const struct sample_position *start = sample_index_find(&file->reader.seeker.index, file->range.from_ns);
    char time[VALUE_TEXT_SIZE], asked[VALUE_TEXT_SIZE];

    if (!*file->error && file->before_start_ns)
        return FAIL(file, " has no sample at %s; the last before that is from %s",
                    time_format(asked, file->range.from_ns), time_format(time, file->before_start_ns));
    if (*file->error || !file->until || (!start && !file->samples))
        return false;
    return FAIL(file, ": '%s' is before the first sample that could be shown, which is from %s", file->until,
                time_format(time, start ? start->frame.time_ns : file->earliest_ns));
}

/* Adds a note if the first sample returned is well after `from`. */
static void check_start(struct snapshot_file *file)
{
    uint64_t from_ns = file->range.from_ns;
    char time[VALUE_TEXT_SIZE], asked[VALUE_TEXT_SIZE], before[VALUE_TEXT_SIZE];
    bool is_due = file->from && file->first_ns && !file->start_checked && !file->is_silent;

    file->start_checked = true;
    if (!is_due || file->first_ns <= from_ns + file->first_life_ns)
        return;
    time_format(time, file->first_ns);
    time_format(asked, from_ns);
    if (file->before_start_ns)
        add_note(file, " has no sample at %s; it goes from %s to %s", asked, time_format(before, file->before_start_ns),
                 time);
    else
        add_note(file, " starts at %s, which is after %s", time, asked);
}

static void check_end(struct snapshot_file *file)
{
    char time[VALUE_TEXT_SIZE], asked[VALUE_TEXT_SIZE];

    if (file->until && file->returned_ns && file->returned_ns + file->returned_life_ns < file->range.until_ns)
        add_note(file, " has no sample at %s; the last before that is from %s",
                 time_format(asked, file->range.until_ns), time_format(time, file->returned_ns));
    file->returned_ns = 0;
}

static bool read_first(struct snapshot_file *file, const struct demand *demand, struct round *round)
{
    file->begun = true;
    if (demand && !file->analysis)
        file->reader.decoder.unwanted = file->json.unwanted = ~(demand->live | TABLE(SOURCES));
    if (file->reader.seekable && !plan_file(file))
        return false;
    bool found = read_in_range(file, round);
    /* A follower with nothing newer returns the last sample however old it is, marked as stale. */
    bool is_all = file->is_followed && !file->went_back && file->reader.seeker.index.latest_ns <= file->range.from_ns;
    if (found && !is_all && is_too_old_for_start(file, round->items))
        found = read_in_range(file, round);
    return found || explain_empty_range(file);
}

/* Replaces `current` with the next sample in the time range. */
static bool read_next(struct snapshot_file *file, const struct demand *demand, bool more)
{
    struct round *round = &file->current;

    file->hosts_returned = 0;
    if (!(file->begun ? read_in_range(file, round) : read_first(file, demand, round))) {
        check_start(file);
        check_end(file);
        file->ended = true;
        round_clear(round);
        file->stream.error = *file->error ? file->error : NULL;
        return false;
    }
    if (!file->first_ns || round->items->wall_ns < file->first_ns) {
        file->first_ns = round->items->wall_ns;
        file->first_life_ns = snapshot_life_ns(round->items);
    }
    /* In a stream, an older recording may yet follow. */
    if (file->reader.seekable || !more)
        check_start(file);
    if (file->until && round->items->wall_ns >= file->returned_ns) {
        file->returned_ns = round->items->wall_ns;
        file->returned_life_ns = snapshot_life_ns(round->items);
    }
    LIST_EACH (snapshot, *round)
        if (file->analysis)
            file_analysis_add(file->analysis, snapshot);
    return true;
}

static bool next(struct sample_stream *stream, const struct demand *demand, bool more, struct snapshot *snapshot)
{
    struct snapshot_file *file = stream->owner;

    if (file->hosts_returned == file->current.count && !read_next(file, demand, more))
        return false;
    snapshot_copy(snapshot, &file->current.items[file->hosts_returned]);
    snapshot_release(&file->current.items[file->hosts_returned++]);
    return true;
}

/* JSON does not mark its rounds. One ends when a host comes again, or when the time is too different to compare. */
static bool belongs_to_round(const struct round *round, const struct snapshot *snapshot)
{
    uint64_t first_ns = round->items->wall_ns;

    return round->count < ROUND_MAX_HOSTS && !round_find(round, snapshot->host, 0) &&
           MAX(first_ns, snapshot->wall_ns) - MIN(first_ns, snapshot->wall_ns) <= MAX_CLOCK_SKEW;
}

bool snapshot_file_next_round(struct snapshot_file *file, struct round *round)
{
    round_clear(round);
    do {
        if (file->hosts_returned == file->current.count && !read_next(file, NULL, true))
            break;
        if (round->count && !belongs_to_round(round, file->current.items))
            break;
        while (file->hosts_returned < file->current.count)
            next(&file->stream, NULL, true, LIST_PUSH(*round));
    } while (file->is_json);
    return round->count;
}

struct snapshot_file *snapshot_file_open(const char *path, char error[ERROR_SIZE])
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
    struct snapshot_file *file = NEW(struct snapshot_file);
    file->stream = (struct sample_stream){ .owner = file, .next = next, .title = piped ? "standard input" : path };
    file->path = path;
    file->reader.seeker.fd = fd;
    file->range.until_ns = NEVER;
    file->opened_ns = time_wall_ns();
    if ((file->is_json = first != *RECORDING_SIGNATURE))
        json_reader_start(&file->json, fd, &first, 1);
    else if (!(file->reader.seekable = lseek(fd, 0, SEEK_CUR) == 1))
        decoder_add(&file->reader.decoder, &first, 1);
    return file;
}

struct sample_stream *snapshot_file_stream(struct snapshot_file *file)
{
    return &file->stream;
}

bool snapshot_file_is_followed(const struct snapshot_file *file)
{
    return file->is_followed;
}

bool snapshot_file_is_silent(const struct snapshot_file *file)
{
    return file->is_silent;
}

int snapshot_file_seekable(const struct snapshot_file *file)
{
    return file->reader.seekable ? file->reader.seeker.fd : -1;
}

void snapshot_file_limit(struct snapshot_file *file, const char *from, const char *until)
{
    file->from = from;
    file->until = until;
}

void snapshot_file_follow(struct snapshot_file *file)
{
    file->is_followed = true;
}

void snapshot_file_judge(struct snapshot_file *file)
{
    file->analysis = file_analysis_create(NULL, SECOND);
}

void snapshot_file_take_index(struct snapshot_file *file, struct sample_index *index)
{
    *index = file->reader.seeker.index;
    file->reader.seeker.index = (struct sample_index){ 0 };
}

void snapshot_file_close(struct snapshot_file *file)
{
    close(file->reader.seeker.fd);
    file_analysis_destroy(file->analysis);
    json_reader_free(&file->json);
    file_reader_free(&file->reader);
    round_free(&file->ahead);
    round_free(&file->current);
    free(file);
}
