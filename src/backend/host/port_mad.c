#include "backend/host/port_mad.h"

#include "backend/fabric/counter_sweep.h"
#include "backend/host/average_rates.h"
#include "backend/mad/access_probe.h"

#include <errno.h>

#define HFI1_CYCLE_SECONDS 1.242e-9F
#define ALL_THAT_MADS_ADD "the far end of each cable, and 64-bit xmit-wait"

static void open_mads(struct port_mad *mads, struct device_task *task, const struct port_status *port)
{
    if (port->protocol == PROTOCOL_OPA)
        mads->omni_path = mad_open(task->device, port, NULL, &mads->error);
    else
        mads->fabric = fabric_open(task->device, port, SCOPE_CABLE, &mads->error);
    if (mads->error)
        backoff_fail(&mads->backoff, task->poll.started_ns, 600 * SECOND);
}

static void read_infiniband(struct port_mad *mads, const struct port_status *port, bool has_files)
{
    struct fabric *fabric = mads->fabric;
    const struct node *self = fabric_self(fabric);

    fabric_set_local(fabric, port);
    fabric_discover(fabric, (struct mad_limits){ 0 });
    fabric_queue_sweep(fabric, !has_files || self->agent.all_extended || !self->agent.known);
    /* Wait for every reply: a MAD left in flight would hold the shared budget until the next refresh. */
    fabric_run(fabric, (struct mad_limits){ .send_until_ns = NEVER });
    mads->has_wide_counters = self->agent.all_extended && self->contact != NODE_NOT_PERMITTED;
}

static void report_status(const struct port_mad *mads, struct device_task *task)
{
    const struct fabric *fabric = mads->fabric;
    const char *no_tables = fabric ? access_why_no_tables(&fabric->access) : NULL;
    bool is_unlisted =
        fabric && fabric->uses_sa && fabric->local.state == PORT_ACTIVE && !node_is_cabled(fabric_self(fabric));

    if (mads->error)
        task_note(task, "cables", TABLE(PORTS), source_status_of(mads->error), ALL_THAT_MADS_ADD ": %s",
                  mad_open_advice(mads->error));
    else if (is_unlisted)
        task_note(task, "cables", TABLE(PORTS), no_tables || !fabric->sa_failed ? SOURCE_DENIED : SOURCE_UNAVAILABLE,
                  "the far end of each cable: %s, and %s", access_why_no_smps(&fabric->access),
                  no_tables           ? no_tables
                  : fabric->sa_failed ? "the SA does not answer"
                                      : "the SA does not list it to this port; a full member can see it");
    else if (fabric && fabric_self(fabric)->contact == NODE_NOT_PERMITTED)
        task_note(task, "cables", TABLE(PORTS), SOURCE_DENIED, "64-bit xmit-wait: not permitted %s",
                  fabric->access.membership == MEMBERSHIP_FULL
                      ? "without the PM_Key"
                      : "unless the port is a full member of the default partition");
    else
        task_note(task, "cables", TABLE(PORTS), SOURCE_OK, "%s", "");
}

/* A slow SA must not delay the dashboard's counters, so leave SA queries to the SM source if that is running. */
static void probe_access(struct port_mad *mads, const struct device_task *task, const struct port_status *port)
{
    const struct source_poll *poll = &task->poll;

    access_probe_ports(&(struct local_port){ task->device, *port }, 1, poll->thorough || !(poll->wanted & TABLE(SMS)));
    mads->access = access_cache_read(access_cache_entry(task->device, port)).access;
}

struct fabric *port_mad_follow_cable(struct port_mad *mads, struct device_task *task, const struct port_status *port)
{
    if (port->protocol != PROTOCOL_IB || !mad_allowed(task->device, port) || !port->number)
        return NULL;
    if (!mads->fabric && port->state > PORT_DOWN && backoff_allows(&mads->backoff, task->poll.started_ns))
        open_mads(mads, task, port);
    if (mads->fabric)
        probe_access(mads, task, port);
    if (!mads->fabric || !mads->access.smps)
        return NULL;
    fabric_set_local(mads->fabric, port);
    fabric_discover(mads->fabric, (struct mad_limits){ 0 });
    /* The count of link failures tells when to ask for their reason again, and a check asks only once. */
    fabric_queue_sweep(mads->fabric, !task->poll.demand.only_for_verdict);
    fabric_run(mads->fabric, (struct mad_limits){ .send_until_ns = NEVER });
    return mads->fabric;
}

void port_mad_read(struct port_mad *mads, struct device_task *task, const struct port_status *port, bool has_files)
{
    bool may_try = port->state > PORT_DOWN && backoff_allows(&mads->backoff, task->poll.started_ns);

    if (task->poll.backend->settings->mads == MADS_NONE && port_has_lids(port))
        task_note(task, "cables", TABLE(PORTS), SOURCE_DENIED, ALL_THAT_MADS_ADD ": " MADS_ARE_OFF);
    /* Skip virtual functions: there can be hundreds, and they share their parent's cable and counters. */
    if (!mad_allowed(task->device, port) || port->role != PORT_PHYSICAL || !port->number)
        return;
    if (!mads->fabric && !mads->omni_path && may_try)
        open_mads(mads, task, port);
    if (mads->fabric || mads->omni_path)
        probe_access(mads, task, port);
    if (mads->fabric && mads->access.smps)
        read_infiniband(mads, port, has_files);
    if (mads->omni_path && may_try) {
        if (omnipath_counters_read(mads->omni_path, port, &mads->omni_path_counters))
            backoff_fail(&mads->backoff, task->poll.started_ns, 600 * SECOND);
        else
            mads->backoff = (struct backoff){ 0 };
    }
    report_status(mads, task);
}

uint64_t port_mad_fresh_counters(const struct port_mad *mads, const struct device_task *task, uint32_t number)
{
    const struct node *self = mads->fabric ? fabric_self(mads->fabric) : NULL;
    uint64_t fresh = 0;

    if (!self || sweep_read_time(self, node_port(self, number)) < task->poll.started_ns)
        return 0;
    for (enum link_counter which = 0; which < LINK_COUNTER_COUNT; which++)
        fresh |= (uint64_t)node_port(self, number)->link.counters[which].known << which;
    return fresh;
}

static bool omni_path_is_fresh(const struct port_mad *mads, const struct device_task *task)
{
    return mads->omni_path_counters.read_ns >= task->poll.started_ns;
}

static void fill_infiniband(const struct port_mad *mads, const struct device_task *task, uint64_t present,
                            struct port_row *row)
{
    const struct node *self = fabric_self(mads->fabric);
    const struct port *port = node_port(self, row->port);
    bool fresh = sweep_read_time(self, port) >= task->poll.started_ns;

    for (enum link_counter which = 0; which < LINK_COUNTER_COUNT; which++) {
        if (present >> which & 1 && !(mads->has_wide_counters && which >= XMIT_WAIT))
            continue;
        /* Without a fresh reading keep the last total, since the narrower sysfs value would look like a reset. */
        row->link.counters[which] = port->link.counters[which];
        if (!fresh)
            row->link.counters[which] = counter_without_rate(port->link.counters[which]);
    }
    average_rates_of_traffic(task, row, FROM_MAD);
    if (port->peer) {
        row->peer_node = node_label(port->peer->name, port->peer->guid, false);
        row->peer_port = port->peer_port;
        ROW_SET(row, peer_guid, port->peer->guid);
    }
    if (port->peer && row->link.state > PORT_DOWN) {
        const struct link *far = &node_port(port->peer, port->peer_port)->link;
        row->link.mtu = port->link.mtu ? port->link.mtu : row->link.mtu;
        row->link.enabled_lanes = port->link.enabled_lanes;
        row->link.enabled_speed = port->link.enabled_speed;
        row->link.supported_speed = port->link.supported_speed;
        row->peer_supported_speed = far->supported_speed;
        row->peer_enabled_lanes = far->enabled_lanes;
        row->peer_enabled_speed = far->enabled_speed;
        /* A kernel older than the link's speed calls it SDR. */
        if (port->link.rate_bps && row->link.speed <= SPEED_SDR && !port->link.planes)
            link_set_speed(&row->link, port->link.lanes, port->link.speed);
    }
}

/* Uses hfi1's files, which count clock cycles. Its MADs scale that count by a width that may be out of date. */
static void derive_omni_path_stall(struct link *link)
{
    if (link->counters[XMIT_WAIT].has_rate) {
        link->stall_ratio = link->counters[XMIT_WAIT].raw_per_s * HFI1_CYCLE_SECONDS;
        link->stall_basis = STALL_ESTIMATE;
    }
}

void port_mad_fill(const struct port_mad *mads, const struct device_task *task, uint64_t present, struct port_row *row)
{
    row->access = mads->access;
    if (row->protocol == PROTOCOL_OPA) {
        const struct counter *by_mad = mads->omni_path_counters.port;
        bool fresh = omni_path_is_fresh(mads, task);
        derive_omni_path_stall(&row->link);
        for (enum link_counter which = 0; fresh && which < LINK_COUNTER_COUNT; which++)
            if (by_mad[which].known)
                row->link.counters[which] = by_mad[which];
    } else if (row->protocol == PROTOCOL_IB) {
        struct wait_tick tick = mads->fabric ? fabric_self(mads->fabric)->agent.tick : (struct wait_tick){ 0 };
        row->has_wide_errors = mads->fabric && mads->has_wide_counters ? ANSWER_YES : ANSWER_NO;
        if (mads->fabric)
            fill_infiniband(mads, task, present, row);
        link_derive_stall(&row->link, tick.bytes ? tick : wait_tick_of_device(task->device->chip_id));
    }
}

static struct counter vl_counter(const struct port_counters *counters, struct counter by_mad, const char *prefix,
                                 uint32_t vl, bool flits)
{
    char name[32];
    const struct raw_counter *raw = port_counters_find(counters, FORMAT(name, "%s%u", prefix, vl));

    raw = raw ? raw : port_counters_find(counters, FORMAT(name, "%s%u" HFI1_32_BITS, prefix, vl));
    if (by_mad.known || !raw)
        return by_mad;
    struct counter counter = raw->counter;
    counter.shift = flits ? 3 : 0;
    return counter;
}

void port_mad_add_vls(const struct port_mad *mads, const struct port_counters *counters, struct device_task *task,
                      const struct port_row *port)
{
    for (size_t i = 0; i < OMNIPATH_VLS; i++) {
        struct omnipath_vl_counters by_mad =
            omni_path_is_fresh(mads, task) ? mads->omni_path_counters.vls[i] : (struct omnipath_vl_counters){ 0 };
        uint32_t vl = omnipath_vl_number(i);
        struct vl_row counted = {
            .device = port->device,
            .xmit_wait = vl_counter(counters, by_mad.xmit_wait, "TxWaitVL", vl, false),
            .xmit_discards = vl_counter(counters, by_mad.xmit_discards, "XmitDscdVl", vl, false),
            .tx_bytes = vl_counter(counters, by_mad.tx_bytes, "TxFlitVL", vl, true),
            .rx_bytes = vl_counter(counters, by_mad.rx_bytes, "DcRxFlitVl", vl, true),
        };
        if (!counted.xmit_wait.known && !counted.xmit_discards.known)
            continue;
        struct link link = { .counters[XMIT_WAIT] =
                                 vl_counter(counters, (struct counter){ 0 }, "TxWaitVL", vl, false) };
        derive_omni_path_stall(&link);
        struct vl_row *row = task_row(task, TABLE_VLS);
        counted.head = row->head;
        *row = counted;
        ROW_SET(row, port, port->port);
        ROW_SET(row, vl, vl);
        if (link.stall_basis)
            ROW_SET(row, stall_ratio, link.stall_ratio);
    }
}

void port_mad_close(struct port_mad *mads)
{
    fabric_close(mads->fabric);
    mad_close(mads->omni_path);
}
