#include "analysis/job/job_overview.h"

#include "analysis/cluster/outliers.h"
#include "analysis/job/job_routes.h"
#include "model/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int find_rail(const struct job_overview *overview, const char *device, uint32_t port)
{
    for (int rail = 0; rail < overview->rail_count; rail++)
        if (overview->rails[rail].device == device && (!port || overview->rails[rail].port == port))
            return rail;
    return NO_RAIL;
}

static double packets_sent(const struct process_row *process)
{
    return process->held.objects[RESOURCE_QP] ? process->traffic.tx_packets_per_s : -1;
}

static const struct process_row *busiest_process(const struct snapshot *snapshot, const char *device)
{
    const struct process_row *busiest = NULL;

    SECTION_EACH (const struct process_row, process, snapshot->sections[TABLE_PROCESSES])
        if (process->device == device && (!busiest || packets_sent(process) > packets_sent(busiest)))
            busiest = process;
    return busiest;
}

static int compare_rails(const void *left, const void *right)
{
    const struct job_rail *a = left, *b = right;
    int order = value_compare(value_of_text(a->device), value_of_text(b->device));
    return order ? order : COMPARE(a->port, b->port);
}

static void find_rails(struct job_overview *overview)
{
    LIST_EACH (host, overview->hosts) {
        SECTION_EACH (const struct port_row, port, host->snapshot->sections[TABLE_PORTS]) {
            if (overview->rail_count == JOB_MAX_RAILS || find_rail(overview, port->device, port->port) != NO_RAIL)
                continue;
            const struct process_row *process = busiest_process(host->snapshot, port->device);
            /* Libraries open every device, also those that are not cabled. */
            if (process && (port->link.state != PORT_DOWN || process->held.objects[RESOURCE_QP]))
                overview->rails[overview->rail_count++] =
                    (struct job_rail){ .device = port->device, .port = port->port };
        }
    }
    qsort(overview->rails, (size_t)overview->rail_count, sizeof(*overview->rails), compare_rails);
}

double job_port_tx_bps(const struct job_host *host, int rail)
{
    const struct port_row *port = host->ports[rail];

    if (!port || !port->link.counters[TX_BYTES].has_rate || row_is_stale(port, &host->snapshot->at))
        return NAN;
    return 8 * counter_rate(&port->link.counters[TX_BYTES]);
}

static void compare_rail(struct job_overview *overview, int rail)
{
    struct job_rail *about = &overview->rails[rail];
    double *rates = allocate(overview->hosts.count, sizeof(*rates));

    LIST_EACH (host, overview->hosts) {
        host->ports[rail] = port_find(host->snapshot->sections[TABLE_PORTS], about->device, about->port);
        host->processes[rail] = busiest_process(host->snapshot, about->device);
        rates[host - overview->hosts.items] = host->processes[rail] ? job_port_tx_bps(host, rail) : NAN;
    }
    about->median_bps = median_of_rates(rates, overview->hosts.count);
    LIST_EACH (host, overview->hosts)
        if (host->processes[rail] && rate_is_outlier(job_port_tx_bps(host, rail), about->median_bps))
            host->slow_rails |= 1U << rail;
    free(rates);
}

static int rail_of_suspect(const struct job_overview *overview, const struct job_host *host)
{
    const struct subject *subject = &host->suspicion->subject;
    const struct process_row *busiest = NULL;

    if (subject->device)
        return find_rail(overview, subject->device, subject->port);
    SECTION_EACH (const struct process_row, process, host->snapshot->sections[TABLE_PROCESSES])
        if (process->pid == subject->pid && (!busiest || packets_sent(process) > packets_sent(busiest)))
            busiest = process;
    return busiest ? find_rail(overview, busiest->device, 0) : NO_RAIL;
}

/* Returns the worst other finding about the host. */
static const struct finding_row *read_findings(struct job_overview *overview, struct job_host *host)
{
    const struct finding_row *worst = NULL;

    SECTION_EACH (const struct finding_row, finding, host->snapshot->sections[TABLE_FINDINGS]) {
        if (finding->silenced)
            continue;
        struct finding_row *copy = section_add_copy(overview->findings, finding);
        if (finding_is_about_the_fabric(finding))
            continue;
        bool names_host = finding->subject.host || finding->subject.pid || finding->subject.device;
        copy->subject.host =
            copy->subject.host || finding_is_about_a_job(finding) ? copy->subject.host : host->snapshot->host;
        if (finding->severity < SEVERITY_WARNING)
            continue;
        if (finding_is_about_a_job(finding) && names_host && !host->suspicion)
            host->suspicion = finding;
        else if (!finding_is_about_a_job(finding) && !worst)
            worst = finding;
    }
    host->suspect_rail = host->suspicion ? rail_of_suspect(overview, host) : NO_RAIL;
    return worst;
}

#define TROUBLE(kind, ...) (host->trouble = (kind), (void)FORMAT(host->note, __VA_ARGS__))

static void judge_host(struct job_overview *overview, struct job_host *host)
{
    const struct finding_row *finding = read_findings(overview, host);
    const struct source_row *connection = source_named(host->snapshot, CONNECTION_SOURCE);
    int slow = host->slow_rails ? __builtin_ctz(host->slow_rails) : NO_RAIL;

    if (host->suspicion)
        TROUBLE(TROUBLE_SUSPECT, "%s", host->suspicion->message);
    else if (connection)
        TROUBLE(TROUBLE_UNREACHABLE, "%s", connection->reason);
    else if (host->part->state == PART_STOPPED)
        TROUBLE(TROUBLE_DIFFERS, "a process of the job is stopped");
    else if (host->part->state == PART_ABSENT && overview->processes)
        TROUBLE(TROUBLE_DIFFERS, "no process of the job holds RDMA objects here");
    else if (host->part->qps_err)
        TROUBLE(TROUBLE_DIFFERS, "%s in ERR", words_count(host->part->qps_err, "QP").text);
    else if (finding)
        TROUBLE(TROUBLE_FINDING, "%s", finding->message);
    else if (slow != NO_RAIL)
        TROUBLE(TROUBLE_SLOW_RAIL, "%s sends %s of the median for that rail", overview->rails[slow].device,
                words_amount(job_port_tx_bps(host, slow) / overview->rails[slow].median_bps, UNIT_RATIO).text);
    overview->troubled += host->trouble != TROUBLE_NONE;
}

static double add_rate(double sum, bool is_known, float rate)
{
    return !is_known ? sum : isnan(sum) ? rate : sum + rate;
}

static void read_talks(struct job_overview *overview, int from, const struct map *hosts_by_name)
{
    const struct snapshot *snapshot = overview->hosts.items[from].snapshot;
    struct map by_peer = { 0 };

    SECTION_EACH (const struct qp_row, qp, snapshot->sections[TABLE_QPS]) {
        const char *peer = name_by_id(qp->peer_host.number ? qp->peer_host : qp->peer_address);
        char lid[16];
        peer = peer || !qp->peer_lid ? peer : name_of(FORMAT(lid, "LID %u", qp->peer_lid));
        overview->qps_without_peer += !peer && qp->state >= QP_RTR;
        if (!peer)
            continue;
        if (map_get(&by_peer, (uintptr_t)peer) == MAP_MISSING) {
            uint32_t to = map_get(hosts_by_name, (uintptr_t)peer);
            map_put(&by_peer, (uintptr_t)peer, overview->talks.count);
            *LIST_PUSH(overview->talks) = (struct job_talk){ .from = from,
                                                             .to = to == MAP_MISSING ? NO_HOST : (int)to,
                                                             .peer = peer,
                                                             .tx_packets_per_s = NAN,
                                                             .rx_packets_per_s = NAN };
        }
        struct job_talk *talk = &overview->talks.items[map_get(&by_peer, (uintptr_t)peer)];
        bool is_fresh = !row_is_stale(qp, &snapshot->at);
        talk->qps++;
        talk->tx_packets_per_s =
            add_rate(talk->tx_packets_per_s, is_fresh && ROW_HAS(qp, tx_packets_per_s), qp->tx_packets_per_s);
        talk->rx_packets_per_s =
            add_rate(talk->rx_packets_per_s, is_fresh && ROW_HAS(qp, rx_packets_per_s), qp->rx_packets_per_s);
    }
    map_clear(&by_peer);
}

static int compare_talks(const void *left, const void *right)
{
    const struct job_talk *a = left, *b = right;
    double a_rate = fmax(a->tx_packets_per_s, -1), b_rate = fmax(b->tx_packets_per_s, -1);

    return a->from != b->from ? COMPARE(a->from, b->from)
           : a_rate != b_rate ? COMPARE(b_rate, a_rate)
                              : value_compare(value_of_text(a->peer), value_of_text(b->peer));
}

static unsigned finding_rank(const struct finding_row *finding)
{
    bool is_suspicion = finding_is_about_a_job(finding) && finding->severity >= SEVERITY_WARNING;
    return (unsigned)is_suspicion << 16 | (unsigned)finding->severity << 12 |
           (unsigned)(FINDING_KIND_END - finding->kind) << 4 | finding->confidence;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding_row *a = left, *b = right;
    int order = COMPARE(finding_rank(b), finding_rank(a));

    order = order ? order : strcmp(a->message, b->message);
    return order || !a->subject.host || !b->subject.host ? order : strcmp(a->subject.host, b->subject.host);
}

static void add_estimate(struct value *sum, bool is_known, float rate)
{
    if (is_known)
        *sum = (struct value){ .type = VALUE_REAL, .estimate = true, .real = value_number(*sum) + rate };
}

static void add_host(struct job_overview *overview, const struct snapshot *snapshot)
{
    /* A recording of several hosts may have one that was not narrowed. */
    static const struct job_part_row no_part = { .state = PART_UNKNOWN };
    const struct job_part_row *part = job_part_of(snapshot) ? job_part_of(snapshot) : &no_part;
    bool is_fresh = !row_is_stale(part, &snapshot->at);

    *LIST_PUSH(overview->hosts) = (struct job_host){ .snapshot = snapshot, .part = part };
    if (!overview->about || (!overview->about->processes && part->processes))
        overview->about = part;
    overview->in_state[is_fresh && part->state ? MIN(part->state, PART_UNKNOWN) : PART_UNKNOWN]++;
    overview->processes += part->processes;
    overview->qps += part->qps;
    add_estimate(&overview->tx_bps, is_fresh && ROW_HAS(part, traffic.tx_bps), part->traffic.tx_bps);
    add_estimate(&overview->rx_bps, is_fresh && ROW_HAS(part, traffic.rx_bps), part->traffic.rx_bps);
    if (source_named(snapshot, JOB_ROUTES_SOURCE))
        overview->routes = snapshot;
}

void job_overview_read(struct job_overview *overview, const struct snapshot *snapshots, size_t count)
{
    struct map hosts_by_name = { 0 };

    *overview = (struct job_overview){ .findings = section_create(TABLE_FINDINGS, 0) };
    for (size_t i = 0; i < count; i++) {
        add_host(overview, &snapshots[i]);
        map_put(&hosts_by_name, (uintptr_t)snapshots[i].host, i);
    }
    find_rails(overview);
    for (int rail = 0; rail < overview->rail_count; rail++)
        compare_rail(overview, rail);
    for (int i = 0; i < (int)count; i++) {
        judge_host(overview, &overview->hosts.items[i]);
        read_talks(overview, i, &hosts_by_name);
    }
    for (int trouble = TROUBLE_SUSPECT; trouble >= TROUBLE_NONE; trouble--)
        for (int i = 0; i < (int)count; i++)
            if ((int)overview->hosts.items[i].trouble == trouble)
                *LIST_PUSH(overview->by_trouble) = i;
    if (overview->talks.count)
        qsort(overview->talks.items, overview->talks.count, sizeof(struct job_talk), compare_talks);
    if (overview->findings->count)
        qsort(overview->findings->rows, overview->findings->count, sizeof(struct finding_row), compare_findings);
    map_clear(&hosts_by_name);
}

void job_overview_free(struct job_overview *overview)
{
    free(overview->hosts.items);
    free(overview->by_trouble.items);
    free(overview->talks.items);
    section_release(overview->findings);
    *overview = (struct job_overview){ 0 };
}

const struct finding_row *job_overview_suspect(const struct job_overview *overview)
{
    SECTION_EACH (const struct finding_row, finding, overview->findings)
        if (finding_is_about_a_job(finding))
            return finding;
    return NULL;
}

struct words job_overview_states(const struct job_overview *overview)
{
    static const char *const phrases[] = { [PART_MOVING] = "sends on",
                                           [PART_QUIET] = "is quiet on",
                                           [PART_ABSENT] = "has no process with RDMA objects on",
                                           [PART_STOPPED] = "has a stopped process on",
                                           [PART_UNKNOWN] = "has unknown traffic on" };
    struct words words = { "" };

    for (enum part_state state = PART_MOVING; state <= PART_UNKNOWN; state++)
        if (overview->in_state[state])
            ADD_ITEM(words.text, "%s %s", phrases[state], words_count((double)overview->in_state[state], "host").text);
    return words_of("The job %s.", words.text);
}

struct words job_overview_hosts(const struct job_overview *overview)
{
    enum hosts_origin origin = overview->about ? overview->about->hosts_from : 0;

    if (origin == HOSTS_THIS_HOST_ONLY)
        return words_of("only this host's part");
    return words_of("%s%s", words_count((double)overview->hosts.count, "host").text,
                    origin == HOSTS_FROM_SLURM ? " from Slurm" : "");
}
