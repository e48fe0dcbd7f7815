/* The recent past of subnet managers, in the same slots as that of ports. Zeroed means empty. */
#pragma once

#include "model/fabric_rows.h"

enum { MANAGER_SLOTS = 480 };

enum heartbeat { BEAT_NOT_ASKED, BEAT_ANSWERED, BEAT_SILENT };

struct manager_sample {
    int64_t slot;
    float activity_per_s; /* NAN if unknown */
    enum heartbeat beat;
};

struct manager_past {
    uint64_t identity;
    int64_t last_slot;
    uint64_t answered_ns; /* of its latest answer */
    int64_t answered_slot;
    struct manager_sample samples[MANAGER_SLOTS];
};

struct manager_history {
    LIST(struct manager_past) managers;
};

/* Notes the managers of a snapshot in the slots from `first` to `last`, which is the snapshot's own. */
void manager_history_take(struct manager_history *history, const struct snapshot *snapshot, int64_t first, int64_t last,
                          uint64_t slot_ns);
/* NULL for a manager that was never seen. */
const struct manager_past *manager_history_find(const struct manager_history *history, const struct sm_row *sm);
/* Accepts NULL. */
struct manager_sample manager_history_sample(const struct manager_past *past, int64_t slot);
