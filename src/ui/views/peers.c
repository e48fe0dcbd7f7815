/* The QPs of a page, grouped by the host at their other end. */
#include "ui/keys.h"

struct peers {
    const struct section *qps; /* that `groups` was made from */
    const struct section *groups;
};

static bool is_in_scope(const void *row, const void *context)
{
    const struct scope *scope = context;
    const struct qp_row *qp = row;

    return scope_includes(scope, qp->device, qp->pid, qp->comm, qp->job) && (!scope->port || qp->port == scope->port);
}

static unsigned peer_rank(const void *row)
{
    const struct peer_row *peer = row;
    return peer->qps_err || peer->qps_retrying;
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    struct peers *state = page->state;
    struct list *list = &page->list;
    const struct section *qps = UI_ROWS(ui, QPS);
    const struct source_row *source = source_named(&ui->snapshot, "qp_peers");
    char text[VALUE_TEXT_SIZE];

    if (state->qps != qps || !state->groups) {
        section_replace(&state->qps, section_hold(qps));
        section_replace(&state->groups, peers_of_qps(qps, is_in_scope, &page->scope));
    }
    list_use(list, TABLE_PEERS, NULL, "tx_packets_per_s");
    list->rank = peer_rank;
    list_update(list, &(struct snapshot){ .sections[TABLE_PEERS] = state->groups, .at = ui->snapshot.at }, NULL, NULL);

    struct box box = box_draw(area, "QPs by peer");
    const void *row = list_selected(list);
    int age_seconds = row ? (int)value_number(row_age_value(row, &ui->snapshot.at)) : 0;
    if (age_seconds > 1.5 * to_seconds(ui->preferences->interval_ns))
        pen_at_end(&box.top, ROLE_DIM, " listed %s ago ", value_format(text, REAL(age_seconds), UNIT_SECONDS));
    if (source && source->status != SOURCE_OK && box.inside.height > 6) {
        struct rect note = rect_take_bottom(&box.inside, 2);
        pen_paragraph(&note, ROLE_DIM, source->reason);
    }
    if (list->order.count || list->filter.count)
        list_draw(ui, list, &box, "");
    else if (qps)
        pen_paragraph(&box.inside, ROLE_DIM, "No QP is connected to a peer.");
    else
        list_draw_empty(ui, &(struct list){ .table = TABLE_QPS }, box.inside, "");
}

static void demand(struct ui *ui, const struct page *page, struct demand *demand)
{
    demand->every_mtu = true;
}

static void open_its_qps(struct ui *ui, int key)
{
    const struct peer_row *peer = list_selected(&ui_page(ui)->list);
    struct scope scope = ui_page(ui)->scope;

    if (!peer)
        return;
    scope.peer = peer->peer;
    ui_open(ui, &objects_view, scope, "%s", peer->peer);
}

static void free_state(void *state)
{
    struct peers *peers = state;

    section_release(peers->qps);
    section_release(peers->groups);
}

static const struct binding bindings[] = {
    { OPEN_KEY, "QPs", "List the QPs that are connected to this peer", open_its_qps, NULL },
    { .name = NULL },
};

const struct view peers_view = { .name = "Peers",
                                 .tables = TABLE(QPS),
                                 .draw = draw,
                                 .demand = demand,
                                 .bindings = bindings,
                                 .state_size = sizeof(struct peers),
                                 .free_state = free_state };
