#include "feed/demo_job.h"

#include "model/object_rows.h"
#include "sim/sim.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_ENDS = 6, PACKET_BYTES = 4096, PSN_RANGE = 1 << 24, FIRST_QPN = 512, MAX_QPS = 131072 };
/* The subjects of random numbers; a host's number is added to them. */
enum { PID = 11 << 20, CLOCK = 12 << 20, PHASE = 13 << 20, DELAY = 14 << 20, QPN = 15 << 20, PSN = 16 << 20 };

/* A dump is not atomic: each QP is a firmware command. */
static const double QP_QUERY_S = 150e-6;

struct demo_qp {
    uint32_t edge, peer_host, peer_end; /* `peer_end` is the position of the other QP on its host */
    bool sends_data;
    uint64_t sent, received; /* at the last sample, as are all totals here */
};

struct demo_rank {
    struct sim_adapter adapter;
    struct demo_qp qps[MAX_ENDS];
    double cpu_s;
    bool existed;
    uint64_t sent, received, retries;
};

struct demo_host {
    const char *name;
    struct demo_rank *ranks; /* by rail */
    unsigned qp_count;       /* of each rank */
    double sampled_s;
    struct snapshot fixed; /* the tables that do not change, apart from their time stamps */
};

struct demo_job {
    struct job_plan plan;
    struct sim_job *job;
    struct demo_host *hosts;
    const char **devices; /* by rail */
    const char *comm, *user, *job_name;
    bool has_addresses;
    uint64_t start_wall_ns;
};

/* One sample of one host, while it is being made. */
struct sampling {
    struct demo_job *demo;
    unsigned host;
    double seconds, elapsed_s;
    struct row head;
    struct section *ports, *qps, *processes, *resources;
};

const char *demo_job_host_name(unsigned host)
{
    char name[32];
    return name_of(FORMAT(name, "gpu-%03u", host + 1));
}

uint32_t demo_job_pid(const struct job_plan *plan, unsigned host, unsigned rail)
{
    return 20000 + (uint32_t)(40000 * sim_job_random(plan, PID + host, 0)) + rail;
}

static uint32_t qp_number(const struct job_plan *plan, unsigned host, unsigned rail, unsigned end)
{
    return FIRST_QPN + end + (plan->is_nccl ? 0 : (uint32_t)(4000 * sim_job_random(plan, QPN + host, rail)));
}

static uint32_t first_psn(const struct job_plan *plan, unsigned edge, unsigned rail, bool of_data)
{
    return plan->is_nccl ? 0 : (uint32_t)(PSN_RANGE * sim_job_random(plan, PSN + edge, 2 * rail + of_data));
}

static void add_qp(struct sampling *sampling, unsigned rail, unsigned end, struct process_row *process)
{
    struct demo_job *demo = sampling->demo;
    const struct job_plan *plan = &demo->plan;
    struct demo_rank *rank = &demo->hosts[sampling->host].ranks[rail];
    struct demo_qp *qp = &rank->qps[end];
    double delay_s = QP_QUERY_S * (double)sampling->qps->count * (1 + sim_job_random(plan, DELAY, rank->sent) / 4);
    struct edge_packets packets = sim_job_packets(demo->job, qp->edge, rail, sampling->seconds + delay_s);
    uint64_t sent = qp->sends_data ? packets.delivered : packets.grants;
    uint64_t received = qp->sends_data ? packets.grants : packets.delivered;
    struct qp_row *row = section_add(sampling->qps);

    *row = (struct qp_row){ .head = sampling->head,
                            .device = process->device,
                            .comm = process->comm,
                            .job = process->job,
                            .owner = OWNER_PROCESS,
                            .port_mtu = PACKET_BYTES };
    row->head.read_ns += (uint64_t)(delay_s * (double)SECOND);
    ROW_SET(row, id, qp_number(plan, sampling->host, rail, end));
    ROW_SET(row, remote_qpn, qp_number(plan, qp->peer_host, rail, qp->peer_end));
    ROW_SET(row, port, 1);
    ROW_SET(row, pid, process->pid);
    ROW_SET(row, type, QP_RC);
    ROW_SET(row, state, QP_RTS);
    ROW_SET(row, sq_psn,
            (first_psn(plan, qp->edge, rail, qp->sends_data) + sent + (qp->sends_data ? packets.unacknowledged : 0)) %
                PSN_RANGE);
    ROW_SET(row, rq_psn, (first_psn(plan, qp->edge, rail, !qp->sends_data) + received) % PSN_RANGE);
    if (demo->has_addresses) {
        row->peer_lid = demo->hosts[qp->peer_host].ranks[rail].adapter.lid;
        row->peer_source = PEER_QP_CONTEXT;
    }
    if (rank->existed) {
        row->activity = sent != qp->sent || received != qp->received ? QP_ACTIVE : QP_IDLE;
        ROW_SET(process, held.qps_active, process->held.qps_active + (row->activity == QP_ACTIVE));
    }
    if (rank->existed && MAX(sent - qp->sent, received - qp->received) < PSN_RANGE) {
        ROW_SET(row, tx_packets_per_s, (float)((double)(sent - qp->sent) / sampling->elapsed_s));
        ROW_SET(row, rx_packets_per_s, (float)((double)(received - qp->received) / sampling->elapsed_s));
        ROW_SET(row, packets_per_s, row->tx_packets_per_s + row->rx_packets_per_s);
    }
    rank->sent += sent - qp->sent;
    rank->received += received - qp->received;
    rank->retries += qp->sends_data && packets.retries > rank->retries ? packets.retries - rank->retries : 0;
    qp->sent = sent;
    qp->received = received;
}

static void add_process(struct sampling *sampling, unsigned rail, struct rank_status status)
{
    static const uint8_t states[] = {
        [RANK_RUNNING] = PROCESS_RUNNING, [RANK_SLEEPING] = PROCESS_SLEEPING, [RANK_STOPPED] = PROCESS_STOPPED
    };
    struct demo_job *demo = sampling->demo;
    const struct demo_host *host = &demo->hosts[sampling->host];
    const struct demo_rank *rank = &host->ranks[rail];
    uint64_t sent = rank->sent, received = rank->received;
    struct process_row *row = section_add(sampling->processes);

    *row = (struct process_row){ .head = sampling->head,
                                 .device = demo->devices[rail],
                                 .comm = demo->comm,
                                 .user = demo->user,
                                 .job = demo->job_name,
                                 .owner = OWNER_PROCESS,
                                 .state = states[status.state],
                                 .memlock_exempt = true };
    ROW_SET(row, pid, demo_job_pid(&demo->plan, sampling->host, rail));
    ROW_SET(row, started_ticks, row->pid);
    ROW_SET(row, held.objects[RESOURCE_QP], host->qp_count);
    for (enum qp_state state = 0; state < QP_STATE_COUNT; state++)
        row->head.known |= ROW_BIT(row, held.qps_in[0]) << state;
    row->held.qps_in[QP_RTS] = host->qp_count;
    for (unsigned end = 0; end < host->qp_count; end++)
        add_qp(sampling, rail, end, row);
    if (!rank->existed)
        return;
    double noise = 0.95 + 0.1 * sim_job_random(&demo->plan, DELAY + sampling->host, rank->sent + rail);
    ROW_SET(row, cpu_ratio, (float)(noise * fmax(status.cpu_s - rank->cpu_s, 0) / sampling->elapsed_s));
    ROW_SET(row, traffic.tx_packets_per_s, (float)((double)(rank->sent - sent) / sampling->elapsed_s));
    ROW_SET(row, traffic.rx_packets_per_s, (float)((double)(rank->received - received) / sampling->elapsed_s));
    ROW_SET(row, traffic.tx_bps, row->traffic.tx_packets_per_s * PACKET_BYTES * 8);
    ROW_SET(row, traffic.rx_bps, row->traffic.rx_packets_per_s * PACKET_BYTES * 8);
    row->traffic_basis = TRAFFIC_EVERY_QP;
}

static struct counter counter_of(const struct sampling *sampling, uint64_t total, uint64_t before)
{
    bool has_rate = sampling->elapsed_s > 0;
    return (struct counter){ .known = true,
                             .raw = total,
                             .has_rate = has_rate,
                             .raw_per_s = has_rate ? (float)((double)(total - before) / sampling->elapsed_s) : 0 };
}

static void add_port(struct sampling *sampling, unsigned rail, const struct demo_rank *before)
{
    const struct demo_rank *rank = &sampling->demo->hosts[sampling->host].ranks[rail];
    struct port_row *port = section_add_copy(
        sampling->ports, section_row(sampling->demo->hosts[sampling->host].fixed.sections[TABLE_PORTS], rail));
    struct counter *counters = port->link.counters;

    port->head.read_ns = sampling->head.read_ns;
    port->head.stale_ns = sampling->head.stale_ns;
    for (enum link_counter counter = 0; counter < LINK_COUNTER_COUNT; counter++)
        counters[counter] = counter_of(sampling, 0, 0);
    counters[TX_PACKETS] = counter_of(sampling, rank->sent, before->sent);
    counters[RX_PACKETS] = counter_of(sampling, rank->received, before->received);
    counters[TX_BYTES] = counter_of(sampling, rank->sent * PACKET_BYTES, before->sent * PACKET_BYTES);
    counters[RX_BYTES] = counter_of(sampling, rank->received * PACKET_BYTES, before->received * PACKET_BYTES);
    port->PORT_MORE(RETRANSMITS) = counter_of(sampling, rank->retries, before->retries);
    link_derive_stall(&port->link, (struct wait_tick){ .bytes = 8, .estimate = true });
}

static void add_rail(struct sampling *sampling, unsigned rail)
{
    struct demo_job *demo = sampling->demo;
    struct demo_host *host = &demo->hosts[sampling->host];
    struct demo_rank *rank = &host->ranks[rail], before = *rank;
    struct rank_status status = sim_job_rank(demo->job, sampling->host, rail, sampling->seconds);
    struct resource_row *qps = section_add(sampling->resources);

    if (status.state != RANK_ABSENT)
        add_process(sampling, rail, status);
    rank->existed = status.state != RANK_ABSENT;
    rank->cpu_s = status.cpu_s;
    add_port(sampling, rail, &before);
    *qps = (struct resource_row){ .head = sampling->head, .device = demo->devices[rail], .max_source = LIMIT_VERBS };
    ROW_SET(qps, kind, RESOURCE_QP);
    ROW_SET(qps, curr, rank->existed ? host->qp_count : 0);
    ROW_SET(qps, max, MAX_QPS);
}

static struct section *sources_of(const struct sampling *sampling, double interval_s)
{
    static const struct {
        const char *name;
        table_set tables;
    } sources[] = { { "devices", TABLE(DEVICES) },
                    { "ports", TABLE(PORTS) },
                    { "resources", TABLE(RESOURCES) },
                    { "objects", TABLE(QPS) | TABLE(PROCESSES) | TABLE(JOBS) } };
    struct section *section = section_create(TABLE_SOURCES, ARRAY_LEN(sources));

    for (size_t i = 0; i < ARRAY_LEN(sources); i++) {
        struct source_row *row = section_add(section);
        *row = (struct source_row){
            .head = sampling->head, .name = name_of(sources[i].name), .tables = sources[i].tables, .status = SOURCE_OK
        };
        ROW_SET(row, period_seconds, (float)interval_s);
    }
    return section;
}

static void sample_host(struct demo_job *demo, unsigned position, double seconds, double interval_s,
                        struct snapshot *snapshot)
{
    const struct job_plan *plan = &demo->plan;
    struct demo_host *host = &demo->hosts[position];
    double uptime_s = 1e4 + 1e6 * sim_job_random(plan, CLOCK + position, 0);
    double skew_s = 0.05 * sim_job_random(plan, CLOCK + position, 1);
    struct sampling sampling = { .demo = demo,
                                 .host = position,
                                 .seconds = seconds,
                                 .elapsed_s = host->sampled_s > 0 ? seconds - host->sampled_s : 0,
                                 .ports = section_create(TABLE_PORTS, plan->rails),
                                 .qps = section_create(TABLE_QPS, (size_t)plan->rails * host->qp_count),
                                 .processes = section_create(TABLE_PROCESSES, plan->rails),
                                 .resources = section_create(TABLE_RESOURCES, plan->rails) };

    row_stamp(&sampling.head, (uint64_t)((uptime_s + seconds) * (double)SECOND),
              (uint64_t)(fmax(interval_s, 1) * (double)SECOND));
    for (unsigned rail = 0; rail < plan->rails; rail++)
        add_rail(&sampling, rail);
    host->sampled_s = seconds;
    snapshot_copy(snapshot, &host->fixed);
    snapshot->at.now_ns = sampling.head.read_ns + 20 * MILLISECOND;
    snapshot->wall_ns = demo->start_wall_ns + (uint64_t)((seconds + skew_s) * (double)SECOND);
    section_replace(&snapshot->sections[TABLE_SOURCES], sources_of(&sampling, interval_s));
    section_replace(&snapshot->sections[TABLE_PORTS], sampling.ports);
    section_replace(&snapshot->sections[TABLE_QPS], sampling.qps);
    section_replace(&snapshot->sections[TABLE_PROCESSES], sampling.processes);
    section_replace(&snapshot->sections[TABLE_JOBS], jobs_of_processes(sampling.processes));
    section_replace(&snapshot->sections[TABLE_RESOURCES], sampling.resources);
}

void demo_job_sample(struct demo_job *demo, double seconds, double interval_s, struct snapshot *snapshots)
{
    for (unsigned host = 0; host < demo->plan.hosts; host++) {
        double phase = 0.97 * sim_job_random(&demo->plan, PHASE + host, 0) +
                       0.02 * sim_job_random(&demo->plan, PHASE + host, 1 + (uint64_t)(seconds * 1000));
        sample_host(demo, host, seconds + phase * fmin(interval_s, 1), interval_s, &snapshots[host]);
    }
}

static void describe_adapter(const struct sim_adapter *adapter, const char *name, struct device_row *device,
                             struct port_row *port)
{
    *device = (struct device_row){ .head.stale_ns = NEVER,
                                   .name = name,
                                   .driver = name_of("mlx5"),
                                   .model = name_of("ConnectX-7"),
                                   .protocol = PROTOCOL_IB,
                                   .ports = 1,
                                   .role = PORT_PHYSICAL };
    ROW_SET(device, guid, adapter->guid);
    *port = (struct port_row){ .device = name,
                               .link_layer = name_of("InfiniBand"),
                               .peer_node = name_of(adapter->switch_name),
                               .lid = adapter->lid,
                               .sm_lid = 1,
                               .peer_port = adapter->switch_port,
                               .protocol = PROTOCOL_IB,
                               .bytes_source = BYTES_RDMA,
                               .role = PORT_PHYSICAL,
                               .counted = ANSWER_YES,
                               .link = { .state = PORT_ACTIVE, .mtu = PACKET_BYTES } };
    ROW_SET(port, port, 1);
    ROW_SET(port, guid, adapter->guid);
    if (adapter->switch_guid)
        ROW_SET(port, peer_guid, adapter->switch_guid);
    link_set_speed(&port->link, 4, SPEED_NDR);
}

static void create_host(struct demo_job *demo, unsigned position, const struct sim *fabric)
{
    struct demo_host *host = &demo->hosts[position];
    struct section *devices = section_create(TABLE_DEVICES, 0), *ports = section_create(TABLE_PORTS, 0);

    host->name = demo_job_host_name(position);
    host->ranks = allocate(demo->plan.rails, sizeof(*host->ranks));
    for (unsigned rail = 0; rail < demo->plan.rails; rail++) {
        uint16_t lid = (uint16_t)(rail * demo->plan.hosts + position + 1);
        host->ranks[rail].adapter =
            fabric ? sim_adapter_of(fabric, position, rail) : (struct sim_adapter){ .lid = lid, .guid = hash_mix(lid) };
        describe_adapter(&host->ranks[rail].adapter, demo->devices[rail], section_add(devices), section_add(ports));
    }
    host->fixed = (struct snapshot){ .host = host->name,
                                     .simulated = true,
                                     .sections = { [TABLE_DEVICES] = devices,
                                                   [TABLE_PORTS] = ports,
                                                   [TABLE_FINDINGS] = section_create(TABLE_FINDINGS, 0),
                                                   [TABLE_EVENTS] = section_create(TABLE_EVENTS, 0) } };
}

static void connect_ranks(struct demo_job *demo)
{
    size_t count;
    const struct job_edge *edges = sim_job_edges(demo->job, &count);

    for (uint32_t i = 0; i < count; i++) {
        struct demo_host *from = &demo->hosts[edges[i].from], *to = &demo->hosts[edges[i].to];
        for (unsigned rail = 0; rail < demo->plan.rails; rail++) {
            from->ranks[rail].qps[from->qp_count] =
                (struct demo_qp){ .edge = i, .peer_host = edges[i].to, .peer_end = to->qp_count, .sends_data = true };
            to->ranks[rail].qps[to->qp_count] =
                (struct demo_qp){ .edge = i, .peer_host = edges[i].from, .peer_end = from->qp_count };
        }
        from->qp_count++;
        to->qp_count++;
    }
}

struct demo_job *demo_job_create(const struct job_plan *plan, const struct sim *fabric, bool has_addresses,
                                 uint64_t start_wall_ns)
{
    struct demo_job *demo = NEW(struct demo_job);
    char name[32];

    *demo = (struct demo_job){ .plan = *plan,
                               .job = sim_job_create(plan),
                               .hosts = allocate(plan->hosts, sizeof(*demo->hosts)),
                               .devices = allocate(plan->rails, sizeof(*demo->devices)),
                               .comm = name_of("python3"),
                               .user = name_of("amara"),
                               .job_name = name_of("slurm:" DEMO_JOB_ID),
                               .has_addresses = has_addresses,
                               .start_wall_ns = start_wall_ns };
    for (unsigned rail = 0; rail < plan->rails; rail++)
        demo->devices[rail] = name_of(FORMAT(name, "mlx5_%u", rail));
    for (unsigned host = 0; host < plan->hosts; host++)
        create_host(demo, host, fabric);
    connect_ranks(demo);
    return demo;
}

void demo_job_destroy(struct demo_job *demo)
{
    for (unsigned host = 0; host < demo->plan.hosts; host++) {
        snapshot_release(&demo->hosts[host].fixed);
        free(demo->hosts[host].ranks);
    }
    sim_job_destroy(demo->job);
    free(demo->hosts);
    free(demo->devices);
    free(demo);
}
