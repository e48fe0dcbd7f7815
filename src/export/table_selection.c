#include "export/table_selection.h"

#include "model/typo_suggestions.h"

#include <errno.h>
#include <string.h>

static const char *sort_key(const struct selection *selection)
{
    return selection->sort + (*selection->sort == '+' || *selection->sort == '-');
}

static const struct field *sort_field(const struct selection *selection, const struct table *table)
{
    const struct field *field = selection->sort ? field_as_typed(table, selection->tables, sort_key(selection)) : NULL;
    return field && !(field->flags & FIELD_PRIVATE) ? field : NULL;
}

static bool check_sort(const struct selection *selection, char error[ERROR_SIZE])
{
    struct typo guess = { .typed = sort_key(selection) };

    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (selection->tables & TABLE_BIT(table) && sort_field(selection, tables[table]))
            return true;
    typo_offer_fields(&guess, selection->tables);
    if (strpbrk(guess.typed, ",:= "))
        format_into(error, ERROR_SIZE, "--sort takes one field, as in tx_bps, +tx_bps or -tx_bps, not '%s'",
                    selection->sort);
    else
        format_into(error, ERROR_SIZE, "--sort: no chosen table has a field '%s'%s", guess.typed,
                    typo_hint(&guess, ""));
    return false;
}

static bool check_filter(const struct selection *selection, char error[ERROR_SIZE])
{
    int best = 0;
    struct filter filter;

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (!(selection->tables & TABLE_BIT(table)))
            continue;
        int result = filter_parse_among(&filter, tables[table], selection->tables, selection->filter);
        if (!result)
            return true;
        /* Prefer the error from a table that has the field, since it is the most specific. */
        int rank = result == -EINVAL ? 3 : result == -ENOENT ? 2 : 1;
        if (rank > best)
            format_into(error, ERROR_SIZE, "--filter: %s", filter.error);
        best = MAX(best, rank);
    }
    return false;
}

bool selection_check(const struct selection *selection, char error[ERROR_SIZE])
{
    return (!selection->filter || check_filter(selection, error)) && (!selection->sort || check_sort(selection, error));
}

/* Returns false if the filter does not apply to this table. */
static bool filter_of(const struct selection *selection, enum table_id table, struct filter *filter)
{
    return selection->filter && selection->tables & ~selection->unfiltered & TABLE_BIT(table) &&
           filter_parse_among(filter, tables[table], selection->tables, selection->filter) == 0;
}

bool selection_suggest(const struct selection *selection, const struct snapshot *snapshot,
                       char suggestion[FILTER_ERROR_SIZE])
{
    struct filter filter;

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct section *section = filter_of(selection, table, &filter) ? snapshot->sections[table] : NULL;
        for (size_t i = 0; i < section_count(section); i++)
            if (filter_matches(&filter, section_row(section, i), &snapshot->at))
                return false;
    }
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (filter_of(selection, table, &filter) &&
            filter_suggest(&filter, snapshot->sections[table], &snapshot->at, suggestion))
            return true;
    return false;
}

bool selection_rows(const struct selection *selection, const struct snapshot *snapshot, enum table_id table,
                    row_order *order)
{
    struct query query = { .sort = sort_field(selection, tables[table]), .limit = selection->limit };
    struct filter filter;

    if (!(selection->tables & TABLE_BIT(table)) || !snapshot->sections[table])
        return false;
    if (filter_of(selection, table, &filter))
        query.filter = &filter;
    if (query.sort)
        query.descending = *selection->sort == '-' || (*selection->sort != '+' && field_sorts_descending(query.sort));
    query_run(&query, snapshot->sections[table], &snapshot->at, order);
    return true;
}
