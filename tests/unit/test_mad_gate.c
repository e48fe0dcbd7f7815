/* No request with a side effect passes the I/O backend. The numbers here are written out, not taken from the gate. */
#include "backend/io/mad_gate.h"
#include "backend/io/umad_io.h"
#include "backend/mad/packet.h"
#include "rig.h"

#include <errno.h>
#include <string.h>

enum { DATA = 36, PORT_BITS = 0x00ff3000, MICROWATTS = 1 << 29 };

static const struct allowed {
    uint32_t id, first, second, free_bits;
} allowed[] = {
    { 0x5008, 0x16, 0, PORT_BITS },
    { 0x5008, 0x22, 0, PORT_BITS },
    { 0x5008, 0x23, 0, PORT_BITS },
    { 0x5031, 0, 0, PORT_BITS },
    { 0x5031, 0, 1, PORT_BITS },
    { 0x5031, 0, MICROWATTS | 3, PORT_BITS },
    { 0x5031, 0, 6, PORT_BITS },
    { 0x5002, 0, 0, PORT_BITS },
    { 0x500a, 0, 0, PORT_BITS },
    { 0x503e, 0, 0, PORT_BITS },
    { 0x504a, 0, 0, PORT_BITS },
    { 0x9003, 0, 0, 0x0f000000 },
    { 0x9001, 0, 0, 0 },
    { 0x9007, 0, 0, 0 },
    { 0x900a, 0, 0, 0 },
    { 0x900d, 0, 0, 0 },
    { 0x9020, 0, 0, 0 },
    { 0x9021, 0, 0, 0 },
};

static uint8_t *register_get(uint32_t id, uint32_t first, uint32_t second)
{
    static uint8_t mad[IB_MAD_SIZE];

    memset(mad, 0, sizeof(mad));
    bytes_put(mad, 0, 4, 0x010a0101);
    bytes_put(mad, 16, 2, 0x51);
    bytes_put(mad, 20, 4, id);
    bytes_put(mad, DATA, 4, first);
    bytes_put(mad, DATA + 4, 4, second);
    return mad;
}

static bool is_allowed(const uint8_t *mad)
{
    static const uint8_t zeros[IB_MAD_SIZE];

    for (const struct allowed *each = allowed; each < allowed + ARRAY_LEN(allowed); each++)
        if (bytes_get(mad, 20, 4) == each->id && (bytes_get(mad, DATA, 4) & ~each->free_bits) == each->first &&
            bytes_get(mad, DATA + 4, 4) == each->second)
            return !bytes_get(mad, 32, 4) && memcmp(mad + DATA + 8, zeros, IB_MAD_SIZE - DATA - 8) == 0;
    return false;
}

static void no_bit_can_be_added_to_a_listed_request(void **state)
{
    for (const struct allowed *each = allowed; each < allowed + ARRAY_LEN(allowed); each++) {
        uint8_t *mad = register_get(each->id, each->first, each->second);
        assert_true(mad_is_read_only(mad, IB_MAD_SIZE));
        for (size_t bit = (size_t)32 * 8; bit < (size_t)IB_MAD_SIZE * 8; bit++) {
            mad[bit / 8] ^= 1 << bit % 8;
            assert_int_equal(mad_is_read_only(mad, IB_MAD_SIZE), is_allowed(mad));
            mad[bit / 8] ^= 1 << bit % 8;
        }
        for (size_t length = 0; length < IB_MAD_SIZE; length++)
            assert_false(mad_is_read_only(mad, length));
    }
}

static void only_listed_registers_groups_and_pages_pass(void **state)
{
    for (uint32_t id = 0; id <= 0x1ffff; id++)
        assert_int_equal(mad_is_read_only(register_get(id, 0, 0), IB_MAD_SIZE), is_allowed(register_get(id, 0, 0)));
    for (uint32_t choice = 0; choice < 256; choice++) {
        assert_int_equal(mad_is_read_only(register_get(0x5008, 1 << 16 | choice, 0), IB_MAD_SIZE),
                         choice == 0x16 || choice == 0x22 || choice == 0x23);
        assert_false(mad_is_read_only(register_get(0x5008, 1 << 16 | choice, 1U << 31), IB_MAD_SIZE));
        assert_int_equal(mad_is_read_only(register_get(0x5031, 1 << 16, choice), IB_MAD_SIZE),
                         choice <= 1 || choice == 6);
        assert_int_equal(mad_is_read_only(register_get(0x5031, 1 << 16, MICROWATTS | choice), IB_MAD_SIZE),
                         choice == 3);
    }
}

static void no_other_method_class_or_attribute_reaches_a_register(void **state)
{
    uint8_t *mad = register_get(0x5008, 1 << 16 | 0x16, 0);

    for (unsigned method = 0; method < 256; method++) {
        mad[3] = (uint8_t)method;
        assert_int_equal(mad_is_read_only(mad, IB_MAD_SIZE), method == 0x01 || method == 0x12);
    }
    mad = register_get(0x5008, 1 << 16 | 0x16, 1U << 31);
    for (unsigned attribute = 0; attribute <= UINT16_MAX; attribute++) {
        bytes_put(mad, 16, 2, attribute);
        assert_int_equal(mad_is_read_only(mad, IB_MAD_SIZE), attribute == 0x17 || attribute == 0x50);
    }
    bytes_put(mad, 16, 2, 0xff52);
    for (unsigned class = 0; class < 256; class ++) {
        mad[1] = (uint8_t) class;
        assert_int_equal(mad_is_read_only(mad, IB_MAD_SIZE), class == IB_SA_CLASS || class == IB_PERFORMANCE_CLASS);
    }
}

/* There is no channel, so a request that got past the gate would crash the test. */
static void the_real_backend_asks_the_gate_first(void **state)
{
    const struct mad_address to = { .lid = 1, .qpn = 1 };
    uint8_t *clear = register_get(0x5008, 1 << 16 | 0x16, 1U << 31);

    assert_int_equal(umad_io_send(NULL, NULL, &to, clear, IB_MAD_SIZE, 1, 0), -EPERM);
    uint8_t *reset_peak = register_get(0x900a, 0, 0);
    bytes_put(reset_peak, DATA + 8, 4, 1 << 30);
    assert_int_equal(umad_io_send(NULL, NULL, &to, reset_peak, IB_MAD_SIZE, 1, 0), -EPERM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_bit_can_be_added_to_a_listed_request),
        cmocka_unit_test(only_listed_registers_groups_and_pages_pass),
        cmocka_unit_test(no_other_method_class_or_attribute_reaches_a_register),
        cmocka_unit_test(the_real_backend_asks_the_gate_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
