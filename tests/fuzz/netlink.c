/* Replies from the kernel's RDMA and DCB netlink, from ethtool and from verbs. */
#include "backend/netlink/netlink.h"
#include "tamper.h"

#include <libmnl/libmnl.h>
#include <linux/ethtool.h>
#include <sanitizer/asan_interface.h>
#include <string.h>

enum { MAX_ATTRIBUTES = 512 };

struct found {
    struct nlattr *each[MAX_ATTRIBUTES];
    size_t count;
};

/* The kernel does not flag RDMA's nests, so whatever starts like an attribute is taken for one. */
static void find_attributes(struct found *found, uint8_t *at, const uint8_t *end)
{
    while (at < end && found->count < MAX_ATTRIBUTES && mnl_attr_ok((void *)at, (int)(end - at))) {
        struct nlattr *attribute = found->each[found->count++] = (void *)at;
        size_t length = mnl_attr_get_payload_len(attribute);
        bool nest = length > 8 && mnl_attr_ok(mnl_attr_get_payload(attribute), (int)length);
        at += nest ? MNL_ATTR_HDRLEN : MNL_ALIGN(attribute->nla_len);
    }
}

static void spoil_attribute(const struct edit *edit, struct nlattr *attribute, const struct found *found)
{
    uint64_t number = edit_number(edit);
    size_t length = mnl_attr_get_payload_len(attribute);

    if (edit->how % 16 == 3)
        attribute->nla_type = found->each[edit->value[1] % found->count]->nla_type;
    else if (edit->how % 16 == 4)
        attribute->nla_type = edit->value[1];
    else if (edit->how % 16 == 5)
        attribute->nla_len = (uint16_t)(attribute->nla_len - edit->value[1] % 8);
    else if (length > sizeof(number))
        edit_bytes(edit, mnl_attr_get_payload(attribute), length);
    else
        memcpy(mnl_attr_get_payload(attribute), &number, length);
}

static ssize_t spoil(const struct edit *edit, uint8_t *bytes, size_t length)
{
    struct found found = { .count = 0 };
    size_t header_bytes = MNL_NLMSG_HDRLEN + (((struct nlmsghdr *)bytes)->nlmsg_type < 1024 ? 4 : 0);

    if (edit->how % 16 == 0)
        return edit->how % 32 ? edit_error(edit) : (ssize_t)edit_place(edit, length);
    find_attributes(&found, bytes + header_bytes, bytes + length);
    if (edit->how % 16 < 3 || !found.count)
        edit_bytes(edit, bytes, length);
    else
        spoil_attribute(edit, found.each[edit_place(edit, found.count)], &found);
    return (ssize_t)length;
}

/* The rest of the buffer is poisoned, so that reading past the datagram is caught. */
static ssize_t netlink_receive(struct io *io, void *channel, void *buffer, size_t size)
{
    struct edit edits[MAX_EDITS_AT_ONCE];

    ASAN_UNPOISON_MEMORY_REGION(buffer, size);
    ssize_t length = inner_of(io)->netlink_receive(inner_of(io), channel, buffer, size);
    size_t count = length > 0 ? tamper_edits(((struct nlmsghdr *)buffer)->nlmsg_type, edits) : 0;
    for (size_t i = 0; i < count && length > (ssize_t)MNL_NLMSG_HDRLEN + 4; i++)
        length = spoil(&edits[i], buffer, (size_t)length);
    if (length > 0)
        ASAN_POISON_MEMORY_REGION((char *)buffer + length, size - (size_t)length);
    return length;
}

static int spoil_struct(uint64_t key, void *bytes, size_t size)
{
    struct edit edits[MAX_EDITS_AT_ONCE];

    for (size_t i = tamper_edits(key << 16, edits); i--;) {
        if (edits[i].how % 16 == 0)
            return edit_error(&edits[i]);
        edit_bytes(&edits[i], bytes, size);
    }
    return 0;
}

static int ethtool_query(struct io *io, const char *netdev, void *request)
{
    uint32_t command = *(uint32_t *)request;
    int error = inner_of(io)->ethtool_query(inner_of(io), netdev, request);
    struct ethtool_gstrings *names = request;
    struct ethtool_stats *values = request;

    if (error)
        return error;
    if (command == ETHTOOL_GSTRINGS)
        return spoil_struct(command, names, sizeof(*names) + (size_t)names->len * ETH_GSTRING_LEN);
    if (command == ETHTOOL_GSTATS)
        return spoil_struct(command, values, sizeof(*values) + values->n_stats * sizeof(*values->data));
    if (command == ETHTOOL_GMODULEEEPROM)
        return spoil_struct(command, ((struct ethtool_eeprom *)request)->data, ((struct ethtool_eeprom *)request)->len);
    /* Not the count: the kernel would then really have that many. */
    return spoil_struct(command, request, sizeof(struct ethtool_sset_info));
}

static int verbs_query(struct io *io, const char *device, struct verbs_limits *limits)
{
    int error = inner_of(io)->verbs_query(inner_of(io), device, limits);
    return error ? error : spoil_struct(1, limits, offsetof(struct verbs_limits, port_mtu_bytes[3]));
}

static void replace_doors(struct io *io)
{
    io->netlink_receive = netlink_receive;
    io->ethtool_query = ethtool_query;
    io->verbs_query = verbs_query;
}

static const struct tamper_scenario scenarios[] = {
    { "ndr,hosts=2,radix=8,objects=2,debugfs=none", .devices = "mlx5_2" },
    { "ndr,hosts=2,radix=8,objects=10,debugfs=none,churn=1", .devices = "mlx5_0" },
    { "xdr,hosts=2,radix=4,objects=1,debugfs=none,limits=absent", .devices = "*" },
    { "opa,hosts=2,radix=4,objects=1", .devices = "*", .left_out = QP_TABLES },
    { "roce,objects=1,debugfs=none", .devices = "*bond*" },
    { "roce,objects=1,limits=zero", .devices = "bnxt*" },
    { "roce,objects=2", .devices = "irdma*" },
    { "roce,objects=1,debugfs=none,cable=pulled", .devices = "mlx5_0" },
    { "roce,objects=1,debugfs=none,ethtool=ioctl", .devices = "mlx5_0" },
    { "efa,objects=2", .devices = "*0" },
};

const struct tamper_plan tamper_plan = { scenarios, ARRAY_LEN(scenarios),
                                         TABLE(DEVICES) | TABLE(RESOURCES) | TABLE(PORTS) | TABLE(PRIORITIES) |
                                             TABLE(ROCE) | TABLE(PHY) | TABLE(PHY_LANES) | TABLE(FEC_HISTOGRAM) |
                                             TABLE(QPS) | TABLE(CQS) | TABLE(MRS) | TABLE(PDS) | TABLE(SRQS) |
                                             TABLE(CTXS) | TABLE(CM_IDS) | TABLE(COUNTER_SETS) | TABLE(PROCESSES) |
                                             TABLE(WATCHED_QPS),
                                         replace_doors };
