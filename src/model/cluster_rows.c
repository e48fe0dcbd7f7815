#include "model/cluster_rows.h"

#include "model/finding_rows.h"

static const char *const condition_names[] = { NULL, "ok", "starting", "slow", "stale", "down" };

#define ROW struct cluster_row
static const struct field cluster_fields[] = {
    { MEMBER(host), .title = "HOST", .help = "The host's name", .width = 8, .flags = FIELD_KEY },
    { MEMBER(status), .title = "STATUS", .help = "Whether it answers; a slow host sends far less than the others",
      .width = 8, RANKS(condition_names) },
    { MEMBER(tx_bps), .title = "TX", .help = "Rate of data sent on all its rails", .width = 9, .unit = UNIT_BIT_RATE },
    { MEMBER(rx_bps), .title = "RX", .help = "Rate of data received on all its rails", .width = 9,
      .unit = UNIT_BIT_RATE },
    { MEMBER(stall_ratio), .title = "WAIT", .help = "Wait of its worst rail", .width = 6, .unit = UNIT_RATIO },
    { MEMBER(rails_up), .title = "UP", .help = "Rails that are up", .unit = UNIT_COUNT },
    { MEMBER(slow_rails), .title = "SLOW", .help = "Rails that send far less than the same rail of other hosts",
      .unit = UNIT_COUNT },
    { MEMBER(severity), .title = "FINDING", .help = "Severity of its worst finding", .width = 8,
      RANKS(severity_names) },
    { MEMBER(message), .title = "MESSAGE", .help = "Its worst finding, or why it cannot be reached" },
};
const struct table cluster_table = { .name = "cluster",
                                     .help = "The watched hosts, as the Cluster view lists them",
                                     .flags = TABLE_INTERNAL,
                                     FIELDS(cluster_fields) };
