/* A heatmap of switches against port numbers. Zeroed means new. */
#pragma once

#include "base/hash_map.h"
#include "model/fabric_rows.h"
#include "ui/heat_scale.h"
#include "ui/widgets/box.h"

struct ui;

/* One node: adjacent rows of a table of fabric ports. */
struct grid_row {
    const struct fabric_port_row *first;
    uint32_t tier;
    float worst, total; /* by heat_rank */
    uint32_t worst_port;
};

enum grid_order { GRID_WORST_FIRST, GRID_BY_TIER, GRID_BY_NAME, GRID_AS_LISTED };

struct grid {
    const struct section *ports;
    enum metric metric;
    enum grid_order order;
    int subtab; /* of the page in which the map has the cursor */
    bool outdated, stale;
    /* Narrows the map to some cables; NULL for all. Set `outdated` when its meaning changes. */
    bool (*keep)(const struct fabric_port_row *port, void *context);
    void *context;

    LIST(struct grid_row) rows;
    LIST(struct heat) heats; /* for each row of `ports` */
    struct map first_of_node;
    enum heat_kind scale;
    bool mixes_ticks; /* some cells are on the scale of raw ticks, the others on `scale` */
    unsigned most_ports;

    /* Until the user moves it, the cursor stays on the worst cell. */
    bool follows;
    size_t cursor, top;
    uint64_t guid;
    const char *subnet;
    uint32_t port;
};

/* `nodes` gives tiers, and may be NULL. */
void grid_update(struct grid *grid, const struct section *ports, const struct section *nodes, const struct moment *at,
                 enum metric metric);
/* The lines that it would take at that width, without a ruler. */
int grid_lines(const struct grid *grid, int width);
/* The columns that it would use of that many. */
int grid_width(const struct grid *grid, int width);
void grid_draw(struct ui *ui, struct grid *grid, struct rect area, bool active);
/* What stands in for the selected port when grid_selected has none. */
void grid_draw_no_cable(const struct ui *ui, const struct grid *grid, struct pen *pen);
void grid_move(struct grid *grid, int right, int down);
/* NULL if the selected port has no cable. */
const struct fabric_port_row *grid_selected(const struct grid *grid);
/* One port of a row, and its heat; NULL if it has no cable. */
const struct fabric_port_row *grid_cell(const struct grid *grid, const struct grid_row *row, uint32_t number,
                                        struct heat *heat);
/* The other end's row; NULL if the table lacks it. */
const struct fabric_port_row *grid_peer(const struct grid *grid, const struct fabric_port_row *port);

void grid_release_rows(struct grid *grid);
void grid_free(struct grid *grid);
