/* Who talks to whom in a job. */
#pragma once

#include "model/object_rows.h"

/* The QPs from one process to one peer process. Those whose peer is unknown share a row. */
struct job_pair_row {
    struct row head;
    const char *job, *device, *peer_host;
    uint32_t pid, peer_pid, qps;
    float tx_packets_per_s, rx_packets_per_s;
    uint8_t peer_source;
    bool lacks_rates; /* never exported */
};

/* Groups the connected QPs that belong to a job. */
struct section *job_pairs_of_qps(const struct section *qps);
