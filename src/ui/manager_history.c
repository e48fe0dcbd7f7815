#include "ui/manager_history.h"

#include <math.h>

const struct manager_past *manager_history_find(const struct manager_history *history, const struct sm_row *sm)
{
    uint64_t identity = table_identity(&sms_table, sm);

    LIST_EACH (past, history->managers)
        if (past->identity == identity)
            return past;
    return NULL;
}

/* A manager that has been gone for the whole history gives up its entry. */
static struct manager_past *find_or_add(struct manager_history *history, const struct sm_row *sm, int64_t now)
{
    struct manager_past *found = (struct manager_past *)manager_history_find(history, sm);

    LIST_EACH (past, history->managers)
        if (!found && past->last_slot <= now - MANAGER_SLOTS)
            found = past;
    found = found ? found : LIST_PUSH(history->managers);
    found->identity = table_identity(&sms_table, sm);
    found->last_slot = MAX(found->last_slot, now);
    return found;
}

/* A manager may be asked only twice a minute. Its rate is the mean since the answer before, so it covers that time. */
static void note_answer(struct manager_past *past, const struct sm_row *sm, int64_t first, int64_t last)
{
    if (sm->answered_ns == past->answered_ns)
        return;
    bool covers_gap = sm->activity.has_rate && past->answered_ns && sm->answered_ns > past->answered_ns;
    for (int64_t slot = MAX(past->answered_slot, first - MANAGER_SLOTS); covers_gap && slot < first; slot++) {
        struct manager_sample *sample = &past->samples[slot % MANAGER_SLOTS];
        if (sample->slot == slot && sample->beat != BEAT_SILENT && isnan(sample->activity_per_s))
            sample->activity_per_s = (float)counter_rate(&sm->activity);
    }
    past->answered_ns = sm->answered_ns;
    past->answered_slot = last;
}

void manager_history_take(struct manager_history *history, const struct snapshot *snapshot, int64_t first, int64_t last,
                          uint64_t slot_ns)
{
    enum { MOST_MANAGERS = 256 };

    SECTION_EACH (const struct sm_row, sm, snapshot->sections[TABLE_SMS]) {
        if (history->managers.count >= MOST_MANAGERS && !manager_history_find(history, sm))
            continue;
        struct manager_past *past = find_or_add(history, sm, last);
        bool has_rate = sm->activity.has_rate && !row_is_stale(sm, &snapshot->at);
        /* Two slots, because the managers are not asked in step with the ports. */
        bool answered = sm->answered_ns && sm->answered_ns + 2 * slot_ns > snapshot->at.now_ns;
        note_answer(past, sm, first, last);
        for (int64_t slot = first; slot <= last; slot++)
            past->samples[slot % MANAGER_SLOTS] = (struct manager_sample){
                .slot = slot,
                .activity_per_s = has_rate ? (float)counter_rate(&sm->activity) : NAN,
                .beat = sm->contact == SM_SILENT ? BEAT_SILENT
                        : answered               ? BEAT_ANSWERED
                                                 : BEAT_NOT_ASKED,
            };
    }
}

struct manager_sample manager_history_sample(const struct manager_past *past, int64_t slot)
{
    if (past && past->samples[slot % MANAGER_SLOTS].slot == slot)
        return past->samples[slot % MANAGER_SLOTS];
    return (struct manager_sample){ .activity_per_s = NAN };
}
