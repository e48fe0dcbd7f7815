/* One row for each watched host. The Cluster view builds them from the hosts' snapshots, to sort and filter them. */
#pragma once

#include "model/table.h"

/* In rising order of trouble. */
enum host_condition { CONDITION_OK = 1, CONDITION_STARTING, CONDITION_SLOW, CONDITION_STALE, CONDITION_DOWN };

struct cluster_row {
    struct row head;
    const char *host;
    uint32_t index; /* in the list of hosts */
    uint32_t rails_up, slow_rails;
    float tx_bps, rx_bps, stall_ratio;
    uint8_t status, severity;
    char message[240];
};

extern const struct table cluster_table;
