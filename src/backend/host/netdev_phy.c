#include "backend/host/netdev_phy.h"

#include "backend/device/netdev.h"
#include "backend/host/ethtool_statistics.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>

/* Drivers write to the kernel log when a module does not answer, so after a failure we seldom ask again. */
#define MODULE_RETRY_PERIOD (3600 * SECOND)
#define FASTEST_NRZ_LANE_BPS 26e9

/* The names of mlx5 and bnxt_en. */
#define CORRECTED_BITS "rx_corrected_bits_phy rx_corrected_bits"
#define UNCORRECTED_BITS "rx_pcs_symbol_err_phy rx_pcs_symbol_err"

/* Only mlx5 reports the true lanes of an Ethernet link. The kernel guesses them for other drivers. */
static struct link read_rate(const struct netdev_phy *phy, const struct device *device, const struct port_status *port)
{
    struct link link = { 0 };

    if (words_have("mlx5", device->driver->name))
        device_port_rate(device, port, &link);
    if (port_is_ethernet(port)) {
        uint64_t rate_bps = netdev_rate_bps(device->backend, phy->target.netdev);
        link = (struct link){ .rate_bps = rate_bps, .lanes = link.rate_bps == rate_bps ? link.lanes : 0 };
    }
    return link;
}

/* Returns whether the link has gone down or come up since the last call. */
static bool watch_link(struct netdev_phy *phy, const struct device *device, const struct port_status *port)
{
    const struct backend *backend = device->backend;
    enum answer carrier = port_is_ethernet(port) ? netdev_has_carrier(backend, phy->target.netdev) : 0;
    bool is_up = carrier ? carrier == ANSWER_YES : port->state > PORT_DOWN;
    uint64_t changes = 0;

    file_number(backend->io, &changes, "%s/class/net/%s/carrier_changes", backend->sysfs, phy->target.netdev);
    if (phy->is_known && is_up == phy->is_up && changes == phy->carrier_changes)
        return false;
    *phy = (struct netdev_phy){
        .target = phy->target, .io = backend->io, .carrier_changes = changes, .is_known = true, .is_up = is_up
    };
    if (is_up)
        phy->link = read_rate(phy, device, port);
    return true;
}

/* ethtool does not tell the two Reed-Solomon codes apart. Lanes of 50 Gb/s and more always use RS(544). */
static enum fec_mode exact_fec_mode(enum fec_mode mode, const struct link *link)
{
    if (mode != FEC_RS || !link->rate_bps)
        return mode;
    if (link->lanes)
        return (double)link->rate_bps / link->lanes > FASTEST_NRZ_LANE_BPS ? FEC_RS544 : FEC_RS528;
    return link->rate_bps >= 200000000000 ? FEC_RS544 : link->rate_bps == 25000000000 ? FEC_RS528 : FEC_RS;
}

/* Ethernet's coding adds 1/32 to the data rate, and with RS(544) 1/16. */
static float line_bps(const struct link *link, enum fec_mode fec)
{
    if (link->speed)
        return phy_line_bps(link->lanes, link->speed);
    return (float)link->rate_bps * (fec == FEC_RS544 || fec == FEC_LL272 ? 1.0625F : 1.03125F);
}

static void take_named_counts(const struct ethtool_statistics *statistics, const struct port_status *port,
                              struct phy_row *row, struct ber_counts *counts)
{
    char name[ETH_GSTRING_LEN];
    uint64_t value;

    if (ethtool_statistic(statistics, CORRECTED_BITS, &value))
        ber_counts_set(counts, BER_RAW, value);
    if (ethtool_statistic(statistics, UNCORRECTED_BITS, &value)) {
        /* Only InfiniBand from HDR on resends codewords. Elsewhere, what FEC leaves wrong stays wrong. */
        ber_counts_set(counts, BER_SYMBOL, value);
        if (port_is_ethernet(port) || row->chip_nm >= 28)
            ber_counts_set(counts, BER_EFFECTIVE, value);
    }
    for (unsigned lane = 0; lane < MIN(counts->lanes, PHY_MAX_LANES); lane++)
        if (ethtool_statistic(statistics, FORMAT(name, "rx_err_lane_%u_phy", lane), &value))
            ber_counts_set(counts, BER_LANE_0 + lane, value);
    if (ethtool_statistic(statistics, "link_down_events_phy link_down_events", &value))
        ROW_SET(row, link_downs, (uint32_t)value);
}

/* The standard statistics fill in what the driver has no name for. A block holds at least one bad bit. */
static void take_fec_counts(const struct fec_reading *fec, struct ber_counts *counts)
{
    const struct fec_statistic *raw = fec->corrected_bits.count ? &fec->corrected_bits : &fec->corrected_blocks;

    if (!ber_counts_have(counts, BER_RAW) && raw->count) {
        ber_counts_set(counts, BER_RAW, raw->values[0]);
        counts->is_estimate = raw == &fec->corrected_blocks;
    }
    if (!ber_counts_have(counts, BER_LANE_0) && raw->count > 2 && (counts->is_estimate || fec->corrected_bits.count)) {
        counts->lanes = (uint8_t)(raw->count - 1);
        for (unsigned lane = 0; lane < counts->lanes; lane++)
            ber_counts_set(counts, BER_LANE_0 + lane, raw->values[1 + lane]);
    }
    if (!ber_counts_have(counts, BER_EFFECTIVE) && fec->uncorrectable_blocks.count) {
        ber_counts_set(counts, BER_EFFECTIVE, fec->uncorrectable_blocks.values[0]);
        counts->is_estimate = true;
    }
}

static void read_counts(struct netdev_phy *phy, const struct port_status *port, struct phy_port *end)
{
    struct ber_counts counts = { .lanes = phy->link.lanes };
    struct fec_reading fec = { 0 };
    uint32_t link_downs = end->row.link_downs;

    if (!phy->lacks_fec && port_is_ethernet(port))
        phy->lacks_fec = ethtool_read_fec(&phy->target, &fec) == -EOPNOTSUPP;
    if (!phy->lacks_statistics) {
        struct ethtool_statistics statistics = ethtool_statistics_read(phy->io, phy->target.netdev);
        take_named_counts(&statistics, port, &end->row, &counts);
        phy->lacks_statistics = statistics.count && !counts.known;
        ethtool_statistics_free(&statistics);
    }
    take_fec_counts(&fec, &counts);
    /* Without FEC nothing is corrected, so a count of 0 corrections says nothing about the link. */
    if (fec.mode == FEC_NONE) {
        counts.errors[BER_RAW] = counts.errors[BER_SYMBOL];
        counts.known = ber_counts_have(&counts, BER_SYMBOL) ? (1 << BER_LANE_0) - 1 : 0;
        counts.is_estimate = false;
    }
    end->row.fec = (uint8_t)exact_fec_mode(fec.mode, &phy->link);
    end->row.lanes = counts.lanes;
    end->row.speed = phy->link.speed;
    end->row.source = counts.known ? PHY_ETHTOOL : 0;
    counts.line_bps = line_bps(&phy->link, end->row.fec);
    counts.at_ns = io_now(phy->io);
    /* An IPoIB interface that is set down sees no change of carrier. */
    if (end->row.link_downs != link_downs)
        phy_take_counts(end, &(struct ber_counts){ 0 });
    phy_take_counts(end, &counts);
    phy_take_histogram(end, &fec.histogram);
}

void netdev_phy_read_link(struct netdev_phy *phy, const struct device *device, const struct port_status *port,
                          struct phy_port *end)
{
    struct phy_row *row = &end->row;
    const char *diagnosis = phy->down.text;
    bool was_up = phy->is_up;

    /* No bits arrive while a link is down, and training causes errors, so a span never includes a flap. */
    if (watch_link(phy, device, port)) {
        phy_take_counts(end, &(struct ber_counts){ 0 });
        phy_take_histogram(end, NULL);
        row->fec = row->lanes = row->speed = 0;
        if (was_up)
            row->down_reason = NULL;
    }
    row->state = !phy->is_up ? PORT_DOWN : port_is_ethernet(port) ? PORT_ACTIVE : port->state;
    if (phy->is_up)
        read_counts(phy, port, end);
    else if (port_is_ethernet(port))
        ethtool_read_down_reason(&phy->target, &phy->down);
    /* The module may have been replaced without the link ever coming up. */
    if (!phy->is_up && diagnosis != phy->down.text) {
        phy->identity.layout = LAYOUT_UNKNOWN;
        phy->module_backoff = (struct backoff){ 0 };
    }
    row->diagnosis = name_of(phy->down.text);
    /* The kernel tells why a link is down only while it is, so keep the first reason that we saw. */
    if (!row->down_reason)
        row->down_reason = row->diagnosis;
}

/* The ioctl sees one flat memory: 256 bytes, then an SFP's diagnostics or a QSFP's pages 1 to 3. */
static int read_by_ioctl(const struct netdev_phy *phy, struct module_range range, uint8_t *bytes)
{
    union {
        struct ethtool_eeprom header;
        uint8_t room[sizeof(struct ethtool_eeprom) + MODULE_HALF_PAGE];
    } request = { .header = { .cmd = ETHTOOL_GMODULEEEPROM, .len = range.length } };

    /* Drivers do not agree on where the pages of a CMIS module lie. */
    if (range.page && phy->identity.layout == LAYOUT_CMIS)
        return -EOPNOTSUPP;
    request.header.offset =
        range.offset + (range.address == I2C_SFP_DIAGNOSTICS ? MODULE_PAGE : range.page * MODULE_HALF_PAGE);
    int error = phy->io->ethtool_query(phy->io, phy->target.netdev, &request);
    if (!error)
        memcpy(bytes, request.room + sizeof(request.header), range.length);
    return error;
}

static int read_range(void *context, struct module_range range, uint8_t *bytes)
{
    struct netdev_phy *phy = context;
    int error = phy->uses_ioctl ? -EOPNOTSUPP : ethtool_read_module(&phy->target, range, bytes);

    /* After any other error, the ioctl would fail in the same driver, and mlx5 would log that. */
    if (error == -EOPNOTSUPP && !(error = read_by_ioctl(phy, range, bytes)))
        phy->uses_ioctl = true;
    return error;
}

/* A port that is down for no known reason probably has an empty cage. */
static bool may_have_module(const struct netdev_phy *phy)
{
    return phy->is_up || (phy->down.text && !phy->down.has_no_module && !phy->down.module_is_unreadable);
}

struct module_reading netdev_phy_read_module(struct netdev_phy *phy)
{
    const struct module_reader reader = { .read = read_range, .context = phy };
    struct module_reading module = module_reading_unknown();
    uint64_t now_ns = io_now(phy->io);

    if (!may_have_module(phy)) {
        module.cable_type = phy->down.has_no_module ? CABLE_UNPLUGGED : 0;
        phy->module_error = 0;
        return module;
    }
    if (!backoff_allows(&phy->module_backoff, now_ns))
        return phy->identity.layout ? phy->identity.fixed : module;
    phy->module_error = phy->identity.layout ? 0 : module_read_identity(&reader, &phy->identity);
    if (!phy->module_error)
        phy->module_error = module_read_monitors(&reader, &phy->identity, phy->is_up, &module);
    /* A module that is busy fails once, so the first retry comes at the next reading. */
    if (!phy->module_error)
        phy->module_backoff = (struct backoff){ 0 };
    else if (phy->module_backoff.failures++)
        phy->module_backoff.retry_ns = now_ns + MODULE_RETRY_PERIOD;
    return module;
}
