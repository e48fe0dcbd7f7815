/* A timeline's thread. It reads and decodes without the lock, then publishes unless a newer request has come. */
#include "recording/timeline_thread.h"

#include "base/thread.h"
#include "model/snapshot.h"
#include "model/time_parse.h"
#include "recording/checkpoints.h"
#include "recording/follow.h"

#include <sys/eventfd.h>
#include <sys/stat.h>

/* Play skips samples rather than draw more often than MIN_FRAME_TIME, and shortens gaps to LONGEST_GAP. */
#define MIN_FRAME_TIME (40 * MILLISECOND)
#define LONGEST_GAP (15 * SECOND)
/* Each step back starts the history afresh, so that waits until the user has stopped stepping. */
#define NEXT_STEP_WITHIN (300 * MILLISECOND)
#define HISTORY_MAX_BYTES ((size_t)16 << 20)

struct cursor {
    struct decoder decoder;
    struct sample_position loaded;
};

struct player {
    struct timeline *timeline;
    struct seeker *seeker;
    struct follower follower;
    struct cursor screen, history;
    struct checkpoints checkpoints;
    struct sample_position history_next;
    size_t history_from, history_until; /* the numbers of the first and the last sample of the requested history */
    uint64_t history_after_ns;
    uint64_t play_ns,
        played_at_ns; /* how far play is past the position, and when that was measured; 0 unless playing */
};

/* One pass of the thread's loop: the shared state at its start, and its results. */
struct pass {
    struct timeline_request request;
    struct timeline_state state;
    uint64_t offset;                 /* the timeline's position; NEVER after a switch to another file */
    struct sample_position position; /* zeroed if there is no sample */
    bool moved, at_end, changed_file;
    const char *note;
    uint64_t wake_ns;
};

void timeline_drop_history(struct timeline *timeline)
{
    while (timeline->history_taken < timeline->history.count)
        snapshot_release(&timeline->history.items[timeline->history_taken++]);
    timeline->history.count = timeline->history_taken = timeline->history_bytes = 0;
    timeline->request.history_tables = 0;
    timeline->state.loading_history = false;
}

static void release_cursor(struct cursor *cursor)
{
    decoder_free(&cursor->decoder);
    cursor->loaded = (struct sample_position){ 0 };
}

static void begin_file(struct player *player, struct pass *pass)
{
    checkpoints_drop(&player->checkpoints);
    sample_index_free(&player->seeker->index);
    player->screen.loaded = player->history.loaded = player->history_next = (struct sample_position){ 0 };
    pass->offset = NEVER;
    pass->changed_file = true;
}

/* Switches to the next newer file. */
static bool move_on(struct player *player, struct pass *pass)
{
    struct sample_position last = { 0 };

    seeker_last(player->seeker, &last);
    if (!follower_move_on(&player->follower, last.frame.time_ns))
        return false;
    begin_file(player, pass);
    return true;
}

/* Returns whether the recorder has left the followed file. */
static bool update_index(struct player *player, struct pass *pass)
{
    bool followed = player->timeline->followed, finished = followed && follower_is_left_behind(&player->follower);
    struct stat file;

    if (followed && !finished && fstat(player->seeker->fd, &file) == 0 &&
        (uint64_t)file.st_size < player->seeker->index.end)
        begin_file(player, pass);
    while (finished && pass->state.live && move_on(player, pass))
        finished = follower_is_left_behind(&player->follower);
    if (!followed || follower_is_intact(&player->follower))
        seeker_update_index(player->seeker);
    seeker_find_offset(player->seeker, pass->offset, &pass->position);
    return finished;
}

/* If the sample is damaged, moves on to the next key sample. */
static void move_to(struct player *player, struct pass *pass, struct sample_position sample)
{
    checkpoints_approach(&player->checkpoints, &sample, &player->screen.decoder, &player->screen.loaded);
    while (!seeker_load(player->seeker, &sample, &player->screen.decoder, &player->screen.loaded)) {
        pass->note = "damaged samples were skipped";
        do {
            if (!seeker_next(player->seeker, &sample)) {
                pass->at_end = true;
                return;
            }
        } while (sample.frame.key_distance);
    }
    pass->position = sample;
    pass->moved = true;
}

static bool find_time(const struct seeker *seeker, uint64_t time_ns, struct sample_position *sample)
{
    return !time_ns           ? seeker_first(seeker, sample)
           : time_ns == NEVER ? seeker_last(seeker, sample)
                              : seeker_find(seeker, time_ns, sample);
}

static const char *explain_miss(const struct player *player, uint64_t time_ns)
{
    const struct snapshot *shown = &player->screen.decoder.snapshot;
    uint64_t life_ns = snapshot_life_ns(shown);
    bool missed = time_ns + life_ns < shown->wall_ns || shown->wall_ns + life_ns < time_ns;

    return missed && time_ns && time_ns != NEVER ? "no sample at that time" : NULL;
}

static void do_request(struct player *player, struct pass *pass)
{
    const struct timeline_request *request = &pass->request;
    struct sample_position sample = pass->position;

    if (request->move == MOVE_TO_TIME ? !find_time(player->seeker, request->time_ns, &sample)
                                      : !sample.frame.body_bytes)
        return;
    if (request->move > MOVE_TO_TIME &&
        !seeker_find_event(player->seeker, request->move == MOVE_TO_NEXT_EVENT, &sample)) {
        pass->note = request->move == MOVE_TO_NEXT_EVENT ? "no later event" : "no earlier event";
        if (!request->steps)
            return;
    }
    for (int left = request->steps; left > 0 && seeker_next(player->seeker, &sample); left--)
        continue;
    for (int left = -request->steps; left > 0 && seeker_previous(player->seeker, &sample); left--)
        continue;
    /* A step back from play or from the present passes the checkpoints of the next steps on its way. */
    if (request->steps == -1 && !request->move)
        checkpoints_prepare(&player->checkpoints, player->seeker, &pass->position);
    move_to(player, pass, sample);
    player->history_after_ns = request->steps < 0 ? time_monotonic_ns() + NEXT_STEP_WITHIN : 0;
    if (request->move == MOVE_TO_TIME && !request->steps && pass->moved && !pass->note)
        pass->note = explain_miss(player, request->time_ns);
}

/* How long play stays on a sample. It is 0 where the clock was set back. */
static uint64_t gap_ns(const struct sample_position *sample, const struct sample_position *next)
{
    return MIN(next->frame.time_ns - MIN(sample->frame.time_ns, next->frame.time_ns), LONGEST_GAP);
}

static void play_past_end(struct player *player, struct pass *pass, bool finished)
{
    struct sample_position first;

    pass->at_end = !finished || !move_on(player, pass);
    if (pass->at_end)
        return;
    seeker_update_index(player->seeker);
    if (seeker_first(player->seeker, &first))
        move_to(player, pass, first);
}

static void play(struct player *player, struct pass *pass, uint64_t now_ns, bool finished)
{
    struct sample_position sample = pass->position, next = sample;

    if (!seeker_next(player->seeker, &next)) {
        play_past_end(player, pass, finished);
        return;
    }
    player->play_ns = player->played_at_ns
                          ? player->play_ns + (uint64_t)((double)(now_ns - player->played_at_ns) * pass->state.speed)
                          : 0;
    player->played_at_ns = now_ns;
    if (player->play_ns < gap_ns(&sample, &next)) {
        pass->wake_ns = now_ns + (uint64_t)((double)(gap_ns(&sample, &next) - player->play_ns) / pass->state.speed) + 1;
        return;
    }
    do {
        player->play_ns -= gap_ns(&sample, &next);
        sample = next;
    } while (seeker_next(player->seeker, &next) && player->play_ns >= gap_ns(&sample, &next));
    move_to(player, pass, sample);
    pass->wake_ns = now_ns + MIN_FRAME_TIME;
}

/* History stops where the clock was set back, since graphs are drawn against time. */
static void begin_history(struct player *player, const struct pass *pass)
{
    struct sample_position sample = pass->position;

    if (pass->state.live)
        seeker_last(player->seeker, &sample);
    uint64_t from_ns = sample.frame.time_ns - MIN(pass->request.history_span_ns, sample.frame.time_ns);
    player->history_until = sample.number;
    release_cursor(&player->history);
    player->history.decoder.unwanted = ~pass->request.history_tables;
    for (struct sample_position before = sample; sample.frame.time_ns > from_ns &&
                                                 seeker_previous(player->seeker, &before) &&
                                                 before.frame.time_ns <= sample.frame.time_ns;)
        sample = before;
    player->history_from = sample.number;
    /* The way from the key sample is also taken a sample at a time, so that a request never waits for all of it. */
    while (sample.frame.key_distance && seeker_previous(player->seeker, &sample))
        continue;
    player->history_next = sample;
}

/* Called with the lock held, and releases it while decoding. */
static void load_history_sample(struct player *player)
{
    struct timeline *timeline = player->timeline;
    struct sample_position *next = &player->history_next;

    pthread_mutex_unlock(&timeline->lock);
    bool due = next->frame.body_bytes && next->number <= player->history_until;
    bool loaded = due && seeker_load(player->seeker, next, &player->history.decoder, &player->history.loaded) &&
                  next->number >= player->history_from;
    bool more = due && seeker_next(player->seeker, next) && next->number <= player->history_until;
    pthread_mutex_lock(&timeline->lock);
    if (!timeline->state.loading_history || timeline->request.history_tables)
        return;
    const struct round *round = &player->history.decoder.round;
    const struct snapshot *snapshot = loaded ? timeline_find_host(timeline, round, timeline->chosen_host) : NULL;
    if (snapshot) {
        snapshot_copy(LIST_PUSH(timeline->history), snapshot);
        timeline->history_bytes += snapshot_bytes(snapshot);
    }
    timeline->state.loading_history = more;
    if (!more || timeline->history_bytes >= HISTORY_MAX_BYTES)
        eventfd_write(timeline->wake_fd, 1);
}

static void work(struct player *player, struct pass *pass, bool history_pending)
{
    uint64_t now_ns = time_monotonic_ns();
    bool requested = pass->request.move || pass->request.steps;
    bool playing = !pass->state.paused && !pass->state.live && !history_pending;
    bool finished = update_index(player, pass);
    struct sample_position last;

    if (requested || !playing)
        player->played_at_ns = 0;
    if (requested)
        do_request(player, pass);
    else if (playing)
        play(player, pass, now_ns, finished);
    else if (pass->state.live && player->timeline->followed && seeker_last(player->seeker, &last) &&
             pass->offset != last.offset)
        move_to(player, pass, last);
    if (requested)
        pass->wake_ns = now_ns;
    else if (player->timeline->followed)
        pass->wake_ns = MIN(pass->wake_ns, now_ns + FOLLOW_PERIOD);
    if (pass->state.paused && !pass->state.live)
        checkpoints_prepare(&player->checkpoints, player->seeker, &pass->position);
    else
        checkpoints_drop(&player->checkpoints);
    if (pass->state.live && player->timeline->present)
        release_cursor(&player->screen);
    if (pass->request.history_tables)
        begin_history(player, pass);
    pass->at_end &= playing;
}

static void publish(struct player *player, const struct pass *pass, bool superseded)
{
    struct timeline *timeline = player->timeline;
    struct timeline_state *state = &timeline->state;
    bool requested = pass->request.move || pass->request.steps;

    if (!timeline->present) {
        state->first_ns = player->seeker->index.earliest_ns;
        state->last_ns = player->seeker->index.latest_ns;
        seeker_last(player->seeker, &timeline->edge);
    }
    if (pass->changed_file)
        timeline->position = NEVER;
    /* If the user paused meanwhile, stay on the sample that was on the screen. */
    if ((superseded && !requested) || (state->live && timeline->present))
        return;
    if (pass->moved) {
        round_copy(&timeline->shown, &player->screen.decoder.round);
        if (timeline->has_many_hosts)
            timeline_add_hosts(timeline, &timeline->shown);
        timeline->shown_at_ns = time_monotonic_ns();
        timeline->position = pass->position.offset;
        bool jumped = pass->request.move || (pass->request.steps && pass->request.steps != 1);
        state->jumps += jumped;
        /* A jump makes pending history useless. After one step forward, it is extended to the new position. */
        if (jumped && !pass->request.history_tables && !timeline->request.history_tables)
            timeline_drop_history(timeline);
        player->history_until = pass->position.number;
    }
    if (pass->note)
        FORMAT(state->note, "%s", pass->note);
    if (pass->at_end && !superseded) {
        state->live = state->has_live_edge;
        state->paused = !state->has_live_edge;
    }
    if (pass->moved || pass->note || pass->at_end)
        eventfd_write(timeline->wake_fd, 1);
}

void *timeline_thread_run(void *argument)
{
    struct timeline *timeline = argument;
    struct player player = { .timeline = timeline, .seeker = &timeline->seeker };

    if (timeline->followed)
        follower_start(&player.follower, timeline->followed, timeline->seeker.fd);
    pthread_mutex_lock(&timeline->lock);
    for (;;) {
        struct pass pass = {
            .request = timeline->request, .state = timeline->state, .offset = timeline->position, .wake_ns = NEVER
        };
        unsigned request_count = timeline->request_count;
        bool history_pending = pass.state.loading_history || timeline->history_bytes;
        timeline->request = (struct timeline_request){ 0 };
        pthread_mutex_unlock(&timeline->lock);
        work(&player, &pass, history_pending);
        pthread_mutex_lock(&timeline->lock);
        publish(&player, &pass, request_count != timeline->request_count);
        bool history_waits = timeline->state.loading_history && time_monotonic_ns() < player.history_after_ns;
        if (history_waits)
            pass.wake_ns = MIN(pass.wake_ns, player.history_after_ns);
        while (request_count == timeline->request_count && timeline->state.loading_history && !history_waits &&
               timeline->history_bytes < HISTORY_MAX_BYTES)
            load_history_sample(&player);
        bool history_done = history_pending && !timeline->state.loading_history && !timeline->history_bytes;
        if (request_count == timeline->request_count && !history_done && !pass.at_end)
            thread_wait(&timeline->wake, &timeline->lock, time_monotonic_ns(), pass.wake_ns);
    }
    return NULL;
}
