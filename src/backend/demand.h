/* What a consumer asks the sources to read. */
#pragma once

#include "model/snapshot.h"

enum { MAX_WATCHED_QPS = 128, MAX_ROUTES = 32 };

/* What is on screen in detail, and so is read in full at every refresh. */
struct focus {
    const char *device;
    uint64_t node_guid;
    uint32_t port;
    uint32_t route_count; /* for TABLE_HOPS */
    struct route_ends {
        uint64_t from, to;         /* node GUIDs; with neither GUID nor LID, an end is this host */
        uint16_t from_lid, to_lid; /* if set, which of a node's ports or addresses is meant */
    } routes[MAX_ROUTES];
    uint32_t qp_count;
    struct watched_qp {
        const char *device;
        uint32_t key, port;
    } qps[MAX_WATCHED_QPS];
};

enum { LID_SET_WORDS = 0xc000 / 64 };

/* Unicast LIDs. Zeroed means empty. */
struct lid_set {
    uint64_t words[LID_SET_WORDS];
};

static inline void lid_set_add(struct lid_set *set, unsigned lid)
{
    if (lid && lid / 64 < LID_SET_WORDS)
        set->words[lid / 64] |= UINT64_C(1) << lid % 64;
}

struct demand {
    table_set live;       /* read every interval, or as often as their cost allows */
    table_set background; /* read at a slow pace */
    bool continuous;      /* for a stream: only its first sample must be complete; see collector_next */
    bool every_mtu;       /* costs one firmware command for each QP */
    bool command_lines;
    bool only_for_verdict;   /* leave out what is costly and cannot change a check's verdict */
    bool continues_last_run; /* take the sample at once, with no earlier poll for its rates to start from */
    bool fabric_vls;         /* costs one more MAD for each fabric port */
    bool only_focus;         /* the tables of the physical layer hold just the cable in focus, so no sweep is made */
    bool follow_ups; /* read what explains findings: discard reasons, forwarding tables and short lists of QPs */
    const char *job; /* if set, list and watch only this job's QPs; see job_is_named */
    struct focus focus;
    struct lid_set routes_among; /* with `follow_ups`, read the forwarding tables on the routes between these */
};

static inline table_set demand_tables(const struct demand *demand)
{
    return demand->live | demand->background;
}

/* Makes `sum` the union of both. There is only one focus, so that of `more` wins if it has any. */
static inline void demand_add(struct demand *sum, const struct demand *more)
{
    const struct focus *focus = &more->focus;

    sum->live |= more->live;
    sum->background |= more->background;
    sum->every_mtu |= more->every_mtu;
    sum->command_lines |= more->command_lines;
    sum->only_for_verdict |= more->only_for_verdict;
    sum->continues_last_run |= more->continues_last_run;
    sum->fabric_vls |= more->fabric_vls;
    sum->only_focus |= more->only_focus;
    sum->follow_ups |= more->follow_ups;
    sum->job = more->job ? more->job : sum->job;
    for (size_t i = 0; i < LID_SET_WORDS; i++)
        sum->routes_among.words[i] |= more->routes_among.words[i];
    if (focus->device || focus->node_guid || focus->qp_count || focus->route_count)
        sum->focus = *focus;
}
