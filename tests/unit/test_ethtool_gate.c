/* The Linux I/O backend's gate for ethtool. This file stands in for the system calls, so nothing reaches a kernel. */
#include "backend/io/ethtool_gate.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <net/if.h>
#include <setjmp.h>
#include <string.h>
#include <sys/ioctl.h>

#include <cmocka.h>

enum { SFP = 0x03, QSFP28 = 0x11, OSFP = 0x19, UNKNOWN_MODULE = 0x7f, FAMILY = 22 };

static struct {
    uint8_t identifier;
    unsigned calls;
} kernel;

int ioctl(int fd, unsigned long request, ...)
{
    va_list values;

    va_start(values, request);
    struct ethtool_eeprom *read = (void *)va_arg(values, struct ifreq *)->ifr_data;
    va_end(values);
    kernel.calls++;
    if (read->cmd == ETHTOOL_GMODULEEEPROM && read->len == 1)
        read->data[0] = kernel.identifier;
    return 0;
}

struct mnl_socket *mnl_socket_open2(int bus, int flags)
{
    return (struct mnl_socket *)&kernel;
}

int mnl_socket_close(struct mnl_socket *nl)
{
    return 0;
}

ssize_t mnl_socket_sendto(const struct mnl_socket *nl, const void *request, size_t size)
{
    kernel.calls++;
    return (ssize_t)size;
}

ssize_t mnl_socket_recvfrom(const struct mnl_socket *nl, void *buffer, size_t size)
{
    struct nlmsghdr *reply = mnl_nlmsg_put_header(buffer);

    reply->nlmsg_type = FAMILY;
    mnl_nlmsg_put_extra_header(reply, GENL_HDRLEN);
    mnl_attr_put_u8(reply, ETHTOOL_A_MODULE_EEPROM_DATA, kernel.identifier);
    return reply->nlmsg_len;
}

static void *channel;
static _Alignas(8) char buffer[512];

static struct nlmsghdr *start(uint16_t family, unsigned command)
{
    struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);

    message->nlmsg_type = family;
    message->nlmsg_flags = NLM_F_REQUEST;
    ((struct genlmsghdr *)mnl_nlmsg_put_extra_header(message, GENL_HDRLEN))->cmd = (uint8_t)command;
    return message;
}

/* A request that is refused must not have been passed on. Only the gate's own read of byte 0 may be. */
static bool is_allowed(int result, unsigned own_reads)
{
    assert_true(result == 0 || result == -EPERM);
    assert_in_range(kernel.calls, !result, !result + own_reads);
    kernel.calls = 0;
    return !result;
}

static int send_message(const struct nlmsghdr *message)
{
    return io_system()->netlink_send(io_system(), channel, message, message->nlmsg_len);
}

static bool may_read_page(unsigned address, unsigned page, unsigned offset, unsigned length)
{
    struct nlmsghdr *message = start(FAMILY, ETHTOOL_MSG_MODULE_EEPROM_GET);
    struct nlattr *header = mnl_attr_nest_start(message, ETHTOOL_A_MODULE_EEPROM_HEADER);

    mnl_attr_put_strz(message, ETHTOOL_A_HEADER_DEV_NAME, "eth0");
    mnl_attr_nest_end(message, header);
    mnl_attr_put_u32(message, ETHTOOL_A_MODULE_EEPROM_OFFSET, offset);
    mnl_attr_put_u32(message, ETHTOOL_A_MODULE_EEPROM_LENGTH, length);
    mnl_attr_put_u8(message, ETHTOOL_A_MODULE_EEPROM_PAGE, (uint8_t)page);
    mnl_attr_put_u8(message, ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, (uint8_t)address);
    return is_allowed(send_message(message), 1);
}

static bool may_ioctl(unsigned command, unsigned offset, unsigned length)
{
    struct ethtool_eeprom *request = (void *)buffer;

    *request = (struct ethtool_eeprom){ .cmd = command, .offset = offset, .len = length };
    return is_allowed(io_system()->ethtool_query(io_system(), "eth0", request), command == ETHTOOL_GMODULEEEPROM);
}

static void only_the_listed_reads_pass(void **state)
{
    for (unsigned command = 0; command < 256; command++) {
        assert_int_equal(may_ioctl(command, 0, 0),
                         command == ETHTOOL_GSSET_INFO || command == ETHTOOL_GSTRINGS || command == ETHTOOL_GSTATS);
        assert_int_equal(is_allowed(send_message(start(FAMILY, command)), 0),
                         command == ETHTOOL_MSG_LINKSTATE_GET || command == ETHTOOL_MSG_FEC_GET);
    }
    for (int is_ethtool = 0; is_ethtool < 2; is_ethtool++) {
        struct nlmsghdr *lookup = start(GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
        mnl_attr_put_strz(lookup, CTRL_ATTR_FAMILY_NAME, is_ethtool ? "ethtool" : "devlink");
        assert_int_equal(is_allowed(send_message(lookup), 0), is_ethtool);
    }
}

static void a_second_message_cannot_follow_an_allowed_one(void **state)
{
    char both[2 * (MNL_NLMSG_HDRLEN + GENL_HDRLEN)] __attribute__((aligned(8)));

    memcpy(both, start(FAMILY, ETHTOOL_MSG_FEC_GET), sizeof(both) / 2);
    memcpy(both + sizeof(both) / 2, start(FAMILY, ETHTOOL_MSG_FEC_SET), sizeof(both) / 2);
    assert_false(is_allowed(io_system()->netlink_send(io_system(), channel, both, sizeof(both)), 0));
}

static void no_range_with_flags_that_clear_passes(void **state)
{
    static const struct {
        uint8_t identifier;
        unsigned first, last;
    } flags[] = { { QSFP28, 3, 21 }, { OSFP, 8, 13 }, { UNKNOWN_MODULE, 3, 21 } };

    for (size_t i = 0; i < ARRAY_LEN(flags); i++) {
        kernel.identifier = flags[i].identifier;
        for (unsigned offset = 0; offset < 32; offset++) {
            for (unsigned length = 1; length < 32; length++) {
                bool is_safe = offset > flags[i].last || offset + length <= flags[i].first;
                assert_int_equal(may_read_page(I2C_MODULE, 0, offset, length), is_safe);
                assert_int_equal(may_ioctl(ETHTOOL_GMODULEEEPROM, offset, length), is_safe);
            }
        }
        for (unsigned offset = 128; offset <= 153; offset++)
            assert_false(may_read_page(I2C_MODULE, 0x11, offset, 48));
        assert_true(may_read_page(I2C_MODULE, 0x11, 154, 48));
        assert_false(may_read_page(I2C_MODULE, 0x14, 128, 16));
        assert_false(may_read_page(I2C_SFP_DIAGNOSTICS, 0, 0, 40));
        assert_false(may_read_page(I2C_MODULE, 0, UINT32_MAX - 1, 8));
        assert_false(may_ioctl(ETHTOOL_GMODULEEEPROM, 0x11 * 128 + 134, 8));
        assert_false(may_ioctl(ETHTOOL_GMODULEEEPROM, 0, 0)); /* the kernel takes 0 for everything */
    }
    kernel.identifier = SFP;
    assert_true(may_read_page(I2C_MODULE, 0, 2, 91) && may_read_page(I2C_SFP_DIAGNOSTICS, 0, 96, 10));
    assert_false(may_read_page(I2C_SFP_DIAGNOSTICS, 0, 96, 20) || may_ioctl(ETHTOOL_GMODULEEEPROM, 256 + 96, 20));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_listed_reads_pass),
        cmocka_unit_test(a_second_message_cannot_follow_an_allowed_one),
        cmocka_unit_test(no_range_with_flags_that_clear_passes),
    };
    if (io_system()->netlink_open(io_system(), NETLINK_GENERIC, &channel))
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    io_system()->netlink_close(io_system(), channel);
    return failures;
}
