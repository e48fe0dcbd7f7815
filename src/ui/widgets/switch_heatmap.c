#include "ui/widgets/switch_heatmap.h"

#include "base/text.h"
#include "ui/ui.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    TIER_LABEL_WIDTH = 6,
    MOST_RAILS = 16,
    CELLS_IN_GROUP = 10,
    WIDEST_CELL = 5,
    LEAST_NAMED_BLOCK = 7,
    FIRST_NAME_WIDTH = 10
};

/* A tier is one block of cells, or a block for each rail, side by side. */
struct tier {
    size_t starts[MOST_RAILS + 1]; /* the position of each block's first switch, and the end of the last */
    int blocks, block_width, cells_across;
    int lines, heading_lines;
};

static struct heatmap_row *row_at(const struct port_heatmap *map, size_t position)
{
    return &map->rows.items[map->row_at_position[position]];
}

static int divide_up(int number, int by)
{
    return (number + by - 1) / by;
}

static bool starts_rail(const struct port_heatmap *map, size_t position)
{
    const char *rail = row_at(map, position)->rail, *before = row_at(map, position - 1)->rail;
    return rail && before ? strcmp(rail, before) != 0 : rail != before;
}

/* Divides the tier that ends before `end` into its rails, unless there are more than `most`. */
static void find_blocks(const struct port_heatmap *map, size_t end, int most, struct tier *tier)
{
    size_t start = end - 1;

    while (start && row_at(map, start - 1)->tier == row_at(map, start)->tier)
        start--;
    *tier = (struct tier){ .starts = { start }, .blocks = 1 };
    for (size_t position = start + 1; position < end; position++) {
        if (!starts_rail(map, position))
            continue;
        if (tier->blocks >= most) {
            tier->blocks = 1;
            break;
        }
        tier->starts[tier->blocks++] = position;
    }
    tier->starts[tier->blocks] = end;
}

static struct tier tier_before(const struct port_heatmap *map, size_t end, struct switch_layout layout)
{
    int room = MAX(layout.width - TIER_LABEL_WIDTH, 1), largest = 1;
    struct tier tier;

    layout.cell = MAX(layout.cell, 1);
    find_blocks(map, end, MIN(MOST_RAILS, room / (layout.cell + 1)), &tier);
    for (int block = 0; block < tier.blocks; block++)
        largest = MAX(largest, divide_up((int)(tier.starts[block + 1] - tier.starts[block]), layout.switches_in_cell));
    if (tier.blocks > 1) {
        tier.block_width = (room + 1) / tier.blocks;
        tier.cells_across = (tier.block_width - 1) / layout.cell;
        tier.block_width = MIN(tier.block_width, MAX(largest * layout.cell, LEAST_NAMED_BLOCK) + 3);
        tier.heading_lines = tier.block_width >= LEAST_NAMED_BLOCK;
    } else {
        int groups = (room + 1) / (CELLS_IN_GROUP * layout.cell + 1);
        tier.cells_across = layout.has_gaps && groups ? groups * CELLS_IN_GROUP : room / layout.cell;
    }
    tier.cells_across = MAX(tier.cells_across, 1);
    tier.lines = divide_up(largest, tier.cells_across * layout.halves);
    return tier;
}

static struct switch_layout measured(const struct port_heatmap *map, struct switch_layout layout)
{
    layout.height = 0;
    for (size_t end = map->rows.count; end;) {
        struct tier tier = tier_before(map, end, layout);
        end = tier.starts[0];
        layout.height += tier.heading_lines + tier.lines + (end && layout.is_spaced);
    }
    return layout;
}

struct switch_layout switch_heatmap_layout(const struct port_heatmap *map, int width, int most_lines)
{
    struct switch_layout layout = { .width = width, .cell = 1, .halves = 1, .switches_in_cell = 1, .has_gaps = true };
    int least = measured(map, layout).height;

    /* Wide cells are worth having only while they leave most of the screen to the ports. */
    for (layout.cell = WIDEST_CELL; layout.cell > 1; layout.cell--) {
        layout = measured(map, layout);
        if (layout.height <= MIN(most_lines, layout.cell > 2 ? least : MAX(least, most_lines * 3 / 4)))
            break;
    }
    layout = measured(map, layout);
    layout.is_spaced = layout.height > HEATMAP_TIERS && layout.height + 2 <= most_lines;
    layout = measured(map, layout);
    while (layout.height > most_lines && (size_t)layout.switches_in_cell < map->rows.count) {
        if (layout.is_spaced)
            layout.is_spaced = false;
        else if (layout.has_gaps)
            layout.has_gaps = false;
        else if (layout.halves == 1 && pen_has_ramps())
            layout.halves = 2;
        else
            layout.switches_in_cell += 1 + layout.switches_in_cell / 4;
        layout = measured(map, layout);
    }
    return layout;
}

/* What one cell shows of the switches in it. */
struct switch_cell {
    const struct heatmap_row *worst; /* NULL beyond the end of the block */
    bool has_cursor;
};

static struct switch_cell gather_cell(struct port_heatmap *map, size_t from, size_t end, int x, int y)
{
    struct switch_cell cell = { 0 };

    for (size_t position = from; position < end; position++) {
        struct heatmap_row *row = row_at(map, position);
        row->x = x;
        row->y = y;
        cell.has_cursor |= row == &map->rows.items[map->cursor];
        if (!cell.worst || row->mark < cell.worst->mark ||
            (row->mark == cell.worst->mark && row->worst_rank > cell.worst->worst_rank))
            cell.worst = row;
    }
    return cell;
}

static struct switch_cell worse_of(struct switch_cell upper, struct switch_cell lower)
{
    bool lower_wins =
        lower.worst && (lower.worst->mark != upper.worst->mark ? lower.worst->mark < upper.worst->mark
                                                               : lower.worst->worst_rank > upper.worst->worst_rank);
    return (struct switch_cell){ .worst = lower_wins ? lower.worst : upper.worst,
                                 .has_cursor = upper.has_cursor || lower.has_cursor };
}

/* Half cells touch, so the quiet ones form a chequerboard by which they can be counted. */
static enum role half_role(struct switch_cell cell, bool is_shaded)
{
    if (!cell.worst)
        return ROLE_BACKGROUND;
    if (cell.has_cursor)
        return ROLE_ACCENT;
    return heat_level(cell.worst->worst) ? heat_role(cell.worst->worst) : is_shaded ? ROLE_TRACK_SHADE : ROLE_TRACK;
}

static bool is_plain_colour(struct switch_cell cell)
{
    return !cell.worst || (cell.worst->mark == NO_MARK && heat_scale_of(cell.worst->worst));
}

static heat_marks draw_block_line(struct ui *ui, struct port_heatmap *map, struct pen *pen, const struct tier *tier,
                                  int block, int line, struct switch_layout layout, struct heatmap_focus focus)
{
    size_t end = tier->starts[block + 1], in_cell = (size_t)layout.switches_in_cell;
    heat_marks drawn = 0;

    for (int column = 0; column < tier->cells_across; column++) {
        struct switch_cell halves[2] = { 0 };
        pen_space(pen, layout.has_gaps && tier->blocks == 1 && column && column % CELLS_IN_GROUP == 0);
        for (int half = 0; half < layout.halves; half++) {
            size_t from =
                tier->starts[block] + in_cell * (size_t)((line * layout.halves + half) * tier->cells_across + column);
            halves[half] = gather_cell(map, from, MIN(from + in_cell, end), pen->x, 2 * pen->y + half);
        }
        if (!halves[0].worst)
            break;
        struct switch_cell whole = worse_of(halves[0], halves[1]);
        ui_add_hotspot(ui, (struct hotspot){ .area = { pen->x, pen->y, layout.cell, 1 },
                                             .click = focus.click,
                                             .number = (int)(whole.worst - map->rows.items) * PORT_NUMBERS });
        if (layout.halves == 2 && is_plain_colour(halves[0]) && is_plain_colour(halves[1])) {
            struct pen cell = pen_split(pen, 1);
            cell.background = half_role(halves[1], column % 2 == 0);
            pen_glyph(&cell, half_role(halves[0], column % 2), L'▀', 1);
        } else {
            drawn |= heatmap_draw_cell(pen, whole.worst->worst, whole.worst->mark, layout.cell, whole.has_cursor);
        }
    }
    return drawn;
}

static const char *tier_name(char out[VALUE_TEXT_SIZE], uint32_t tier)
{
    static const char *const names[] = { "other", "leaf", "spine", "core" };
    return tier < ARRAY_LEN(names) ? names[tier] : format_into(out, VALUE_TEXT_SIZE, "tier%u", tier);
}

static heat_marks draw_tier(struct ui *ui, struct port_heatmap *map, struct rect *area, const struct tier *tier,
                            struct switch_layout layout, struct heatmap_focus focus)
{
    char text[VALUE_TEXT_SIZE], label[SWITCH_LABEL_SIZE];
    heat_marks drawn = 0;

    int spare =
        layout.width - TIER_LABEL_WIDTH - tier->cells_across * layout.cell - tier->cells_across / CELLS_IN_GROUP;
    for (int line = -tier->heading_lines; line < tier->lines; line++) {
        struct pen pen = pen_at(rect_take_top(area, 1), 0);
        pen_left(&pen, line ? ROLE_DIM : ROLE_TEXT,
                 line < 0 ? "rail"
                 : line   ? ""
                          : tier_name(text, row_at(map, tier->starts[0])->tier),
                 TIER_LABEL_WIDTH);
        for (int block = 0; block < tier->blocks; block++) {
            struct pen cells = tier->blocks > 1 ? pen_split(&pen, tier->block_width) : pen;
            const char *rail = row_at(map, tier->starts[block])->rail;
            if (line < 0)
                pen_left(&cells, ROLE_DIM, rail ? rail : "mixed", tier->block_width - 1);
            else
                drawn |= draw_block_line(ui, map, &cells, tier, block, line, layout, focus);
            pen.x = MAX(pen.x, cells.x);
        }
        /* Where a tier takes several lines, each says with which switch it starts. */
        size_t first = tier->starts[0] + (size_t)(line * layout.halves * tier->cells_across * layout.switches_in_cell);
        if (tier->blocks == 1 && tier->lines > 1 && spare >= FIRST_NAME_WIDTH)
            pen_at_end(&pen, ROLE_DIM, " %s", switch_label(label, row_at(map, first)->first, 0));
    }
    return drawn;
}

heat_marks switch_heatmap_draw(struct ui *ui, struct port_heatmap *map, struct rect area, struct switch_layout layout,
                               struct heatmap_focus focus)
{
    heat_marks drawn = 0;

    for (size_t end = map->rows.count; end;) {
        struct tier tier = tier_before(map, end, layout);
        drawn |= draw_tier(ui, map, &area, &tier, layout, focus);
        rect_take_top(&area, layout.is_spaced);
        end = tier.starts[0];
    }
    return drawn;
}

/* The nearest switch on the next line of cells in that direction, or `from` if there is no such line. */
static const struct heatmap_row *step_vertically(const struct port_heatmap *map, const struct heatmap_row *from,
                                                 int direction)
{
    const struct heatmap_row *nearest = from;
    int least = INT_MAX;

    LIST_EACH (row, map->rows) {
        int lines = (row->y - from->y) * direction, distance = lines * (1 << 16) + abs(row->x - from->x);
        if (lines > 0 && distance < least) {
            nearest = row;
            least = distance;
        }
    }
    return nearest;
}

void switch_heatmap_move(struct port_heatmap *map, int right, int down)
{
    if (!map->rows.count)
        return;
    int64_t position = (int64_t)map->rows.items[map->cursor].position + right;
    const struct heatmap_row *row = row_at(map, (size_t)CLAMP(position, 0, (int64_t)map->rows.count - 1)),
                             *before = NULL;
    for (int step = 0; step < abs(down) && row != before; step++) {
        before = row;
        row = step_vertically(map, row, down > 0 ? 1 : -1);
    }
    heatmap_select(map, (size_t)(row - map->rows.items), 0);
}
