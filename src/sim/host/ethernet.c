/* What a RoCE port's netdev tells: ethtool statistics, DCB settings and its LLDP neighbour. */
#include "sim/host/netlink.h"

#include <errno.h>
#include <linux/dcbnl.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <string.h>

enum { ROCE_PRIORITY = 3, ROCE_DSCP = 26, CNP_PRIORITY = 6, CNP_DSCP = 48, ROCE_UDP_PORT = 4791 };

const struct netdev *sim_netdev_named(const struct sim *sim, const char *name)
{
    LIST_EACH (netdev, sim->host.netdevs)
        if (strcmp(netdev->name, name) == 0)
            return netdev;
    return NULL;
}

/* With qos=one-lossy, someone forgot to turn on PFC on the second adapter. */
bool sim_device_has_pfc(const struct sim *sim, const struct device *device)
{
    return sim->spec.qos != QOS_ALL_LOSSY && (sim->spec.qos != QOS_ONE_LOSSY || device->position != 1);
}

static void add_name(void *context, const char *name, uint64_t value)
{
    struct ethtool_gstrings *strings = context;
    char *slot = memset(strings->data + strings->len++ * ETH_GSTRING_LEN, 0, ETH_GSTRING_LEN);
    format_into(slot, ETH_GSTRING_LEN, "%s", name);
}

static void add_value(void *context, const char *name, uint64_t value)
{
    struct ethtool_stats *statistics = context;
    statistics->data[statistics->n_stats++] = value;
}

/* The ioctl sees a QSFP's lower memory and its pages 0 to 3 in a row. */
static int read_flat_module(struct sim *sim, const struct netdev *netdev, struct ethtool_eeprom *request)
{
    unsigned page = request->offset < 256 ? 0 : request->offset / 128 - 1;

    if (sim->spec.plain_user)
        return -EPERM;
    return page > 3 ? -EINVAL
                    : sim_module_read(sim, netdev, page, request->offset - 128 * page, request->len, request->data);
}

/* Like the kernel, this trusts the caller to have made room for as many as ETHTOOL_GSSET_INFO said. */
static int answer_ethtool(struct sim *sim, const struct netdev *netdev, uint32_t command, void *request)
{
    const struct device *device = &sim->host.devices.items[netdev->device];
    if (command == ETHTOOL_GMODULEEEPROM)
        return read_flat_module(sim, netdev, request);
    if (command == ETHTOOL_GSSET_INFO) {
        struct ethtool_sset_info *sets = request;
        sets->sset_mask &= netdev->is_bond ? 0 : 1U << ETH_SS_STATS;
        if (sets->sset_mask)
            sets->data[0] = sim_counters_each(sim, device, NETDEV_COUNTERS, 1, NULL, NULL);
        return 0;
    }
    if (netdev->is_bond)
        return -EOPNOTSUPP;
    if (command == ETHTOOL_GSTATS) {
        ((struct ethtool_stats *)request)->n_stats = 0;
        sim_counters_each(sim, device, NETDEV_COUNTERS, netdev->share, add_value, request);
        sim_charge_queries(sim, 1);
        return 0;
    }
    struct ethtool_gstrings *strings = request;
    if (strings->string_set != ETH_SS_STATS)
        return -EOPNOTSUPP;
    strings->len = 0;
    sim_counters_each(sim, device, NETDEV_COUNTERS, 1, add_name, strings);
    return 0;
}

int sim_ethtool_query(struct io *io, const char *netdev, void *request)
{
    uint32_t command = *(const uint32_t *)request;
    if (command != ETHTOOL_GSSET_INFO && command != ETHTOOL_GSTRINGS && command != ETHTOOL_GSTATS &&
        command != ETHTOOL_GMODULEEEPROM)
        return -EPERM;
    struct sim *sim = sim_enter(io);
    const struct netdev *found = sim_netdev_named(sim, netdev);
    int result = found ? answer_ethtool(sim, found, command, request) : -ENODEV;
    sim_leave(sim);
    return result;
}

static int find_name(const struct nlattr *attribute, void *context)
{
    if (mnl_attr_get_type(attribute) == DCB_ATTR_IFNAME && mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING) == 0)
        *(const char **)context = mnl_attr_get_str(attribute);
    return MNL_CB_OK;
}

static void put_ieee(const struct sim *sim, const struct device *device, struct nlmsghdr *message)
{
    const struct ieee_pfc pfc = { .pfc_cap = 8,
                                  .pfc_en = sim_device_has_pfc(sim, device) ? 1 << ROCE_PRIORITY : 0,
                                  .delay = 7 };
    static const struct dcb_app apps[] = {
        { IEEE_8021QAZ_APP_SEL_DSCP, ROCE_PRIORITY, ROCE_DSCP },
        { IEEE_8021QAZ_APP_SEL_DSCP, CNP_PRIORITY, CNP_DSCP },
    };
    static const struct dcb_app roce = { IEEE_8021QAZ_APP_SEL_DGRAM, ROCE_PRIORITY, ROCE_UDP_PORT };
    struct nlattr *ieee = nest_start(message, DCB_ATTR_IEEE);
    mnl_attr_put(message, DCB_ATTR_IEEE_PFC, sizeof(pfc), &pfc);
    struct nlattr *table = nest_start(message, DCB_ATTR_IEEE_APP_TABLE);
    for (size_t i = 0; i < ARRAY_LEN(apps); i++)
        mnl_attr_put(message, DCB_ATTR_IEEE_APP, sizeof(apps[i]), &apps[i]);
    if (device->chip->driver == DRIVER_BNXT)
        mnl_attr_put(message, DCB_ATTR_IEEE_APP, sizeof(roce), &roce);
    mnl_attr_nest_end(message, table);
    mnl_attr_nest_end(message, ieee);
    mnl_attr_put_u8(message, DCB_ATTR_DCBX, DCB_CAP_DCBX_HOST | DCB_CAP_DCBX_VER_IEEE);
}

int sim_dcb_answer(struct sim *sim, const struct nlmsghdr *request, struct datagram *out)
{
    const struct dcbmsg *header = mnl_nlmsg_get_payload(request);
    const char *name = NULL;
    if (request->nlmsg_type != RTM_GETDCB)
        return -EOPNOTSUPP;
    if (mnl_nlmsg_get_payload_len(request) >= sizeof(*header))
        mnl_attr_parse(request, sizeof(*header), find_name, &name);
    if (!name)
        return -EINVAL;
    const struct netdev *netdev = sim_netdev_named(sim, name);
    if (!netdev)
        return -ENODEV;
    if (header->cmd != DCB_CMD_IEEE_GET || netdev->is_bond || device_is_vf(&sim->host.devices.items[netdev->device]))
        return -EOPNOTSUPP;

    struct nlmsghdr *message = sim_message_start(out, request, RTM_GETDCB, false);
    struct dcbmsg *reply = mnl_nlmsg_put_extra_header(message, sizeof(*reply));
    reply->cmd = DCB_CMD_IEEE_GET;
    mnl_attr_put_strz(message, DCB_ATTR_IFNAME, netdev->name);
    put_ieee(sim, &sim->host.devices.items[netdev->device], message);
    sim_message_end(out, message);
    return 0;
}

/* Each cable goes to a leaf of its own. */
int sim_lldp_neighbors(struct io *io, unsigned wait_ms, struct byte_buffer *reply)
{
    static const char start[] = "{\"lldp\":[{\"interface\":[", end[] = "]}]}\n";
    struct sim *sim = sim_enter(io);
    unsigned leaves = 0;
    char text[512];

    byte_buffer_add(reply, start, strlen(start));
    LIST_EACH (netdev, sim->host.netdevs) {
        const struct device *device = &sim->host.devices.items[netdev->device];
        if (netdev->is_bond || !device_is_roce(device) || device_is_vf(device) || device->is_unplugged)
            continue;
        leaves++;
        FORMAT(
            text,
            "%s{\"name\":\"%s\",\"via\":\"LLDP\",\"chassis\":[{\"id\":[{\"type\":\"mac\",\"value\":\"1c:34:da:7e:20:%"
            "02x\"}],"
            "\"name\":[{\"value\":\"leaf-%02u\"}],\"capability\":[{\"type\":\"Bridge\",\"enabled\":true}]}],"
            "\"port\":[{\"id\":[{\"type\":\"ifname\",\"value\":\"swp17\"}],\"descr\":[{\"value\":\"to " LOCAL_HOST_NAME
            "\"}]}]}",
            leaves > 1 ? "," : "", netdev->name, leaves, leaves);
        byte_buffer_add(reply, text, strlen(text));
    }
    byte_buffer_add(reply, end, strlen(end));
    sim_leave(sim);
    return 0;
}
