#include "backend/fabric/forbidden_nodes.h"

enum { PKEYS_PER_BLOCK = 32, TIMEOUTS_THAT_SHOW_A_PM_KEY = 8 };
enum { PATH_DLID_AT = 40, PATH_SLID_AT = 42, PATH_PKEY_AT = 50, PATH_BY_LIDS_AND_PKEY = 1 << 4 | 1 << 5 | 1 << 13 };

static void learn_membership(struct node *node, const struct mad_reply *reply, bool is_full)
{
    if (reply->mad)
        node->is_full_member = is_full ? ANSWER_YES : ANSWER_NO;
    else
        backoff_fail(&node->membership_backoff, reply->at_ns, LONGEST_RETRY);
    node->is_asked_for_membership = false;
}

static void take_pkeys(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    bool is_full = false;

    for (size_t i = 0; !reply->error && i < PKEYS_PER_BLOCK; i++)
        is_full |= bytes_get(reply->data, 2 * i, 2) == FULL_DEFAULT_PKEY;
    learn_membership(request->subject, reply, is_full);
}

static void fill_path(const struct mad_request *request, uint8_t *mad, uint8_t *data)
{
    mad_set_field64(mad, 0, IB_SA_COMPMASK_F, PATH_BY_LIDS_AND_PKEY);
    bytes_put(data, PATH_DLID_AT, 2, ((const struct node *)request->subject)->lid);
    bytes_put(data, PATH_SLID_AT, 2, request->modifier);
    bytes_put(data, PATH_PKEY_AT, 2, FULL_DEFAULT_PKEY);
}

/* The SA has a path in the default partition only if one of its ends is a full member. */
static void take_path(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    learn_membership(request->subject, reply, !reply->error);
}

bool node_access_query_membership(struct fabric *fabric)
{
    static const struct mad_kind by_smp = { NODE_SMP_GET(IB_ATTR_PKEY_TBL), .done = take_pkeys };
    static const struct mad_kind by_sa = { SA_GET(IB_SA_ATTR_PATHRECORD), .fill = fill_path, .done = take_path };
    uint64_t now_ns = fabric_now(fabric);
    bool asked = false;

    for (size_t i = 0; fabric->access.membership == MEMBERSHIP_LIMITED && i < fabric->nodes.count; i++) {
        struct node *node = fabric->nodes.items[i];
        if (node->type != NODE_SWITCH || node->is_full_member || node->is_asked_for_membership || !node->reachable ||
            !node->lid || !topology_sweeps(fabric, node) || !backoff_allows(&node->membership_backoff, now_ns))
            continue;
        if (fabric->uses_sa)
            MAD_SUBMIT(fabric->engine, .kind = &by_sa, .subject = node, .modifier = fabric->local.lid,
                       .lid = fabric->local.sm_lid);
        else
            MAD_SUBMIT(fabric->engine, .kind = &by_smp, .subject = node, .route = &node->route, .lid = node->lid);
        asked = node->is_asked_for_membership = true;
    }
    return asked;
}

static struct refusals refusals_of(const struct fabric *fabric)
{
    return access_cache_refusals_of(fabric->device->backend->access_cache, fabric->local.guid);
}

static bool needs_pm_key(const struct fabric *fabric)
{
    return fabric_now(fabric) < fabric->keyed_until_ns ||
           refusal_holds(refusals_of(fabric).counters_ns, io_wall(fabric->device->backend->io));
}

/* Limited members cannot talk to each other. Assume that hosts are limited too; switch ports cover their cables. */
static bool is_denied(const struct fabric *fabric, const struct node *node, bool is_keyed)
{
    if (fabric->access.membership == MEMBERSHIP_LIMITED && node->is_full_member != ANSWER_YES)
        return true;
    return fabric->access.membership == MEMBERSHIP_NONE || (node->agent.supports_pm_key && is_keyed);
}

void node_access_apply(struct fabric *fabric)
{
    bool is_keyed = needs_pm_key(fabric);

    LIST_EACH (each, fabric->nodes) {
        struct node *node = *each;
        bool denied = is_denied(fabric, node, is_keyed);
        if (denied == (node->contact == NODE_NOT_PERMITTED))
            continue;
        node->contact = denied ? NODE_NOT_PERMITTED : NODE_ANSWERING;
        node->missed_last_sweep = false;
        for (unsigned number = 1; number <= node->port_count; number++)
            link_forget_counters(&node_port(node, number)->link);
    }
}

/* An agent with a PM_Key answers ClassPortInfo, but drops every request for counters. */
void node_access_note_counters(struct fabric *fabric, struct node *node, bool answered)
{
    fabric->keyed_agent_answered |= answered && node->agent.supports_pm_key;
    if (fabric->keyed_agent_answered || !node->agent.supports_pm_key || node->contact == NODE_NOT_PERMITTED)
        return;
    if (++fabric->keyed_misses < TIMEOUTS_THAT_SHOW_A_PM_KEY && node->contact == NODE_ANSWERING)
        return;
    fabric->keyed_misses = 0;
    fabric->keyed_until_ns = fabric_now(fabric) + REFUSAL_LIFETIME;
    /* Only a sweep of the whole subnet is enough evidence to share with other sources and later runs. */
    if (fabric->scope == SCOPE_SUBNET && fabric->local.guid) {
        struct refusals refusals = refusals_of(fabric);
        refusals.counters_ns = io_wall(fabric->device->backend->io);
        access_cache_remember(fabric->device->backend->access_cache, refusals);
    }
    node_access_apply(fabric);
}

const char *node_access_reason(const struct fabric *fabric)
{
    bool any = false, any_switch = false;

    LIST_EACH (node, fabric->nodes) {
        bool is_denied = (*node)->contact == NODE_NOT_PERMITTED && topology_sweeps(fabric, *node);
        any |= is_denied;
        any_switch |= is_denied && (*node)->type == NODE_SWITCH;
    }
    if (!any && fabric->access.membership != MEMBERSHIP_LIMITED)
        return NULL;
    if (fabric->access.membership == MEMBERSHIP_NONE)
        return access_why_no_tables(&fabric->access);
    if (needs_pm_key(fabric))
        return "counters are not permitted: the nodes require a PM_Key, which rdmatop never uses";
    return any_switch ? "counters are not permitted: this port and the switches are all limited members; "
                        "ALL_SWITCHES=full in the default partition would permit them"
                      : "hosts' counters are not permitted; a limited member reads only the switches' ends, and a "
                        "full member both";
}
