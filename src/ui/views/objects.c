/* QPs, and the other kinds of object, each in a subtab. */
#include "ui/keys.h"
#include "ui/snapshot_status.h"
#include "ui/views/qp_summary.h"
#include "ui/widgets/subtabs.h"

#include <string.h>

/* In the order of enum resource_kind. */
static const struct subtab subtabs[] = {
    { "QPs", TABLE_QPS, "No QPs" },
    { "CQs", TABLE_CQS, "No completion queues" },
    { "MRs", TABLE_MRS, "No memory regions" },
    { "PDs", TABLE_PDS, "No protection domains" },
    { "SRQs", TABLE_SRQS, "No shared receive queues" },
    { "cm_ids", TABLE_CM_IDS, "No connection manager ids" },
    { "Contexts", TABLE_CTXS, "No process has a device open" },
    { "Counter sets", TABLE_COUNTER_SETS, "None is bound. An administrator can, with: rdma statistic qp set" },
};

void open_objects(struct ui *ui, struct scope scope, enum resource_kind kind)
{
    ui_open(ui, &objects_view, scope, "%s", subtabs[kind].title)->subtab = (int)kind;
}

static bool is_connected_to(const struct qp_row *qp, const char *peer)
{
    const char *label = qp_peer_label(qp);
    return label ? label == peer : qp_has_peer(qp) && strcmp(peer, UNKNOWN_PEER) == 0;
}

static bool is_in_scope(const void *row, const void *context)
{
    const struct page *page = context;
    const struct scope *scope = &page->scope;
    const struct owned_row *object = row;
    const struct counter_set_row *set = row;

    if (page->list.table == TABLE_COUNTER_SETS)
        return (!scope->device || set->device == scope->device) && (!scope->port || set->port == scope->port);
    if (scope->peer && !is_connected_to(row, scope->peer))
        return false;
    return scope_includes(scope, object->device, object->pid, object->comm, object->job) &&
           (!scope->port || !object->port || object->port == scope->port);
}

static void copy_peer(struct qp_row *qp, const struct qp_row *from)
{
    qp->peer_source = from->peer_source;
    qp->peer_host = from->peer_host;
    qp->peer_device = from->peer_device;
    qp->peer_address = from->peer_address;
    qp->peer_lid = from->peer_lid;
}

/* The QPs on screen are also read singly, more often than the full dump. Only the dump knows their owners. */
static const void *freshen_qp(const struct ui *ui, const void *row, void *room)
{
    const struct qp_row *dumped = row;

    _Static_assert(sizeof(*dumped) <= LIST_ROW_ROOM, "a QP must fit the room that a list gives");
    SECTION_EACH (const struct qp_row, watched, UI_ROWS(ui, WATCHED_QPS)) {
        if (watched->device != dumped->device || qp_key(watched) != qp_key(dumped) || watched->thread != dumped->thread)
            continue;
        bool newer = watched->head.read_ns + SECOND / 2 > dumped->head.read_ns;
        struct qp_row *merged = memcpy(room, newer ? watched : dumped, sizeof(*merged));
        ROW_COPY(merged, pid, dumped, pid);
        merged->comm = dumped->comm;
        merged->job = dumped->job;
        merged->port_mtu = dumped->port_mtu;
        merged->local_address = dumped->local_address;
        merged->remote_address = dumped->remote_address;
        merged->mtu = watched->mtu ? watched->mtu : dumped->mtu;
        copy_peer(merged, dumped->peer_host.number || !watched->peer_source ? dumped : watched);
        ROW_COPY(merged, peer_pid, dumped, peer_pid);
        if (!ROW_HAS(merged, packets_per_s) && merged->activity != QP_IDLE && dumped->activity == QP_ACTIVE)
            ROW_COPY(merged, packets_per_s, dumped, packets_per_s);
        merged->activity = merged->activity ? merged->activity : dumped->activity;
        return merged;
    }
    return row;
}

static void draw_notes(const struct ui *ui, const struct list *list, struct box *box)
{
    bool borrows_mtu = false;

    notice_draw_age(ui, &box->top, "objects", "listed", list_selected(list));
    for (size_t i = 0; list->table == TABLE_QPS && i < list->visible; i++) {
        struct qp_row room;
        const struct qp_row *qp = freshen_qp(ui, list_row(list, list->top + i), &room);
        borrows_mtu |= !qp->mtu && qp->port_mtu;
    }
    if (borrows_mtu)
        pen_whole(&box->bottom, ROLE_DIM, " (n) is the port's MTU ");
    if (devx_is_possible(&ui->snapshot, ui_page(ui)->scope.device))
        pen_whole(&box->bottom, ROLE_DIM,
                  list->table == TABLE_QPS ? " DEVX QPs, as UCX makes, cannot be listed "
                                           : " DEVX objects cannot be listed ");
}

static void draw_connection(const struct ui *ui, struct rect *area, const struct qp_row *listed)
{
    struct qp_row room;
    const struct qp_row *qp = freshen_qp(ui, listed, &room);
    char keys[120];

    if (!qp->peer_source && !qp->local_address.text && !qp->remote_address.text)
        return;
    FORMAT(keys, "%s%s%s%s%s%s",
           qp->local_address.text || qp->remote_address.text ? "local_address remote_address " : "",
           qp->peer_host.number ? "peer_host " : "", qp->peer_device.number ? "peer_device " : "",
           qp->peer_pid ? "peer_pid " : "",
           qp->peer_lid                                          ? "peer_lid "
           : qp->peer_address.number && !qp->remote_address.text ? "peer_address "
                                                                 : "",
           qp->peer_source ? "peer_source" : "");
    facts_draw(ui, rect_take_bottom(area, 1), TABLE_QPS, qp, keys);
}

enum { RANK_KERNEL, RANK_USER, RANK_FAILED };

static unsigned object_rank(const void *row)
{
    return ((const struct owned_row *)row)->owner == OWNER_KERNEL ? RANK_KERNEL : RANK_USER;
}

static unsigned qp_rank(const void *row)
{
    return qp_has_failed(row) ? RANK_FAILED : object_rank(row);
}

/* Beside the list on a wide screen, and beneath it on a tall one. */
static struct rect take_summary_area(struct rect *area)
{
    enum { SIDE_WIDTH = 48, LEAST_LIST_WIDTH = 140, BAND_HEIGHT = 7, LEAST_LIST_HEIGHT = 24 };

    if (area->width >= LEAST_LIST_WIDTH + SIDE_WIDTH && area->height >= LEAST_LIST_HEIGHT)
        return rect_take_right(area, SIDE_WIDTH);
    return rect_take_bottom(area,
                            area->width >= 100 && area->height >= LEAST_LIST_HEIGHT + BAND_HEIGHT ? BAND_HEIGHT : 0);
}

static void draw(struct ui *ui, struct page *page, struct rect area)
{
    struct list *list = &page->list;
    const struct scope *scope = &page->scope;
    struct qp_summary *summary = page->state;
    /* The last subtab, of counter sets, has no owners. */
    size_t offered = scope->peer ? 1 : ARRAY_LEN(subtabs) - (scope->owner ? 1 : 0);
    page->subtab %= (int)offered;
    bool has_summary = page->subtab == RESOURCE_QP && section_count(UI_ROWS(ui, QPS));
    struct rect summary_area = has_summary ? take_summary_area(&area) : (struct rect){ 0 };
    struct box box = subtabs_draw(ui, page, area, subtabs, offered, ~0U);
    const char *hidden = scope->owner == ONE_OWNER ? "pid comm job"
                         : scope->port             ? "device port"
                         : scope->device           ? "device"
                                                   : NULL;

    if (list_use(list, subtabs[page->subtab].table, hidden, page->subtab == RESOURCE_MR ? "bytes" : NULL))
        summary->updates = 0;
    list->rank = list->table == TABLE_QPS                          ? qp_rank
                 : list->table == TABLE_COUNTER_SETS || list->sort ? NULL
                                                                   : object_rank;
    list->freshen = list->table == TABLE_QPS ? freshen_qp : NULL;
    list_update(list, &ui->snapshot, is_in_scope, page);
    const struct qp_row *qp = list->table == TABLE_QPS ? list_selected(list) : NULL;
    if (qp && box.inside.height > 4)
        draw_connection(ui, &box.inside, qp);
    list_draw(ui, list, &box, subtabs[page->subtab].when_empty);
    if (has_summary) {
        qp_summary_update(summary, list, &ui->snapshot.at);
        qp_summary_draw_line(summary, &box.top);
        qp_summary_draw(summary, summary_area);
    }
    draw_notes(ui, list, &box);
}

/* The MTU and the peer are read only for the QPs on screen, unless the list is filtered or sorted by them. */
static bool needs_every_path(const struct list *list)
{
    TABLE_EACH_FIELD (field, &qps_table)
        if ((strcmp(field->key, "mtu") == 0 || text_starts(field->key, "peer")) &&
            (list->sort == field || filter_uses(&list->filter, field->key)))
            return true;
    return false;
}

static void demand(struct ui *ui, const struct page *page, struct demand *demand)
{
    const struct list *list = &page->list;
    struct focus *focus = &demand->focus;

    demand->live |= TABLE_BIT(subtabs[(size_t)page->subtab % ARRAY_LEN(subtabs)].table);
    if (page->subtab != RESOURCE_QP || list->table != TABLE_QPS)
        return;
    demand->live |= TABLE(WATCHED_QPS);
    demand->every_mtu = page->scope.peer || needs_every_path(list);
    for (const struct qp_row *qp;
         focus->qp_count < MIN(list->visible, MAX_WATCHED_QPS) && (qp = list_row(list, list->top + focus->qp_count));)
        focus->qps[focus->qp_count++] = (struct watched_qp){ qp->device, qp_key(qp), qp->port };
}

static void open_owner(struct ui *ui, int key)
{
    const struct list *list = &ui_page(ui)->list;
    const struct owned_row *object = list->table == TABLE_COUNTER_SETS ? NULL : list_selected(list);

    if (object)
        open_process(ui, (struct scope){ .comm = object->comm, .pid = object->pid, .owner = ONE_OWNER });
}

static void open_its_port(struct ui *ui, int key)
{
    const struct qp_row *qp = list_selected(&ui_page(ui)->list);

    if (qp && qp->port)
        open_port(ui, qp->device, qp->port);
}

static bool shows_qps(const struct ui *ui)
{
    return ui_page(ui)->list.table == TABLE_QPS;
}

static void open_peers(struct ui *ui, int key)
{
    ui_open(ui, &peers_view, ui_page(ui)->scope, "by peer");
}

static bool can_group(const struct ui *ui)
{
    return shows_qps(ui) && !ui_page(ui)->scope.peer;
}

static void free_state(void *state)
{
    qp_summary_free(state);
}

static const struct binding bindings[] = {
    { OPEN_KEY, "Owner", "Open the process that owns it", open_owner, NULL },
    { { 't' }, "t", "Kind", "Show QPs, CQs, MRs, PDs, SRQs, cm_ids, contexts or counter sets", subtabs_turn, NULL },
    { { 'g' }, "g", "Peers", "Group the QPs by their peer", open_peers, can_group },
    { { 'f' }, "f", NULL, "Open the QP's port", open_its_port, shows_qps },
    { .name = NULL },
};

const struct view objects_view = { .name = "QPs",
                                   .draw = draw,
                                   .demand = demand,
                                   .bindings = bindings,
                                   .state_size = sizeof(struct qp_summary),
                                   .free_state = free_state };
