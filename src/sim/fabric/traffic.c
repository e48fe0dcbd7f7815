/*
 * Flows, load and back-pressure. Rates hold for an epoch, so a counter is its total at the epoch's start plus
 * rate times time. Jobs pace themselves to fit the links; only a cause offers more than a link can take.
 */
#include "sim/state.h"

enum { EPOCH_S = 1, MAX_EPOCHS_AT_ONCE = 32, FLOWS_PER_HOST = 2, JOBS = 6 };

/* Shares of a link's rate. */
static const float JOB_DEMAND = 0.80F, CAUSE_DEMAND = 0.70F;
static const float JOB_CEILING = 0.90F; /* jobs fill a link no further than this */
static const float JOB_FLOOR = 0.15F;   /* jobs keep this much of a link that they share with a cause */
static const float BACKGROUND_STALL = 0.002F;
/* A blocked packet also holds up those queued behind it, so a flow blocks more than its share of a link. */
static const float HEAD_OF_LINE = 2.0F;

static bool is_idle_adapter(const struct sim *sim, const struct node *node)
{
    return sim->spec.has_gpu_faults && node == sim->fabric.local[IDLE_RAIL];
}

struct flow *sim_flow_add(struct fabric *fabric, struct node *from, struct node *to)
{
    struct flow *flow = LIST_PUSH(fabric->flows);
    flow->from = from;
    flow->to = to;
    sim_route_flow(fabric, flow);
    return flow;
}

/* Each job computes for most of its own period, and then pauses to write a checkpoint. */
static float job_level(const struct sim *sim, unsigned job)
{
    if (sim->spec.scenario == HUGE_TREE)
        return 1 - 0.05F * (float)job;
    double period_s = 40 + 9 * job;
    struct schedule pause = { .first_s = 24 - 7.0 * job, .on_s = 5 + 3 * job, .period_s = period_s };
    if (schedule_is_on(pause, sim->fabric.epoch_s))
        return sim->spec.calm ? 0.6F : 0.12F;
    return 1 - 0.07F * (float)job;
}

static void gather_demand(struct sim *sim)
{
    struct fabric *fabric = &sim->fabric;
    uint64_t epoch = (uint64_t)fabric->epoch_s;
    float levels[JOBS];
    for (unsigned job = 0; job < JOBS; job++)
        levels[job] = job_level(sim, job) * JOB_DEMAND / FLOWS_PER_HOST;

    LIST_EACH (flow, fabric->flows) {
        float share = is_idle_adapter(sim, flow->from) || is_idle_adapter(sim, flow->to) ? 0 : levels[flow->job];
        if (flow->cause)
            share = schedule_is_on(fabric->causes.items[flow->cause - 1].schedule, fabric->epoch_s) ? CAUSE_DEMAND : 0;
        float jitter = 0.9F + 0.2F * sim_random_fraction(sim, flow->from->guid, epoch);
        /* Without a manager, the ports never become active. */
        flow->demand = flow->path[0] && sim->spec.sms ? share * jitter * flow->path[0]->load.capacity : 0;
        for (int stage = 0; stage < STAGE_COUNT; stage++) {
            struct port *link = flow->path[stage];
            if (link)
                *(flow->cause ? &link->load.planted : &link->load.background) += flow->demand;
        }
    }
}

static void pace_jobs(struct fabric *fabric)
{
    LIST_EACH (flow, fabric->flows) {
        float pace = 1;
        for (int stage = 0; stage < STAGE_COUNT && !flow->cause; stage++) {
            if (!flow->path[stage])
                continue;
            const struct load *load = &flow->path[stage]->load;
            float room = MAX(JOB_CEILING * load->capacity - load->planted, JOB_FLOOR * load->capacity);
            if (load->background > room)
                pace = MIN(pace, room / load->background);
        }
        flow->arriving = flow->demand *= pace;
        flow->kept = flow->next_pass = 1;
    }
}

static void slow_receivers(struct sim *sim)
{
    double epoch_s = sim->fabric.epoch_s;
    LIST_EACH (cause, sim->fabric.causes)
        if (cause->kind == SIM_SLOW_RECEIVER && schedule_is_on(cause->schedule, epoch_s))
            cause->root->load.capacity *= 0.42F + 0.12F * (float)sin(epoch_s / 4 + cause->root->number);
}

/* The share of what reaches a link that fits through it. */
static float share_fitting(const struct load *load)
{
    return load->offered > load->capacity ? load->capacity / load->offered : 1;
}

/* The share of time for which the links beyond keep this one from sending. */
static float share_blocked(const struct load *load)
{
    return load->held > 0 ? MIN(load->worst_hold, HEAD_OF_LINE * load->held / load->offered) : 0;
}

/* Works downstream: a full link scales down every flow, so less reaches the links beyond. */
static void apply_link_capacity(struct fabric *fabric, int stage)
{
    LIST_EACH (flow, fabric->flows)
        if (flow->path[stage])
            flow->path[stage]->load.offered += flow->arriving;
    LIST_EACH (flow, fabric->flows)
        if (flow->path[stage])
            flow->arriving *= share_fitting(&flow->path[stage]->load);
}

/* Works upstream: back-pressure on some of a link's flows stalls all of them, victims included. */
static void apply_back_pressure(struct fabric *fabric, int stage)
{
    LIST_EACH (flow, fabric->flows) {
        if (flow->next_pass == 1 || flow->demand == 0 || !flow->path[stage])
            continue;
        struct load *load = &flow->path[stage]->load;
        load->held += flow->demand * (1 - flow->next_pass);
        load->worst_hold = MAX(load->worst_hold, 1 - flow->next_pass);
    }
    LIST_EACH (flow, fabric->flows) {
        if (!flow->path[stage])
            continue;
        float fitting = share_fitting(&flow->path[stage]->load), moving = 1 - share_blocked(&flow->path[stage]->load);
        flow->kept = fitting * MIN(flow->kept, moving);
        flow->next_pass = fitting * moving;
    }
}

/* A port waits only in the time that it does not send, so a full link shows no wait of its own. */
static void set_wait(const struct sim *sim, struct port *port)
{
    const struct chip *chip = port->node->chip;
    float rate = port_bytes_per_s(port), busy = MIN(port->bytes_per_s / rate, 1);
    float refused = port->load.capacity < rate ? 1 - share_fitting(&port->load) : 0;
    float pressure = 1.5F * MAX(share_blocked(&port->load), refused);
    float noise = sim_random_fraction(sim, port->node->guid + port->number, (uint64_t)sim->fabric.epoch_s);
    float stall = (1 - busy) * MIN(pressure + BACKGROUND_STALL * busy * noise, 0.97F);
    port->wait_per_s = stall * rate / (float)(chip->wait_bytes * (chip->wait_per_lane ? port->lanes : 1));
}

static double total_at(double total, float per_s, double elapsed_s)
{
    return total + per_s * elapsed_s;
}

static void start_epoch(struct sim *sim, double start_s)
{
    struct fabric *fabric = &sim->fabric;
    struct port *end = fabric->ports + fabric->port_count;
    for (struct port *port = fabric->ports; port < end; port++) {
        port->sent_bytes = total_at(port->sent_bytes, port->bytes_per_s, start_s - fabric->epoch_s);
        port->wait_counts = total_at(port->wait_counts, port->wait_per_s, start_s - fabric->epoch_s);
        port->bytes_per_s = port->wait_per_s = 0;
        port->load = (struct load){ .capacity = port_bytes_per_s(port) };
    }
    fabric->epoch_s = start_s;

    gather_demand(sim);
    pace_jobs(fabric);
    slow_receivers(sim);
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        apply_link_capacity(fabric, stage);
    for (int stage = STAGE_COUNT - 1; stage >= 0; stage--)
        apply_back_pressure(fabric, stage);
    LIST_EACH (flow, fabric->flows)
        for (int stage = 0; stage < STAGE_COUNT; stage++)
            if (flow->path[stage])
                flow->path[stage]->bytes_per_s += flow->demand * flow->kept;
    for (struct port *port = fabric->ports; port < end; port++)
        if (port->bytes_per_s > 0)
            set_wait(sim, port);
}

/* Adds symbol errors on one bad cable, and head-of-queue discards in front of the first slow receiver. */
static void script_errors(struct sim *sim)
{
    struct fabric *fabric = &sim->fabric;
    if (!fabric->noisy_port)
        return;
    uint64_t noise = sim_hash(sim, fabric->noisy_port->number, (uint64_t)fabric->epoch_s);
    sim_port_add_errors(fabric->noisy_port, SIM_SYMBOL_ERRORS, noise % 4);
    if (fabric->causes.count && schedule_is_on(fabric->causes.items[0].schedule, fabric->epoch_s))
        sim_port_add_errors(fabric->causes.items[0].root, SIM_XMIT_DISCARDS, noise / 4 % 3);
}

void sim_traffic_catch_up(struct sim *sim)
{
    struct fabric *fabric = &sim->fabric;
    while (fabric->node_count && sim->seconds >= floor(fabric->epoch_s) + EPOCH_S) {
        /* After a long gap, only the last epochs are simulated. That bounds the work. */
        double earliest_s = floor(sim->seconds) - MAX_EPOCHS_AT_ONCE * EPOCH_S;
        start_epoch(sim, fmax(floor(fabric->epoch_s) + EPOCH_S, earliest_s));
        script_errors(sim);
    }
}

void sim_traffic_changed(struct sim *sim)
{
    start_epoch(sim, sim->seconds);
}

/* Every adapter sends to two others on its rail, as in the rings of a collective operation. */
static void add_jobs(struct sim *sim, struct subnet *subnet)
{
    unsigned hosts = sim->spec.hosts, half = sim->spec.radix / 2;
    unsigned shifts[FLOWS_PER_HOST] = { half % hosts ? half : 1, hosts / 2 + (hosts > 2) };
    for (unsigned i = 0; i < subnet->host_count; i++) {
        unsigned host = i % hosts;
        struct node *rail = subnet->nodes + (i - host);
        for (unsigned k = 0; k < FLOWS_PER_HOST; k++)
            sim_flow_add(&sim->fabric, rail + host, rail + (host + shifts[k]) % hosts)->job = host * JOBS / hosts;
    }
}

void sim_traffic_start(struct sim *sim)
{
    struct fabric *fabric = &sim->fabric;
    for (unsigned i = 0; i < sim->spec.subnets; i++)
        add_jobs(sim, &fabric->subnets[i]);
    if (!sim->spec.calm)
        sim_causes_script(sim);
    /* Start the counters above zero, except where they have only 32 bits and would be saturated. */
    for (struct port *port = fabric->ports; port < fabric->ports + fabric->port_count; port++)
        if (port->up && port->node->chip->pma_mask && port->peer->node->chip->pma_mask)
            port->sent_bytes =
                2e4 * port_bytes_per_s(port) * (1 + sim_random_fraction(sim, port->node->guid, port->number));
    start_epoch(sim, 0);
}

static uint64_t count_now(const struct sim *sim, double total, float per_s)
{
    double count = total_at(total, per_s, sim->seconds - sim->fabric.epoch_s);
    return count < (double)UINT64_MAX ? (uint64_t)count : UINT64_MAX;
}

struct port_totals sim_port_totals(const struct sim *sim, const struct port *port)
{
    struct port_totals totals = {
        .sent_bytes = count_now(sim, port->sent_bytes, port->bytes_per_s),
        .received_bytes = port->peer ? count_now(sim, port->peer->sent_bytes, port->peer->bytes_per_s) : 0,
        .wait_counts = count_now(sim, port->wait_counts, port->wait_per_s),
    };
    for (int error = 0; port->errors && error < SIM_ERROR_COUNT; error++)
        totals.errors[error] = port->errors[error];
    return totals;
}

void sim_port_add_errors(struct port *port, enum sim_error error, uint64_t amount)
{
    if (!port->errors)
        port->errors = allocate(SIM_ERROR_COUNT, sizeof(*port->errors));
    port->errors[error] += MIN(amount, UINT64_MAX - port->errors[error]);
}
