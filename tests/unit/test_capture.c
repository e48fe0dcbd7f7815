/* What a capture removes. libibmad and the kernel's headers say where the keys are. */
#include "backend/mad/packet.h"
#include "backend/netlink/rdma_nldev.h"
#include "capture/redact.h"
#include "rig.h"

#include <libmnl/libmnl.h>
#include <linux/ethtool.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

enum { FILLER = 0xa5, RESPONSE = 0x80, RECORD_WORDS = 9, TABLE_BYTES = IB_SA_DATA_OFFS + 3 * 8 * RECORD_WORDS };

/* Every byte that is not needed to tell what the reply is stands for a secret. */
static uint8_t *redacted(unsigned class, unsigned attribute, unsigned record_words)
{
    static uint8_t kept[TABLE_BYTES];
    uint8_t mad[TABLE_BYTES];
    struct byte_buffer out = { 0 };

    memset(mad, FILLER, sizeof(mad));
    memset(mad, 0, MAD_HEADER_BYTES);
    mad[1] = (uint8_t) class;
    mad[3] = RESPONSE | (record_words ? IB_MAD_METHOD_GET_TABLE : IB_MAD_METHOD_GET);
    mad_set_field(mad, 0, IB_MAD_ATTRID_F, attribute);
    if (record_words)
        mad_set_field(mad, 0, IB_SA_ATTROFFS_F, record_words);
    if (!redact_mad(&out, mad, sizeof(mad)))
        return NULL;
    memcpy(kept, out.items, sizeof(kept));
    free(out.items);
    return kept;
}

static void keys_in_mads_are_zero_and_their_neighbours_stay(void **state)
{
    uint8_t *mad = redacted(IB_SMI_DIRECT_CLASS, IB_ATTR_PORT_INFO, 0);
    assert_false(wide_field_of(mad, IB_MAD_MKEY_F) || wide_field_of(mad + IB_SMP_DATA_OFFS, IB_PORT_MKEY_F));
    assert_int_equal(field_of(mad + IB_SMP_DATA_OFFS, IB_PORT_LID_F), 0xa5a5);

    mad = redacted(IB_SMI_CLASS, IB_ATTR_SMINFO, 0) + IB_SMP_DATA_OFFS;
    assert_true(!wide_field_of(mad, IB_SMINFO_KEY_F) && field_of(mad, IB_SMINFO_STATE_F));

    for (size_t at = IB_SA_DATA_OFFS; at < TABLE_BYTES; at += (size_t)8 * RECORD_WORDS) {
        mad = redacted(IB_SA_CLASS, IB_SA_ATTR_PORTINFORECORD, RECORD_WORDS);
        assert_false(wide_field_of(mad, IB_SA_MKEY_F) || wide_field_of(mad + at + 4, IB_PORT_MKEY_F));
        assert_true(field_of(mad + at + 4, IB_PORT_LID_F));
        mad = redacted(IB_SA_CLASS, IB_SA_ATTR_SMINFORECORD, RECORD_WORDS) + at + 4;
        assert_true(!wide_field_of(mad, IB_SMINFO_KEY_F) && field_of(mad, IB_SMINFO_STATE_F));
    }
    mad = redacted(IB_SA_CLASS, IB_SA_ATTR_PORTINFORECORD, 1);
    assert_null(memchr(mad + IB_SA_DATA_OFFS, FILLER, TABLE_BYTES - IB_SA_DATA_OFFS));

    /* PM_Key and VS_Key follow the common header. */
    mad = redacted(IB_PERFORMANCE_CLASS, CLASS_PORT_INFO, 0);
    assert_null(memchr(mad, FILLER, IB_PC_DATA_OFFS));
    mad += IB_PC_DATA_OFFS;
    assert_false(field_of(mad, IB_CPI_REDIRECT_QKEY_F) || field_of(mad, IB_CPI_TRAP_QKEY_F));
    assert_true(field_of(mad, IB_CPI_REDIRECT_QP_F));
    assert_null(memchr(redacted(MELLANOX_CLASS, 0x17, 0), FILLER, MAD_HEADER_BYTES + 8));
}

static void what_is_not_listed_stays_out(void **state)
{
    static const char *const paths[] = { "/proc/7/cmdline",
                                         "/proc/7/environ",
                                         "/proc/7/task/8/environ",
                                         "/etc/shadow",
                                         "/sys/kernel/debug/mlx5/0000:01:00.0/QPs/0x1/qkey",
                                         "/proc/cmdline",
                                         "/sys/class/dmi/id/product_serial" };
    struct byte_buffer out = { 0 };

    assert_null(redacted(IB_SA_CLASS, IB_SA_ATTR_SERVICERECORD, RECORD_WORDS));
    assert_null(redacted(IB_CC_CLASS, CLASS_PORT_INFO, 0));
    for (size_t i = 0; i < ARRAY_LEN(paths); i++)
        assert_false(redact_file(&out, &(struct settings){ 0 }, paths[i], "secret", strlen("secret")));
    assert_int_equal(out.count, 0);
}

/* Without a path, the text is lldpd's. */
static void assert_keeps(const char *path, const char *text, const char *expected)
{
    struct byte_buffer out = { 0 };

    if (path)
        assert_true(redact_file(&out, &(struct settings){ 0 }, path, text, strlen(text)));
    else
        redact_lldp(&out, text, strlen(text));
    byte_buffer_add(&out, "", 1);
    assert_string_equal((const char *)out.items, expected);
    free(out.items);
}

static void files_lose_addresses_and_comments(void **state)
{
    assert_keeps("/etc/hosts", "# password\n10.0.0.1\tgpu-1 alias # key\n", "10.0.0.1 gpu-1\n");
    assert_keeps("/proc/7/status", "Tgid:\t7\nGroups:\t4 5\nUid:\t1\n", "Tgid:\t7\nUid:\t1\n");
    assert_keeps("/proc/7/stat", "7 (a) b) R 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26\n",
                 "7 (a) b) R 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24");
    assert_keeps("/sys/kernel/debug/hfi1/hfi1_0/qp_stats", "N 0 QP 5 SDE ffff88,0 MTU 4096 7\n",
                 "    QP 5              MTU 4096  \n");
    assert_keeps(NULL, "{\"lldp\":[{\"interface\":[{\"name\":\"a\",\"tlv\":1,\"chassis\":[{\"mgmt-ip\":1}]}]}]}",
                 "{\"lldp\":[{\"interface\":[{\"name\":\"a\",\"chassis\":[{}]}]}]}");
}

static void netlink_loses_keys_unknown_attributes_and_undefined_bytes(void **state)
{
    _Alignas(8) uint8_t buffer[1024] = { 0 }, secret[128];
    struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
    struct byte_buffer out = { 0 };

    memset(secret, FILLER, sizeof(secret));
    message->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_RES_MR_GET);
    struct nlattr *nest = mnl_attr_nest_start(message, NLDEV(RES_MR_ENTRY));
    for (const int *id =
             (const int[]){ NLDEV(RES_RKEY), NLDEV(RES_LKEY), NLDEV(RES_IOVA), NLDEV(DRIVER), NLDEV(RES_RAW),
                            NLDEV(RES_LOCAL_DMA_LKEY), NLDEV(RES_UNSAFE_GLOBAL_RKEY), 127, 999, 0 };
         *id; id++)
        mnl_attr_put(message, (uint16_t)*id, 8, secret);
    memcpy(secret, &(struct sockaddr_in){ .sin_family = AF_INET, .sin_port = 0x4242 }, 8);
    mnl_attr_put(message, NLDEV(RES_SRC_ADDR), sizeof(secret), secret);
    mnl_attr_nest_end(message, nest);
    assert_true(redact_netlink(&out, NETLINK_RDMA, message, message));
    assert_null(memchr(out.items, FILLER, out.count));
    assert_non_null(memchr(out.items, 0x42, out.count));
    free(out.items);
}

static void a_modules_password_is_cleared(void **state)
{
    enum { PASSWORD_AT = 123, BYTES = 128 };
    struct ethtool_eeprom *request = allocate(1, sizeof(*request) + BYTES);
    struct byte_buffer out = { 0 };

    *request = (struct ethtool_eeprom){ .cmd = ETHTOOL_GMODULEEEPROM, .len = BYTES };
    memset(request->data, FILLER, BYTES);
    redact_ethtool(&out, request, sizeof(*request) + BYTES);
    assert_null(memchr(out.items + sizeof(*request) + PASSWORD_AT, FILLER, 4));
    assert_int_equal(out.items[sizeof(*request) + BYTES - 1], FILLER);
    free(out.items);
    free(request);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_in_mads_are_zero_and_their_neighbours_stay),
        cmocka_unit_test(what_is_not_listed_stays_out),
        cmocka_unit_test(files_lose_addresses_and_comments),
        cmocka_unit_test(netlink_loses_keys_unknown_attributes_and_undefined_bytes),
        cmocka_unit_test(a_modules_password_is_cleared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
