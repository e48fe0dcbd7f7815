/* Generic netlink's ethtool family: link state, FEC, and module pages. */
#include "sim/host/netlink.h"

#include <errno.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <string.h>

enum { FAMILY_ID = 22, MAX_ATTRIBUTE = 15, CODEWORD_BITS = 5440 };
/* Newer than Debian 12's header. */
enum { FEC_STAT_HIST = 5, HIST_BIN_LOW = 2, HIST_BIN_HIGH = 3, HIST_BIN_VAL = 4 };

static int keep_attribute(const struct nlattr *attribute, void *context)
{
    const struct nlattr **by_type = context;

    if (mnl_attr_get_type(attribute) <= MAX_ATTRIBUTE)
        by_type[mnl_attr_get_type(attribute)] = attribute;
    return MNL_CB_OK;
}

static uint32_t number_in(const struct nlattr *attribute)
{
    size_t size = attribute ? mnl_attr_get_payload_len(attribute) : 0;
    return size == 4 ? mnl_attr_get_u32(attribute) : size == 1 ? mnl_attr_get_u8(attribute) : 0;
}

static const char *text_in(const struct nlattr *attribute)
{
    return attribute && mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING) == 0 ? mnl_attr_get_str(attribute) : "";
}

static void put_link_state(const struct sim *sim, const struct device *device, struct nlmsghdr *reply)
{
    bool is_pulled = sim_cable_fault(sim, device) == CABLE_PULLED;

    mnl_attr_put_u8(reply, ETHTOOL_A_LINKSTATE_LINK, !is_pulled);
    if (is_pulled)
        mnl_attr_put_u8(reply, ETHTOOL_A_LINKSTATE_EXT_STATE, ETHTOOL_LINK_EXT_STATE_NO_CABLE);
}

/* Each further bad symbol makes a codeword rarer by a fixed factor. */
static void put_histogram(struct nlmsghdr *reply, double codewords, double bad_bits, bool is_failing)
{
    double rarer = is_failing ? 0.3 : 0.002, count = MIN(bad_bits * (1 - rarer) * (1 - rarer), codewords / 2);

    for (uint32_t bin = 0; bin < 16; bin++) {
        struct nlattr *nest = mnl_attr_nest_start(reply, FEC_STAT_HIST);
        uint64_t value = (uint64_t)(bin ? count : codewords - count / (1 - rarer));
        mnl_attr_put_u32(reply, HIST_BIN_LOW, bin);
        mnl_attr_put_u32(reply, HIST_BIN_HIGH, bin);
        if (value > UINT32_MAX)
            mnl_attr_put_u64(reply, HIST_BIN_VAL, value);
        else
            mnl_attr_put_u32(reply, HIST_BIN_VAL, (uint32_t)value);
        mnl_attr_nest_end(reply, nest);
        count *= bin ? rarer : 1;
    }
}

/* As in the kernel, ice counts only blocks, bnxt_en also bits, and mlx5 has the histogram too. */
static void put_fec(struct sim *sim, const struct netdev *netdev, bool with_statistics, struct nlmsghdr *reply)
{
    const struct device *device = &sim->host.devices.items[netdev->device];
    struct fec_errors errors = sim_fec_errors(sim, device);
    double bits = errors.corrected * netdev->share;
    bool is_mlx5 = device->chip->driver == DRIVER_MLX5;

    sim_charge_queries(sim, 1 + with_statistics * (1 + is_mlx5));
    mnl_attr_put_u32(reply, ETHTOOL_A_FEC_ACTIVE, ETHTOOL_LINK_MODE_FEC_RS_BIT);
    if (!with_statistics)
        return;
    struct nlattr *statistics = mnl_attr_nest_start(reply, ETHTOOL_A_FEC_STATS);
    mnl_attr_put_u64(reply, ETHTOOL_A_FEC_STAT_CORRECTED, (uint64_t)(bits * 0.9));
    mnl_attr_put_u64(reply, ETHTOOL_A_FEC_STAT_UNCORR, (uint64_t)(errors.uncorrected / 16));
    if (device->chip->driver == DRIVER_IRDMA)
        mnl_attr_put(reply, ETHTOOL_A_FEC_STAT_CORR_BITS, 0, "");
    else
        mnl_attr_put_u64(reply, ETHTOOL_A_FEC_STAT_CORR_BITS, (uint64_t)bits);
    if (is_mlx5)
        put_histogram(reply, (UPTIME_S + sim->seconds) * netdev->speed_mbps * 1.0625e6 / CODEWORD_BITS, bits,
                      errors.uncorrected > 0);
    mnl_attr_nest_end(reply, statistics);
}

static int put_module(struct sim *sim, const struct netdev *netdev, const struct nlattr *const *asked,
                      struct nlmsghdr *reply)
{
    uint32_t length = number_in(asked[ETHTOOL_A_MODULE_EEPROM_LENGTH]);
    uint8_t bytes[128];

    if (sim->spec.plain_user)
        return -EPERM;
    int error = sim_module_read(sim, netdev, number_in(asked[ETHTOOL_A_MODULE_EEPROM_PAGE]),
                                number_in(asked[ETHTOOL_A_MODULE_EEPROM_OFFSET]), length, bytes);
    if (!error)
        mnl_attr_put(reply, ETHTOOL_A_MODULE_EEPROM_DATA, length, bytes);
    return error;
}

static int answer_command(struct sim *sim, uint8_t command, const struct nlattr *const *asked, struct nlmsghdr *reply)
{
    const struct nlattr *header[MAX_ATTRIBUTE + 1] = { 0 };

    if (asked[ETHTOOL_A_FEC_HEADER])
        mnl_attr_parse_nested(asked[ETHTOOL_A_FEC_HEADER], keep_attribute, header);
    const struct netdev *netdev = sim_netdev_named(sim, text_in(header[ETHTOOL_A_HEADER_DEV_NAME]));
    if (!netdev)
        return -ENODEV;
    const struct device *device = &sim->host.devices.items[netdev->device];
    if (command == ETHTOOL_MSG_MODULE_EEPROM_GET)
        return put_module(sim, netdev, asked, reply);
    if (command == ETHTOOL_MSG_LINKSTATE_GET)
        put_link_state(sim, device, reply);
    else if (command == ETHTOOL_MSG_FEC_GET && !netdev->is_bond && !device->node && !device_is_vf(device))
        put_fec(sim, netdev, number_in(header[ETHTOOL_A_HEADER_FLAGS]) & ETHTOOL_FLAG_STATS, reply);
    else
        return -EOPNOTSUPP;
    return 0;
}

int sim_generic_answer(struct sim *sim, const struct nlmsghdr *request, struct datagram *out)
{
    const struct genlmsghdr *header = mnl_nlmsg_get_payload(request);
    const struct nlattr *asked[MAX_ATTRIBUTE + 1] = { 0 };

    if (mnl_nlmsg_get_payload_len(request) < sizeof(*header))
        return -EINVAL;
    mnl_attr_parse(request, sizeof(*header), keep_attribute, asked);
    bool is_lookup =
        request->nlmsg_type == GENL_ID_CTRL && strcmp(text_in(asked[CTRL_ATTR_FAMILY_NAME]), ETHTOOL_GENL_NAME) == 0;
    if (sim->spec.ethtool_is_old || (!is_lookup && request->nlmsg_type != FAMILY_ID))
        return -ENOENT;
    struct nlmsghdr *reply = sim_message_start(out, request, request->nlmsg_type, false);
    mnl_nlmsg_put_extra_header(reply, sizeof(*header));
    int error = is_lookup ? 0 : answer_command(sim, header->cmd, asked, reply);
    if (is_lookup)
        mnl_attr_put_u16(reply, CTRL_ATTR_FAMILY_ID, FAMILY_ID);
    if (!error)
        sim_message_end(out, reply);
    return error;
}
