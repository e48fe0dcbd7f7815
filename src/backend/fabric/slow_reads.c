#include "backend/fabric/slow_reads.h"

#include "backend/fabric/counter_sweep.h"
#include "backend/mad/in_flight_limits.h"

#include <math.h>

#define SHARE_OF_COUNTER_MADS 0.1

void slow_reads_add(struct fabric *fabric, const struct slow_read *kind)
{
    LIST_PUSH(fabric->slow_cursors)->kind = kind;
}

void slow_reads_charge(struct fabric *fabric, const struct slow_read *kind, unsigned mads)
{
    LIST_EACH (cursor, fabric->slow_cursors)
        cursor->budget -= cursor->kind == kind ? mads : 0;
}

/* Returns the cost of reading a port, or for a kind that is not per port its node, and addresses the request. */
static unsigned prepare(const struct fabric *fabric, const struct slow_read *kind, struct node *node, unsigned port,
                        struct mad_request *request)
{
    *request = (struct mad_request){ .subject = node, .port = (uint8_t)port };
    if (node->contact != NODE_ANSWERING || (kind->per_port && !node_has_port(node, port)))
        return 0;
    request->lid =
        kind->per_port ? sweep_address(fabric, node, port) : sweep_node_address(fabric, node, &request->port);
    return request->lid ? kind->cost(fabric, node, request->port) : 0;
}

static void queue_now(struct fabric *fabric, const struct slow_read *kind, struct node *node, unsigned port)
{
    struct mad_request request;

    if (prepare(fabric, kind, node, port, &request))
        kind->queue(fabric, request);
}

static unsigned last_port(const struct slow_read *kind, const struct node *node)
{
    return kind->per_port ? node->port_count : 1;
}

/*
 * Steps to the next node, and returns false on wrapping to the first. The order is port 1 of every node, then port 2
 * and so on, because a node takes only two requests at a time.
 */
static bool advance(const struct fabric *fabric, struct slow_cursor *cursor)
{
    cursor->highest_port = MAX(cursor->highest_port, last_port(cursor->kind, fabric->nodes.items[cursor->node]));
    if (++cursor->node < fabric->nodes.count)
        return true;
    cursor->node = 0;
    cursor->port = cursor->port < cursor->highest_port ? cursor->port + 1 : 0;
    return false;
}

void slow_reads_queue_now(struct fabric *fabric, table_set complete, struct node *focus, unsigned port)
{
    const struct port *end = focus && node_has_port(focus, port) ? node_port(focus, port) : NULL;

    LIST_EACH (cursor, fabric->slow_cursors) {
        const struct slow_read *kind = cursor->kind;
        if (kind->tables & complete) {
            for (struct slow_cursor at = { .kind = kind, .port = 1 }; at.port; advance(fabric, &at))
                queue_now(fabric, kind, fabric->nodes.items[at.node], at.port);
        } else if (focus) {
            queue_now(fabric, kind, focus, port);
            if (kind->per_port && end && end->peer)
                queue_now(fabric, kind, end->peer, end->peer_port);
        }
    }
}

/* Queues about as much as can be in flight, and each node at most once. Returns false once the kind has to wait. */
static bool queue_batch(struct fabric *fabric, struct slow_cursor *cursor)
{
    for (unsigned queued = 0; cursor->port;) {
        struct mad_request request;
        unsigned cost = prepare(fabric, cursor->kind, fabric->nodes.items[cursor->node], cursor->port, &request);
        cursor->needed = cost;
        if (cost > cursor->budget)
            return false;
        request.background = true;
        if (cost)
            cursor->kind->queue(fabric, request);
        cursor->budget -= cost;
        queued += cost;
        if (!advance(fabric, cursor) || queued >= MAX_GMPS_IN_FLIGHT)
            return true;
    }
    return false;
}

/* The kinds that are in a pass get equal parts. A kind saves up only for its next read, so there are no bursts. */
static void share_budget(struct fabric *fabric, table_set wanted)
{
    uint64_t now_ns = fabric_now(fabric);
    unsigned active = 0;

    LIST_EACH (cursor, fabric->slow_cursors) {
        if (!(cursor->kind->tables & wanted))
            *cursor = (struct slow_cursor){ .kind = cursor->kind };
        else if (!cursor->port && period_due(cursor->started_ns, cursor->kind->shortest_cycle_ns, now_ns))
            *cursor = (struct slow_cursor){ .kind = cursor->kind, .port = 1, .started_ns = now_ns };
        active += cursor->port != 0;
    }
    LIST_EACH (cursor, fabric->slow_cursors)
        if (cursor->port)
            cursor->budget =
                MIN(cursor->budget, cursor->needed) + SHARE_OF_COUNTER_MADS * fabric->counter_mads / active;
}

void slow_reads_roll(struct fabric *fabric, table_set wanted, struct mad_limits limits)
{
    const struct mad_limits one_step = { .send_until_ns = NEVER, .return_ns = 1 };
    size_t count = fabric->slow_cursors.count, waiting = 0;
    bool has_queued = false;

    share_budget(fabric, wanted);
    /* A sweep that takes half its period leaves no time before `send_until_ns`, so use a quarter of what is idle. */
    uint64_t now_ns = fabric_now(fabric), idle_ns = limits.return_ns - MIN(now_ns, limits.return_ns);
    uint64_t last_batch_ns = MAX(limits.send_until_ns, now_ns + idle_ns / 4);

    /* A batch is queued only once the last is in flight, and is sent to its end, so none waits ahead of a sweep. */
    for (; now_ns < limits.return_ns && !(limits.cancelled && *limits.cancelled); now_ns = fabric_now(fabric)) {
        bool is_late = now_ns >= last_batch_ns;
        if (mad_has_unsent(fabric->engine) && (has_queued || !is_late)) {
            mad_run(fabric->engine, one_step);
        } else if (is_late || waiting == count) {
            return;
        } else {
            waiting = queue_batch(fabric, &fabric->slow_cursors.items[fabric->slow_turn++ % count]) ? 0 : waiting + 1;
            has_queued = mad_has_unsent(fabric->engine);
        }
    }
}

uint64_t slow_reads_period(const struct fabric *fabric, const struct slow_read *kind, uint64_t sweep_period_ns)
{
    double least_budget = SHARE_OF_COUNTER_MADS * MAX(fabric->counter_mads, 1) / (double)fabric->slow_cursors.count;
    struct mad_request request;
    double cost = 0;

    LIST_EACH (node, fabric->nodes)
        for (unsigned port = 1; port <= last_port(kind, *node); port++)
            cost += prepare(fabric, kind, *node, port, &request);
    return MAX(kind->shortest_cycle_ns, (uint64_t)MAX(ceil(cost / least_budget), 1) * sweep_period_ns);
}
