#include "export/selection.h"

#include <errno.h>
#include <string.h>

static const char *sort_key(const struct selection *selection)
{
    return selection->sort + (*selection->sort == '+' || *selection->sort == '-');
}

static const struct field *sort_field(const struct selection *selection, const struct table *table)
{
    const struct field *field = selection->sort ? table_field(table, sort_key(selection)) : NULL;
    return field && !(field->flags & FIELD_SCREEN_ONLY) ? field : NULL;
}

bool selection_check(const struct selection *selection, char error[ERROR_SIZE])
{
    bool filters = !selection->filter, sorts = !selection->sort;
    int telling = 0;
    struct filter filter;

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (!(selection->tables & TABLE_BIT(table)))
            continue;
        sorts |= sort_field(selection, tables[table]) != NULL;
        int result = filters ? 0 : filter_parse(&filter, tables[table], selection->filter);
        filters = !result;
        /* A table that has the field knows best what is wrong. */
        if (result && telling != -EINVAL) {
            bool one_table = selection->tables == TABLE_BIT(table);
            format_into(error, ERROR_SIZE, "--filter: %s",
                        result == -ENOENT && !one_table ? "no table has all the fields that it names" : filter.error);
            telling = result;
        }
    }
    if (filters && !sorts)
        format_into(error, ERROR_SIZE, "--sort: no chosen table has a field '%s'", sort_key(selection));
    return filters && sorts;
}

bool selection_rows(const struct selection *selection, const struct snapshot *snapshot, enum table_id table,
                    row_order *order)
{
    struct query query = { .sort = sort_field(selection, tables[table]), .limit = selection->limit };
    struct filter filter;

    if (!(selection->tables & TABLE_BIT(table)) || !snapshot->sections[table])
        return false;
    if (selection->filter && !(selection->unfiltered & TABLE_BIT(table)) &&
        filter_parse(&filter, tables[table], selection->filter) == 0)
        query.filter = &filter;
    if (query.sort)
        query.descending = *selection->sort == '-' || (*selection->sort != '+' && field_sorts_descending(query.sort));
    query_run(&query, snapshot->sections[table], &snapshot->at, order);
    return true;
}
