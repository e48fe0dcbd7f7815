/* A heatmap of switches against their ports: what each cell holds, the order of the rows, and the cursor. */
#pragma once

#include "base/hash_map.h"
#include "model/fabric_rows.h"
#include "model/snapshot.h"
#include "ui/heat_scale.h"
#include "ui/widgets/box.h"

struct ui;

enum { PORT_NUMBERS = UINT8_MAX + 1, HEATMAP_TIERS = 8, RANKED_PORTS = 64 };

struct heatmap_cell {
    struct heat heat;
    const struct fabric_port_row *counted_at; /* the cell's port, or the host at its far end if that is worse */
};

/* One switch: adjacent rows of a table of fabric ports. */
struct heatmap_row {
    const struct fabric_port_row *first;
    const char *rail;  /* NULL unless it is a leaf whose hosts are on one rail */
    uint32_t tier;     /* below HEATMAP_TIERS; 0 if unknown */
    uint32_t position; /* in the order by tier, rail and name */
    struct heat worst;
    float worst_rank;
    uint32_t worst_port;
    enum heat_mark mark; /* the boldest on its ports */
    uint32_t marked_port;
    int x, y; /* where the map of switches last drew it, with y in half lines */
};

/* A port that a finding is about, or whose far end is silent. */
struct marked_port {
    enum heat_mark mark;
    const struct heatmap_row *row;
    uint32_t port;
};

/* The port numbers of a tier from left to right: first those that lead toward hosts, then the uplinks. */
struct port_columns {
    uint8_t numbers[PORT_NUMBERS];
    int count, first_uplink;
};

enum heatmap_order { ORDER_BY_TIER, ORDER_WORST_FIRST, ORDER_BY_NAME, ORDER_AS_LISTED };

/* Zeroed means new. */
struct port_heatmap {
    const struct section *ports;
    const struct section *phy; /* held only for a metric of the physical layer */
    struct map phy_by_port;
    enum metric metric;
    enum heatmap_order order;
    bool outdated, stale;
    /* Narrows the map to some cables; NULL for all. Set `outdated` when its meaning changes. */
    bool (*keep)(const struct fabric_port_row *port, void *context);
    void *context;

    LIST(struct heatmap_row) rows;
    struct heatmap_cell *cells; /* for each row of `ports` */
    uint32_t *row_at_position;
    LIST(struct marked_port) marked; /* in the order of the findings */
    struct map first_of_node;
    struct port_columns columns[HEATMAP_TIERS];
    enum heat_kind scale;        /* that of most cells */
    enum heat_kind second_scale; /* that of the others, if there are any: some chips count wait in unknown ticks */
    const struct heatmap_cell *ranked[RANKED_PORTS]; /* the worst cells on `scale`, highest first */
    size_t ranked_count;

    /* Until the user moves it, the cursor stays on the first root of congestion, or else on the worst cell. */
    bool follows;
    size_t cursor, top;
    uint64_t guid;
    const char *subnet;
    uint32_t port;
};

/* `table` is that of the whole subnet's ports or that of our switches'. */
void heatmap_update(struct port_heatmap *map, const struct snapshot *snapshot, enum table_id table, enum metric metric);
void heatmap_move(struct port_heatmap *map, int right, int down);
/* Port 0 selects the switch's marked port, or else its worst. */
void heatmap_select(struct port_heatmap *map, size_t row, uint32_t port);
/* NULL if the selected port has no cable. */
const struct fabric_port_row *heatmap_selected(const struct port_heatmap *map);
/* NULL if the port has no cable, or is filtered out. */
const struct heatmap_cell *heatmap_cell(const struct port_heatmap *map, const struct heatmap_row *row, uint32_t port);
enum heat_mark heatmap_mark(const struct port_heatmap *map, const struct heatmap_row *row, uint32_t port);
/* The other end's row; NULL if the table lacks it. */
const struct fabric_port_row *heatmap_peer(const struct port_heatmap *map, const struct fabric_port_row *port);
const struct port_columns *heatmap_columns(const struct port_heatmap *map, const struct heatmap_row *row);

void heatmap_release_rows(struct port_heatmap *map);
void heatmap_free(struct port_heatmap *map);
