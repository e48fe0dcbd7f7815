/* A timeline's thread. It reads and decodes without the lock, then publishes unless a newer order has come. */
#include "feed/player.h"

#include "base/pace.h"
#include "export/snapshots.h"
#include "export/times.h"
#include "feed/file.h"

#include <sys/eventfd.h>

/* Play skips samples rather than show more often than this, and does not sit through gaps longer than that. */
#define SHORTEST_SHOWING (40 * MILLISECOND)
#define LONGEST_GAP (15 * SECOND)
#define RECALLED_MAX_BYTES ((size_t)16 << 20)

struct reader {
    struct playback playback;
    struct place loaded;
};

struct player {
    struct timeline *timeline;
    const struct tape *tape;
    struct place first, last;
    struct reader screen, past;
    struct place recall_next;
    uint64_t recall_until_ns;
    uint64_t play_ns, played_at_ns; /* play's own clock on the tape, and when it was read; 0 unless playing */
};

/* One turn: what the player saw at its start, and what it found. */
struct turn {
    struct orders orders;
    struct timeline_state state;
    uint64_t position_ns;
    bool moved, at_end;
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

static void survey(struct player *player, bool live)
{
    const struct timeline *timeline = player->timeline;

    if (live && timeline->followed && file_is_replaced(player->tape->fd, timeline->followed) &&
        file_reopen(player->tape->fd, timeline->followed))
        player->last = player->screen.loaded = (struct place){ 0 };
    if (!player->last.frame.body_bytes || timeline->present ||
        (timeline->followed && tape_next(player->tape, &player->last))) {
        tape_first(player->tape, &player->first);
        tape_find(player->tape, NEVER, &player->last);
    }
}

/* From a damaged sample, it goes on to the next that stands alone. */
static void move_to(struct player *player, struct turn *turn, struct place place)
{
    while (!tape_load(player->tape, &place, &player->screen.playback, &player->screen.loaded)) {
        turn->note = "damaged samples were passed over";
        do {
            if (!tape_next(player->tape, &place)) {
                turn->at_end = true;
                return;
            }
        } while (place.frame.key_distance);
    }
    turn->position_ns = place.frame.time_ns;
    turn->moved = true;
}

static bool find_event(const struct player *player, bool forwards, struct place *place)
{
    if (forwards)
        return tape_find_event(player->tape, place->frame.time_ns, place);
    struct place before = *place;
    return tape_find(player->tape, place->frame.time_ns - 1, &before) && before.frame.event_ns < place->frame.time_ns &&
           before.frame.event_ns + 1 >= player->first.frame.time_ns &&
           tape_find_event(player->tape, before.frame.event_ns - 1, place);
}

static void obey(struct player *player, struct turn *turn)
{
    const struct orders *orders = &turn->orders;
    struct place place;

    if (!tape_find(player->tape, orders->move == MOVE_TO_TIME ? orders->time_ns : turn->position_ns, &place))
        return;
    if (orders->move > MOVE_TO_TIME && !find_event(player, orders->move == MOVE_TO_NEXT_EVENT, &place)) {
        turn->note = orders->move == MOVE_TO_NEXT_EVENT ? "no later event" : "no earlier event";
        if (!orders->steps)
            return;
    }
    for (int left = orders->steps; left > 0 && tape_next(player->tape, &place); left--)
        continue;
    for (int left = -orders->steps; left > 0 && place.offset > player->first.offset; left--)
        tape_find(player->tape, place.frame.time_ns - 1, &place);
    move_to(player, turn, place);
}

static void play(struct player *player, struct turn *turn, uint64_t now_ns)
{
    struct place next = { 0 };

    if (!tape_find(player->tape, turn->position_ns, &next) ||
        (next.frame.time_ns <= turn->position_ns && !tape_next(player->tape, &next))) {
        turn->at_end = true;
        return;
    }
    uint64_t due_ns = next.frame.time_ns;
    player->play_ns = player->played_at_ns
                          ? player->play_ns + (uint64_t)((double)(now_ns - player->played_at_ns) * turn->state.speed)
                          : turn->position_ns;
    player->play_ns = MAX(player->play_ns, due_ns - MIN(due_ns, LONGEST_GAP));
    player->played_at_ns = now_ns;
    if (player->play_ns < due_ns) {
        turn->wake_ns = now_ns + (uint64_t)((double)(due_ns - player->play_ns) / turn->state.speed) + 1;
    } else {
        /* Times in a damaged file need not rise, but play must move on. */
        struct place target = next;
        tape_find(player->tape, player->play_ns, &target);
        move_to(player, turn, target.frame.time_ns > due_ns ? target : next);
        turn->wake_ns = now_ns + SHORTEST_SHOWING;
    }
}

static void begin_recall(struct player *player, const struct turn *turn)
{
    player->recall_until_ns = turn->state.live ? player->last.frame.time_ns : turn->position_ns;
    playback_free(&player->past.playback);
    player->past = (struct reader){ .playback.unwanted = ~turn->orders.recall_tables };
    player->recall_next = (struct place){ 0 };
    tape_find(player->tape, player->recall_until_ns - MIN(turn->orders.recall_span_ns, player->recall_until_ns),
              &player->recall_next);
}

/* Called with the lock held, and drops it meanwhile. */
static void recall_one(struct player *player)
{
    struct timeline *timeline = player->timeline;
    struct place *next = &player->recall_next;

    pthread_mutex_unlock(&timeline->lock);
    bool due = next->frame.body_bytes && next->frame.time_ns <= player->recall_until_ns;
    bool loaded = due && tape_load(player->tape, next, &player->past.playback, &player->past.loaded);
    bool more = due && tape_next(player->tape, next) && next->frame.time_ns <= player->recall_until_ns;
    pthread_mutex_lock(&timeline->lock);
    if (!timeline->state.recalling || timeline->orders.recall_tables)
        return;
    if (loaded) {
        snapshot_copy(LIST_PUSH(timeline->recalled), &player->past.playback.snapshot);
        timeline->recalled_bytes += snapshot_bytes(&player->past.playback.snapshot);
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

    survey(player, turn->state.live);
    if (ordered || !playing)
        player->played_at_ns = 0;
    if (ordered)
        obey(player, turn);
    else if (playing)
        play(player, turn, now_ns);
    else if (turn->state.live && player->timeline->followed && turn->position_ns != player->last.frame.time_ns)
        move_to(player, turn, player->last);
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
        state->first_ns = player->first.frame.time_ns;
        state->last_ns = player->last.frame.time_ns;
    }
    /* A pause that came meanwhile must hold the sample that it was meant for. */
    if ((overtaken && !ordered) || (state->live && timeline->present))
        return;
    if (turn->moved) {
        snapshot_copy(&timeline->shown, &player->screen.playback.snapshot);
        timeline->position_ns = turn->position_ns;
        bool jumped = turn->orders.move || (turn->orders.steps && turn->orders.steps != 1);
        state->jumps += jumped;
        /* A recall that was under way is of no use after a jump. After a step forward, it goes on to the new place. */
        if (jumped && !turn->orders.recall_tables && !timeline->orders.recall_tables)
            player_drop_recalled(timeline);
        player->recall_until_ns = turn->position_ns;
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
    struct player player = { .timeline = timeline, .tape = &timeline->tape };

    pthread_mutex_lock(&timeline->lock);
    for (;;) {
        struct turn turn = { timeline->orders, timeline->state, timeline->position_ns, .wake_ns = NEVER };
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
            pace_wait(&timeline->wake, &timeline->lock, time_monotonic_ns(), turn.wake_ns);
    }
    return NULL;
}
