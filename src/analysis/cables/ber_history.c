#include "analysis/cables/ber_history.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define MARK_STEP (3600 * SECOND)

struct ber_record *ber_history_record(struct ber_history *history, uint64_t key)
{
    uint32_t at = map_get(&history->by_key, key);

    if (at < history->records.count)
        return &history->records.items[at];
    map_put(&history->by_key, key, history->records.count);
    struct ber_record *record = LIST_PUSH(history->records);
    record->key = key;
    return record;
}

static void set_mark(struct ber_record *record, size_t mark, uint64_t at_ns, const uint64_t errors[BER_LANE_0])
{
    record->marks_ns[mark] = at_ns;
    memmove(record->errors + mark * BER_LANE_0, errors, BER_LANE_0 * sizeof(*errors));
}

struct error_span ber_record_advance(struct ber_record *record, const struct phy_row *end, uint64_t link_epoch,
                                     uint64_t read_ns, uint64_t wall_ns)
{
    const uint64_t errors[BER_LANE_0] = { end->raw_errors.raw, end->effective_errors.raw, end->symbol_errors.raw };
    const uint8_t mode[] = { end->source,
                             end->lanes,
                             end->speed,
                             end->raw_errors.known,
                             end->effective_errors.known,
                             end->symbol_errors.known };
    uint64_t epoch = hash_mix(hash_mix(link_epoch + text_hash(end->serial)) + end->link_downs);
    struct error_span span = { 0 };

    for (size_t i = 0; i < ARRAY_LEN(mode); i++)
        epoch = hash_mix(epoch + mode[i]);
    bool continues = epoch == record->epoch && read_ns + SECOND >= record->marks_ns[1];
    for (enum ber_kind kind = 0; kind < BER_LANE_0; kind++)
        continues &= errors[kind] >= record->errors[BER_LANE_0 + kind];
    /* Counters that were cleared may have passed their old values since. */
    if (record->marks_ns[0] && ROW_HAS(end, since_clear_seconds))
        continues &= end->since_clear_seconds + 60 >= 0.99 * to_seconds(read_ns - MIN(record->marks_ns[0], read_ns));
    if (!continues) {
        /* A reading from before a flap lacks the errors of the link's training, so wait for a later one. */
        uint64_t seen_ns = record->seen_ns ? wall_ns - MIN(wall_ns, 2 * SECOND) : 0;
        *record = (struct ber_record){ .key = record->key, .epoch = epoch, .seen_ns = seen_ns };
    }
    if (!record->marks_ns[0] && read_ns < record->seen_ns)
        return span;
    span.last_seconds = record->marks_ns[0] ? to_seconds(wall_ns - MIN(record->seen_ns, wall_ns)) : 0;
    for (enum ber_kind kind = 0; kind < BER_LANE_0; kind++) {
        span.last_errors[kind] = (double)(errors[kind] - MIN(record->last_errors[kind], errors[kind]));
        record->last_errors[kind] = errors[kind];
    }
    record->seen_ns = wall_ns;
    if (!record->marks_ns[0] || read_ns >= record->marks_ns[1] + MARK_STEP) {
        if (record->marks_ns[0])
            set_mark(record, 0, record->marks_ns[1], record->errors + BER_LANE_0);
        else
            set_mark(record, 0, read_ns, errors);
        set_mark(record, 1, read_ns, errors);
    }
    span.seconds = to_seconds(read_ns - MIN(record->marks_ns[0], read_ns));
    for (enum ber_kind kind = 0; kind < BER_LANE_0; kind++)
        span.errors[kind] = (double)(errors[kind] - MIN(record->errors[kind], errors[kind]));
    return span;
}

void ber_history_free(struct ber_history *history)
{
    free(history->records.items);
    map_clear(&history->by_key);
    *history = (struct ber_history){ 0 };
}
