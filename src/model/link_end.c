#include "model/link_end.h"

#include <math.h>

const char *const port_state_names[] = { NULL, "DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER" };
const char *const physical_state_names[] = { NULL,       "Sleep",  "Polling",           "Disabled",
                                             "Training", "LinkUp", "LinkErrorRecovery", "PhyTest" };
const char *const speed_names[] = { NULL, "SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR" };
const char *const stall_basis_names[] = { NULL, "tick", "estimate", "implausible", "pause" };

uint64_t speed_rate_bps(unsigned lanes, enum speed speed)
{
    /* After line coding: 8b/10b up to QDR, and 64b/66b for FDR. */
    static const double lane_gbps[SPEED_END] = { 0, 2, 4, 8, 10, 14.0625 * 64 / 66, 25, 50, 100, 200 };
    return speed < SPEED_END ? (uint64_t)(lane_gbps[speed] * 1e9 * lanes) : 0;
}

void link_set_speed(struct link *link, unsigned lanes, enum speed speed)
{
    link->lanes = (uint8_t)lanes;
    link->speed = (uint8_t)speed;
    link->rate_bps = speed_rate_bps(lanes, speed);
}

uint16_t mtu_from_code(unsigned code)
{
    static const uint16_t bytes[] = { 0, 256, 512, 1024, 2048, 4096, 8192, 10240 };
    return code < ARRAY_LEN(bytes) ? bytes[code] : 0;
}

struct wait_tick wait_tick_of_device(unsigned device_id)
{
    /* Switches: NVIDIA's ibdiagnet manual. Adapters: users' reports only, hence estimates. */
    static const struct {
        unsigned first, last;
        struct wait_tick tick;
    } chips[] = {
        { 0xd2f0, 0xd2f4, { .bytes = 8 } },                    /* Quantum 1 to 3 */
        { 0x1bf0, 0x1bf0, { .bytes = 8 } },                    /* Quantum, as Bull sells it */
        { 0xc738, 0xc73b, { .bytes = 32, .per_lane = true } }, /* SwitchX */
        { 0xcb20, 0xcb20, { .bytes = 32, .per_lane = true } }, /* Switch-IB */
        { 0xcf08, 0xcf08, { .bytes = 32, .per_lane = true } }, /* Switch-IB 2 */
        { 0x1021, 0x1021, { .bytes = 8, .estimate = true } },  /* ConnectX-7 */
        { 0x1023, 0x1023, { .bytes = 8, .estimate = true } },  /* ConnectX-8 */
        { 0xa2dc, 0xa2dc, { .bytes = 8, .estimate = true } },  /* BlueField-3 */
    };
    for (size_t i = 0; i < ARRAY_LEN(chips); i++)
        if (device_id >= chips[i].first && device_id <= chips[i].last)
            return chips[i].tick;
    return (struct wait_tick){ 0 };
}

static struct value load_of(const struct link *link, enum link_counter bytes)
{
    struct value load = counter_rate_value(&link->counters[bytes]);
    if (!link->rate_bps || link->planes)
        return ABSENT;
    if (load.type)
        load.real = load.real * 8 / (double)link->rate_bps;
    return load;
}

double link_raw_load(const struct link *link, enum link_counter bytes)
{
    return value_number(load_of(link, bytes));
}

struct value load_if_plausible(struct value load)
{
    /* A counter and the clock are never read at the same instant, so a full link can read a little over 100%. */
    const double jitter = 0.05;

    if (value_number(load) > 1 + jitter)
        return ABSENT;
    if (load.type)
        load.real = MIN(load.real, 1);
    return load;
}

void link_derive_stall(struct link *link, struct wait_tick tick)
{
    const struct counter *wait = &link->counters[XMIT_WAIT];

    link->stall_basis = 0;
    if (!wait->has_rate || !tick.bytes || !link->rate_bps || link->planes)
        return;
    double lost_bps = counter_rate(wait) * tick.bytes * (tick.per_lane ? link->lanes : 1) * 8;
    link->stall_ratio = (float)(lost_bps / (double)link->rate_bps);
    link->stall_basis = tick.estimate ? STALL_ESTIMATE : STALL_TICK;
    /* Sending and waiting cannot add up to far more than all of the time, so the tick must be wrong. */
    if (link->stall_ratio + link_raw_load(link, TX_BYTES) > 1.25)
        link->stall_basis = STALL_IMPLAUSIBLE;
}

struct counter link_errors(const struct link *link)
{
    struct counter sum = { 0 };

    for (int i = SYMBOL_ERRORS; i <= BUFFER_OVERRUNS; i++)
        counter_add(&sum, &link->counters[i]);
    /* One saturated counter must not hide that the others are rising. */
    sum.has_rate = sum.has_rate || sum.raw_per_s > 0;
    return sum;
}

struct value link_rate_value(const void *link, const struct moment *at)
{
    uint64_t rate_bps = ((const struct link *)link)->rate_bps;
    return rate_bps ? WHOLE(rate_bps) : ABSENT;
}

struct value link_stall_value(const void *link, const struct moment *at)
{
    const struct link *end = link;
    struct value stall = end->stall_basis ? REAL(end->stall_ratio) : ABSENT;
    stall.estimate = end->stall_basis == STALL_ESTIMATE || end->stall_basis == STALL_IMPLAUSIBLE;
    stall.saturated = end->counters[XMIT_WAIT].saturated;
    stall.reset = end->counters[XMIT_WAIT].reset;
    return stall;
}

struct value link_tx_load_value(const void *link, const struct moment *at)
{
    return load_if_plausible(load_of(link, TX_BYTES));
}

struct value link_rx_load_value(const void *link, const struct moment *at)
{
    return load_if_plausible(load_of(link, RX_BYTES));
}

struct value link_errors_value(const void *link, const struct moment *at)
{
    struct counter errors = link_errors(link);
    return counter_total_value(&errors);
}

struct value link_error_rate_value(const void *link, const struct moment *at)
{
    struct counter errors = link_errors(link);
    return counter_rate_value(&errors);
}

/* The largest rounding error of a number in an export, which has 7 digits. */
static double rounding_of(double number)
{
    return pow(10, floor(log10(number)) - 6) / 2;
}

/* An export rounds both rate and load. Choose a rate that rounds to both, so that exporting again is exact. */
static void restore_load(struct link *link, enum link_counter bytes, double load)
{
    struct counter *counter = &link->counters[bytes];
    double bps = counter_rate(counter) * 8, capacity_bps = (double)link->rate_bps;

    if (bps <= 0 || load <= 0)
        return;
    double step = 2 * rounding_of(bps);
    bps = rint(bps / step) * step;
    double low = fmax(bps - step / 2, (load - rounding_of(load)) * capacity_bps);
    double high = fmin(bps + step / 2, (load + rounding_of(load)) * capacity_bps);
    if (low <= high)
        counter->raw_per_s = (float)ldexp((low + high) / 2 / 8, -counter->shift);
}

void link_restore_tx_load(void *link, struct value load, const struct moment *at)
{
    restore_load(link, TX_BYTES, value_number(load));
}

void link_restore_rx_load(void *link, struct value load, const struct moment *at)
{
    restore_load(link, RX_BYTES, value_number(load));
}

/* Exports hold only the sum of the error rates. Give it to the highest counter, the likeliest to be rising. */
void link_restore_error_rate(void *link, struct value rate, const struct moment *at)
{
    struct counter *highest = NULL;

    for (int i = SYMBOL_ERRORS; rate.type && i <= BUFFER_OVERRUNS; i++) {
        struct counter *counter = &((struct link *)link)->counters[i];
        counter->has_rate = counter->known && !counter->saturated && !counter->reset;
        if (counter->has_rate && (!highest || counter->raw > highest->raw))
            highest = counter;
    }
    if (highest)
        highest->raw_per_s = (float)value_number(rate);
}
