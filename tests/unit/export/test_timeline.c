/* Replay, follow and rewind, driven as the dashboard drives them. Sample N has one counter, whose value is N. */
#include "model/finding_rows.h"
#include "model/time_parse.h"
#include "recording/file_writer.h"
#include "recording/live_rewind.h"
#include "recording/replay_feed.h"
#include "recording/snapshot_file.h"
#include "recording/timeline_thread.h"
#include "samples.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* A replay is never closed, since its thread lasts as long as the process. This list shows LeakSanitizer as much. */
static LIST(struct replay_feed *) replays;

static struct replay_feed *keep(struct replay_feed *feed)
{
    return *LIST_PUSH(replays) = feed;
}

enum { PATIENCE_MS = 10000, SAMPLES = 200, FIRST_EVENT = 70, SECOND_EVENT = 130, KEPT = 9 };

static char folder[] = "/tmp/rdmatop-test-XXXXXX", path[64], error[ERROR_SIZE];

static void remove_files(void)
{
    numbered_path name;

    for (unsigned number = 0; number <= KEPT; number++)
        unlink(rotation_name(name, path, number));
}

/* `noise` is a number of further rows that do not compress. */
static void make_sample(struct snapshot *snapshot, uint64_t number, uint64_t wall_ns, uint32_t noise)
{
    struct section *counters = section_create(TABLE_COUNTERS, 1), *events = section_create(TABLE_EVENTS, 1);

    snapshot_release(snapshot);
    *snapshot = (struct snapshot){ .host = "test", .wall_ns = wall_ns, .at.now_ns = (number + 1) * SECOND };
    for (uint32_t i = 0; i <= noise; i++) {
        struct counter_row *row = section_add(counters);
        row_stamp(&row->head, snapshot->at.now_ns, 0);
        row->device = row->name = "any";
        ROW_SET(row, port, i);
        counter_advance(&row->counter, i ? hash_mix(number << 32 | i) : number, 64, 0);
    }
    if (number >= FIRST_EVENT) {
        struct event_row *event = section_add(events);
        ROW_SET(event, time_ns, START_NS + (number >= SECOND_EVENT ? SECOND_EVENT : FIRST_EVENT) * SECOND);
    }
    snapshot->sections[TABLE_COUNTERS] = counters;
    snapshot->sections[TABLE_EVENTS] = events;
}

static const struct counter_row *first_row(const struct snapshot *snapshot)
{
    return section_count(snapshot->sections[TABLE_COUNTERS]) ? snapshot->sections[TABLE_COUNTERS]->rows : NULL;
}

static uint64_t number_of(const struct snapshot *snapshot)
{
    return first_row(snapshot) ? first_row(snapshot)->counter.raw : NEVER;
}

static uint64_t shown(struct replay_feed *feed)
{
    struct snapshot snapshot = { 0 };

    feed->feed.latest(&feed->feed, &snapshot);
    uint64_t number = number_of(&snapshot);
    snapshot_release(&snapshot);
    return number;
}

static struct timeline_state state_of(struct replay_feed *feed)
{
    struct timeline_state state;
    timeline_state(feed->timeline, &state);
    return state;
}

/* Sleeps only on the eventfd, so a change that does not fire it fails the test. */
static void await_news(struct replay_feed *feed)
{
    struct pollfd wake = { .fd = feed->feed.watch(&feed->feed, EVERY_TABLE), .events = POLLIN };

    assert_int_equal(poll(&wake, 1, PATIENCE_MS), 1);
    eventfd_read(wake.fd, &(eventfd_t){ 0 });
}

static void await_sample(struct replay_feed *feed, uint64_t number)
{
    while (shown(feed) != number)
        await_news(feed);
}

static void await_note(struct replay_feed *feed, const char *note)
{
    while (!strstr(state_of(feed).note, note))
        await_news(feed);
}

static void add_samples(struct file_writer *file, uint64_t from, uint64_t until, bool now)
{
    struct snapshot snapshot = { 0 };

    for (uint64_t number = from; number < until; number++) {
        make_sample(&snapshot, number, now ? time_wall_ns() : START_NS + number * SECOND, 0);
        assert_true(file_writer_add(file, &snapshot));
    }
    snapshot_release(&snapshot);
}

/* Feeds are never closed, and stay reachable through their threads. */
static struct replay_feed *open_replay(const char *from, off_t damage_at, off_t cut_bytes)
{
    struct file_writer file;

    assert_true(file_writer_open(&file, path, &(struct rotation_rules){ .overwrite = true }));
    add_samples(&file, 0, SAMPLES, false);
    assert_true(file_writer_close(&file));
    assert_int_equal(truncate(path, (off_t)file.bytes - cut_bytes), 0);
    FILE *bytes = fopen(path, "r+e");
    if (damage_at && fseek(bytes, damage_at, SEEK_SET) == 0)
        fputs("damage", bytes);
    fclose(bytes);
    struct replay_feed *feed = keep(replay_feed_open(path, from, false, error));
    assert_non_null(feed);
    timeline_pause(feed->timeline, true);
    return feed;
}

static void seeks_and_steps_land_on_the_sample(void **state)
{
    struct replay_feed *feed = open_replay("+90s", 0, 0);

    await_sample(feed, 90);
    assert_int_equal(state_of(feed).first_ns, START_NS);
    assert_int_equal(state_of(feed).last_ns, START_NS + (SAMPLES - 1) * SECOND);
    assert_string_equal(state_of(feed).note, "");
    for (uint64_t number = 0, i = 0; i < SAMPLES; i++, number = (number + 67) % SAMPLES) {
        timeline_seek(feed->timeline, START_NS + number * SECOND + i % 2 * (SECOND - 1));
        await_sample(feed, number);
        assert_int_equal(state_of(feed).current_ns, START_NS + number * SECOND);
    }
    timeline_seek(feed->timeline, START_NS + 61 * SECOND);
    timeline_step(feed->timeline, -2);
    await_sample(feed, 59);
    unsigned jumps = state_of(feed).jumps;
    timeline_step(feed->timeline, 1);
    await_sample(feed, 60);
    assert_int_equal(state_of(feed).jumps, jumps);
    timeline_step(feed->timeline, -1000);
    await_sample(feed, 0);
    assert_int_equal(state_of(feed).jumps, jumps + 1);
}

/* Rows are decoded in place and shared with checkpoints, so a sample that someone holds must never change. */
static void steps_back_and_forth_leave_held_samples_alone(void **state)
{
    struct replay_feed *feed = open_replay("+130s", 0, 0);
    struct snapshot held[131] = { 0 };

    await_sample(feed, 130);
    for (uint64_t number = 130; number > 0; number--) {
        if (number % 3 == 0)
            feed->feed.latest(&feed->feed, &held[number]);
        timeline_step(feed->timeline, number % 7 ? 0 : 1);
        await_sample(feed, number % 7 ? number : number + 1);
        timeline_step(feed->timeline, number % 7 ? -1 : -2);
        await_sample(feed, number - 1);
        assert_int_equal(state_of(feed).current_ns, START_NS + (number - 1) * SECOND);
    }
    for (uint64_t number = 3; number <= 130; number += 3) {
        assert_int_equal(number_of(&held[number]), number);
        snapshot_release(&held[number]);
    }
}

static void events_are_found_both_ways(void **state)
{
    struct replay_feed *feed = open_replay(NULL, 0, 0);

    await_sample(feed, 0);
    timeline_seek_event(feed->timeline, true);
    await_sample(feed, FIRST_EVENT);
    timeline_seek_event(feed->timeline, true);
    await_sample(feed, SECOND_EVENT);
    timeline_seek_event(feed->timeline, true);
    await_note(feed, "no later event");
    timeline_seek_event(feed->timeline, false);
    await_sample(feed, FIRST_EVENT);
    timeline_seek_event(feed->timeline, false);
    await_note(feed, "no earlier event");
    assert_int_equal(shown(feed), FIRST_EVENT);
}

static void play_keeps_its_speed_and_stops_at_a_cut(void **state)
{
    struct replay_feed *feed = open_replay(NULL, 0, FRAME_HEADER_BYTES + 1);
    uint64_t start_ns = time_monotonic_ns();

    timeline_set_speed(feed->timeline, 1000);
    timeline_pause(feed->timeline, false);
    while (!state_of(feed).paused)
        await_news(feed);
    assert_int_equal(shown(feed), SAMPLES - 2);
    assert_true(time_monotonic_ns() - start_ns >= (SAMPLES - 2) * MILLISECOND);
    assert_string_equal(state_of(feed).note, "cut short");
    timeline_set_speed(feed->timeline, 0);
    timeline_pause(feed->timeline, false);
    await_sample(feed, 0);
}

static void a_seek_into_damage_goes_on_to_what_is_sound(void **state)
{
    struct replay_feed *feed = open_replay(NULL, 1500, 0);

    timeline_seek(feed->timeline, START_NS + 50 * SECOND);
    await_sample(feed, 60);
    await_note(feed, "damaged");
}

static void large_samples_stand_alone_sooner(void **state)
{
    struct encoder encoder = { 0 };
    struct snapshot snapshot = { 0 };
    unsigned keys = 0;

    /* Each is over 1 MiB. */
    for (uint64_t number = 0; number < 20; number++) {
        make_sample(&snapshot, number, START_NS + number * SECOND, 140000);
        assert_true(encoder_add(&encoder, &snapshot));
        keys += !encoder.frame.key_distance;
    }
    assert_int_equal(keys, 2);
    snapshot_release(&snapshot);
    encoder_free(&encoder);
}

static void history_is_recalled_oldest_first(void **state)
{
    struct replay_feed *feed = open_replay(NULL, 0, 0);
    struct snapshot snapshot = { 0 };
    uint64_t expected = 50;

    timeline_seek(feed->timeline, START_NS + 125 * SECOND);
    timeline_request_history(feed->timeline, 75 * SECOND, TABLE(COUNTERS));
    while (state_of(feed).loading_history) {
        await_news(feed);
        for (; timeline_next_history(feed->timeline, &snapshot); expected++) {
            assert_int_equal(number_of(&snapshot), expected);
            assert_false(row_is_stale(first_row(&snapshot), &snapshot.at));
            assert_null(snapshot.sections[TABLE_EVENTS]);
        }
    }
    assert_int_equal(expected, 126);
    snapshot_release(&snapshot);
}

static void a_step_forward_does_not_end_a_recall(void **state)
{
    struct replay_feed *feed = open_replay(NULL, 0, 0);
    struct snapshot snapshot = { 0 };
    uint64_t count = 0;

    timeline_seek(feed->timeline, START_NS + 125 * SECOND);
    await_sample(feed, 125);
    timeline_request_history(feed->timeline, 75 * SECOND, TABLE(COUNTERS));
    timeline_step(feed->timeline, 1);
    while (state_of(feed).loading_history)
        for (await_news(feed); timeline_next_history(feed->timeline, &snapshot);)
            count++;
    assert_in_range(count, 76, 77);
    snapshot_release(&snapshot);
}

static void following_crosses_rotations_and_goes_stale(void **state)
{
    struct snapshot snapshot = { 0 };
    struct file_writer file;

    remove_files();
    assert_true(file_writer_open(&file, path, &(struct rotation_rules){ .longest_ns = 10 * SECOND, .keep = 1 }));
    add_samples(&file, 0, 5, true);
    struct replay_feed *feed = keep(replay_feed_open(path, NULL, true, error));
    await_sample(feed, 4);
    assert_true(state_of(feed).live);
    add_samples(&file, 5, 7, true);
    await_sample(feed, 6);
    add_samples(&file, 7, 13, true);
    await_sample(feed, 12);
    assert_true(file_writer_close(&file));
    poll(NULL, 0, 1100);
    feed->feed.latest(&feed->feed, &snapshot);
    assert_true(row_is_stale(first_row(&snapshot), &snapshot.at));
    snapshot_release(&snapshot);
}

static void play_goes_through_the_files_that_it_fell_behind_on(void **state)
{
    struct file_writer file;

    remove_files();
    assert_true(file_writer_open(&file, path, &(struct rotation_rules){ .longest_ns = 10 * SECOND, .keep = KEPT }));
    add_samples(&file, 0, 5, false);
    struct replay_feed *feed = keep(replay_feed_open(path, NULL, true, error));
    await_sample(feed, 4);
    timeline_step(feed->timeline, -1);
    await_sample(feed, 3);
    add_samples(&file, 5, 35, false);
    assert_true(file_writer_close(&file));
    /* At this speed, each sample stays for 16 s. */
    timeline_set_speed(feed->timeline, 0);
    for (uint64_t first = 10; first <= 30; first += 10) {
        timeline_step(feed->timeline, 100);
        await_sample(feed, first - 1);
        timeline_pause(feed->timeline, false);
        await_sample(feed, first);
    }
}

/* The clock is set back by an hour at sample 100, between the two events. */
static void moves_keep_to_the_order_of_recording_when_the_clock_is_set_back(void **state)
{
    struct snapshot snapshot = { 0 };
    struct file_writer file;
    uint64_t expected = 100;

    assert_true(file_writer_open(&file, path, &(struct rotation_rules){ .overwrite = true }));
    for (uint64_t number = 0; number < SAMPLES; number++) {
        make_sample(&snapshot, number, START_NS + (number + (number < 100 ? 3600 : 0)) * SECOND, 0);
        assert_true(file_writer_add(&file, &snapshot));
    }
    assert_true(file_writer_close(&file));
    struct replay_feed *feed = keep(replay_feed_open(path, "+80s", false, error));
    timeline_pause(feed->timeline, true);
    await_sample(feed, 80);
    timeline_seek_event(feed->timeline, true);
    await_sample(feed, SECOND_EVENT);
    assert_in_range(state_of(feed).current_ns, state_of(feed).first_ns, state_of(feed).last_ns);
    timeline_request_history(feed->timeline, 75 * SECOND, TABLE(COUNTERS));
    while (state_of(feed).loading_history)
        for (await_news(feed); timeline_next_history(feed->timeline, &snapshot); expected++)
            assert_int_equal(number_of(&snapshot), expected);
    assert_int_equal(expected, SECOND_EVENT + 1);
    timeline_step(feed->timeline, -31);
    await_sample(feed, 99);
    timeline_seek(feed->timeline, START_NS + 1000 * SECOND);
    await_note(feed, "no sample at that time");
    assert_int_equal(shown(feed), SAMPLES - 1);
    timeline_seek(feed->timeline, 0);
    await_sample(feed, 0);
    timeline_set_speed(feed->timeline, 1000);
    timeline_pause(feed->timeline, false);
    await_sample(feed, SAMPLES - 1);
    snapshot_release(&snapshot);
}

/* The samples are a day apart, at 08:00 UTC, so the last day has not reached 08:10. */
static void a_span_that_is_not_over_is_not_taken_for_yesterdays(void **state)
{
    struct snapshot snapshot = { 0 };
    struct file_writer file;

    assert_true(file_writer_open(&file, path, &(struct rotation_rules){ .overwrite = true }));
    for (uint64_t day = 0; day < 3; day++) {
        make_sample(&snapshot, day, START_NS + day * 86400 * SECOND, 0);
        assert_true(file_writer_add(&file, &snapshot));
    }
    assert_true(file_writer_close(&file));
    struct snapshot_file *opened = snapshot_file_open(path, error);
    snapshot_file_limit(opened, "08:00Z", "08:10Z");
    assert_true(snapshot_file_stream(opened)->next(snapshot_file_stream(opened), NULL, true, &snapshot));
    assert_int_equal(number_of(&snapshot), 2);
    snapshot_file_close(opened);
    snapshot_release(&snapshot);
}

/* A live feed that counts the times that it is read. */
enum { NOISE_ROWS = 1000, REWIND_BYTES = 64 << 10 };
static atomic_uint present;

static void present_latest(struct feed *feed, struct snapshot *snapshot)
{
    make_sample(snapshot, present++, time_wall_ns(), NOISE_ROWS);
}

static bool present_next(struct sample_stream *stream, const struct demand *demand, bool more,
                         struct snapshot *snapshot)
{
    poll(NULL, 0, 100);
    present_latest(NULL, snapshot);
    return true;
}

static int present_watch(struct feed *feed, table_set watched)
{
    static int fd;
    return fd ? fd : (fd = eventfd(0, EFD_NONBLOCK));
}

static void rewind_keeps_to_its_cap_and_records_on_request(void **state)
{
    static struct feed live = { .latest = present_latest, .watch = present_watch };
    static struct sample_stream samples = { .next = present_next };
    struct live_rewind *rewind = live_rewind_open(&live, &samples, REWIND_BYTES);
    struct replay_feed *feed =
        &(struct replay_feed){ .feed = *live_rewind_feed(rewind), .timeline = live_rewind_timeline(rewind) };
    struct rewind_recording recording;
    struct snapshot snapshot = { 0 };
    struct stat seeker;

    assert_false(live_rewind_record_start(rewind, path, error));
    assert_non_null(strstr(error, "exists"));
    unlink(path);
    assert_true(live_rewind_record_start(rewind, path, error));
    while (present < 14)
        poll(NULL, 0, 20);
    live_rewind_record_stop(rewind);
    live_rewind_record_state(rewind, &recording);
    assert_true(!recording.active && recording.bytes > REWIND_BYTES);
    assert_int_equal(fstat(feed->timeline->seeker.fd, &seeker), 0);
    assert_in_range(seeker.st_blocks * 512, REWIND_BYTES / 2, REWIND_BYTES + 2 * sysconf(_SC_PAGESIZE));

    timeline_pause(feed->timeline, true);
    uint64_t held = shown(feed);
    poll(NULL, 0, 150);
    assert_int_equal(shown(feed), held);
    timeline_seek(feed->timeline, 0);
    while (shown(feed) == held)
        await_news(feed);
    assert_in_range(shown(feed), 5, held - 1);
    timeline_set_speed(feed->timeline, 64);
    timeline_pause(feed->timeline, false);
    while (!state_of(feed).live)
        await_news(feed);
    assert_true(shown(feed) > held);
    timeline_step(feed->timeline, -1);
    assert_true(state_of(feed).paused && !state_of(feed).live);
    timeline_go_live(feed->timeline);
    held = shown(feed);
    assert_true(state_of(feed).live && shown(feed) > held);

    struct snapshot_file *recorded = snapshot_file_open(path, error);
    struct sample_stream *file = snapshot_file_stream(recorded);
    for (uint64_t left = recording.samples; left; left--)
        assert_true(file->next(file, NULL, true, &snapshot));
    assert_false(file->next(file, NULL, true, &snapshot) || file->error || file->note);
    snapshot_file_close(recorded);
    snapshot_release(&snapshot);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeks_and_steps_land_on_the_sample),
        cmocka_unit_test(steps_back_and_forth_leave_held_samples_alone),
        cmocka_unit_test(events_are_found_both_ways),
        cmocka_unit_test(play_keeps_its_speed_and_stops_at_a_cut),
        cmocka_unit_test(a_seek_into_damage_goes_on_to_what_is_sound),
        cmocka_unit_test(a_span_that_is_not_over_is_not_taken_for_yesterdays),
        cmocka_unit_test(large_samples_stand_alone_sooner),
        cmocka_unit_test(history_is_recalled_oldest_first),
        cmocka_unit_test(a_step_forward_does_not_end_a_recall),
        cmocka_unit_test(following_crosses_rotations_and_goes_stale),
        cmocka_unit_test(play_goes_through_the_files_that_it_fell_behind_on),
        cmocka_unit_test(moves_keep_to_the_order_of_recording_when_the_clock_is_set_back),
        cmocka_unit_test(rewind_keeps_to_its_cap_and_records_on_request),
    };

    if (!mkdtemp(folder))
        return EXIT_FAILURE;
    FORMAT(path, "%s/host.rec", folder);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove_files();
    rmdir(folder);
    return failures;
}
