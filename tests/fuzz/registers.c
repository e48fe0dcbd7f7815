/* Registers and PortExtendedSpeedsCounters: a series of readings of one port, through to its rows. */
#include "backend/fabric/extended_speeds_counters.h"
#include "backend/fabric/register_layouts.h"
#include "fuzz.h"
#include "model/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A reading is its kind, the link's width, the seconds since the last reading, and the register. */
enum { KIND_AT, LANES_AT, SECONDS_AT, REGISTER_AT, READING_BYTES = REGISTER_AT + REGISTER_BLOCK_BYTES };
enum { COUNTS, EXTENDED_SPEEDS, MODULE, LINK, BINS, HISTOGRAM, VITALS, KIND_COUNT };

static void take(const uint8_t *reading, const uint8_t *reg, uint64_t at_ns, struct phy_port *port,
                 struct switch_vitals_row *vitals)
{
    unsigned variant = reading[KIND_AT] / KIND_COUNT % 2, lanes = reading[LANES_AT] % 13;
    struct ber_counts counts = { .at_ns = at_ns, .lanes = (uint8_t)lanes, .line_bps = phy_line_bps(lanes, SPEED_NDR) };
    struct fec_histogram histogram = port->histogram ? *port->histogram : (struct fec_histogram){ 0 };
    struct lane_map map = decode_lane_map(reg);
    struct module_reading module;
    uint64_t resent;

    switch (reading[KIND_AT] % KIND_COUNT) {
    case COUNTS:
        decode_bit_errors(reg, variant ? 28 : 7, &counts);
        phy_take_counts(port, &counts);
        break;
    case EXTENDED_SPEEDS:
        decode_extended_speeds(reg, variant, &counts);
        phy_take_counts(port, &counts);
        break;
    case MODULE:
        module = decode_module(reg, lanes, variant && module_is_shared(reg, lanes) ? &map : NULL);
        phy_take_module(port, &module);
        break;
    case LINK:
        decode_fec_mode(reg, &port->row);
        decode_diagnosis(reg, &port->row);
        decode_last_down(reg, &port->row);
        decode_retransmissions(reg, &resent);
        port->row.cage = decode_cage(reg);
        break;
    case BINS:
        decode_histogram_bins(reg, &histogram);
        phy_take_histogram(port, &histogram);
        break;
    case HISTOGRAM:
        decode_histogram(reg, &histogram);
        phy_take_histogram(port, &histogram);
        break;
    default:
        decode_temperature(reg, vitals);
        decode_failed_fans(reg, vitals);
        decode_supplies(reg, vitals);
        decode_chassis(reg, vitals);
    }
}

static void check_and_release(struct section *section)
{
    char text[VALUE_TEXT_SIZE];

    for (size_t i = 0; i < section->count; i++) {
        TABLE_EACH_FIELD (field, tables[section->table]) {
            struct value value = field_value(field, section_row(section, i), &(struct moment){ 0 });
            double number = value_number(value);
            fuzz_require_clean(field->key, value_format(text, value, field->unit));
            if (!isfinite(number) || (number < 0 && field->unit < UNIT_CELSIUS) ||
                (value.type && field->unit == UNIT_BER && (number <= 0 || number > 0.5)))
                fuzz_fail("%s is %g", field->key, number);
        }
    }
    section_release(section);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct section *ports = section_create(TABLE_FABRIC_PHY, 0), *lanes = section_create(TABLE_FABRIC_PHY_LANES, 0);
    struct section *bins = section_create(TABLE_FABRIC_FEC_HISTOGRAM, 0),
                   *vitals = section_create(TABLE_SWITCH_VITALS, 0);
    struct switch_vitals_row *vitals_row = section_add(vitals);
    /* An allocation of the exact size, so that reading one byte too far is caught. */
    uint8_t *reg = allocate(REGISTER_BLOCK_BYTES, 1);
    struct phy_port port = { 0 };
    uint64_t at_ns = SECOND;

    for (; size >= READING_BYTES; data += READING_BYTES, size -= READING_BYTES) {
        at_ns += (uint64_t)data[SECONDS_AT] * data[SECONDS_AT] * SECOND / 16;
        take(data, memcpy(reg, data + REGISTER_AT, REGISTER_BLOCK_BYTES), at_ns, &port, vitals_row);
        section_add_copy(ports, &port.row);
        phy_add_lane_rows(&port, lanes);
    }
    phy_add_bin_rows(&port, bins);
    check_and_release(ports);
    check_and_release(lanes);
    check_and_release(bins);
    check_and_release(vitals);
    phy_port_clear(&port);
    free(reg);
    return 0;
}

/* For each kind, two readings in which every count has grown. */
void fuzz_make_seeds(void)
{
    for (unsigned kind = 0; kind < 2 * KIND_COUNT; kind++) {
        uint8_t readings[2][READING_BYTES] = { 0 };
        for (size_t i = 0; i < ARRAY_LEN(readings); i++) {
            uint8_t *reg = readings[i] + REGISTER_AT;
            memcpy(readings[i], (uint8_t[]){ (uint8_t)kind, 4, 8 }, REGISTER_AT);
            for (size_t at = 0x0f; at < REGISTER_BLOCK_BYTES; at += 8)
                reg[at] = (uint8_t)(100 * (i + 1));
            reg[0x13] = (uint8_t)(i + 1);
        }
        fuzz_keep_seed(readings, sizeof(readings));
    }
}
