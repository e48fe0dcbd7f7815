/* The dashboard's state, and what a view is. */
#pragma once

#include "model/object_rows.h"
#include "model/time_parse.h"
#include "recording/timeline.h"
#include "ui/counter_baseline.h"
#include "ui/dashboard.h"
#include "ui/port_history.h"
#include "ui/time_bar.h"
#include "ui/widgets/labelled_values.h"
#include "ui/widgets/list.h"
#include "ui/widgets/notice.h"
#include "ui/widgets/switch_port_heatmap.h"

struct ui;

/* What a page is narrowed to. Zero means anything. */
struct scope {
    const char *device, *job, *comm;
    const char *peer; /* of QPs, as a peer_row names it */
    uint64_t guid;
    uint32_t port, pid;
    enum { ANY_OWNER, ONE_OWNER, ONE_JOB } owner;
};

/* Whether a scope includes what this owner holds on this device. */
bool scope_includes(const struct scope *scope, const char *device, uint32_t pid, const char *comm, const char *job);

enum { NO_BAR = -1 };

/* An open view: what it is narrowed to, and where the user is in it. Drilling down opens a new page. */
struct page {
    const struct view *view;
    struct scope scope;
    char crumb[80];
    int subtab;       /* which of the view's tables or panes */
    struct list list; /* has no table until the view shows one */
    struct port_heatmap heatmap;
    void *state; /* the view's own: view->state_size bytes, which start as zeros */

    /* For the views that need them. */
    int cursor, top;         /* among lines that are not a list's: the selected one, and the first shown */
    int bar;                 /* the kind of resource whose usage bar has the cursor, or NO_BAR */
    int age;                 /* of the selected cell of a heatmap against time */
    enum resource_kind kind; /* that a list of processes is about */
    uint64_t wanted_row;     /* the identity of the process that the cursor starts on; 0 for none */
    uint32_t wanted_port;    /* where the cursor goes once the rows are there; 0 for nowhere */
};

struct binding {
    int keys[8];        /* 0 ends them */
    const char *name;   /* of the keys, as people know them */
    const char *footer; /* NULL to leave it to the help */
    const char *help;
    void (*run)(struct ui *ui, int key);
    bool (*applies)(const struct ui *ui); /* NULL for always */
};

/* What the header and the status line say for a view that is about more than the chosen host. */
struct headline {
    char title[80], detail[80];
    const struct section *findings; /* worst first */
    struct value rates[2];          /* sent and received */
};

struct view {
    const char *name;
    table_set tables; /* that it needs fresh */
    void (*draw)(struct ui *ui, struct page *page, struct rect area);
    /* The rest may be NULL. */
    void (*demand)(struct ui *ui, const struct page *page, struct demand *demand);
    const struct headline *(*headline)(struct ui *ui, struct page *page); /* called before each `draw` */
    bool (*steer)(struct ui *ui, struct page *page, int right, int down); /* false leaves it to the list */
    const struct binding *bindings;                                       /* end with a NULL name */
    size_t state_size;
    void (*free_state)(void *state); /* frees what the state points to */
    bool shows_fabric_past, shows_episodes;
    bool is_overlay; /* about the page beneath it, whose demand goes on */
};

extern const struct view peers_view;
extern const struct view overview_view, device_view, ports_view, port_view, objects_view, processes_view, fabric_view,
    node_view, link_view, route_view, sms_view, health_view, cluster_view, job_view, sources_view, help_view,
    ticket_view, columns_view;
extern const struct view gpus_view;

enum tab {
    TAB_OVERVIEW,
    TAB_PORTS,
    TAB_QPS,
    TAB_PROCESSES,
    TAB_FABRIC,
    TAB_SMS,
    TAB_HEALTH,
    TAB_CLUSTER,
    TAB_JOB,
    TAB_COUNT
};
/* A prompt has room for more than it accepts, so that what is too long is refused rather than cut. */
enum { MAX_DEPTH = 24, PROMPT_SIZE = FILTER_MAX_BYTES + 8 };

struct prompt {
    const char *label; /* NULL when there is none */
    char text[PROMPT_SIZE], before[PROMPT_SIZE], problem[FILTER_ERROR_SIZE];
    /* Called at each change, and with `done` for Enter. It sets `problem` to refuse the text. */
    void (*take)(struct ui *ui, bool done);
    /* For a prompt that offers choices: draws them above itself. */
    void (*draw)(struct ui *ui, struct rect area);
    int choice;
    table_set tables; /* that it needs read while it is open */
};

/* A part of the screen that answers a click: as a key, or by a function. */
struct hotspot {
    struct rect area;
    int key;
    void (*click)(struct ui *ui, int number);
    int number;
};

struct ui {
    struct dashboard_input input;
    struct live_rewind *rewind; /* NULL unless this host's past is kept */
    struct preferences *preferences;
    struct snapshot snapshot; /* less the baseline, and averaged */
    struct timeline_state timeline;
    struct time_bar time_bar;
    struct history history;
    table_set unrecalled; /* whose history may have gaps since the last jump in time */
    struct baseline baseline;
    unsigned average_seconds; /* 0 for the latest sample */
    struct demand demand;     /* as last sent */
    int wake_fd;              /* an eventfd, by which other threads ask for a new frame */

    enum tab tab;
    struct page *roots[TAB_COUNT], *path[MAX_DEPTH];
    size_t depth;
    struct prompt prompt;
    LIST(struct hotspot) hotspots;
    char message[ERROR_SIZE];
    enum role message_role;
    uint64_t message_until_ns;

    enum metric metric;
    bool sweeping, paused, quitting;
};

static inline struct page *ui_page(const struct ui *ui)
{
    return ui->path[ui->depth - 1];
}

/* The chosen metric, for a pane that shows only links' counters or their history. */
static inline enum metric ui_link_metric(const struct ui *ui)
{
    return ui->metric < LINK_METRIC_COUNT ? ui->metric : METRIC_ERRORS;
}

/* What an overlay is about. */
static inline struct page *ui_beneath(const struct ui *ui)
{
    return ui->path[ui->depth - 2];
}

#define UI_ROWS(ui, table) ((ui)->snapshot.sections[TABLE_##table])

void ui_switch_tab(struct ui *ui, enum tab tab);
/* Drills down. The new page is the caller's to adjust. */
PRINTF_LIKE(4)
struct page *ui_open(struct ui *ui, const struct view *view, struct scope scope, const char *crumb, ...);
void ui_back(struct ui *ui);
size_t ui_tab_count(const struct ui *ui);
/* Ethernet has no subnet to sweep and no manager. The tab is then hidden, but its digit still says why. */
bool ui_tab_applies(const struct ui *ui, enum tab tab);
const struct view *ui_tab_view(enum tab tab);

/* For a few seconds, or until the next key. */
PRINTF_LIKE(3) void ui_say(struct ui *ui, enum role role, const char *format, ...);
void ui_ask(struct ui *ui, const char *label, const char *text, void (*take)(struct ui *ui, bool done));
void ui_add_hotspot(struct ui *ui, struct hotspot hotspot);

/* A value as the user likes it: in bits or in bytes. */
const char *ui_format(const struct ui *ui, char out[VALUE_TEXT_SIZE], struct value value, enum unit unit);
/* The same for one field of a row. */
const char *ui_field(const struct ui *ui, char out[VALUE_TEXT_SIZE], enum table_id table, const void *row,
                     const char *key);
const char *ui_clock(char out[VALUE_TEXT_SIZE], uint64_t wall_ns, bool with_date);

/* Pages that several views lead to. */
void open_host(struct ui *ui, size_t index);
bool host_has_gpus(const struct ui *ui);
void open_gpus(struct ui *ui, int key);
void open_device(struct ui *ui, const char *device);
void open_port(struct ui *ui, const char *device, uint32_t port);
void open_objects(struct ui *ui, struct scope scope, enum resource_kind kind);
void open_holders(struct ui *ui, const char *device, enum resource_kind kind);
void open_process(struct ui *ui, struct scope scope);
void open_node(struct ui *ui, uint64_t guid, const char *name, uint32_t port);
void open_route(struct ui *ui, uint64_t guid, const char *name);
void open_link(struct ui *ui, const struct fabric_port_row *end);
/* For the cable at a port of this host, or of the fabric. */
void open_ticket(struct ui *ui, struct scope scope);
void open_ticket_of_page(struct ui *ui, int key);
