#include "recording/codec/table_delta.h"

#include "base/hash_map.h"
#include "recording/codec/prediction.h"

#include <stdlib.h>

/* The changes to one field: `marks` says which rows changed, and `values` how. */
struct delta_stream {
    struct packer marks, values;
    size_t next_row;
};

struct column {
    struct stored_field stored, reference;
    struct delta_stream stream;
};

struct delta_encoder {
    const struct table *table;
    const struct section *old;
    struct column *columns;
    uint64_t *words; /* for each column, a mask of the words of a row that it depends on */
    size_t column_count;
    uint64_t key_words;
    struct delta_stream origins, read_times, lifetimes;
    size_t expected; /* the old row after the last that was matched */
    struct map by_identity;
    uint64_t step_ns;
};

/* Returns a mask with a bit for each 8 bytes of a row. Long rows wrap around, which only costs extra comparisons. */
static uint64_t words_of(size_t offset, size_t size)
{
    uint64_t words = 0;
    for (size_t word = offset / 8; word <= (offset + size - 1) / 8; word++)
        words |= UINT64_C(1) << word % 64;
    return words;
}

static uint64_t differing_words(const char *a, const char *b, size_t size)
{
    uint64_t words = 0;
    for (size_t word = 0; word < size / 8; word++)
        words |= (uint64_t)(memcmp(a + word * 8, b + word * 8, 8) != 0) << word % 64;
    return words;
}

static void list_columns(struct delta_encoder *delta)
{
    const struct table *table = delta->table;

    delta->columns = allocate(table->field_count, sizeof(*delta->columns));
    delta->words = allocate(table->field_count, sizeof(*delta->words));
    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++) {
        struct stored_field stored = stored_field_of(field);
        uint64_t words = stored.storage == STORE_DERIVED ? UINT64_MAX : words_of(stored.offset, MAX(stored.size, 1));
        words |= stored.known_bit ? words_of(offsetof(struct row, known), 1) : 0;
        delta->key_words |= field->flags & FIELD_KEY ? words : 0;
        bool wanted = stored.kind;
        for (size_t i = 0; stored.kind == STORED_COUNTER && i < delta->column_count; i++)
            wanted &=
                delta->columns[i].stored.kind != STORED_COUNTER || delta->columns[i].stored.offset != stored.offset;
        if (wanted) {
            delta->words[delta->column_count] = words;
            delta->columns[delta->column_count++] =
                (struct column){ .stored = stored, .reference = reference_counter(table, field->follows) };
        }
    }
}

static void mark(struct delta_stream *stream, size_t position, unsigned flags)
{
    pack_number(&stream->marks, (position - stream->next_row) << MARK_FLAG_BITS | flags);
    stream->next_row = position + 1;
}

/* Returns the same object's row in the old section, or NULL. It is usually the next in order. */
static const void *find_old_row(struct delta_encoder *delta, const void *row, size_t position, uint64_t *differing)
{
    const struct table *table = delta->table;
    const void *old = delta->expected < section_count(delta->old) ? section_row(delta->old, delta->expected) : NULL;

    if (old) {
        *differing = differing_words(row, old, table->row_size);
        if (!(*differing & delta->key_words) || table_identity(table, row) == table_identity(table, old)) {
            delta->expected++;
            return old;
        }
    }
    if (!section_count(delta->old))
        return NULL;
    for (size_t i = delta->by_identity.count ? delta->old->count : 0; i < delta->old->count; i++)
        map_put(&delta->by_identity, table_identity(table, section_row(delta->old, i)), i);
    uint32_t found = map_get(&delta->by_identity, table_identity(table, row));
    if (old || found != MAP_MISSING)
        mark(&delta->origins, position, found == MAP_MISSING ? MARK_ABSENT : 0);
    if (found == MAP_MISSING)
        return NULL;
    pack_difference(&delta->origins.values, found - delta->expected);
    delta->expected = found + 1;
    old = section_row(delta->old, found);
    *differing = differing_words(row, old, table->row_size);
    return old;
}

static void pack_row_times(struct delta_encoder *delta, const struct row *row, const struct row *base, size_t position)
{
    uint64_t step_ns = row->read_ns - base->read_ns;

    if (step_ns != delta->step_ns) {
        mark(&delta->read_times, position, 0);
        pack_difference(&delta->read_times.values, step_ns - delta->step_ns);
        delta->step_ns = step_ns;
    }
    if (row_lifetime(row) != row_lifetime(base)) {
        mark(&delta->lifetimes, position, 0);
        pack_difference(&delta->lifetimes.values, row_lifetime(row) - row_lifetime(base));
    }
}

static void pack_counter(struct column *column, const struct row_pair *pair, size_t position)
{
    const struct counter *counter = stored_counter(&column->stored, pair->row),
                         *old = stored_counter(&column->stored, pair->base);
    bool state_changed = counter_state(counter) != counter_state(old);
    uint64_t rate_bits = float_bits(counter->raw_per_s);

    if (!state_changed && counter->raw == old->raw && rate_bits == float_bits(old->raw_per_s))
        return;
    uint64_t rate_residual = rate_bits - predict_rate_bits(counter, old, &column->reference, pair);
    mark(&column->stream, position, (state_changed ? MARK_STATE : 0) | (rate_residual ? MARK_RATE : 0));
    if (state_changed)
        pack_number(&column->stream.marks, counter_state(counter));
    pack_difference(&column->stream.values, counter->raw - predict_total(old, &column->reference, pair));
    if (rate_residual)
        pack_difference(&column->stream.values, rate_residual);
}

static void pack_value(struct column *column, const struct row_pair *pair, size_t position)
{
    struct value value = stored_get(&column->stored, pair->row), old = stored_get(&column->stored, pair->base);
    struct packer *values = &column->stream.values;

    if (value.type == old.type &&
        (value.type == VALUE_TEXT ? strcmp(value.text, old.text) == 0 : value.whole == old.whole))
        return;
    mark(&column->stream, position, value.type ? 0 : MARK_ABSENT);
    if (value.type == VALUE_TEXT)
        pack_text(values, value.text);
    else if (value.type == VALUE_REAL)
        pack_difference(values, float_bits((float)value.real) - predict_real_bits(old, &column->reference, pair));
    else if (value.type)
        pack_difference(values, value.whole - old.whole);
}

static void pack_row(struct delta_encoder *delta, const void *row, const void *above, size_t position)
{
    uint64_t differing = 0;
    const void *old = find_old_row(delta, row, position, &differing);
    struct row_pair pair = row_pair_of(row, old ? old : above, old != NULL);

    if (!old)
        differing = differing_words(row, above, delta->table->row_size);
    pack_row_times(delta, row, pair.base, position);
    for (size_t i = 0; i < delta->column_count; i++) {
        if (!(differing & delta->words[i]))
            continue;
        if (delta->columns[i].stored.kind == STORED_COUNTER)
            pack_counter(&delta->columns[i], &pair, position);
        else
            pack_value(&delta->columns[i], &pair, position);
    }
}

static void finish_stream(struct packer *out, struct delta_stream *stream)
{
    pack_nested(out, &stream->marks);
    pack_nested(out, &stream->values);
    packer_free(&stream->marks);
    packer_free(&stream->values);
}

void table_delta_encode(struct packer *out, const struct section *section, const struct section *old)
{
    struct delta_encoder delta = { .table = tables[section->table], .old = old };
    void *blank = allocate(1, delta.table->row_size);

    list_columns(&delta);
    for (size_t i = 0; i < section->count; i++)
        pack_row(&delta, section_row(section, i), i ? section_row(section, i - 1) : blank, i);
    pack_number(out, section->count);
    finish_stream(out, &delta.origins);
    finish_stream(out, &delta.read_times);
    finish_stream(out, &delta.lifetimes);
    for (struct column *column = delta.columns; column < delta.columns + delta.column_count; column++) {
        if (!column->stream.marks.symbols.count)
            continue;
        pack_text(out, column->stored.field->key);
        pack_number(out, column->stored.kind);
        pack_text(out, column->reference.kind ? column->reference.field->key : NULL);
        finish_stream(out, &column->stream);
    }
    map_clear(&delta.by_identity);
    free(delta.columns);
    free(delta.words);
    free(blank);
}
