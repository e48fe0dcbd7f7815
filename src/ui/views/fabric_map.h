/* The first subtab of the Fabric view: every switch, the ports of those near the cursor, and the selected cable. */
#pragma once

#include "ui/ui.h"

/* The Fabric view's state. */
struct fabric_state {
    bool shows_switches;             /* a small fabric goes straight to its ports */
    bool is_in_ports;                /* the keys move among ports, although the switches are shown */
    char hosts_text[PROMPT_SIZE];    /* the hosts that the view is narrowed to, as they were typed */
    struct map hosts;                /* by the hash of each name */
    struct job_lookup *lookup;       /* of a job whose hosts are not known yet, or NULL */
    char mapped_filter[PROMPT_SIZE]; /* the filter with which the heatmap was built */
    enum metric ranked_by;           /* what the list of links was last sorted by */
};

/* The box that carries the view's subtabs along its top. */
struct box fabric_subtabs_draw(struct ui *ui, struct page *page, struct rect area);
/* Says what the view is narrowed to, and how the sweep is going. */
void fabric_notes_draw(const struct ui *ui, const struct page *page, struct pen *pen);

/* The page's heatmap must have rows. */
void fabric_map_draw(struct ui *ui, struct page *page, struct rect area);
void fabric_map_move(struct page *page, int right, int down);
/* Whether the keys move among switches, and not among ports. */
bool fabric_map_is_in_switches(const struct page *page);
