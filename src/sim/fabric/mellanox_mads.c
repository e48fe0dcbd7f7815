/* The Mellanox vendor class. */
#include "sim/fabric/mad.h"

#include <string.h>

enum { VENDOR_DATA = 24, GENERAL_INFO = 0x17, CONFIG_SPACE = 0x50, ACCESS_REGISTER = 0x51 };

static void put_version(uint8_t *at, unsigned size, const unsigned version[3])
{
    for (unsigned i = 0; i < 3; i++)
        put_field(at + i * size, size, version[i]);
}

static int answer_general_info(const struct exchange *exchange, uint8_t *data)
{
    enum { REVISION = 8, DEVICE_ID = 10, UPTIME = 36, SHORT_FIRMWARE = 41, BUILD = 44, MONTH = 48, DAY, YEAR };
    enum { HOUR = 54, PSID = 56, INI_VERSION = 72, OLD_SOFTWARE = 77, LONG_FIRMWARE = 76, SOFTWARE = 105 };
    enum { CAPABILITIES = 136, HAS_ACCESS_REGISTER = 1 << 20 };
    static const unsigned software[3] = { 3, 11, 4 };
    const struct chip *chip = exchange->node->chip;
    bool is_old = chip->speed <= SPEED_DDR;
    put_field(data + REVISION, 2, is_old ? 0xa1 : 0xa0);
    put_field(data + DEVICE_ID, 2, chip->device_id);
    put_field(data + UPTIME, 4, UPTIME_S + (uint64_t)exchange->sim->seconds);
    put_version(data + SHORT_FIRMWARE, 1, chip->firmware);
    put_field(data + BUILD, 4, 0x1234);
    data[MONTH] = 0x11; /* the date is BCD */
    data[DAY] = 0x23;
    put_field(data + YEAR, 2, is_old ? 0x2007 : 0x2024);
    put_field(data + HOUR, 2, 0x1430);
    memcpy(data + PSID, chip->psid, strlen(chip->psid));
    put_field(data + INI_VERSION, 4, 7);
    if (!is_old)
        put_version(data + LONG_FIRMWARE, 4, chip->firmware);
    put_version(data + (is_old ? OLD_SOFTWARE : SOFTWARE), 1, software);
    put_field(data + CAPABILITIES, 4, sim_announces_registers(exchange->sim, exchange->node) ? HAS_ACCESS_REGISTER : 0);
    return STATUS_OK;
}

/* Only the PortXmitWait registers hold anything. */
static uint64_t read_is3_register(const struct exchange *exchange, uint64_t address)
{
    enum { WAIT_BASE = 0x10013c, SLOT_BYTES = 1 << 12, SLOTS = 24 };
    uint64_t slot = (address - WAIT_BASE) / SLOT_BYTES, number = (slot + 3) % SLOTS + 1;
    if (address != WAIT_BASE + slot * SLOT_BYTES || slot < 1 || slot > SLOTS || number > exchange->node->port_count)
        return 0;
    return sim_port_totals(exchange->sim, &exchange->node->ports[number]).wait_counts;
}

/* What mstflint reads to know the chip, and to find a command mailbox that is idle. The rest is zero. */
static int answer_identity(const struct exchange *exchange, uint8_t *value)
{
    enum { HARDWARE_ID = 0xf0014, MAILBOX = 0x1000, MAILBOX_POINTER = 0x01001000, MAILBOX_IS_READY = 1 << 29 };
    static const struct {
        const struct chip *chip;
        uint32_t hardware_id, pointer_address;
    } chips[] = {
        { &sim_quantum, 0x24d, 0x100000 }, { &sim_quantum2, 0x257, 0x100000 }, { &sim_quantum3, 0x25b, 0x200000 },
        { &sim_connectx6, 0x20f, 0 },      { &sim_connectx7, 0x218, 0 },       { &sim_connectx8, 0x21e, 0 },
    };
    uint32_t address = (exchange->modifier & 0xffff) | exchange->modifier >> 24 << 16;

    for (size_t i = 0; i < ARRAY_LEN(chips); i++)
        if (chips[i].chip == exchange->node->chip)
            put_field(value, 4,
                      address == HARDWARE_ID                ? chips[i].hardware_id
                      : address == chips[i].pointer_address ? MAILBOX_POINTER
                      : address == MAILBOX                  ? MAILBOX_IS_READY
                                                            : 0);
    return STATUS_OK;
}

static int answer_config_space(const struct exchange *exchange, uint8_t *data)
{
    enum { RECORDS = 8, RECORD_BYTES = 12, VALUE = 4, MAX_RECORDS = 18, MODE_ADDRESS_LIST = 2 };
    unsigned count = exchange->modifier >> 16 & 0x3f;
    if (exchange->node->chip->speed >= SPEED_HDR)
        return answer_identity(exchange, data + RECORDS);
    if (exchange->node->chip != &sim_is3)
        return STATUS_BAD_ATTRIBUTE;
    if (exchange->modifier >> 22 != MODE_ADDRESS_LIST || count > MAX_RECORDS)
        return STATUS_BAD_FIELD;
    memcpy(data + RECORDS, exchange->request + VENDOR_DATA + RECORDS, count * RECORD_BYTES);
    for (uint8_t *record = data + RECORDS; count--; record += RECORD_BYTES)
        put_counter(record + VALUE, 4, read_is3_register(exchange, get_field(record, 4)));
    return STATUS_OK;
}

int sim_vendor_answer(struct exchange *exchange)
{
    uint8_t *data = exchange->bytes + VENDOR_DATA;
    if (chip_is_opa(exchange->node->chip))
        return NO_ANSWER;
    switch (exchange->attribute) {
    case CLASS_PORT_INFO:
        return sim_class_port_info(exchange, data, 0, 0);
    case GENERAL_INFO:
        return answer_general_info(exchange, data);
    case CONFIG_SPACE:
        return answer_config_space(exchange, data);
    case ACCESS_REGISTER:
        return sim_register_answer(exchange);
    default:
        return STATUS_BAD_ATTRIBUTE;
    }
}
