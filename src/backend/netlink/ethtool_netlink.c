#include "backend/netlink/ethtool_netlink.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <net/if.h>
#include <string.h>

/* The FEC histogram is newer than the headers that we build against. */
enum { FEC_STAT_HISTOGRAM = 5, BIN_LOW = 2, BIN_HIGH = 3, BIN_CODEWORDS = 4 };

struct request {
    _Alignas(8) char bytes[128];
};

static struct nlmsghdr *start_message(struct request *request, uint16_t family, uint8_t command)
{
    *request = (struct request){ 0 };
    struct nlmsghdr *message = mnl_nlmsg_put_header(request->bytes);
    struct genlmsghdr *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

    message->nlmsg_type = family;
    message->nlmsg_flags = NLM_F_REQUEST;
    *header = (struct genlmsghdr){ .cmd = command, .version = ETHTOOL_GENL_VERSION };
    return message;
}

struct reply_handler {
    entry_fn *take;
    void *context;
};

static bool take_reply(void *context, size_t index, const struct nlmsghdr *message, int error)
{
    const struct reply_handler *handler = context;
    struct attributes reply;

    if (!message)
        return false;
    attributes_of_message(&reply, message, GENL_HDRLEN);
    handler->take(handler->context, &reply);
    return true;
}

static int ask(const struct ethtool_target *target, struct nlmsghdr *message, entry_fn *take, void *context)
{
    struct reply_handler handler = { .take = take, .context = context };

    if (!message)
        return -EOPNOTSUPP;
    return netlink_exchange(target->netlinks, NETLINK_GENERIC, message, message->nlmsg_len, take_reply, &handler);
}

static void take_family(void *context, const struct attributes *reply)
{
    struct ethtool_target *target = context;
    target->family = (uint16_t)attribute_or_zero(reply, CTRL_ATTR_FAMILY_ID);
}

/* Returns NULL if the kernel has no ethtool netlink. */
static struct nlmsghdr *start_request(struct request *request, struct ethtool_target *target, uint8_t command,
                                      uint32_t flags)
{
    enum { HEADER = 1 }; /* the same attribute in every command */
    char name[IFNAMSIZ];

    if (!target->family) {
        struct nlmsghdr *lookup = start_message(request, GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
        mnl_attr_put_strz(lookup, CTRL_ATTR_FAMILY_NAME, ETHTOOL_GENL_NAME);
        ask(target, lookup, take_family, target);
    }
    if (!target->family)
        return NULL;
    struct nlmsghdr *message = start_message(request, target->family, command);
    struct nlattr *header = mnl_attr_nest_start(message, HEADER);
    mnl_attr_put_strz(message, ETHTOOL_A_HEADER_DEV_NAME, FORMAT(name, "%s", target->netdev));
    mnl_attr_put_u32(message, ETHTOOL_A_HEADER_FLAGS, ETHTOOL_FLAG_COMPACT_BITSETS | flags);
    mnl_attr_nest_end(message, header);
    return message;
}

static void take_statistic(struct fec_statistic *statistic, const struct nlattr *array)
{
    statistic->count = MIN(mnl_attr_get_payload_len(array) / sizeof(uint64_t), ARRAY_LEN(statistic->values));
    memcpy(statistic->values, mnl_attr_get_payload(array), statistic->count * sizeof(uint64_t));
}

static void take_bin(struct fec_histogram *histogram, const struct nlattr *nest)
{
    struct attributes bin;
    uint64_t low, high;

    attributes_of_nest(&bin, nest);
    if (histogram->count == FEC_MAX_BINS || !attribute_number(&bin, BIN_LOW, &low) ||
        !attribute_number(&bin, BIN_HIGH, &high) || low > high || high > UINT8_MAX ||
        !attribute_number(&bin, BIN_CODEWORDS, &histogram->codewords[histogram->count]))
        return;
    histogram->low[histogram->count] = (uint8_t)low;
    histogram->high[histogram->count++] = (uint8_t)high;
}

static void take_fec(void *context, const struct attributes *reply)
{
    struct fec_reading *fec = context;
    const struct nlattr *statistics = attribute_find(reply, ETHTOOL_A_FEC_STATS);
    uint64_t active = attribute_or_zero(reply, ETHTOOL_A_FEC_ACTIVE);

    fec->mode = active == ETHTOOL_LINK_MODE_FEC_NONE_BIT    ? FEC_NONE
                : active == ETHTOOL_LINK_MODE_FEC_BASER_BIT ? FEC_FIRECODE
                : active == ETHTOOL_LINK_MODE_FEC_RS_BIT    ? FEC_RS
                : active == ETHTOOL_LINK_MODE_FEC_LLRS_BIT  ? FEC_LL272
                                                            : 0;
    for (const struct nlattr *each = NULL; (each = attribute_next(statistics, each));) {
        unsigned id = mnl_attr_get_type(each);
        if (id == ETHTOOL_A_FEC_STAT_CORRECTED)
            take_statistic(&fec->corrected_blocks, each);
        else if (id == ETHTOOL_A_FEC_STAT_UNCORR)
            take_statistic(&fec->uncorrectable_blocks, each);
        else if (id == ETHTOOL_A_FEC_STAT_CORR_BITS)
            take_statistic(&fec->corrected_bits, each);
        else if (id == FEC_STAT_HISTOGRAM)
            take_bin(&fec->histogram, each);
    }
}

int ethtool_read_fec(struct ethtool_target *target, struct fec_reading *fec)
{
    struct request request;

    *fec = (struct fec_reading){ 0 };
    return ask(target, start_request(&request, target, ETHTOOL_MSG_FEC_GET, ETHTOOL_FLAG_STATS), take_fec, fec);
}

/* For each enum ethtool_link_ext_state: the state alone, then each of its substates. */
static const char *const down_reasons[][7] = {
    { "autonegotiation failed", "no link partner detected", "autonegotiation got no acknowledgement",
      "autonegotiation failed to exchange pages", "no link partner detected at the forced speed",
      "the ends have different FEC modes", "the ends have no speed in common" },
    { "link training failed", "link training got no frame lock", "link training timed out",
      "the far end's receiver did not become ready", "remote fault" },
    { "the ends are mismatched", "no block lock", "no alignment marker lock", "the lanes are not aligned",
      "Firecode FEC has no lock", "RS-FEC has no lock" },
    { "poor signal", "poor signal: too many physical errors", "poor signal: the rate is not supported",
      "the SerDes lost its reference clock", "loss of signal" },
    { "cable unplugged" },
    { "cable fault", "unsupported cable", "the cable failed its test" },
    { "the module's EEPROM is unreadable" },
    { "calibration failed" },
    { "the module needs too much power" },
    { "the module is too hot" },
    { "module fault", "the module did not become ready" },
};

static void take_link_state(void *context, const struct attributes *reply)
{
    struct link_down_reason *reason = context;
    uint64_t state, substate = attribute_or_zero(reply, ETHTOOL_A_LINKSTATE_EXT_SUBSTATE);

    if (!attribute_number(reply, ETHTOOL_A_LINKSTATE_EXT_STATE, &state) || state >= ARRAY_LEN(down_reasons))
        return;
    const char *const *texts = down_reasons[state];
    reason->text = substate < ARRAY_LEN(*down_reasons) && texts[substate] ? texts[substate] : texts[0];
    reason->has_no_module = state == ETHTOOL_LINK_EXT_STATE_NO_CABLE;
    reason->module_is_unreadable = state == ETHTOOL_LINK_EXT_STATE_EEPROM_ISSUE;
}

int ethtool_read_down_reason(struct ethtool_target *target, struct link_down_reason *reason)
{
    struct request request;

    *reason = (struct link_down_reason){ 0 };
    return ask(target, start_request(&request, target, ETHTOOL_MSG_LINKSTATE_GET, 0), take_link_state, reason);
}

struct module_reply {
    uint8_t bytes[UINT8_MAX];
    size_t length;
    bool is_whole;
};

/* mlx5 reports a failed read as a short one. */
static void take_module_bytes(void *context, const struct attributes *reply)
{
    struct module_reply *out = context;
    const struct nlattr *data = attribute_find(reply, ETHTOOL_A_MODULE_EEPROM_DATA);

    out->is_whole = data && mnl_attr_get_payload_len(data) == out->length;
    if (out->is_whole)
        memcpy(out->bytes, mnl_attr_get_payload(data), out->length);
}

int ethtool_read_module(struct ethtool_target *target, struct module_range range, uint8_t *bytes)
{
    struct request request;
    struct module_reply reply = { .length = range.length };
    struct nlmsghdr *message = start_request(&request, target, ETHTOOL_MSG_MODULE_EEPROM_GET, 0);

    if (message) {
        mnl_attr_put_u32(message, ETHTOOL_A_MODULE_EEPROM_OFFSET, range.offset);
        mnl_attr_put_u32(message, ETHTOOL_A_MODULE_EEPROM_LENGTH, range.length);
        mnl_attr_put_u8(message, ETHTOOL_A_MODULE_EEPROM_PAGE, range.page);
        mnl_attr_put_u8(message, ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, range.address);
    }
    int error = ask(target, message, take_module_bytes, &reply);
    memcpy(bytes, reply.bytes, range.length);
    return error ? error : reply.is_whole ? 0 : -EIO;
}
