#include "base/thread.h"
#include "feed/cluster.h"
#include "model/time_parse.h"
#include "recording/timeline_thread.h"

#include <sys/eventfd.h>

void timeline_start(struct timeline *timeline, uint64_t from_ns)
{
    pthread_t thread;

    pthread_mutex_init(&timeline->lock, NULL);
    thread_condition_init(&timeline->wake);
    timeline->state.speed = 1;
    timeline->state.has_live_edge = timeline->present || timeline->followed;
    timeline->state.live = timeline->state.has_live_edge && !from_ns;
    if (!timeline->state.live)
        timeline->request = (struct timeline_request){ .move = MOVE_TO_TIME, .time_ns = from_ns };
    thread_start(&thread, timeline_thread_run, timeline);
    pthread_detach(thread);
}

void timeline_add_hosts(struct timeline *timeline, const struct round *round)
{
    LIST_EACH (snapshot, *round) {
        if (map_get(&timeline->hosts_by_name, (uintptr_t)snapshot->host) != MAP_MISSING)
            continue;
        map_put(&timeline->hosts_by_name, (uintptr_t)snapshot->host, timeline->hosts.count);
        *LIST_PUSH(timeline->hosts) = snapshot->host;
    }
}

const struct snapshot *timeline_find_host(const struct timeline *timeline, const struct round *round, size_t index)
{
    if (timeline->has_many_hosts)
        return round_find(round, timeline->hosts.items[index], index);
    return round->count ? round->items : NULL;
}

void timeline_latest(struct timeline *timeline, struct snapshot *snapshot)
{
    timeline_host(timeline, timeline->chosen_host, snapshot);
}

void timeline_host(struct timeline *timeline, size_t index, struct snapshot *snapshot)
{
    struct snapshot shown = { 0 };

    pthread_mutex_lock(&timeline->lock);
    bool live = timeline->state.live;
    uint64_t shown_at_ns = timeline->shown_at_ns;
    const struct snapshot *found = timeline_find_host(timeline, &timeline->shown, index);
    if (found) {
        snapshot_copy(&shown, found);
    } else if (timeline->has_many_hosts) {
        shown = (struct snapshot){ .host = timeline->hosts.items[index], .wall_ns = timeline->shown.items->wall_ns };
        cluster_set_connection(&shown, HOST_STALE, "the file has no sample of it at this time");
    }
    pthread_mutex_unlock(&timeline->lock);
    snapshot_release(snapshot);
    *snapshot = shown;
    /* If a followed recorder stops, its rows must go stale, even if the wall clock is then set back. */
    if (live && timeline->present)
        timeline->present->latest(timeline->present, snapshot);
    else if (live)
        snapshot_age(snapshot, MAX(MAX(time_wall_ns(), shown.wall_ns) - shown.wall_ns,
                                   shown_at_ns ? time_monotonic_ns() - shown_at_ns : 0));
}

void timeline_grew(struct timeline *timeline, uint64_t earliest_ns, uint64_t latest_ns,
                   const struct sample_position *last)
{
    pthread_mutex_lock(&timeline->lock);
    timeline->state.first_ns = earliest_ns;
    timeline->state.last_ns = latest_ns;
    timeline->edge = *last;
    pthread_mutex_unlock(&timeline->lock);
}

void timeline_state(struct timeline *timeline, struct timeline_state *state)
{
    pthread_mutex_lock(&timeline->lock);
    *state = timeline->state;
    uint64_t shown_ns = timeline->shown.count ? timeline->shown.items->wall_ns : 0;
    state->current_ns = state->live ? timeline->edge.frame.time_ns : shown_ns;
    state->loading_history |= timeline->history_taken < timeline->history.count;
    if (!*state->note)
        FORMAT(state->note, "%s", timeline->permanent_note);
    pthread_mutex_unlock(&timeline->lock);
}

static void begin_request(struct timeline *timeline)
{
    pthread_mutex_lock(&timeline->lock);
    timeline->request_count++;
}

static void end_request(struct timeline *timeline)
{
    pthread_cond_signal(&timeline->wake);
    pthread_mutex_unlock(&timeline->lock);
    eventfd_write(timeline->wake_fd, 1);
}

/* Freezes the current live snapshot, because the last recorded sample may be slightly older than the screen. */
static void leave_live_edge(struct timeline *timeline)
{
    if (timeline->state.live && timeline->present) {
        round_clear(&timeline->shown);
        timeline->present->latest(timeline->present, LIST_PUSH(timeline->shown));
        timeline->position = timeline->edge.offset;
    }
    timeline->state.live = false;
}

static void begin_move(struct timeline *timeline)
{
    begin_request(timeline);
    leave_live_edge(timeline);
    *timeline->state.note = '\0';
}

static void request_seek(struct timeline *timeline, uint64_t wall_ns)
{
    timeline->request = (struct timeline_request){ .move = MOVE_TO_TIME, .time_ns = wall_ns };
}

void timeline_pause(struct timeline *timeline, bool paused)
{
    struct timeline_state *state = &timeline->state;

    begin_request(timeline);
    if (paused)
        leave_live_edge(timeline);
    else if (state->paused && !state->has_live_edge && timeline->position == timeline->edge.offset &&
             !timeline->request.move && !timeline->request.steps)
        request_seek(timeline, 0);
    state->paused = paused;
    *state->note = '\0';
    end_request(timeline);
}

void timeline_set_speed(struct timeline *timeline, double speed)
{
    begin_request(timeline);
    timeline->state.speed = CLAMP(speed, TIMELINE_SLOWEST, TIMELINE_FASTEST);
    end_request(timeline);
}

void timeline_step(struct timeline *timeline, int samples)
{
    enum { MAX_STEPS = 1 << 20 };

    begin_move(timeline);
    timeline->request.steps = (int)CLAMP((int64_t)timeline->request.steps + samples, -MAX_STEPS, MAX_STEPS);
    timeline->state.paused = true;
    end_request(timeline);
}

void timeline_seek(struct timeline *timeline, uint64_t wall_ns)
{
    begin_move(timeline);
    request_seek(timeline, wall_ns);
    end_request(timeline);
}

void timeline_seek_event(struct timeline *timeline, bool forwards)
{
    begin_move(timeline);
    timeline->request = (struct timeline_request){ .move = forwards ? MOVE_TO_NEXT_EVENT : MOVE_TO_PREVIOUS_EVENT };
    timeline->state.paused = true;
    end_request(timeline);
}

void timeline_go_live(struct timeline *timeline)
{
    struct timeline_state *state = &timeline->state;

    begin_move(timeline);
    timeline->request = (struct timeline_request){ 0 };
    state->live = state->has_live_edge;
    state->paused = !state->has_live_edge;
    if (timeline->present) {
        state->jumps++;
        timeline_drop_history(timeline);
        round_clear(&timeline->shown);
    } else {
        request_seek(timeline, NEVER);
    }
    end_request(timeline);
}

void timeline_choose_host(struct timeline *timeline, size_t index)
{
    begin_request(timeline);
    timeline->chosen_host = index;
    timeline->state.jumps++;
    timeline_drop_history(timeline);
    end_request(timeline);
}

void timeline_request_history(struct timeline *timeline, uint64_t span_ns, table_set wanted)
{
    begin_request(timeline);
    timeline_drop_history(timeline);
    timeline->request.history_tables = wanted;
    timeline->request.history_span_ns = span_ns;
    timeline->state.loading_history = wanted;
    end_request(timeline);
}

bool timeline_next_history(struct timeline *timeline, struct snapshot *snapshot)
{
    struct snapshot old = { 0 };

    pthread_mutex_lock(&timeline->lock);
    bool ready = timeline->history_taken < timeline->history.count;
    if (ready) {
        old = *snapshot;
        *snapshot = timeline->history.items[timeline->history_taken++];
        timeline->history_bytes -= snapshot_bytes(snapshot);
        pthread_cond_signal(&timeline->wake);
    }
    pthread_mutex_unlock(&timeline->lock);
    snapshot_release(&old);
    return ready;
}
