/* The parts of netlink's and ethtool's answers that a capture may hold. */
#include "backend/host/qp_context.h"
#include "backend/netlink/rdma_nldev.h"
#include "capture/redact.h"

#include <libmnl/libmnl.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>
#include <string.h>

enum treatment { LEAVE_OUT, KEEP, NEST, ADDRESS, QP_CONTEXT };
enum { DEEPEST_NEST = 8 };

/* Left out are memory keys, I/O addresses, drivers' own attributes, and whatever a newer kernel adds. */
static const uint8_t treatments[NETLINK_ATTRIBUTE_IDS] = {
    [NLDEV(DEV_INDEX)] = KEEP,
    [NLDEV(DEV_NAME)] = KEEP,
    [NLDEV(DEV_NODE_TYPE)] = KEEP,
    [NLDEV(DEV_PROTOCOL)] = KEEP,
    [NLDEV_ATTR_DEV_TYPE] = KEEP,
    [NLDEV_ATTR_PARENT_NAME] = KEEP,
    [NLDEV(PORT_INDEX)] = KEEP,
    [NLDEV(CAP_FLAGS)] = KEEP,
    [NLDEV(FW_VERSION)] = KEEP,
    [NLDEV(NODE_GUID)] = KEEP,
    [NLDEV(SYS_IMAGE_GUID)] = KEEP,
    [NLDEV(SUBNET_PREFIX)] = KEEP,
    [NLDEV(LID)] = KEEP,
    [NLDEV(SM_LID)] = KEEP,
    [NLDEV(LMC)] = KEEP,
    [NLDEV(PORT_STATE)] = KEEP,
    [NLDEV(PORT_PHYS_STATE)] = KEEP,
    [NLDEV(NDEV_INDEX)] = KEEP,
    [NLDEV(NDEV_NAME)] = KEEP,
    [NLDEV(RES_SUMMARY)] = NEST,
    [NLDEV(RES_SUMMARY_ENTRY)] = NEST,
    [NLDEV(RES_SUMMARY_ENTRY_NAME)] = KEEP,
    [NLDEV(RES_SUMMARY_ENTRY_CURR)] = KEEP,
    [NLDEV_ATTR_RES_SUMMARY_ENTRY_MAX] = KEEP,
    [NLDEV(RES_QP)] = NEST,
    [NLDEV(RES_QP_ENTRY)] = NEST,
    [NLDEV(RES_CM_ID)] = NEST,
    [NLDEV(RES_CM_ID_ENTRY)] = NEST,
    [NLDEV(RES_CQ)] = NEST,
    [NLDEV(RES_CQ_ENTRY)] = NEST,
    [NLDEV(RES_MR)] = NEST,
    [NLDEV(RES_MR_ENTRY)] = NEST,
    [NLDEV(RES_PD)] = NEST,
    [NLDEV(RES_PD_ENTRY)] = NEST,
    [NLDEV(RES_CTX)] = NEST,
    [NLDEV(RES_CTX_ENTRY)] = NEST,
    [NLDEV(RES_SRQ)] = NEST,
    [NLDEV(RES_SRQ_ENTRY)] = NEST,
    [NLDEV(RES_LQPN)] = KEEP,
    [NLDEV(RES_RQPN)] = KEEP,
    [NLDEV(RES_RQ_PSN)] = KEEP,
    [NLDEV(RES_SQ_PSN)] = KEEP,
    [NLDEV(RES_PATH_MIG_STATE)] = KEEP,
    [NLDEV(RES_TYPE)] = KEEP,
    [NLDEV_ATTR_RES_SUBTYPE] = KEEP,
    [NLDEV(RES_STATE)] = KEEP,
    [NLDEV(RES_PID)] = KEEP,
    [NLDEV(RES_KERN_NAME)] = KEEP,
    [NLDEV(RES_PS)] = KEEP,
    [NLDEV(RES_SRC_ADDR)] = ADDRESS,
    [NLDEV(RES_DST_ADDR)] = ADDRESS,
    [NLDEV(RES_CQE)] = KEEP,
    [NLDEV(RES_USECNT)] = KEEP,
    [NLDEV(RES_POLL_CTX)] = KEEP,
    [NLDEV(RES_MRLEN)] = KEEP,
    [NLDEV(RES_PDN)] = KEEP,
    [NLDEV(RES_CQN)] = KEEP,
    [NLDEV(RES_MRN)] = KEEP,
    [NLDEV(RES_CM_IDN)] = KEEP,
    [NLDEV(RES_CTXN)] = KEEP,
    [NLDEV(RES_SRQN)] = KEEP,
    [NLDEV(RES_RAW)] = QP_CONTEXT,
    [NLDEV(MIN_RANGE)] = KEEP,
    [NLDEV(MAX_RANGE)] = KEEP,
    [NLDEV(STAT_MODE)] = KEEP,
    [NLDEV(STAT_RES)] = KEEP,
    [NLDEV(STAT_AUTO_MODE_MASK)] = KEEP,
    [NLDEV(STAT_COUNTER)] = NEST,
    [NLDEV(STAT_COUNTER_ENTRY)] = NEST,
    [NLDEV(STAT_COUNTER_ID)] = KEEP,
    [NLDEV(STAT_HWCOUNTERS)] = NEST,
    [NLDEV(STAT_HWCOUNTER_ENTRY)] = NEST,
    [NLDEV(STAT_HWCOUNTER_ENTRY_NAME)] = KEEP,
    [NLDEV(STAT_HWCOUNTER_ENTRY_VALUE)] = KEEP,
};

static uint8_t *add_zeros(struct byte_buffer *out, size_t count)
{
    uint8_t *zeros = memset(byte_buffer_room(out, count + 1), 0, count);
    out->count += count;
    return zeros;
}

/* The kernel sends a whole sockaddr_storage, whose tail is undefined. */
static size_t address_bytes(const uint8_t *address, size_t length)
{
    enum { IPV4_BYTES = 8, IPV6_AND_IB_BYTES = 24 };
    sa_family_t family = 0;

    memcpy(&family, address, MIN(length, sizeof(family)));
    return MIN(length, family == AF_INET ? IPV4_BYTES : family ? IPV6_AND_IB_BYTES : 0);
}

/* NOLINTNEXTLINE(misc-no-recursion): it stops at DEEPEST_NEST. */
static void keep_nldev_attributes(struct byte_buffer *out, const void *bytes, size_t length, unsigned depth)
{
    const char *end = (const char *)bytes + length;

    for (const struct nlattr *attribute = bytes; mnl_attr_ok(attribute, (int)(end - (const char *)attribute));
         attribute = mnl_attr_next(attribute)) {
        unsigned id = mnl_attr_get_type(attribute);
        enum treatment treatment = id < NETLINK_ATTRIBUTE_IDS && depth < DEEPEST_NEST ? treatments[id] : LEAVE_OUT;
        const uint8_t *payload = mnl_attr_get_payload(attribute);
        size_t start = out->count, size = mnl_attr_get_payload_len(attribute);
        struct nlattr header = *attribute;

        if (treatment == LEAVE_OUT)
            continue;
        add_zeros(out, sizeof(header));
        if (treatment == NEST)
            keep_nldev_attributes(out, payload, size, depth + 1);
        else if (treatment == QP_CONTEXT)
            qp_context_copy_path(add_zeros(out, size), payload, size);
        else
            byte_buffer_add(out, payload, treatment == ADDRESS ? address_bytes(payload, size) : size);
        header.nla_len = (uint16_t)(out->count - start);
        memcpy(out->items + start, &header, sizeof(header));
        add_zeros(out, MNL_ALIGN(header.nla_len) - header.nla_len);
    }
}

/* Modules take their passwords in these bytes. They should read as zeros, but need not. */
static void clear_module_passwords(uint8_t *bytes, uint64_t offset, size_t length)
{
    enum { FIRST_PASSWORD_BYTE = 118, LAST_PASSWORD_BYTE = 126 };

    for (size_t i = 0; i < length; i++)
        if (offset + i >= FIRST_PASSWORD_BYTE && offset + i <= LAST_PASSWORD_BYTE)
            bytes[i] = 0;
}

/* The gate lets only a few reads through, and of those only a module's memory can hold a secret. */
static void keep_ethtool_reply(struct byte_buffer *out, const struct nlmsghdr *request, const struct nlmsghdr *message)
{
    const struct genlmsghdr *asked = mnl_nlmsg_get_payload(request);
    size_t start = out->count;
    struct attributes attributes;

    byte_buffer_add(out, mnl_nlmsg_get_payload(message), mnl_nlmsg_get_payload_len(message));
    if (request->nlmsg_type == GENL_ID_CTRL || asked->cmd != ETHTOOL_MSG_MODULE_EEPROM_GET)
        return;
    attributes_of_message(&attributes, request, GENL_HDRLEN);
    uint64_t offset = attribute_or_zero(&attributes, ETHTOOL_A_MODULE_EEPROM_OFFSET);
    attributes_of_message(&attributes, message, GENL_HDRLEN);
    const struct nlattr *data = attribute_find(&attributes, ETHTOOL_A_MODULE_EEPROM_DATA);
    if (data)
        clear_module_passwords(out->items + start +
                                   ((char *)mnl_attr_get_payload(data) - (char *)mnl_nlmsg_get_payload(message)),
                               offset, mnl_attr_get_payload_len(data));
}

bool redact_netlink(struct byte_buffer *out, int protocol, const struct nlmsghdr *request,
                    const struct nlmsghdr *message)
{
    const void *payload = mnl_nlmsg_get_payload(message);
    size_t start = out->count, length = mnl_nlmsg_get_payload_len(message);
    bool is_dcb = protocol == NETLINK_ROUTE && request->nlmsg_type == RTM_GETDCB;

    if (protocol != NETLINK_RDMA && protocol != NETLINK_GENERIC && !is_dcb)
        return false;
    add_zeros(out, sizeof(*message));
    if (message->nlmsg_type < NLMSG_MIN_TYPE)
        byte_buffer_add(out, payload, MIN(length, sizeof(int))); /* only the error's number */
    else if (protocol == NETLINK_RDMA)
        keep_nldev_attributes(out, payload, length, 0);
    else if (protocol == NETLINK_GENERIC)
        keep_ethtool_reply(out, request, message);
    else
        byte_buffer_add(out, payload, length);
    struct nlmsghdr header = { .nlmsg_len = (uint32_t)(out->count - start),
                               .nlmsg_type = message->nlmsg_type,
                               .nlmsg_flags = message->nlmsg_flags };
    memcpy(out->items + start, &header, sizeof(header));
    add_zeros(out, MNL_ALIGN(header.nlmsg_len) - header.nlmsg_len);
    return true;
}

void redact_ethtool(struct byte_buffer *out, const void *request, size_t length)
{
    const struct ethtool_eeprom *eeprom = request;

    byte_buffer_add(out, request, length);
    if (*(const uint32_t *)request == ETHTOOL_GMODULEEEPROM)
        clear_module_passwords(out->items + out->count - length + sizeof(*eeprom), eeprom->offset,
                               length - sizeof(*eeprom));
}
