#include "recording/codec/table_delta.h"

#include "base/hash_map.h"
#include "recording/codec/prediction.h"

#include <stdlib.h>

/* The changes to one field of every row: which rows, and their values. */
struct lane {
    struct packer marks, values;
    size_t next_row;
};

struct column {
    struct stored_field stored, leader;
    struct lane lane;
};

struct packing {
    const struct table *table;
    const struct section *old;
    struct column *columns;
    uint64_t *words; /* for each column, the words of a row on which it depends */
    size_t column_count;
    uint64_t key_words;
    struct lane origins, read_times, lifetimes;
    size_t expected; /* the old row after the last that was matched */
    struct map by_identity;
    uint64_t step_ns;
};

/* A bit for each 8 bytes of a row. Long rows wrap around, which only costs needless comparisons. */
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

static void list_columns(struct packing *packing)
{
    const struct table *table = packing->table;

    packing->columns = allocate(table->field_count, sizeof(*packing->columns));
    packing->words = allocate(table->field_count, sizeof(*packing->words));
    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++) {
        struct stored_field stored = stored_field_of(field);
        uint64_t words = stored.storage == STORE_DERIVED ? UINT64_MAX : words_of(stored.offset, MAX(stored.size, 1));
        words |= stored.known_bit ? words_of(offsetof(struct row, known), 1) : 0;
        packing->key_words |= field->flags & FIELD_KEY ? words : 0;
        bool wanted = stored.kind;
        for (size_t i = 0; stored.kind == STORED_COUNTER && i < packing->column_count; i++)
            wanted &=
                packing->columns[i].stored.kind != STORED_COUNTER || packing->columns[i].stored.offset != stored.offset;
        if (wanted) {
            packing->words[packing->column_count] = words;
            packing->columns[packing->column_count++] =
                (struct column){ .stored = stored, .leader = leader_named(table, field->follows) };
        }
    }
}

static void mark(struct lane *lane, size_t position, unsigned flags)
{
    pack_number(&lane->marks, (position - lane->next_row) << MARK_FLAG_BITS | flags);
    lane->next_row = position + 1;
}

/* The same object's row in the old section, if any. Most often it is the next in order. */
static const void *find_old_row(struct packing *packing, const void *row, size_t position, uint64_t *differing)
{
    const struct table *table = packing->table;
    const void *old =
        packing->expected < section_count(packing->old) ? section_row(packing->old, packing->expected) : NULL;

    if (old) {
        *differing = differing_words(row, old, table->row_size);
        if (!(*differing & packing->key_words) || table_identity(table, row) == table_identity(table, old)) {
            packing->expected++;
            return old;
        }
    }
    if (!section_count(packing->old))
        return NULL;
    for (size_t i = packing->by_identity.count ? packing->old->count : 0; i < packing->old->count; i++)
        map_put(&packing->by_identity, table_identity(table, section_row(packing->old, i)), i);
    uint32_t found = map_get(&packing->by_identity, table_identity(table, row));
    if (old || found != MAP_MISSING)
        mark(&packing->origins, position, found == MAP_MISSING ? MARK_ABSENT : 0);
    if (found == MAP_MISSING)
        return NULL;
    pack_difference(&packing->origins.values, found - packing->expected);
    packing->expected = found + 1;
    old = section_row(packing->old, found);
    *differing = differing_words(row, old, table->row_size);
    return old;
}

static void pack_head(struct packing *packing, const struct row *row, const struct row *base, size_t position)
{
    uint64_t step_ns = row->read_ns - base->read_ns;

    if (step_ns != packing->step_ns) {
        mark(&packing->read_times, position, 0);
        pack_difference(&packing->read_times.values, step_ns - packing->step_ns);
        packing->step_ns = step_ns;
    }
    if (row_lifetime(row) != row_lifetime(base)) {
        mark(&packing->lifetimes, position, 0);
        pack_difference(&packing->lifetimes.values, row_lifetime(row) - row_lifetime(base));
    }
}

static void pack_counter(struct column *column, const struct row_pair *pair, size_t position)
{
    const struct counter *counter = stored_counter(&column->stored, pair->row),
                         *old = stored_counter(&column->stored, pair->base);
    bool restated = counter_state(counter) != counter_state(old);
    uint64_t rate_bits = float_bits(counter->raw_per_s);

    if (!restated && counter->raw == old->raw && rate_bits == float_bits(old->raw_per_s))
        return;
    uint64_t rate_surprise = rate_bits - predict_rate_bits(counter, old, &column->leader, pair);
    mark(&column->lane, position, (restated ? MARK_STATE : 0) | (rate_surprise ? MARK_RATE : 0));
    if (restated)
        pack_number(&column->lane.marks, counter_state(counter));
    pack_difference(&column->lane.values, counter->raw - predict_total(old, &column->leader, pair));
    if (rate_surprise)
        pack_difference(&column->lane.values, rate_surprise);
}

static void pack_value(struct column *column, const struct row_pair *pair, size_t position)
{
    struct value value = stored_get(&column->stored, pair->row), old = stored_get(&column->stored, pair->base);
    struct packer *values = &column->lane.values;

    if (value.type == old.type &&
        (value.type == VALUE_TEXT ? strcmp(value.text, old.text) == 0 : value.whole == old.whole))
        return;
    mark(&column->lane, position, value.type ? 0 : MARK_ABSENT);
    if (value.type == VALUE_TEXT)
        pack_text(values, value.text);
    else if (value.type == VALUE_REAL)
        pack_difference(values, float_bits((float)value.real) - predict_real_bits(old, &column->leader, pair));
    else if (value.type)
        pack_difference(values, value.whole - old.whole);
}

static void pack_row(struct packing *packing, const void *row, const void *above, size_t position)
{
    uint64_t differing = 0;
    const void *old = find_old_row(packing, row, position, &differing);
    struct row_pair pair = row_pair_of(row, old ? old : above, old != NULL);

    if (!old)
        differing = differing_words(row, above, packing->table->row_size);
    pack_head(packing, row, pair.base, position);
    for (size_t i = 0; i < packing->column_count; i++) {
        if (!(differing & packing->words[i]))
            continue;
        if (packing->columns[i].stored.kind == STORED_COUNTER)
            pack_counter(&packing->columns[i], &pair, position);
        else
            pack_value(&packing->columns[i], &pair, position);
    }
}

static void finish_lane(struct packer *out, struct lane *lane)
{
    pack_part(out, &lane->marks);
    pack_part(out, &lane->values);
    packer_free(&lane->marks);
    packer_free(&lane->values);
}

void changes_pack(struct packer *out, const struct section *section, const struct section *old)
{
    struct packing packing = { .table = tables[section->table], .old = old };
    void *blank = allocate(1, packing.table->row_size);

    list_columns(&packing);
    for (size_t i = 0; i < section->count; i++)
        pack_row(&packing, section_row(section, i), i ? section_row(section, i - 1) : blank, i);
    pack_number(out, section->count);
    finish_lane(out, &packing.origins);
    finish_lane(out, &packing.read_times);
    finish_lane(out, &packing.lifetimes);
    for (struct column *column = packing.columns; column < packing.columns + packing.column_count; column++) {
        if (!column->lane.marks.symbols.count)
            continue;
        pack_text(out, column->stored.field->key);
        pack_number(out, column->stored.kind);
        pack_text(out, column->leader.kind ? column->leader.field->key : NULL);
        finish_lane(out, &column->lane);
    }
    map_clear(&packing.by_identity);
    free(packing.columns);
    free(packing.words);
    free(blank);
}
