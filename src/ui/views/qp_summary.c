#include "ui/views/qp_summary.h"

#include "base/hash_map.h"
#include "ui/widgets/meters.h"

#include <stdlib.h>
#include <string.h>

static int compare_groups(const void *first, const void *second)
{
    const struct qp_group *a = first, *b = second;

    if (!a->failed != !b->failed)
        return a->failed ? -1 : 1;
    return a->qps != b->qps ? COMPARE(b->qps, a->qps) : strverscmp(a->name, b->name);
}

static void count_groups(struct qp_summary *summary, const struct list *list, enum qp_grouping grouping,
                         const struct moment *at)
{
    static const char *const keys[GROUPING_COUNT] = {
        [BY_STATE] = "state", [BY_DEVICE] = "device", [BY_OWNER] = "comm"
    };
    const struct field *field = table_field(&qps_table, keys[grouping]);
    struct map positions = { 0 };

    summary->groups[grouping].count = 0;
    for (size_t position = 0; position < list->order.count; position++) {
        const struct qp_row *qp = list_row(list, position);
        struct value value = field_value(field, qp, at);
        /* Names are interned, so their addresses serve as keys. */
        const char *name = value.type == VALUE_TEXT ? value.text : "unknown";
        uint32_t found = map_get(&positions, (uintptr_t)name);
        if (found == MAP_MISSING) {
            found = (uint32_t)summary->groups[grouping].count;
            map_put(&positions, (uintptr_t)name, found);
            *LIST_PUSH(summary->groups[grouping]) = (struct qp_group){ .name = name };
        }
        summary->groups[grouping].items[found].qps++;
        summary->groups[grouping].items[found].failed += qp_has_failed(qp);
    }
    map_clear(&positions);
    if (summary->groups[grouping].count)
        qsort(summary->groups[grouping].items, summary->groups[grouping].count, sizeof(struct qp_group),
              compare_groups);
}

void qp_summary_update(struct qp_summary *summary, const struct list *list, const struct moment *at)
{
    if (summary->updates == list->updates)
        return;
    summary->updates = list->updates;
    summary->qps = (uint32_t)list->order.count;
    summary->active = summary->failed = 0;
    for (size_t position = 0; position < list->order.count; position++) {
        const struct qp_row *qp = list_row(list, position);
        summary->active += qp->activity == QP_ACTIVE && !row_is_stale(qp, at);
        summary->failed += qp_has_failed(qp);
    }
    for (enum qp_grouping grouping = 0; grouping < GROUPING_COUNT; grouping++)
        count_groups(summary, list, grouping, at);
}

void qp_summary_free(struct qp_summary *summary)
{
    for (enum qp_grouping grouping = 0; grouping < GROUPING_COUNT; grouping++)
        free(summary->groups[grouping].items);
}

void qp_summary_draw_line(const struct qp_summary *summary, struct pen *pen)
{
    char text[VALUE_TEXT_SIZE];

    if (summary->failed)
        pen_at_end(pen, ROLE_WARNING, " %s in ERR ", value_format(text, WHOLE(summary->failed), UNIT_COUNT));
    if (summary->active)
        pen_at_end(pen, ROLE_DIM, " %s active ", value_format(text, WHOLE(summary->active), UNIT_COUNT));
}

static void draw_groups(const struct qp_summary *summary, enum qp_grouping grouping, struct rect area)
{
    enum { COUNT_WIDTH = 8 };
    static const char *const titles[GROUPING_COUNT] = {
        [BY_STATE] = "By state", [BY_DEVICE] = "By adapter", [BY_OWNER] = "By owner"
    };
    struct box box = box_draw(area, titles[grouping]);
    int hidden = (int)summary->groups[grouping].count - box.inside.height;
    char text[VALUE_TEXT_SIZE];

    if (hidden > 0)
        pen_at_end(&box.bottom, ROLE_DIM, " %d more ", hidden);
    for (size_t i = 0; i < summary->groups[grouping].count && box.inside.height > 0; i++) {
        const struct qp_group *group = &summary->groups[grouping].items[i];
        struct pen pen = pen_at(rect_take_top(&box.inside, 1), 0);
        pen_left(&pen, group->failed ? ROLE_WARNING : ROLE_TEXT, group->name, 11);
        pen_space(&pen, 1);
        bar_draw(&pen, ROLE_BAR, (double)group->qps / summary->qps, pen_room(&pen) - COUNT_WIDTH);
        pen_right(&pen, ROLE_TEXT, value_format(text, WHOLE(group->qps), UNIT_COUNT), COUNT_WIDTH);
    }
}

void qp_summary_draw(const struct qp_summary *summary, struct rect area)
{
    bool stacked = area.height * 2 > area.width;

    for (enum qp_grouping grouping = 0; grouping < GROUPING_COUNT; grouping++) {
        int left = (int)(GROUPING_COUNT - grouping), needed = (int)summary->groups[grouping].count + 2;
        draw_groups(summary, grouping,
                    !stacked   ? rect_take_left(&area, area.width / left)
                    : left > 1 ? rect_take_top(&area, MIN(needed, area.height / left))
                               : area);
    }
}
