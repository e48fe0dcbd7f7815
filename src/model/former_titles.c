#include "model/former_titles.h"

#include <string.h>

static const struct {
    const char *key, *title;
} former_titles[] = {
    { "stall_ratio", "STALL" },
    { "stall_basis", "BASIS" },
    { "xmit_wait", "WAITTOTAL" },
    { "peer_port", "AT" },
    { "peer_errors", "FARERRORS" },
    { "peer_errors_per_s", "FARERR/s" },
    { "last_answer_seconds", "HEARD" },
    { "act_per_s", "ACT/s" },
    { "cgroup_objects", "CG OBJ" },
    { "cgroup_max_objects", "CG MAX" },
    { "cgroup_handles", "CG CTX" },
    { "cgroup_max_handles", "CG MAXCTX" },
    { "qps_active", "MOVING" },
    { "activity", "MOVING" },
    { "memlock_ratio", "LOCK%" },
    { "remote_qpn", "REMOTE" },
    { "mtu_source", "MTUFROM" },
    { "port_mtu", "PORTMTU" },
    { "head_of_queue", "HOQ" },
    { "xmit_discards_per_s", "DISC/s" },
    { "retransmits_per_s", "RETX/s" },
    { "unresponsive_peers_per_s", "NOREPLY/s" },
    { "cnp_received_per_s", "CNPIN/s" },
    { "cnp_sent_per_s", "CNPOUT/s" },
    { "fec_corrected", "FECFIXED" },
    { "fec_uncorrected", "FECLOST" },
    { "victims", "BEHIND" },
    { "own_fault", "OWN" },
};

const char *field_former_title(const struct field *field)
{
    for (size_t i = 0; i < ARRAY_LEN(former_titles); i++)
        if (strcmp(former_titles[i].key, field->key) == 0)
            return former_titles[i].title;
    return field->title;
}
