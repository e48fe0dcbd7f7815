#include "ui/views/cluster_hosts.h"

#include "analysis/cluster/outliers.h"
#include "feed/cluster.h"
#include "ui/port_totals.h"
#include "ui/snapshot_status.h"

#include <math.h>
#include <stdlib.h>

static double bit_rate(const struct port_row *port, enum link_counter bytes, const struct moment *at)
{
    const struct counter *counter = &port->link.counters[bytes];
    return counter->has_rate && !row_is_stale(port, at) ? 8 * counter_rate(counter) : NAN;
}

static void add_port(struct cluster_row *row, struct host_rails *rails, const struct snapshot *snapshot,
                     const struct port_row *port, enum metric metric)
{
    double sent = bit_rate(port, TX_BYTES, &snapshot->at), received = bit_rate(port, RX_BYTES, &snapshot->at);
    struct heat wait = heat_of(METRIC_WAIT, port, &port->link, &snapshot->at, false);
    struct heat heat =
        metric < LINK_METRIC_COUNT
            ? heat_of(metric, port, &port->link, &snapshot->at, false)
            : heat_of_phy(metric, phy_find_local(snapshot->sections[TABLE_PHY], port->device, port->port),
                          &snapshot->at);

    if (!isnan(sent))
        ROW_SET(row, tx_bps, row->tx_bps + (float)sent);
    if (!isnan(received))
        ROW_SET(row, rx_bps, row->rx_bps + (float)received);
    if (!port_is_counted(snapshot, port))
        return;
    ROW_SET(row, rails_up, row->rails_up + (port->link.state >= PORT_ACTIVE));
    if (wait.kind == HEAT_STALL || wait.kind == HEAT_ESTIMATED_STALL)
        ROW_SET(row, stall_ratio, MAX(row->stall_ratio, wait.value));
    if (rails->count < MAX_RAILS)
        rails->each[rails->count++] = (struct rail){
            .device = port->device, .heat = heat, .wait = wait, .tx_bps = sent, .capacity_bps = port->link.rate_bps
        };
}

static void read_host(const struct ui *ui, uint32_t index, struct cluster_row *row, struct host_rails *rails)
{
    static const uint8_t conditions[] = { [HOST_CONNECTING] = CONDITION_STARTING,
                                          [HOST_OK] = CONDITION_OK,
                                          [HOST_STALE] = CONDITION_STALE,
                                          [HOST_DOWN] = CONDITION_DOWN };
    struct snapshot snapshot = { 0 };
    struct cluster_host about;

    cluster_host(ui->input.cluster, index, &about, &snapshot);
    *row = (struct cluster_row){
        .head.stale_ns = NEVER, .host = about.name, .index = index, .status = conditions[about.status]
    };
    rails->count = 0;
    SECTION_EACH (const struct port_row, port, snapshot.sections[TABLE_PORTS])
        if (port->role != PORT_NVLINK_MANAGEMENT)
            add_port(row, rails, &snapshot, port, ui->metric);
    SECTION_EACH (const struct finding_row, each, about.status == HOST_OK ? snapshot.sections[TABLE_FINDINGS] : NULL)
        if ((each->kind == FINDING_HOST_SLOW || each->kind == FINDING_JOB_STRAGGLER) && !each->silenced)
            row->status = CONDITION_SLOW;
    const struct finding_row *finding = about.status == HOST_OK ? top_finding(&snapshot) : NULL;
    row->severity = finding ? finding->severity : 0;
    FORMAT(row->message, "%s", finding ? finding->message : about.status == HOST_OK ? "" : about.reason);
    snapshot_release(&snapshot);
}

static void find_medians(struct cluster_hosts *hosts, const struct section *rows)
{
    double *rates = allocate(rows->count, sizeof(*rates));

    SECTION_EACH (const struct cluster_row, row, rows)
        rates[row->index] = ROW_HAS(row, tx_bps) ? row->tx_bps : NAN;
    hosts->median_bps = median_of_rates(rates, rows->count);
    for (int rail = 0; rail < hosts->most_rails; rail++) {
        for (size_t i = 0; i < rows->count; i++)
            rates[i] = rail < hosts->rails.items[i].count ? hosts->rails.items[i].each[rail].tx_bps : NAN;
        hosts->rail_median_bps[rail] = median_of_rates(rates, rows->count);
    }
    free(rates);
}

static void mark_outliers(const struct cluster_hosts *hosts, struct cluster_row *row, struct host_rails *rails)
{
    if (row->status != CONDITION_OK && row->status != CONDITION_SLOW)
        return;
    for (int rail = 0; rail < rails->count; rail++) {
        rails->each[rail].is_slow = rate_is_outlier(rails->each[rail].tx_bps, hosts->rail_median_bps[rail]);
        ROW_SET(row, slow_rails, row->slow_rails + rails->each[rail].is_slow);
    }
}

void cluster_hosts_read(struct cluster_hosts *hosts, const struct ui *ui)
{
    size_t count = cluster_count(ui->input.cluster);
    struct section *rows = section_create(TABLE_CLUSTER, count);

    hosts->rails.count = hosts->unreachable = hosts->slow = 0;
    hosts->most_rails = 0;
    hosts->scale = HEAT_NONE;
    for (uint32_t index = 0; index < count; index++) {
        struct host_rails *rails = LIST_PUSH(hosts->rails);
        read_host(ui, index, section_add(rows), rails);
        hosts->most_rails = MAX(hosts->most_rails, rails->count);
        if (rails->count && rails->each[0].heat.kind >= HEAT_STALL)
            hosts->scale = rails->each[0].heat.kind;
    }
    find_medians(hosts, rows);
    SECTION_EACH (struct cluster_row, row, rows) {
        mark_outliers(hosts, row, &hosts->rails.items[row->index]);
        hosts->unreachable += row->status >= CONDITION_STALE;
        hosts->slow += row->status == CONDITION_SLOW;
    }
    section_replace(&hosts->snapshot.sections[TABLE_CLUSTER], rows);
}

void cluster_hosts_free(struct cluster_hosts *hosts)
{
    snapshot_release(&hosts->snapshot);
    free(hosts->rails.items);
}

unsigned cluster_row_rank(const void *row)
{
    enum { HEALTHY, WAITS, WARNED, HAS_SLOW_RAIL, SLOW, CRITICAL, UNREACHABLE };
    const struct cluster_row *host = row;

    return host->status >= CONDITION_STALE                                                   ? UNREACHABLE
           : host->severity == SEVERITY_CRITICAL                                             ? CRITICAL
           : host->status == CONDITION_SLOW                                                  ? SLOW
           : host->slow_rails                                                                ? HAS_SLOW_RAIL
           : host->severity == SEVERITY_WARNING                                              ? WARNED
           : heat_level((struct heat){ .kind = HEAT_STALL, .value = host->stall_ratio }) > 2 ? WAITS
                                                                                             : HEALTHY;
}
