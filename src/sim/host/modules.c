/* The memory of the RoCE ports' modules, laid out as SFF-8636 and CMIS have it, and their bit errors. */
#include "sim/fabric/cables.h"

#include <errno.h>
#include <string.h>

enum { HALF = 128, LANES = 4, FAULTY_LANE = 2 };

struct image {
    uint8_t lower[HALF], upper[0x12][HALF];
};

struct light {
    double rx_mw, tx_mw, bias_ma;
};

/* The key `cable` plants its fault on the first adapter. */
unsigned sim_cable_fault(const struct sim *sim, const struct device *device)
{
    return device->position == 0 && sim->spec.scenario == ROCE ? sim->spec.cable : CABLE_HEALTHY;
}

/* An IPoIB interface counts what its port's registers do. */
static struct fec_errors infiniband_errors(const struct sim *sim, const struct port *port)
{
    struct end_counts counts = sim_end_counts(sim, port);
    struct fec_errors errors = { .corrected = (double)counts.raw_sum, .uncorrected = (double)counts.symbol };

    for (unsigned lane = 0; lane < LANES; lane++)
        errors.lanes[lane] = (double)counts.raw[lane];
    return errors;
}

struct fec_errors sim_fec_errors(const struct sim *sim, const struct device *device)
{
    static const double spread[LANES] = { 0.8, 1.3, 1, 0.9 };
    double seconds = UPTIME_S + sim->seconds, bits = seconds * 1e9 * sim_speeds[device->chip->speed].data_gbps;
    double healthy_ber = (device->chip->speed >= SPEED_HDR ? 2e-9 : 4e-12) * (1 + device->position % 3);
    bool is_failing = sim_cable_fault(sim, device) == CABLE_FAILING_BER;
    struct fec_errors errors = { .uncorrected = is_failing ? seconds * 900 : 0 };

    if (device->node)
        return infiniband_errors(sim, &device->node->ports[1]);
    for (unsigned lane = 0; lane < LANES; lane++) {
        errors.lanes[lane] = bits * (is_failing && lane == FAULTY_LANE ? 1.2e-3 : healthy_ber * spread[lane]);
        errors.corrected += errors.lanes[lane];
    }
    return errors;
}

static enum { OPTICS_SFF, OPTICS_CMIS, COPPER, ACTIVE_CABLE } module_kind(const struct device *device)
{
    enum driver driver = device->chip->driver;
    return driver == DRIVER_BNXT    ? OPTICS_CMIS
           : driver == DRIVER_IRDMA ? ACTIVE_CABLE
           : device->position == 1  ? COPPER
                                    : OPTICS_SFF;
}

double sim_module_celsius(const struct sim *sim, const struct device *device)
{
    if (device->node) {
        const struct port *port = &device->node->ports[1];
        return port->up && sim_end_module(sim, port).kind != CABLE_COPPER ? sim_end_module(sim, port).celsius : 0;
    }
    if (module_kind(device) == COPPER)
        return 0;
    return sim_cable_fault(sim, device) == CABLE_HOT ? 82.5 : 47.25 + 1.5 * (device->position % 5);
}

static struct light light_of(const struct sim *sim, const struct netdev *netdev, unsigned lane)
{
    double spread = sim_random_fraction(sim, (uint64_t)(netdev - sim->host.netdevs.items), lane);
    bool is_dim = sim_cable_fault(sim, &sim->host.devices.items[netdev->device]) == CABLE_DIM && lane == FAULTY_LANE;

    return (struct light){ .rx_mw = is_dim ? 0.052 : 0.85 + 0.3 * spread,
                           .tx_mw = 1.35 - 0.2 * spread,
                           .bias_ma = 7.2 + 0.6 * spread };
}

static uint8_t *byte_at(struct image *image, unsigned page, unsigned offset)
{
    return offset < HALF ? &image->lower[offset] : &image->upper[page][offset - HALF];
}

static void put_word(struct image *image, unsigned page, unsigned offset, double value)
{
    uint16_t word = (uint16_t)lround(value);

    byte_at(image, page, offset)[0] = (uint8_t)(word >> 8);
    byte_at(image, page, offset)[1] = (uint8_t)word;
}

static void put_text(struct image *image, unsigned offset, unsigned width, const char *text)
{
    memcpy(memset(byte_at(image, 0, offset), ' ', width), text, strnlen(text, width));
}

/* The high and low alarms, then the high and low warnings. */
static void put_limits(struct image *image, unsigned page, unsigned offset, double per_unit, const double limits[4])
{
    for (unsigned i = 0; i < 4; i++)
        put_word(image, page, offset + 2 * i, limits[i] * per_unit);
}

static const double celsius_limits[] = { 80, -10, 70, 0 }, volt_limits[] = { 3.63, 2.97, 3.465, 3.135 };
static const double rx_limits[] = { 3.4674, 0.0724, 2.5119, 0.1445 }, tx_limits[] = { 3.4674, 0.1122, 2.5119, 0.2239 };
static const double bias_limits[] = { 12, 3, 11, 4 };

static void lay_out_sff8636(const struct sim *sim, const struct netdev *netdev, const char *serial, struct image *image)
{
    const struct device *device = &sim->host.devices.items[netdev->device];
    bool is_copper = module_kind(device) == COPPER, is_separable = module_kind(device) == OPTICS_SFF;

    image->lower[0] = *byte_at(image, 0, 128) = 0x11;
    image->lower[1] = 8;
    image->lower[2] = is_copper ? 0x04 : 0;
    *byte_at(image, 0, 130) = is_separable ? 0x0c : 0x23;
    *byte_at(image, 0, 146) = is_copper ? 2 : is_separable ? 50 : 10;
    *byte_at(image, 0, 147) = is_copper ? 0xa0 : 0x00;
    put_text(image, 148, 16, "Mellanox");
    put_text(image, 168, 16, is_copper ? "MCP1650-V002E26" : is_separable ? "MMA1T00-VS" : "MFA1A00-C010");
    put_text(image, 184, 2, "A3");
    put_text(image, 196, 16, serial);
    put_text(image, 212, 8, "230914");
    if (is_copper)
        return;
    put_word(image, 0, 186, 850 * 20);
    *byte_at(image, 0, 220) = 0x3c;
    put_word(image, 0, 22, sim_module_celsius(sim, device) * 256);
    put_word(image, 0, 26, 32714);
    for (unsigned lane = 0; lane < LANES; lane++) {
        struct light light = light_of(sim, netdev, lane);
        put_word(image, 0, 34 + 2 * lane, light.rx_mw * 1e4);
        put_word(image, 0, 42 + 2 * lane, light.bias_ma * 500);
        put_word(image, 0, 50 + 2 * lane, light.tx_mw * 1e4);
    }
    put_limits(image, 3, 128, 256, celsius_limits);
    put_limits(image, 3, 144, 1e4, volt_limits);
    put_limits(image, 3, 176, 1e4, rx_limits);
    put_limits(image, 3, 184, 500, bias_limits);
    put_limits(image, 3, 192, 1e4, tx_limits);
}

static void lay_out_cmis(const struct sim *sim, const struct netdev *netdev, const char *serial, struct image *image)
{
    image->lower[0] = *byte_at(image, 0, 128) = 0x18;
    image->lower[1] = 0x40;
    image->lower[3] = 3 << 1; /* ready */
    put_word(image, 0, 14, sim_module_celsius(sim, &sim->host.devices.items[netdev->device]) * 256);
    put_word(image, 0, 16, 32890);
    put_word(image, 0, 39, 0x0207);
    image->lower[85] = 1; /* multi-mode fibre */
    put_text(image, 129, 16, "INNOLIGHT");
    put_text(image, 148, 16, "T-DQ4FNS-N00");
    put_text(image, 164, 2, "1B");
    put_text(image, 166, 16, serial);
    put_text(image, 182, 8, "240311");
    *byte_at(image, 0, 203) = 0x0c;
    *byte_at(image, 0, 210) = 0xf0; /* only the first four optical lanes exist */
    put_word(image, 1, 138, 850 * 20);
    *byte_at(image, 1, 159) = 0x03;
    *byte_at(image, 1, 160) = 0x07;
    for (unsigned lane = 0; lane < LANES; lane++) {
        struct light light = light_of(sim, netdev, lane);
        put_word(image, 0x11, 154 + 2 * lane, light.tx_mw * 1e4);
        put_word(image, 0x11, 170 + 2 * lane, light.bias_ma * 500);
        put_word(image, 0x11, 186 + 2 * lane, light.rx_mw * 1e4);
    }
    put_limits(image, 2, 128, 256, celsius_limits);
    put_limits(image, 2, 136, 1e4, volt_limits);
    put_limits(image, 2, 176, 1e4, tx_limits);
    put_limits(image, 2, 184, 500, bias_limits);
    put_limits(image, 2, 192, 1e4, rx_limits);
}

static bool clears_when_read(bool is_cmis, unsigned page, unsigned offset)
{
    if (is_cmis)
        return (offset >= 8 && offset <= 13) || (page == 0x11 && offset >= 134 && offset <= 153);
    return offset >= 3 && offset <= 21;
}

int sim_module_read(struct sim *sim, const struct netdev *netdev, unsigned page, unsigned offset, unsigned length,
                    uint8_t *bytes)
{
    const struct device *device = &sim->host.devices.items[netdev->device];
    bool is_cmis = module_kind(device) == OPTICS_CMIS;
    struct image image = { 0 };
    char serial[17];

    if (netdev->is_bond || device->node || device_is_vf(device))
        return -EOPNOTSUPP;
    if (!length || offset >= 2 * HALF || length > HALF - offset % HALF || (page && offset < HALF))
        return -EINVAL;
    sim_charge_queries(sim, 1 + (length - 1) / 48);
    if (sim_cable_fault(sim, device) == CABLE_PULLED || page >= ARRAY_LEN(image.upper) ||
        (page && module_kind(device) == COPPER)) {
        sim->statistics.kernel_log_lines++;
        return -EIO;
    }
    FORMAT(serial, "MT2337FT%05u", (unsigned)(sim_hash(sim, (uint64_t)(netdev - sim->host.netdevs.items), 9) % 100000));
    (is_cmis ? lay_out_cmis : lay_out_sff8636)(sim, netdev, serial, &image);
    for (unsigned i = 0; i < length; i++)
        sim->statistics.module_flags_cleared += clears_when_read(is_cmis, page, offset + i);
    memcpy(bytes, byte_at(&image, page, offset), length);
    return 0;
}
