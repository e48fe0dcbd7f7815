#include "analysis/cables/ber_limits.h"

#include "model/link_end.h"

#include <math.h>
#include <stdlib.h>

enum { STEPS_A_DECADE = 4, FEWEST_LIKE_ENDS = 4 };
/* PLR is the retransmission of codewords that FEC cannot correct. */
enum coding { ANY_CODING, WITH_PLR, FEC_ALONE, RS528_ALONE, NO_FEC };

/* The error levels in Field_BER_Thresholds.csv, version 6, of NVIDIA's UFM SDK. */
static const struct published_limit {
    uint8_t chip_nm, speed, coding;
    double raw_copper, raw_optical, effective, symbol;
} published[] = {
    { 7, SPEED_NDR, WITH_PLR, 1e-6, 1e-5, 1e-11, 1e-14 },      { 7, SPEED_NDR, FEC_ALONE, 1e-7, 1e-5, 1e-13, 1e-13 },
    { 7, SPEED_HDR, WITH_PLR, 1e-7, 1e-7, 1e-13, 1e-14 },      { 7, SPEED_HDR, FEC_ALONE, 1e-7, 1e-7, 1e-13, 1e-13 },
    { 16, SPEED_HDR, ANY_CODING, 1e-5, 1e-5, 1e-13, 1e-13 },   { 7, SPEED_EDR, FEC_ALONE, 1e-12, 1e-12, 1e-13, 1e-13 },
    { 7, SPEED_EDR, RS528_ALONE, 1e-12, 1e-12, 1e-13, 1e-13 }, { 16, SPEED_EDR, FEC_ALONE, 1e-12, 1e-12, 1e-13, 1e-13 },
    { 16, SPEED_EDR, RS528_ALONE, 1e-9, 1e-9, 1e-13, 1e-13 },  { 7, SPEED_EDR, NO_FEC, 1e-13, 1e-13, 1e-13, 1e-13 },
    { 16, SPEED_EDR, NO_FEC, 1e-13, 1e-13, 1e-13, 1e-13 },
};

/* Only the registers tell whether a link retransmits. */
static enum coding coding_of(const struct phy_row *end)
{
    if (end->retransmits)
        return WITH_PLR;
    if (!end->fec || end->source != PHY_REGISTERS)
        return ANY_CODING;
    return end->fec == FEC_NONE ? NO_FEC : end->fec == FEC_RS528 ? RS528_ALONE : FEC_ALONE;
}

static bool is_copper(const struct phy_row *end)
{
    return end->cable_type == CABLE_PASSIVE_COPPER || end->cable_type == CABLE_ACTIVE_COPPER;
}

bool link_uses_pam4(const struct phy_row *end)
{
    return end->speed ? end->speed >= SPEED_HDR
                      : end->fec != FEC_NONE && end->fec != FEC_FIRECODE && end->fec != FEC_RS528;
}

/* InfiniBand and Ethernet both promise a BER of 1e-12 to the layers above. Retransmission hides effective errors. */
static struct ber_limits standard_limits(const struct phy_row *end)
{
    const double promised = 1e-12;
    bool may_retransmit = end->retransmits || (end->speed >= SPEED_HDR && coding_of(end) == ANY_CODING);
    double raw = end->fec == FEC_NONE                     ? promised
                 : end->fec == FEC_FIRECODE               ? 1e-8
                 : fec_correctable_symbols(end->fec) == 7 ? 5e-5
                                                          : 2.4e-4;

    return (struct ber_limits){
        .of = { [BER_RAW] = raw, [BER_EFFECTIVE] = may_retransmit ? 1e-8 : promised, [BER_SYMBOL] = promised }
    };
}

struct ber_limits ber_limits_of(const struct phy_row *end)
{
    enum coding coding = coding_of(end);
    struct ber_limits limits = { 0 };

    for (const struct published_limit *each = published; each < published + ARRAY_LEN(published); each++) {
        if (each->speed != end->speed || each->chip_nm != end->chip_nm ||
            (coding && each->coding && coding != each->coding))
            continue;
        limits.of[BER_RAW] = fmax(limits.of[BER_RAW], is_copper(end) ? each->raw_copper : each->raw_optical);
        limits.of[BER_EFFECTIVE] = fmax(limits.of[BER_EFFECTIVE], each->effective);
        limits.of[BER_SYMBOL] = fmax(limits.of[BER_SYMBOL], each->symbol);
        limits.is_published = true;
    }
    return limits.is_published ? limits : standard_limits(end);
}

static uint64_t class_key(const struct phy_row *end)
{
    return (uint64_t)end->speed << 16 | (uint64_t)end->fec << 8 | is_copper(end);
}

void like_links_add(struct like_links *links, const struct phy_row *end)
{
    if (!(end->raw_ber.value > 0) || ber_limits_of(end).is_published)
        return;
    uint32_t at = map_get(&links->by_key, class_key(end));
    if (at == MAP_MISSING)
        map_put(&links->by_key, class_key(end), links->classes.count);
    struct like_link_class *class = at < links->classes.count ? &links->classes.items[at] : LIST_PUSH(links->classes);
    double step = rint(-STEPS_A_DECADE * log10((double)end->raw_ber.value));
    class->in_step[(size_t)CLAMP(step, 0, LIKE_LINK_STEPS - 1)]++;
    class->ends++;
}

double like_links_median(const struct like_links *links, const struct phy_row *end)
{
    uint32_t at = map_get(&links->by_key, class_key(end)), worse = 0;
    size_t step = 0;

    if (at == MAP_MISSING || links->classes.items[at].ends < FEWEST_LIKE_ENDS)
        return 0;
    while (2 * (worse += links->classes.items[at].in_step[step]) < links->classes.items[at].ends)
        step++;
    return pow(10, -(double)step / STEPS_A_DECADE);
}

void like_links_free(struct like_links *links)
{
    free(links->classes.items);
    map_clear(&links->by_key);
}
