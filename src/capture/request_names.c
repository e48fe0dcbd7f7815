#include "capture/request_names.h"

#include "base/text.h"

#include <linux/ethtool.h>
#include <string.h>

static void put_character(struct request_name *name, char character)
{
    if (name->length + 1 < sizeof(name->text))
        name->text[name->length++] = character;
    name->text[name->length] = '\0';
}

static void put_hex(struct request_name *name, uint8_t byte)
{
    put_character(name, "0123456789abcdef"[byte >> 4]);
    put_character(name, "0123456789abcdef"[byte & 15]);
}

static void put_text(struct request_name *name, const char *text)
{
    for (; *text; text++) {
        if (*text >= ' ' && *text <= '~' && *text != '%' && *text != '"' && *text != '\\') {
            put_character(name, *text);
        } else {
            put_character(name, '%');
            put_hex(name, (uint8_t)*text);
        }
    }
}

static void put_number(struct request_name *name, const char *label, uint64_t number)
{
    char digits[24];

    digits[text_put_decimal(digits, number)] = '\0';
    put_text(name, label);
    put_text(name, digits);
}

/* Requests are mostly zeros, so only the other 4-byte words are named, each as OFFSET:HEX. */
static void put_words(struct request_name *name, const uint8_t *bytes, size_t first, size_t end)
{
    for (size_t at = first; at < end; at += 4) {
        uint8_t word[4] = { 0 };
        memcpy(word, bytes + at, MIN(sizeof(word), end - at));
        if (!(word[0] | word[1] | word[2] | word[3]))
            continue;
        put_number(name, " ", at);
        put_character(name, ':');
        for (size_t i = 0; i < sizeof(word); i++)
            put_hex(name, word[i]);
    }
}

const char *name_call(struct request_name *name, const char *call, const char *subject)
{
    name->length = 0;
    put_text(name, call);
    put_character(name, ' ');
    put_text(name, subject);
    return name->text;
}

const char *name_file_read(struct request_name *name, const char *path, uint64_t offset)
{
    name_call(name, "read", path);
    if (offset)
        put_number(name, " at ", offset);
    return name->text;
}

const char *name_user(struct request_name *name, uint32_t uid)
{
    name->length = 0;
    put_number(name, "user ", uid);
    return name->text;
}

const char *name_netlink_open(struct request_name *name, int protocol)
{
    name->length = 0;
    put_number(name, "open netlink ", (unsigned)protocol);
    return name->text;
}

const char *name_netlink(struct request_name *name, int protocol, const struct nlmsghdr *request, unsigned part)
{
    name->length = 0;
    put_number(name, "netlink ", (unsigned)protocol);
    put_number(name, request->nlmsg_flags & NLM_F_DUMP ? " dump " : " get ", request->nlmsg_type);
    put_words(name, (const uint8_t *)request, sizeof(*request), request->nlmsg_len);
    if (part)
        put_number(name, " part ", part);
    return name->text;
}

const char *name_ethtool(struct request_name *name, const char *netdev, const void *request)
{
    const struct ethtool_eeprom *eeprom = request;
    uint32_t command = *(const uint32_t *)request;

    name_call(name, "ethtool", netdev);
    put_number(name, " command ", command);
    if (command == ETHTOOL_GMODULEEEPROM) {
        put_number(name, " at ", eeprom->offset);
        put_number(name, " length ", eeprom->len);
    }
    return name->text;
}

const char *name_mad_open(struct request_name *name, const char *device, unsigned port)
{
    name_call(name, "open umad", device);
    put_number(name, "/", port);
    return name->text;
}

const char *name_mad(struct request_name *name, const char *device, unsigned port, const struct mad_address *to,
                     const uint8_t *mad, size_t length)
{
    name_call(name, "mad", device);
    put_number(name, "/", port);
    put_number(name, " lid ", to->lid);
    if (to->qpn > 1)
        put_number(name, " qp ", to->qpn);
    if (to->guid)
        put_text(name, " grh");
    put_words(name, mad, 0, MIN(length, MAD_TRANSACTION_AT));
    put_words(name, mad, MAD_TRANSACTION_AT + MAD_TRANSACTION_BYTES, length);
    return name->text;
}

size_t ethtool_request_bytes(const void *request)
{
    const struct ethtool_sset_info *sets = request;
    const struct ethtool_gstrings *names = request;
    const struct ethtool_stats *values = request;
    const struct ethtool_eeprom *eeprom = request;

    switch (*(const uint32_t *)request) {
    case ETHTOOL_GSSET_INFO:
        return sizeof(*sets) + sizeof(*sets->data) * (size_t)__builtin_popcountll(sets->sset_mask);
    case ETHTOOL_GSTRINGS:
        return sizeof(*names) + (size_t)names->len * ETH_GSTRING_LEN;
    case ETHTOOL_GSTATS:
        return sizeof(*values) + values->n_stats * sizeof(*values->data);
    case ETHTOOL_GMODULEEEPROM:
        return sizeof(*eeprom) + eeprom->len;
    default:
        return 0;
    }
}

bool netlink_ends_reply(const struct nlmsghdr *request, const struct nlmsghdr *message)
{
    return !(request->nlmsg_flags & NLM_F_DUMP) || message->nlmsg_type == NLMSG_DONE ||
           message->nlmsg_type == NLMSG_ERROR;
}

const struct nlmsghdr *netlink_next(const void *bytes, size_t length, const struct nlmsghdr *previous)
{
    size_t offset =
        previous ? (size_t)((const char *)previous - (const char *)bytes) + NLMSG_ALIGN((size_t)previous->nlmsg_len)
                 : 0;

    if (offset > length || length - offset < sizeof(struct nlmsghdr))
        return NULL;
    const struct nlmsghdr *message = (const void *)((const char *)bytes + offset);
    return message->nlmsg_len >= sizeof(*message) && message->nlmsg_len <= length - offset ? message : NULL;
}
