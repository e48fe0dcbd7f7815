/* The bit error rates at which a link counts as failing, and the raw BER of links that are like it. */
#pragma once

#include "base/hash_map.h"
#include "model/phy_rows.h"

struct ber_limits {
    double of[BER_LANE_0]; /* by enum ber_kind */
    bool is_published;     /* NVIDIA's level for this link; otherwise only what its FEC and its standard tolerate */
};

/* Where the chip, the FEC or the cable is unknown, it gives the most lenient of the limits that may apply. */
struct ber_limits ber_limits_of(const struct phy_row *end);
/* Whether its lanes carry 50 Gb/s or more. Such links have raw errors even when healthy. */
bool link_uses_pam4(const struct phy_row *end);

enum { LIKE_LINK_STEPS = 80 };

struct like_link_class {
    uint32_t ends, in_step[LIKE_LINK_STEPS];
};

/* The raw BERs of the links without published limits, by speed, FEC and kind of cable. Zeroed means empty. */
struct like_links {
    LIST(struct like_link_class) classes;
    struct map by_key;
};

void like_links_add(struct like_links *links, const struct phy_row *end);
/* The median raw BER of the ends like this one, to a quarter of a decade; 0 if there are too few. */
double like_links_median(const struct like_links *links, const struct phy_row *end);
void like_links_free(struct like_links *links);
