#include "ui/find_matches.h"

#include "base/text.h"
#include "feed/cluster.h"
#include "ui/find_query.h"

#include <inttypes.h>
#include <string.h>

/* One pass over the snapshot, for exact matches or for partial ones. */
struct search {
    const struct ui *ui;
    struct find_query query;
    bool exact;
    struct matches *matches;
};

static bool matches_text(const struct search *search, const char *name, const char *wanted)
{
    return name && strcasestr(name, wanted) && (strlen(name) == strlen(wanted)) == search->exact;
}

static bool matches_name(const struct search *search, const char *name)
{
    return !search->query.has_keyword && matches_text(search, name, search->query.text);
}

static bool matches_number(const struct search *search, enum number_meaning meaning, uint64_t number)
{
    return search->exact && search->query.meanings & meaning && number && number == search->query.number;
}

static bool matches_port(const struct search *search, const char *node, uint32_t port)
{
    const struct find_query *query = &search->query;
    return query->names_port && (!query->port || query->port == port) && matches_text(search, node, query->node);
}

/* `known` may end in a port number, and then has brackets if it is IPv6. The start of an address matches in part. */
static bool matches_address(const struct search *search, const char *known)
{
    const char *wanted = search->exact ? search->query.address : search->query.text;
    bool has_brackets = *known == '[';
    size_t length = strlen(wanted);

    known += has_brackets;
    if (!length || strncasecmp(known, wanted, length) != 0)
        return false;
    if (!search->exact)
        return strpbrk(wanted, ".:");
    return !known[length] || known[length] == (has_brackets ? ']' : strchr(wanted, ':') ? '\0' : ':');
}

PRINTF_LIKE(3) static void offer(const struct search *search, struct match match, const char *description, ...)
{
    struct matches *matches = search->matches;
    va_list values;

    if (matches->has_more)
        return;
    va_start(values, description);
    vformat_into(match.description, sizeof(match.description), description, values);
    va_end(values);
    for (const struct match *known = matches->each; known < matches->each + matches->count; known++)
        if (known->kind == match.kind && strcmp(known->description, match.description) == 0)
            return;
    matches->has_more = matches->count == MAX_MATCHES;
    if (!matches->has_more)
        matches->each[matches->count++] = match;
}

static void search_cluster(const struct search *search)
{
    struct cluster *cluster = search->ui->input.cluster;
    struct cluster_host host;

    for (size_t index = 0; cluster && index < cluster_count(cluster); index++) {
        cluster_host(cluster, index, &host, NULL);
        if (matches_name(search, host.name))
            offer(search, (struct match){ .kind = MATCH_HOST, .identity = index }, "%s", host.name);
    }
}

static void search_adapters(const struct search *search)
{
    const struct ui *ui = search->ui;
    int before = search->matches->count;

    SECTION_EACH (const struct gid_row, gid, UI_ROWS(ui, GIDS))
        if (matches_address(search, gid->address))
            offer(search, (struct match){ .kind = MATCH_PORT, .scope = { .device = gid->device, .port = gid->port } },
                  "%s/%u has the address %s", gid->device, gid->port, gid->address);
    /* A GID that was found holds the GUID of the same adapter. */
    if (search->matches->count > before)
        return;
    SECTION_EACH (const struct device_row, device, UI_ROWS(ui, DEVICES))
        if (matches_name(search, device->name) || matches_number(search, MEANS_GUID, device->guid))
            offer(search, (struct match){ .kind = MATCH_DEVICE, .scope.device = device->name }, "%s", device->name);
    bool is_device_guid = search->query.meanings && search->exact && search->matches->count > before;
    SECTION_EACH (const struct port_row, port, UI_ROWS(ui, PORTS)) {
        struct match match = { .kind = MATCH_PORT, .scope = { .device = port->device, .port = port->port } };
        if (matches_number(search, MEANS_LID, port->lid))
            offer(search, match, "%s/%u has LID %u", port->device, port->port, port->lid);
        else if (matches_name(search, port->netdev))
            offer(search, match, "%s/%u is %s", port->device, port->port, port->netdev);
        else if (matches_port(search, port->device, port->port) ||
                 (!is_device_guid && matches_number(search, MEANS_GUID, port->guid)))
            offer(search, match, "%s/%u", port->device, port->port);
    }
}

/* "slurm:48213" also answers to its number alone. */
static bool matches_job(const struct search *search, const char *job)
{
    const char *colon = job ? strchr(job, ':') : NULL;
    bool may_be_job = !search->query.has_keyword || search->query.meanings & MEANS_JOB;

    return may_be_job && (matches_text(search, job, search->query.text) ||
                          (colon && matches_text(search, colon + 1, search->query.text)));
}

static void search_processes(const struct search *search)
{
    SECTION_EACH (const struct process_row, process, UI_ROWS(search->ui, PROCESSES)) {
        struct scope owner = { .comm = process->comm, .pid = process->pid, .owner = ONE_OWNER };
        if (matches_job(search, process->job))
            offer(search, (struct match){ .kind = MATCH_JOB, .scope = { .job = process->job, .owner = ONE_JOB } }, "%s",
                  process->job);
        if (process->pid && (matches_number(search, MEANS_PID, process->pid) || matches_name(search, process->comm)))
            offer(search, (struct match){ .kind = MATCH_PROCESS, .scope = owner }, "%s, pid %u",
                  process->comm ? process->comm : "unnamed", process->pid);
    }
}

static bool is_own_adapter(const struct ui *ui, uint64_t guid)
{
    SECTION_EACH (const struct device_row, device, UI_ROWS(ui, DEVICES))
        if (device->guid == guid)
            return true;
    return false;
}

static void offer_cable(const struct search *search, const char *node, uint64_t guid, uint32_t port, const char *peer)
{
    offer(search, (struct match){ .kind = MATCH_CABLE, .scope = { .guid = guid, .port = port }, .name = node },
          "%s/%u %s %s", node, port, glyphs->arrow, peer);
}

static void search_fabric(const struct search *search)
{
    const struct ui *ui = search->ui;

    SECTION_EACH (const struct node_row, node, UI_ROWS(ui, FABRIC_NODES)) {
        bool by_number = matches_number(search, MEANS_LID, node->lid) || matches_number(search, MEANS_GUID, node->guid);
        if (search->matches->has_more ||
            (by_number ? is_own_adapter(ui, node->guid) : !matches_name(search, node->name)))
            continue;
        const char *label = node_label(node->name, node->guid, node->name_shared);
        offer(search, (struct match){ .kind = MATCH_NODE, .scope.guid = node->guid, .name = label }, "%s has LID %u",
              label, node->lid);
    }
    /* A GID holds the GUID of a port, which may differ from that of its node. */
    bool by_port_guid = search->exact && search->query.meanings & MEANS_GUID && !search->matches->count;
    SECTION_EACH (const struct fabric_port_row, port,
                  search->query.names_port || by_port_guid ? UI_ROWS(ui, FABRIC_PORTS) : NULL)
        if (!search->matches->has_more &&
            (matches_port(search, port->node, port->port) || matches_number(search, MEANS_GUID, port->port_guid)))
            offer_cable(search, node_label(port->node, port->guid, port->name_shared), port->guid, port->port,
                        node_label(port->peer_node, port->peer_guid, port->peer_name_shared));
}

/* Without a sweep, the switches that this host is cabled to can still be opened. */
static void search_our_switches(const struct search *search)
{
    const struct find_query *query = &search->query;

    SECTION_EACH (const struct port_row, port, UI_ROWS(search->ui, PORTS)) {
        struct match match = { .kind = MATCH_NODE, .scope.guid = port->peer_guid, .name = port->peer_node };
        if (!port->peer_guid || !port->peer_node)
            continue;
        if (matches_name(search, port->peer_node) || matches_number(search, MEANS_GUID, port->peer_guid))
            offer(search, match, "%s", port->peer_node);
        match.kind = MATCH_CABLE;
        match.scope.port = query->port ? query->port : port->peer_port;
        if (matches_port(search, port->peer_node, match.scope.port))
            offer(search, match, "%s/%u", port->peer_node, match.scope.port);
    }
}

static void search_qps(const struct search *search)
{
    const struct find_query *query = &search->query;
    bool by_address = search->exact ? *query->address : strpbrk(query->text, ".:") != NULL;
    bool by_number = search->exact && query->meanings & (MEANS_QPN | MEANS_REMOTE_QPN);

    SECTION_EACH (const struct qp_row, qp, by_address || by_number ? UI_ROWS(search->ui, QPS) : NULL) {
        bool is_local = by_number && query->meanings & MEANS_QPN && qp->id == query->number;
        bool is_remote = ROW_HAS(qp, remote_qpn) && matches_number(search, MEANS_REMOTE_QPN, qp->remote_qpn);
        bool is_peer = by_address && qp->remote_address.text && matches_address(search, qp->remote_address.text);
        char peer[80] = "";
        if (search->matches->has_more || !(is_local || is_remote || is_peer))
            continue;
        if (is_peer)
            FORMAT(peer, ", to %s", qp->remote_address.text);
        else if (!is_local)
            FORMAT(peer, ", to remote QP %" PRIu32, qp->remote_qpn);
        offer(
            search,
            (struct match){ .kind = MATCH_QP, .scope.device = qp->device, .identity = table_identity(&qps_table, qp) },
            "%u on %s, %s%s", qp->id, qp->device, qp->comm ? qp->comm : "owner hidden", peer);
    }
}

void find_matches(const struct ui *ui, const char *typed, struct matches *matches)
{
    struct search search = { .ui = ui, .matches = matches };

    *matches = (struct matches){ 0 };
    find_query_parse(&search.query, typed);
    for (int pass = 0; *search.query.text && pass < 2; pass++) {
        search.exact = pass == 0;
        search_cluster(&search);
        search_adapters(&search);
        search_processes(&search);
        if (UI_ROWS(ui, FABRIC_NODES))
            search_fabric(&search);
        else
            search_our_switches(&search);
        search_qps(&search);
        matches->is_ambiguous |= search.exact && search.query.meanings && !*search.query.address && matches->count > 1;
    }
}
