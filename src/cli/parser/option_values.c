/* Reading the values of options: numbers, times and names of tables. */
#include "base/glob.h"
#include "base/text.h"
#include "cli/parser/parser.h"
#include "model/time_parse.h"
#include "model/typo_suggestions.h"

#include <string.h>

uint64_t option_number(const char *option, const char *value, uint64_t least, uint64_t most)
{
    uint64_t number;

    if (!text_to_number(value, &number) || number < least || number > most)
        cli_refuse("%s needs a whole number from %ju to %ju, not '%s'", option, (uintmax_t)least, (uintmax_t)most,
                   value);
    return number;
}

const char *option_time(const char *option, const char *value)
{
    if (!time_parse_within(value, time_wall_ns(), time_wall_ns(), &(uint64_t){ 0 }))
        cli_refuse("%s: '%s' is not a time such as " TIME_EXAMPLES, option, value);
    return value;
}

uint64_t option_seconds(const char *option, const char *value, double least, double most)
{
    struct value parsed = value_parse(value, UNIT_SECONDS);
    double seconds = value_number(parsed);

    if (!parsed.type || seconds < least || seconds > most)
        cli_refuse("%s needs seconds from %g to %g, not '%s'", option, least, most, value);
    return (uint64_t)(seconds * (double)SECOND + 0.5);
}

enum table_id option_table(const char *option, const char *value)
{
    struct typo guess = { .typed = value };
    enum table_id table = table_as_typed(&guess);

    if (table == TABLE_COUNT)
        cli_refuse("%s: there is no table '%s'%s", option, value,
                   strpbrk(value, ",*?") ? "; name one table here" : typo_hint(&guess, "; rdmatop --help lists them"));
    return table;
}

static table_set tables_matching(const char *option, const char *glob)
{
    table_set found = 0;

    for (enum table_id id = 0; id < TABLE_COUNT; id++)
        if (!(tables[id]->flags & TABLE_INTERNAL) && glob_matches(glob, tables[id]->name, 0))
            found |= TABLE_BIT(id);
    if (!found)
        cli_refuse("%s: no table matches '%s'; rdmatop --help lists them", option, glob);
    return found;
}

table_set option_tables(const char *option, const char *list, bool *has_default)
{
    table_set found = 0;
    char name[64];

    item_next(&list, ", ", name, sizeof(name));
    do {
        if (strcmp(name, "default") == 0)
            *has_default = true;
        else
            found |= is_glob(name) ? tables_matching(option, name) : TABLE_BIT(option_table(option, name));
    } while (item_next(&list, ", ", name, sizeof(name)));
    return found;
}
