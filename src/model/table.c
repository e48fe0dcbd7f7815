#include "model/table.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define TABLE_ADDRESS(id, name) [id] = &(name),
const struct table *const tables[TABLE_COUNT] = { ALL_TABLES(TABLE_ADDRESS) };

enum table_id table_named(const char *name)
{
    enum table_id id = 0;
    while (id < TABLE_COUNT && (tables[id]->flags & TABLE_INTERNAL || strcmp(tables[id]->name, name) != 0))
        id++;
    return id;
}

table_set tables_flagged(unsigned flags)
{
    table_set set = 0;
    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        if (tables[id]->flags & flags)
            set |= TABLE_BIT(id);
    return set;
}

const struct field *table_field(const struct table *table, const char *key)
{
    TABLE_EACH_FIELD (field, table)
        if (strcasecmp(field->key, key) == 0)
            return field;
    return NULL;
}

uint64_t table_identity(const struct table *table, const void *row)
{
    uint64_t identity = 0;

    TABLE_EACH_FIELD (field, table) {
        if (!(field->flags & FIELD_KEY))
            continue;
        struct value value = field_value(field, row, &(struct moment){ 0 });
        identity = hash_mix(identity ^ (value.type == VALUE_TEXT ? text_hash(value.text) : value.whole));
        identity += !value.type; /* no priority is not priority 0 */
    }
    return identity;
}

/* Blocks never move, since rows point into them. */
struct text_block {
    struct text_block *next;
    size_t used;
    char bytes[4080];
};

static void reserve(struct section *section, size_t capacity)
{
    section->capacity = capacity;
    section->rows = reallocate(section->rows, capacity, tables[section->table]->row_size);
}

struct section *section_create(enum table_id table, size_t expected_rows)
{
    struct section *section = NEW(struct section);
    atomic_init(&section->references, 1);
    section->table = table;
    reserve(section, expected_rows);
    TABLE_EACH_FIELD (field, tables[table]) {
        if (field->storage == STORE_OWNED_TEXT) {
            section->first_owned = section->first_owned ? section->first_owned : field;
            section->end_owned = field + 1;
        }
    }
    return section;
}

void *section_add(struct section *section)
{
    section->rows = list_make_room(section->rows, section->count, &section->capacity, tables[section->table]->row_size);
    return section_row(section, section->count++);
}

struct owned_text section_own_text(struct section *section, const char *text)
{
    struct text_block *block = section->text_blocks;

    if (!text || !*text)
        return (struct owned_text){ NULL };
    if (!block || block->used + OWNED_TEXT_SIZE > sizeof(block->bytes)) {
        block = NEW(struct text_block);
        block->next = section->text_blocks;
        section->text_blocks = block;
        section->text_bytes += sizeof(*block);
    }
    char *copy = format_into(block->bytes + block->used, OWNED_TEXT_SIZE, "%s", text);
    block->used += strlen(copy) + 1;
    return (struct owned_text){ copy };
}

static void *copy_owned_text(struct section *section, char *row)
{
    for (const struct field *field = section->first_owned; field != section->end_owned; field++) {
        struct owned_text *owned = field->storage == STORE_OWNED_TEXT ? (void *)(row + field->offset) : NULL;
        if (owned && owned->text)
            *owned = section_own_text(section, owned->text);
    }
    return row;
}

void *section_add_copy(struct section *section, const void *row)
{
    void *copy = section->count < section->capacity ? section_row(section, section->count++) : section_add(section);
    return copy_owned_text(section, memcpy(copy, row, tables[section->table]->row_size));
}

void section_append(struct section *section, const struct section *more)
{
    if (!section_count(more))
        return;
    if (section->count + more->count > section->capacity)
        reserve(section, MAX(section->count + more->count, section->capacity * 2));
    for (size_t i = 0; i < more->count; i++)
        section_add_copy(section, section_row(more, i));
}

const struct section *section_slice(const struct section *whole, size_t first, size_t count)
{
    struct section *slice = NEW(struct section);

    atomic_init(&slice->references, 1);
    slice->table = whole->table;
    slice->count = count;
    slice->rows = section_row(whole, first);
    slice->whole = section_hold(whole);
    return slice;
}

/* Only the reference count changes after publication, hence the casts. */
const struct section *section_hold(const struct section *section)
{
    if (section)
        atomic_fetch_add(&((struct section *)section)->references, 1);
    return section;
}

static void free_section(const struct section *section)
{
    for (struct text_block *block = section->text_blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    if (!section->whole)
        free(section->rows);
    free((struct section *)section);
}

void section_release(const struct section *section)
{
    while (section && atomic_fetch_sub(&((struct section *)section)->references, 1) == 1) {
        const struct section *whole = section->whole;
        free_section(section);
        section = whole;
    }
}

void section_replace(const struct section **slot, const struct section *fresh)
{
    section_release(*slot);
    *slot = fresh;
}

void section_keep(const struct section **slot, bool (*keeps)(const void *row, const void *context), const void *context)
{
    size_t count = section_count(*slot), first_dropped = 0;

    while (first_dropped < count && keeps(section_row(*slot, first_dropped), context))
        first_dropped++;
    if (first_dropped == count)
        return;
    struct section *kept = section_create((*slot)->table, first_dropped);
    for (size_t i = 0; i < count; i++)
        if (i < first_dropped || (i > first_dropped && keeps(section_row(*slot, i), context)))
            section_add_copy(kept, section_row(*slot, i));
    section_replace(slot, kept);
}
