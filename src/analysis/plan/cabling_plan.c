#include "analysis/plan/cabling_plan.h"

#include <stdlib.h>
#include <string.h>

bool plan_fail(const struct cabling_plan *plan, size_t line, char error[ERROR_SIZE], const char *format, ...)
{
    char raw[ERROR_SIZE], clean[ERROR_SIZE];
    va_list values;

    va_start(values, format);
    vformat_into(raw, sizeof(raw), format, values);
    va_end(values);
    format_into(error, ERROR_SIZE, "%s:%zu: %s", plan->path, line, text_clean(clean, sizeof(clean), raw, sizeof(raw)));
    return false;
}

static bool is_aggregation_node(const struct planned_end *end)
{
    return end->name && strstr(end->name, "Aggregation Node");
}

/* An aggregation node is inside its switch, so no cable leads to it. */
void plan_add(struct cabling_plan *plan, struct planned_end near, struct planned_end far, size_t line)
{
    if (!is_aggregation_node(&near) && !is_aggregation_node(&far))
        *LIST_PUSH(plan->cables) = (struct planned_cable){ .ends = { near, far }, .line = line };
}

bool plan_parse(struct cabling_plan *plan, char *text, char error[ERROR_SIZE])
{
    bool is_dump = plan_is_from_ibnetdiscover(text);

    if (!(is_dump ? plan_parse_ibnetdiscover(plan, text, error) : plan_parse_csv(plan, text, error)))
        return false;
    if (!plan->cables.count)
        format_into(error, ERROR_SIZE, "%s lists no cables%s", plan->path,
                    is_dump ? "; run ibnetdiscover without -l, -H, -S or -R" : "");
    return plan->cables.count;
}

void plan_free(struct cabling_plan *plan)
{
    free(plan->cables.items);
}
