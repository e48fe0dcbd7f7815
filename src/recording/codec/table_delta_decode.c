#include "recording/codec/table_delta.h"

#include "recording/codec/prediction.h"

#include <stdlib.h>

enum { KEY_SIZE = 64, LARGEST_SHIFT = 8, LONGEST_TEXT = 1024 };

struct delta_stream {
    struct unpacker marks, values;
    uint64_t row; /* the row of the next change; NEVER after the last */
    unsigned flags;
};

struct column {
    struct stored_field stored, reference;
    struct delta_stream stream;
};

struct delta_decoder {
    struct section *section;
    const struct section *old;
    LIST(struct column) columns;
    struct delta_stream origins, read_times, lifetimes;
    size_t expected;
    uint64_t step_ns;
};

static void read_mark(struct delta_stream *stream, uint64_t from_row)
{
    bool more = stream->marks.symbols_left;
    uint64_t mark = more ? unpack_number(&stream->marks) : 0;

    stream->row = more ? from_row + (mark >> MARK_FLAG_BITS) : NEVER;
    stream->flags = mark & ((1 << MARK_FLAG_BITS) - 1);
}

static struct delta_stream open_stream(struct unpacker *in)
{
    struct delta_stream stream = { .marks = unpack_nested(in) };

    stream.values = unpack_nested(in);
    read_mark(&stream, 0);
    return stream;
}

/* Skips the columns that this version lacks or stores as another kind. */
static void open_columns(struct delta_decoder *delta, struct unpacker *in)
{
    const struct table *table = tables[delta->section->table];
    char key[KEY_SIZE];

    while (in->symbols_left) {
        const struct field *field = unpack_text(in, key, sizeof(key)) ? table_field(table, key) : NULL;
        uint64_t kind = unpack_number(in);
        const char *reference_key = unpack_text(in, key, sizeof(key));
        struct column column = { .reference = reference_counter(table, reference_key), .stream = open_stream(in) };
        if (field && (column.stored = stored_field_of(field)).kind == kind && kind &&
            (!reference_key || column.reference.kind) && delta->columns.count < table->field_count)
            *LIST_PUSH(delta->columns) = column;
    }
}

static const void *find_old_row(struct delta_decoder *delta, size_t position)
{
    struct delta_stream *stream = &delta->origins;

    if (stream->row == position) {
        bool is_new = stream->flags & MARK_ABSENT;
        read_mark(stream, position + 1);
        if (is_new)
            return NULL;
        delta->expected += unpack_difference(&stream->values);
    }
    return delta->expected < section_count(delta->old) ? section_row(delta->old, delta->expected++) : NULL;
}

static uint64_t difference_at(struct delta_stream *stream, size_t position)
{
    if (stream->row != position)
        return 0;
    read_mark(stream, position + 1);
    return unpack_difference(&stream->values);
}

static void unpack_counter(struct column *column, const struct row_pair *pair)
{
    struct counter *counter = stored_counter(&column->stored, pair->row);
    const struct counter *old = stored_counter(&column->stored, pair->base);
    struct delta_stream *stream = &column->stream;

    if (stream->flags & MARK_STATE) {
        uint64_t state = unpack_number(&stream->marks);
        *counter = (struct counter){ .known = state & 1,
                                     .has_rate = state & 2,
                                     .saturated = state & 4,
                                     .reset = state & 8,
                                     .shift = MIN(state >> 4, LARGEST_SHIFT) & 0xf };
    }
    counter->raw = predict_total(old, &column->reference, pair) + unpack_difference(&stream->values);
    uint64_t rate_residual = stream->flags & MARK_RATE ? unpack_difference(&stream->values) : 0;
    counter->raw_per_s = float_of_bits(predict_rate_bits(counter, old, &column->reference, pair) + rate_residual);
}

static struct value unpack_value(struct column *column, const struct row_pair *pair, char text[LONGEST_TEXT])
{
    struct unpacker *values = &column->stream.values;

    if (column->stream.flags & MARK_ABSENT)
        return ABSENT;
    if (column->stored.kind == STORED_TEXT)
        return value_of_text(column->stored.storage == STORE_NAME ? unpack_name(values)
                                                                  : unpack_text(values, text, LONGEST_TEXT));
    struct value old = stored_get(&column->stored, pair->base);
    if (column->stored.kind == STORED_WHOLE)
        return WHOLE(old.whole + unpack_difference(values));
    return REAL(float_of_bits(predict_real_bits(old, &column->reference, pair) + unpack_difference(values)));
}

/* The row at that position starts as a copy of `base`. */
static void change_row(struct delta_decoder *delta, size_t position, const struct row *base, bool same_object)
{
    struct section *section = delta->section;
    struct row *row = section_row(section, position);
    char text[LONGEST_TEXT];

    row->read_ns += delta->step_ns += difference_at(&delta->read_times, position);
    row_set_lifetime(row, row_lifetime(base) + difference_at(&delta->lifetimes, position));
    struct row_pair pair = row_pair_of(row, base, same_object);
    LIST_EACH (column, delta->columns) {
        if (column->stream.row != position)
            continue;
        if (column->stored.kind == STORED_COUNTER)
            unpack_counter(column, &pair);
        else
            stored_put(&column->stored, section, row, unpack_value(column, &pair, text));
        read_mark(&column->stream, position + 1);
    }
}

static void add_row(struct delta_decoder *delta, size_t position, const struct row *blank)
{
    const struct row *old = find_old_row(delta, position);
    const struct row *base = old ? old : position ? section_row(delta->section, position - 1) : blank;

    section_add_copy(delta->section, base);
    change_row(delta, position, base, old != NULL);
}

/* Fresh memory for a large table costs more than decoding it. Rows that own text would pile up their old texts. */
static bool can_change_in_place(const struct delta_decoder *delta, size_t count)
{
    const struct section *old = delta->old;
    return old && old->references == 1 && old->count == count && delta->origins.row == NEVER && !old->first_owned;
}

struct section *table_delta_decode(struct unpacker *in, enum table_id table, const struct section *old, bool may_reuse,
                                   size_t *room_bytes)
{
    size_t row_size = tables[table]->row_size;
    uint64_t count = unpack_number(in);

    if (count > *room_bytes / row_size) {
        *room_bytes = 0;
        return NULL;
    }
    *room_bytes -= count * row_size;
    struct delta_decoder delta = { .old = old, .origins = open_stream(in) };
    bool in_place = may_reuse && can_change_in_place(&delta, count);
    void *spare_row = allocate(1, row_size);
    delta.section = in_place ? (struct section *)section_hold(old) : section_create(table, count);
    delta.read_times = open_stream(in);
    delta.lifetimes = open_stream(in);
    open_columns(&delta, in);
    for (size_t i = 0; i < count && !*in->failed; i++) {
        if (in_place)
            change_row(&delta, i, memcpy(spare_row, section_row(old, i), row_size), true);
        else
            add_row(&delta, i, spare_row);
    }
    free(delta.columns.items);
    free(spare_row);
    if (!*in->failed && !section_missing_field(delta.section))
        return delta.section;
    section_release(delta.section);
    return NULL;
}
