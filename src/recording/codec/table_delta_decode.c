#include "recording/codec/table_delta.h"

#include "recording/codec/prediction.h"

#include <stdlib.h>

enum { KEY_SIZE = 64, LARGEST_SHIFT = 8, LONGEST_TEXT = 1024 };

struct lane {
    struct unpacker marks, values;
    uint64_t row; /* that the next change is for; NEVER after the last */
    unsigned flags;
};

struct column {
    struct stored_field stored, leader;
    struct lane lane;
};

struct unpacking {
    struct section *section;
    const struct section *old;
    LIST(struct column) columns;
    struct lane origins, read_times, lifetimes;
    size_t expected;
    uint64_t step_ns;
};

static void read_mark(struct lane *lane, uint64_t from_row)
{
    bool more = lane->marks.symbols_left;
    uint64_t mark = more ? unpack_number(&lane->marks) : 0;

    lane->row = more ? from_row + (mark >> MARK_FLAG_BITS) : NEVER;
    lane->flags = mark & ((1 << MARK_FLAG_BITS) - 1);
}

static struct lane open_lane(struct unpacker *in)
{
    struct lane lane = { .marks = unpack_part(in) };

    lane.values = unpack_part(in);
    read_mark(&lane, 0);
    return lane;
}

/* Columns that this version lacks, or keeps in another way, are passed over. */
static void open_columns(struct unpacking *unpacking, struct unpacker *in)
{
    const struct table *table = tables[unpacking->section->table];
    char key[KEY_SIZE];

    while (in->symbols_left) {
        const struct field *field = unpack_text(in, key, sizeof(key)) ? table_field(table, key) : NULL;
        uint64_t kind = unpack_number(in);
        const char *leader_key = unpack_text(in, key, sizeof(key));
        struct column column = { .leader = leader_named(table, leader_key), .lane = open_lane(in) };
        if (field && (column.stored = stored_field_of(field)).kind == kind && kind &&
            (!leader_key || column.leader.kind) && unpacking->columns.count < table->field_count)
            *LIST_PUSH(unpacking->columns) = column;
    }
}

static const void *find_old_row(struct unpacking *unpacking, size_t position)
{
    struct lane *lane = &unpacking->origins;

    if (lane->row == position) {
        bool is_new = lane->flags & MARK_ABSENT;
        read_mark(lane, position + 1);
        if (is_new)
            return NULL;
        unpacking->expected += unpack_difference(&lane->values);
    }
    return unpacking->expected < section_count(unpacking->old) ? section_row(unpacking->old, unpacking->expected++)
                                                               : NULL;
}

static uint64_t difference_at(struct lane *lane, size_t position)
{
    if (lane->row != position)
        return 0;
    read_mark(lane, position + 1);
    return unpack_difference(&lane->values);
}

static void unpack_counter(struct column *column, const struct row_pair *pair)
{
    struct counter *counter = stored_counter(&column->stored, pair->row);
    const struct counter *old = stored_counter(&column->stored, pair->base);
    struct lane *lane = &column->lane;

    if (lane->flags & MARK_STATE) {
        uint64_t state = unpack_number(&lane->marks);
        *counter = (struct counter){ .known = state & 1,
                                     .has_rate = state & 2,
                                     .saturated = state & 4,
                                     .reset = state & 8,
                                     .shift = (uint8_t)MIN(state >> 4, LARGEST_SHIFT) };
    }
    counter->raw = predict_total(old, &column->leader, pair) + unpack_difference(&lane->values);
    uint64_t surprise = lane->flags & MARK_RATE ? unpack_difference(&lane->values) : 0;
    counter->raw_per_s = float_of_bits(predict_rate_bits(counter, old, &column->leader, pair) + surprise);
}

static struct value unpack_value(struct column *column, const struct row_pair *pair, char text[LONGEST_TEXT])
{
    struct unpacker *values = &column->lane.values;

    if (column->lane.flags & MARK_ABSENT)
        return ABSENT;
    if (column->stored.kind == STORED_TEXT)
        return value_of_text(column->stored.storage == STORE_NAME ? unpack_name(values)
                                                                  : unpack_text(values, text, LONGEST_TEXT));
    struct value old = stored_get(&column->stored, pair->base);
    if (column->stored.kind == STORED_WHOLE)
        return WHOLE(old.whole + unpack_difference(values));
    return REAL(float_of_bits(predict_real_bits(old, &column->leader, pair) + unpack_difference(values)));
}

static void unpack_row(struct unpacking *unpacking, const struct row *above)
{
    struct section *section = unpacking->section;
    size_t position = section->count;
    const struct row *old = find_old_row(unpacking, position), *base = old ? old : above;
    struct row *row = section_add_copy(section, base);
    char text[LONGEST_TEXT];

    row->read_ns += unpacking->step_ns += difference_at(&unpacking->read_times, position);
    row_set_lifetime(row, row_lifetime(base) + difference_at(&unpacking->lifetimes, position));
    struct row_pair pair = row_pair_of(row, base, old != NULL);
    LIST_EACH (column, unpacking->columns) {
        if (column->lane.row != position)
            continue;
        if (column->stored.kind == STORED_COUNTER)
            unpack_counter(column, &pair);
        else
            stored_put(&column->stored, section, row, unpack_value(column, &pair, text));
        read_mark(&column->lane, position + 1);
    }
}

struct section *changes_unpack(struct unpacker *in, enum table_id table, const struct section *old, size_t *room_bytes)
{
    size_t row_size = tables[table]->row_size;
    uint64_t count = unpack_number(in);

    if (count > *room_bytes / row_size) {
        *room_bytes = 0;
        return NULL;
    }
    *room_bytes -= count * row_size;
    struct unpacking unpacking = { .section = section_create(table, count), .old = old };
    void *blank = allocate(1, row_size);
    unpacking.origins = open_lane(in);
    unpacking.read_times = open_lane(in);
    unpacking.lifetimes = open_lane(in);
    open_columns(&unpacking, in);
    for (size_t i = 0; i < count && !*in->failed; i++)
        unpack_row(&unpacking, i ? section_row(unpacking.section, i - 1) : blank);
    free(unpacking.columns.items);
    free(blank);
    if (!*in->failed && !section_missing_field(unpacking.section))
        return unpacking.section;
    section_release(unpacking.section);
    return NULL;
}
