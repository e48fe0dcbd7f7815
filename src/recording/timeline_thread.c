/* A timeline's thread. It reads and decodes without the lock, then publishes unless a newer order has come. */
#include "recording/timeline_thread.h"

#include "base/thread.h"
#include "base/time_parse.h"
#include "model/snapshot.h"
#include "recording/follow.h"

#include <sys/eventfd.h>
#include <sys/stat.h>

/* Play skips samples rather than show more often than this, and does not sit through gaps longer than that. */
#define SHORTEST_SHOWING (40 * MILLISECOND)
#define LONGEST_GAP (15 * SECOND)
#define RECALLED_MAX_BYTES ((size_t)16 << 20)

struct reader {
    struct decoder decoder;
    struct sample_position loaded;
};

struct player {
    struct timeline *timeline;
    struct seeker *seeker;
    struct follower follower;
    struct reader screen, past;
    struct sample_position recall_next;
    size_t recall_until;            /* the number of the last sample to recall */
    uint64_t play_ns, played_at_ns; /* how far play is past the position, and when that was; 0 unless playing */
};

/* One turn: what the player saw at its start, and what it found. */
struct turn {
    struct orders orders;
    struct timeline_state state;
    uint64_t offset;                 /* of the position, as the timeline has it; NEVER once that is in another file */
    struct sample_position position; /* zeroed if the tape is empty */
    bool moved, at_end, changed_file;
    const char *note;
    uint64_t wake_ns;
};

void player_drop_recalled(struct timeline *timeline)
{
    while (timeline->recalled_taken < timeline->recalled.count)
        snapshot_release(&timeline->recalled.items[timeline->recalled_taken++]);
    timeline->recalled.count = timeline->recalled_taken = timeline->recalled_bytes = 0;
    timeline->orders.recall_tables = 0;
    timeline->state.recalling = false;
}

static void begin_file(struct player *player, struct turn *turn)
{
    sample_index_free(&player->seeker->index);
    player->screen.loaded = player->past.loaded = player->recall_next = (struct sample_position){ 0 };
    turn->offset = NEVER;
    turn->changed_file = true;
}

/* To the file that was written after this one. */
static bool move_on(struct player *player, struct turn *turn)
{
    struct sample_position last = { 0 };

    seeker_last(player->seeker, &last);
    if (!follower_move_on(&player->follower, last.frame.time_ns))
        return false;
    begin_file(player, turn);
    return true;
}

/* Whether a followed file has had its last sample. */
static bool survey(struct player *player, struct turn *turn)
{
    bool followed = player->timeline->followed, finished = followed && follower_is_left_behind(&player->follower);
    struct stat file;

    if (followed && !finished && fstat(player->seeker->fd, &file) == 0 &&
        (uint64_t)file.st_size < player->seeker->index.end)
        begin_file(player, turn);
    while (finished && turn->state.live && move_on(player, turn))
        finished = follower_is_left_behind(&player->follower);
    if (!followed || follower_is_intact(&player->follower))
        seeker_update_index(player->seeker);
    seeker_find_offset(player->seeker, turn->offset, &turn->position);
    return finished;
}

/* From a damaged sample, it goes on to the next that stands alone. */
static void move_to(struct player *player, struct turn *turn, struct sample_position place)
{
    while (!seeker_load(player->seeker, &place, &player->screen.decoder, &player->screen.loaded)) {
        turn->note = "damaged samples were passed over";
        do {
            if (!seeker_next(player->seeker, &place)) {
                turn->at_end = true;
                return;
            }
        } while (place.frame.key_distance);
    }
    turn->position = place;
    turn->moved = true;
}

static bool find_time(const struct seeker *seeker, uint64_t time_ns, struct sample_position *place)
{
    return !time_ns           ? seeker_first(seeker, place)
           : time_ns == NEVER ? seeker_last(seeker, place)
                              : seeker_find(seeker, time_ns, place);
}

static const char *explain_miss(const struct player *player, uint64_t time_ns)
{
    const struct snapshot *shown = &player->screen.decoder.snapshot;
    uint64_t life_ns = snapshot_life_ns(shown);
    bool missed = time_ns + life_ns < shown->wall_ns || shown->wall_ns + life_ns < time_ns;

    return missed && time_ns && time_ns != NEVER ? "no sample at that time" : NULL;
}

static void obey(struct player *player, struct turn *turn)
{
    const struct orders *orders = &turn->orders;
    struct sample_position place = turn->position;

    if (orders->move == MOVE_TO_TIME ? !find_time(player->seeker, orders->time_ns, &place) : !place.frame.body_bytes)
        return;
    if (orders->move > MOVE_TO_TIME && !seeker_find_event(player->seeker, orders->move == MOVE_TO_NEXT_EVENT, &place)) {
        turn->note = orders->move == MOVE_TO_NEXT_EVENT ? "no later event" : "no earlier event";
        if (!orders->steps)
            return;
    }
    for (int left = orders->steps; left > 0 && seeker_next(player->seeker, &place); left--)
        continue;
    for (int left = -orders->steps; left > 0 && seeker_previous(player->seeker, &place); left--)
        continue;
    move_to(player, turn, place);
    if (orders->move == MOVE_TO_TIME && !orders->steps && turn->moved && !turn->note)
        turn->note = explain_miss(player, orders->time_ns);
}

/* How long play stays on a sample. If the clock was set back, not at all. */
static uint64_t gap_ns(const struct sample_position *place, const struct sample_position *next)
{
    return MIN(next->frame.time_ns - MIN(place->frame.time_ns, next->frame.time_ns), LONGEST_GAP);
}

static void play_past_end(struct player *player, struct turn *turn, bool finished)
{
    struct sample_position first;

    turn->at_end = !finished || !move_on(player, turn);
    if (turn->at_end)
        return;
    seeker_update_index(player->seeker);
    if (seeker_first(player->seeker, &first))
        move_to(player, turn, first);
}

static void play(struct player *player, struct turn *turn, uint64_t now_ns, bool finished)
{
    struct sample_position place = turn->position, next = place;

    if (!seeker_next(player->seeker, &next)) {
        play_past_end(player, turn, finished);
        return;
    }
    player->play_ns = player->played_at_ns
                          ? player->play_ns + (uint64_t)((double)(now_ns - player->played_at_ns) * turn->state.speed)
                          : 0;
    player->played_at_ns = now_ns;
    if (player->play_ns < gap_ns(&place, &next)) {
        turn->wake_ns = now_ns + (uint64_t)((double)(gap_ns(&place, &next) - player->play_ns) / turn->state.speed) + 1;
        return;
    }
    do {
        player->play_ns -= gap_ns(&place, &next);
        place = next;
    } while (seeker_next(player->seeker, &next) && player->play_ns >= gap_ns(&place, &next));
    move_to(player, turn, place);
    turn->wake_ns = now_ns + SHORTEST_SHOWING;
}

/* History goes back no further than a step of the clock, since it is drawn against time. */
static void begin_recall(struct player *player, const struct turn *turn)
{
    struct sample_position place = turn->position;

    if (turn->state.live)
        seeker_last(player->seeker, &place);
    uint64_t from_ns = place.frame.time_ns - MIN(turn->orders.recall_span_ns, place.frame.time_ns);
    player->recall_until = place.number;
    decoder_free(&player->past.decoder);
    player->past = (struct reader){ .decoder.unwanted = ~turn->orders.recall_tables };
    for (struct sample_position before = place; place.frame.time_ns > from_ns &&
                                                seeker_previous(player->seeker, &before) &&
                                                before.frame.time_ns <= place.frame.time_ns;)
        place = before;
    player->recall_next = place;
}

/* Called with the lock held, and drops it meanwhile. */
static void recall_one(struct player *player)
{
    struct timeline *timeline = player->timeline;
    struct sample_position *next = &player->recall_next;

    pthread_mutex_unlock(&timeline->lock);
    bool due = next->frame.body_bytes && next->number <= player->recall_until;
    bool loaded = due && seeker_load(player->seeker, next, &player->past.decoder, &player->past.loaded);
    bool more = due && seeker_next(player->seeker, next) && next->number <= player->recall_until;
    pthread_mutex_lock(&timeline->lock);
    if (!timeline->state.recalling || timeline->orders.recall_tables)
        return;
    if (loaded) {
        snapshot_copy(LIST_PUSH(timeline->recalled), &player->past.decoder.snapshot);
        timeline->recalled_bytes += snapshot_bytes(&player->past.decoder.snapshot);
    }
    timeline->state.recalling = more;
    if (!more || timeline->recalled_bytes >= RECALLED_MAX_BYTES)
        eventfd_write(timeline->wake_fd, 1);
}

static void work(struct player *player, struct turn *turn, bool history_pending)
{
    uint64_t now_ns = time_monotonic_ns();
    bool ordered = turn->orders.move || turn->orders.steps;
    bool playing = !turn->state.paused && !turn->state.live && !history_pending;
    bool finished = survey(player, turn);
    struct sample_position last;

    if (ordered || !playing)
        player->played_at_ns = 0;
    if (ordered)
        obey(player, turn);
    else if (playing)
        play(player, turn, now_ns, finished);
    else if (turn->state.live && player->timeline->followed && seeker_last(player->seeker, &last) &&
             turn->offset != last.offset)
        move_to(player, turn, last);
    if (ordered)
        turn->wake_ns = now_ns;
    else if (player->timeline->followed)
        turn->wake_ns = MIN(turn->wake_ns, now_ns + FOLLOW_PERIOD);
    if (turn->orders.recall_tables)
        begin_recall(player, turn);
    turn->at_end &= playing;
}

static void publish(struct player *player, const struct turn *turn, bool overtaken)
{
    struct timeline *timeline = player->timeline;
    struct timeline_state *state = &timeline->state;
    bool ordered = turn->orders.move || turn->orders.steps;

    if (!timeline->present) {
        state->first_ns = player->seeker->index.earliest_ns;
        state->last_ns = player->seeker->index.latest_ns;
        seeker_last(player->seeker, &timeline->edge);
    }
    if (turn->changed_file)
        timeline->position = NEVER;
    /* A pause that came meanwhile must hold the sample that it was meant for. */
    if ((overtaken && !ordered) || (state->live && timeline->present))
        return;
    if (turn->moved) {
        snapshot_copy(&timeline->shown, &player->screen.decoder.snapshot);
        timeline->shown_at_ns = time_monotonic_ns();
        timeline->position = turn->position.offset;
        bool jumped = turn->orders.move || (turn->orders.steps && turn->orders.steps != 1);
        state->jumps += jumped;
        /* A recall that was under way is of no use after a jump. After a step forward, it goes on to the new place. */
        if (jumped && !turn->orders.recall_tables && !timeline->orders.recall_tables)
            player_drop_recalled(timeline);
        player->recall_until = turn->position.number;
    }
    if (turn->note)
        FORMAT(state->note, "%s", turn->note);
    if (turn->at_end && !overtaken) {
        state->live = state->has_live_edge;
        state->paused = !state->has_live_edge;
    }
    if (turn->moved || turn->note || turn->at_end)
        eventfd_write(timeline->wake_fd, 1);
}

void *player_run(void *argument)
{
    struct timeline *timeline = argument;
    struct player player = { .timeline = timeline, .seeker = &timeline->seeker };

    if (timeline->followed)
        follower_start(&player.follower, timeline->followed, timeline->seeker.fd);
    pthread_mutex_lock(&timeline->lock);
    for (;;) {
        struct turn turn = { timeline->orders, timeline->state, timeline->position, .wake_ns = NEVER };
        unsigned order_count = timeline->order_count;
        bool history_pending = turn.state.recalling || timeline->recalled_bytes;
        timeline->orders = (struct orders){ 0 };
        pthread_mutex_unlock(&timeline->lock);
        work(&player, &turn, history_pending);
        pthread_mutex_lock(&timeline->lock);
        publish(&player, &turn, order_count != timeline->order_count);
        while (order_count == timeline->order_count && timeline->state.recalling &&
               timeline->recalled_bytes < RECALLED_MAX_BYTES)
            recall_one(&player);
        bool history_done = history_pending && !timeline->state.recalling && !timeline->recalled_bytes;
        if (order_count == timeline->order_count && !history_done && !turn.at_end)
            thread_wait(&timeline->wake, &timeline->lock, time_monotonic_ns(), turn.wake_ns);
    }
    return NULL;
}
