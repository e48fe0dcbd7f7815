#include "backend/host/roce_verdict.h"

#include "base/text.h"

#include <string.h>

/* Enough RDMA traffic to tell its priority from that of other traffic. */
#define OBSERVED_BYTES 100e6
/* An interface has 4 GIDs, and each VLAN or further address adds some. */
enum { SEARCHED_GIDS = 32 };

#define CONFIGFS_PORT "%s/kernel/config/rdma_cm/%s/ports/%u/"

/*
 * NVIDIA's own driver can force a traffic class on every QP. Without one, rdma_cm's default applies to the programs
 * that use it. That is readable only while its folder in configfs exists, and creating the folder would be a write.
 */
static void read_dscp(struct roce_row *row, const struct device *device)
{
    static const char forced[] = "Global tclass=";
    const struct backend *backend = device->backend;
    uint64_t tos = 0;
    char text[64];

    file_text(backend->io, text, sizeof(text), "%s/tc/%u/traffic_class", device->path, row->port);
    text[strcspn(text, "\n")] = '\0';
    if (text_starts(text, forced) && text_to_number(text + strlen(forced), &tos) && tos <= UINT8_MAX)
        row->dscp_source = DSCP_TRAFFIC_CLASS;
    else if (!file_number(backend->io, &tos, CONFIGFS_PORT "default_roce_tos", backend->sysfs, device->name,
                          row->port) &&
             tos && tos <= UINT8_MAX)
        row->dscp_source = DSCP_RDMA_CM;
    else
        row->dscp_source = DSCP_ASSUMED;
    ROW_SET(row, dscp, row->dscp_source == DSCP_ASSUMED ? 0 : (uint32_t)tos >> 2);
}

/* The kernel's default is RoCE v2 wherever the port has it. */
static void read_gid_type(struct roce_row *row, const struct device *device)
{
    struct io *io = device->backend->io;
    const char *chosen =
        file_name(io, CONFIGFS_PORT "default_roce_mode", device->backend->sysfs, device->name, row->port);
    const char *version_2 = name_of("RoCE v2");
    char gid[48];

    row->gid_type = chosen;
    for (uint32_t index = 0; index < SEARCHED_GIDS; index++) {
        if (file_text(io, gid, sizeof(gid), "%s/ports/%u/gids/%u", device->path, row->port, index) <= 0)
            return;
        const char *type = guid_from_text(gid)
                               ? file_name(io, "%s/ports/%u/gid_attrs/types/%u", device->path, row->port, index)
                               : NULL;
        if (!chosen && type && type != row->gid_type && row->gid_type != version_2) {
            row->gid_type = type;
            ROW_FORGET(row, gid_index);
        }
        if (type && type == row->gid_type && !text_starts(gid, "fe80") && !ROW_HAS(row, gid_index))
            ROW_SET(row, gid_index, index);
        if (ROW_HAS(row, gid_index) && (chosen || type == version_2))
            return;
    }
}

static void read_settings(struct roce_reader *roce, const struct device *device, const struct port_row *port)
{
    const struct backend *backend = device->backend;
    struct roce_row before = roce->port, *row = &roce->port;
    uint64_t mtu;

    *row = (struct roce_row){ .device = port->device };
    ROW_SET(row, port, port->port);
    read_dscp(row, device);
    read_gid_type(row, device);
    if (port->netdev && !file_number(backend->io, &mtu, "%s/class/net/%s/mtu", backend->sysfs, port->netdev))
        ROW_SET(row, netdev_mtu, (uint32_t)mtu);
    memset(roce->ecn_is_read, 0, sizeof(roce->ecn_is_read));
    if (before.dscp != row->dscp)
        roce->carriers = 0;
}

/* Only NVIDIA's own driver has these files. ECN works if the port both sends CNPs and reacts to them. */
static enum ecn_state read_ecn(const struct backend *backend, const char *netdev, unsigned priority)
{
    uint64_t reacts, notifies;

    if (file_number(backend->io, &reacts, "%s/class/net/%s/ecn/roce_rp/enable/%u", backend->sysfs, netdev, priority) ||
        file_number(backend->io, &notifies, "%s/class/net/%s/ecn/roce_np/enable/%u", backend->sysfs, netdev, priority))
        return 0;
    return reacts && notifies ? ECN_ON : ECN_OFF;
}

static struct traffic_mark mark_traffic(const struct ethernet *ethernet, const struct port_row *port)
{
    const struct counter *sent = &port->link.counters[TX_BYTES];
    struct traffic_mark mark = { .rdma_bytes = sent->raw << sent->shift,
                                 .is_set = sent->known && !sent->saturated && port->bytes_source == BYTES_RDMA };

    LIST_EACH (member, ethernet->members)
        for (unsigned priority = 0; priority < PRIORITIES; priority++)
            mark.bytes[priority] += member->priorities[priority].counters[PRIORITY_TX_BYTES].raw;
    return mark;
}

/* Programs choose their own traffic class, so compare what RDMA has sent with what each priority has. */
static void observe_traffic(struct roce_reader *roce, const struct ethernet *ethernet, const struct port_row *port)
{
    struct traffic_mark now = mark_traffic(ethernet, port), *before = &roce->mark;

    if (now.is_set && before->is_set && now.rdma_bytes >= before->rdma_bytes) {
        double rdma_bytes = (double)(now.rdma_bytes - before->rdma_bytes);
        uint8_t carriers = 0, matches = 0;
        if (rdma_bytes < OBSERVED_BYTES)
            return;
        for (unsigned priority = 0; priority < PRIORITIES; priority++) {
            double share = (double)(int64_t)(now.bytes[priority] - before->bytes[priority]) / rdma_bytes;
            carriers |= (uint8_t)((share >= 0.5) << priority);
            matches |= (uint8_t)((share >= 0.8 && share <= 1.25) << priority);
        }
        /* Traffic within the adapter reaches no priority, so an unclear observation changes nothing. */
        if (matches)
            roce->carriers = carriers;
    }
    *before = now;
}

static void set_priority(struct roce_row *row, unsigned priority, enum priority_source source)
{
    ROW_SET(row, priority, priority);
    row->priority_source = (uint8_t)source;
}

/* A driver trusts DSCP exactly when it has a DSCP map. Otherwise the priority is the program's choice, or its VLAN's.
 */
static void find_priority(struct roce_row *row, const struct flow_control *settings, const struct device *device)
{
    bool is_mlx5 = words_have("mlx5", device->driver->name);

    row->trust = TRUST_PCP;
    set_priority(row, 0, PRIORITY_ASSUMED);
    for (unsigned priority = 0; priority < PRIORITIES; priority++) {
        row->trust = settings->dscp[priority] ? TRUST_DSCP : row->trust;
        if (settings->dscp[priority] >> row->dscp & 1)
            set_priority(row, priority, PRIORITY_DSCP_MAP);
    }
    /* mlx5 keeps its default for the values that the map leaves out. */
    if (is_mlx5 && row->trust == TRUST_DSCP && row->priority_source == PRIORITY_ASSUMED)
        set_priority(row, row->dscp / 8, PRIORITY_DSCP_MAP);
    if (words_have("bnxt_re", device->driver->name) && settings->has_roce_priority)
        set_priority(row, settings->roce_priority, PRIORITY_APP_TABLE);
}

static uint64_t lossless_dscp_values(const struct flow_control *settings)
{
    uint64_t values = 0;

    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        values |= settings->pfc_priorities >> priority & 1 ? settings->dscp[priority] : 0;
    return values;
}

static enum roce_verdict judge(const struct roce_row *row, const struct flow_control *settings)
{
    bool is_fixed = row->priority_source == PRIORITY_OBSERVED || row->priority_source == PRIORITY_APP_TABLE ||
                    (row->dscp_source == DSCP_TRAFFIC_CLASS && row->trust == TRUST_DSCP);

    if (row->pfc == SETTING_ON || row->uses_global_pause)
        return ROCE_LOSSLESS;
    if (settings->pfc_priorities && !is_fixed)
        return ROCE_LOSSLESS_IF_MARKED;
    return row->ecn > ECN_OFF ? ROCE_LOSSY_WITH_ECN : ROCE_LOSSY;
}

PRINTF_LIKE(2) static void add_text(struct roce_row *row, const char *format, ...)
{
    size_t used = strlen(row->summary);
    va_list values;

    va_start(values, format);
    vformat_into(row->summary + used, sizeof(row->summary) - used, format, values);
    va_end(values);
}

static void describe_dscp(struct roce_row *row)
{
    static const char *const sources[] = {
        [DSCP_TRAFFIC_CLASS] = "traffic class", [DSCP_RDMA_CM] = "rdma_cm default", [DSCP_ASSUMED] = "assumed"
    };

    if (row->priority_source == PRIORITY_OBSERVED && row->dscp_source != DSCP_TRAFFIC_CLASS)
        add_text(row, "DSCP chosen by programs");
    else if (row->priority_source == PRIORITY_APP_TABLE && row->dscp_source == DSCP_ASSUMED)
        add_text(row, "DSCP chosen by firmware");
    else
        add_text(row, "DSCP %u (%s)", row->dscp, sources[row->dscp_source]);
}

static void describe_steps(struct roce_row *row, const struct flow_control *settings)
{
    static const char *const priority_notes[] = { [PRIORITY_DSCP_MAP] = "",
                                                  [PRIORITY_APP_TABLE] = " (APP table)",
                                                  [PRIORITY_OBSERVED] = " (observed)",
                                                  [PRIORITY_ASSUMED] = " (assumed)" };
    static const char *const ecn_words[] = { "unknown", [ECN_OFF] = "off", [ECN_ON] = "on", [ECN_SEEN] = "seen" };
    char values[64];

    describe_dscp(row);
    add_text(row, " > trust %s > priority %u%s > %s > ECN %s" ROCE_VERDICT_SEPARATOR,
             row->trust == TRUST_DSCP ? "DSCP" : "PCP", row->priority, priority_notes[row->priority_source],
             row->uses_global_pause   ? "global pause"
             : row->pfc == SETTING_ON ? "PFC on"
                                      : "PFC off",
             ecn_words[row->ecn]);
    if (row->verdict != ROCE_LOSSLESS_IF_MARKED)
        add_text(row, "%s",
                 row->verdict == ROCE_LOSSLESS ? "lossless"
                 : row->ecn > ECN_OFF          ? "lossy with ECN"
                                               : "lossy");
    else if (lossless_dscp_values(settings))
        add_text(row, "lossless only if a program sets DSCP %s",
                 describe_ranges(values, sizeof(values), lossless_dscp_values(settings)));
    else
        add_text(row, "lossless only if a program sets priority %s", row->pfc_priorities);
}

static void follow_traffic(struct roce_reader *roce, size_t position, const struct interface *member,
                           const struct device *device, const struct port_row *port, struct roce_row *row)
{
    const struct flow_control *settings = &member->settings;
    char priorities[24];

    find_priority(row, settings, device);
    /* It counts as observed only where the settings say otherwise, or say nothing. */
    bool is_contradicted = !(roce->carriers >> row->priority & 1) || row->priority_source == PRIORITY_ASSUMED;
    if (__builtin_popcount(roce->carriers) == 1 && is_contradicted)
        set_priority(row, (unsigned)__builtin_ctz(roce->carriers), PRIORITY_OBSERVED);
    row->pfc = settings->pfc_priorities >> row->priority & 1 ? SETTING_ON : SETTING_OFF;
    row->pfc_priorities = name_of(
        settings->pfc_priorities ? describe_ranges(priorities, sizeof(priorities), settings->pfc_priorities) : "none");
    /* Adapters have global pause on by default, so it counts only once the switch has used it. */
    row->uses_global_pause = !settings->pfc_priorities && member->priorities[WHOLE_LINK].counters[PAUSES_RECEIVED].raw;
    if (!(roce->ecn_is_read[position] >> row->priority & 1))
        roce->ecn[position][row->priority] = (uint8_t)read_ecn(device->backend, member->name, row->priority);
    roce->ecn_is_read[position] |= (uint8_t)(1 << row->priority);
    row->ecn = roce->ecn[position][row->priority];
    if (!row->ecn && (port->PORT_MORE(CNP_RECEIVED).raw || port->PORT_MORE(CNP_SENT).raw))
        row->ecn = ECN_SEEN;
    row->verdict = (uint8_t)judge(row, settings);
    describe_steps(row, settings);
    /* The firmware marks these packets, with a DSCP that cannot be read. */
    if (row->priority_source == PRIORITY_APP_TABLE && row->dscp_source == DSCP_ASSUMED) {
        ROW_FORGET(row, dscp);
        row->dscp_source = 0;
    }
}

void roce_add_rows(struct roce_reader *roce, struct device_task *task, const struct ethernet *ethernet,
                   const struct port_row *port, uint64_t described_ns)
{
    const struct device *device = task->device;

    if (port->protocol != PROTOCOL_ROCE || port->counted != ANSWER_YES)
        return;
    if (!described_ns || roce->settings_ns != described_ns)
        read_settings(roce, device, port);
    roce->settings_ns = described_ns;
    if (ethernet->statistics_are_new)
        observe_traffic(roce, ethernet, port);
    for (size_t position = 0; position < ethernet->members.count; position++) {
        const struct interface *member = &ethernet->members.items[position];
        struct roce_row *row = task_row(task, TABLE_ROCE);
        *row = roce->port;
        row_stamp(&row->head, task->poll.started_ns, task->poll.period_ns);
        row->netdev = member->name;
        if (member->settings.known) {
            follow_traffic(roce, position, member, device, port, row);
            continue;
        }
        describe_dscp(row);
        add_text(row, " > PFC unknown" ROCE_VERDICT_SEPARATOR "%s",
                 port->role == PORT_PHYSICAL ? "no verdict, since DCB settings are not available"
                                             : "no verdict, since a virtual function cannot see PFC");
    }
}
