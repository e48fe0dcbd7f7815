#include "backend/io/ethtool_gate.h"

#include "backend/netlink/netlink.h"
#include "base/text.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <string.h>

enum { CMIS_LANE_PAGE = 0x11, LONGEST_REQUEST = 256 };

struct module_read {
    uint64_t address, page, offset, length;
};

enum module_layout module_layout_of(uint8_t identifier)
{
    switch (identifier) {
    case 0x03: /* SFP, SFP+, SFP28 */
        return LAYOUT_SFF_8472;
    case 0x0c: /* QSFP */
    case 0x0d: /* QSFP+ */
    case 0x11: /* QSFP28, QSFP56 */
        return LAYOUT_SFF_8636;
    case 0x18: /* QSFP-DD */
    case 0x19: /* OSFP */
    case 0x1b: /* DSFP */
    case 0x1e: /* QSFP112, and other QSFPs with CMIS */
    case 0x1f: /* SFP-DD with CMIS */
    case 0x20: /* SFP+ with CMIS */
        return LAYOUT_CMIS;
    default:
        return LAYOUT_UNKNOWN;
    }
}

static bool overlaps(const struct module_read *read, unsigned first, unsigned last)
{
    return read->offset <= last && read->offset + read->length > first;
}

/* With LAYOUT_UNKNOWN, a read is safe only if it is safe on every kind of module. */
static bool is_safe(const struct module_read *read, enum module_layout layout)
{
    if (!read->length || read->offset >= MODULE_PAGE || read->length > MODULE_PAGE - read->offset)
        return false;
    /* A QSFP has no second address, and some drivers then read the first. */
    if (read->address == I2C_SFP_DIAGNOSTICS)
        return layout == LAYOUT_SFF_8472 && read->offset + read->length <= 112;
    if (read->address != I2C_MODULE)
        return false;
    if (read->page == CMIS_LANE_PAGE)
        return read->offset >= 154;
    if (read->page > 3)
        return false;
    return layout == LAYOUT_SFF_8472 || !(layout == LAYOUT_CMIS ? overlaps(read, 8, 13) : overlaps(read, 3, 21));
}

/* Whether the module's identifier decides if the read is safe. */
static bool depends_on_layout(const struct module_read *read)
{
    return !is_safe(read, LAYOUT_UNKNOWN) && is_safe(read, LAYOUT_SFF_8472);
}

/* The ioctl sees one flat memory: 256 bytes, then an SFP's diagnostics or a QSFP's pages 1 to 3. */
static int check_flat_read(struct io *kernel, const char *netdev, const struct ethtool_eeprom *request)
{
    struct module_read read = { .address = I2C_MODULE, .offset = request->offset, .length = request->len };
    uint64_t end = read.offset + read.length;
    union {
        struct ethtool_eeprom header;
        uint8_t room[sizeof(struct ethtool_eeprom) + 1];
    } identifier = { .header = { .cmd = ETHTOOL_GMODULEEEPROM, .len = 1 } };

    if (read.offset >= MODULE_PAGE) {
        bool has_sfp_flags = overlaps(&read, MODULE_PAGE + 112, MODULE_PAGE + 127);
        return read.length && end <= ETH_MODULE_SFF_8636_MAX_LEN && !has_sfp_flags ? 0 : -EPERM;
    }
    if (!depends_on_layout(&read))
        return is_safe(&read, LAYOUT_UNKNOWN) ? 0 : -EPERM;
    int error = kernel->ethtool_query(kernel, netdev, &identifier);
    return error ? error : is_safe(&read, module_layout_of(identifier.room[sizeof(identifier.header)])) ? 0 : -EPERM;
}

int ethtool_gate_ioctl(struct io *kernel, const char *netdev, void *request)
{
    uint32_t command = *(const uint32_t *)request;
    bool is_statistics = command == ETHTOOL_GSSET_INFO || command == ETHTOOL_GSTRINGS || command == ETHTOOL_GSTATS;
    int error = command == ETHTOOL_GMODULEEEPROM ? check_flat_read(kernel, netdev, request)
                : is_statistics                  ? 0
                                                 : -EPERM;

    return error ? error : kernel->ethtool_query(kernel, netdev, request);
}

/* Asks the same interface for its module's byte 0. Returns that, or a negative errno. */
static int read_identifier(struct io *kernel, void *channel, const struct nlmsghdr *request,
                           const struct nlattr *interface)
{
    _Alignas(8) char buffer[4 * LONGEST_REQUEST] = { 0 };
    struct nlmsghdr *message = memcpy(buffer, request, MNL_NLMSG_HDRLEN + GENL_HDRLEN);
    struct attributes reply;
    int error = 0;

    message->nlmsg_len = MNL_NLMSG_HDRLEN + GENL_HDRLEN;
    mnl_attr_put(message, interface->nla_type, mnl_attr_get_payload_len(interface), mnl_attr_get_payload(interface));
    mnl_attr_put_u32(message, ETHTOOL_A_MODULE_EEPROM_OFFSET, 0);
    mnl_attr_put_u32(message, ETHTOOL_A_MODULE_EEPROM_LENGTH, 1);
    mnl_attr_put_u8(message, ETHTOOL_A_MODULE_EEPROM_PAGE, 0);
    mnl_attr_put_u8(message, ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, I2C_MODULE);
    ssize_t length = kernel->netlink_send(kernel, channel, message, message->nlmsg_len);
    if (!length)
        length = kernel->netlink_receive(kernel, channel, buffer, sizeof(buffer));
    if (length < 0)
        return (int)length;
    if (!mnl_nlmsg_ok(message, (int)length) || mnl_nlmsg_get_payload_len(message) < sizeof(error))
        return -EIO;
    if (message->nlmsg_type == NLMSG_ERROR) {
        memcpy(&error, mnl_nlmsg_get_payload(message), sizeof(error));
        return error < 0 ? error : -EIO;
    }
    attributes_of_message(&reply, message, GENL_HDRLEN);
    const struct nlattr *data = attribute_find(&reply, ETHTOOL_A_MODULE_EEPROM_DATA);
    return data && mnl_attr_get_payload_len(data) == 1 ? mnl_attr_get_u8(data) : -EIO;
}

static int check_paged_read(struct io *kernel, void *channel, const struct nlmsghdr *request,
                            const struct attributes *attributes)
{
    const struct nlattr *interface = attribute_find(attributes, ETHTOOL_A_MODULE_EEPROM_HEADER);
    struct module_read read;

    if (!interface || !attribute_number(attributes, ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, &read.address) ||
        !attribute_number(attributes, ETHTOOL_A_MODULE_EEPROM_PAGE, &read.page) ||
        !attribute_number(attributes, ETHTOOL_A_MODULE_EEPROM_OFFSET, &read.offset) ||
        !attribute_number(attributes, ETHTOOL_A_MODULE_EEPROM_LENGTH, &read.length))
        return -EPERM;
    int identifier = depends_on_layout(&read) ? read_identifier(kernel, channel, request, interface) : 0;
    return identifier < 0 ? identifier : is_safe(&read, module_layout_of((uint8_t)identifier)) ? 0 : -EPERM;
}

static int check_message(struct io *kernel, void *channel, const struct nlmsghdr *request, size_t length)
{
    struct attributes attributes;

    if (length < MNL_NLMSG_HDRLEN + GENL_HDRLEN || length > LONGEST_REQUEST || request->nlmsg_len != length ||
        request->nlmsg_flags != NLM_F_REQUEST)
        return -EPERM;
    uint8_t command = ((const struct genlmsghdr *)mnl_nlmsg_get_payload(request))->cmd;
    attributes_of_message(&attributes, request, GENL_HDRLEN);
    if (request->nlmsg_type == GENL_ID_CTRL) {
        bool is_ethtool = words_have(ETHTOOL_GENL_NAME, attribute_text(&attributes, CTRL_ATTR_FAMILY_NAME));
        return command == CTRL_CMD_GETFAMILY && is_ethtool ? 0 : -EPERM;
    }
    if (command == ETHTOOL_MSG_MODULE_EEPROM_GET)
        return check_paged_read(kernel, channel, request, &attributes);
    return command == ETHTOOL_MSG_LINKSTATE_GET || command == ETHTOOL_MSG_FEC_GET ? 0 : -EPERM;
}

int ethtool_gate_send(struct io *kernel, void *channel, const void *message, size_t length)
{
    int error = check_message(kernel, channel, message, length);
    return error ? error : kernel->netlink_send(kernel, channel, message, length);
}
