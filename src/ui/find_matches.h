/* Searching a snapshot for everything that has a name, a number or an address. */
#pragma once

#include "ui/ui.h"

enum { MAX_MATCHES = 12 };

struct match {
    enum match_kind {
        MATCH_HOST,
        MATCH_DEVICE,
        MATCH_PORT,
        MATCH_JOB,
        MATCH_PROCESS,
        MATCH_NODE,
        MATCH_CABLE,
        MATCH_QP
    } kind;
    struct scope scope;
    uint64_t identity; /* of a QP; or a host's position */
    const char *name;  /* of a node */
    char description[120];
};

/* Exact matches come before partial ones. */
struct matches {
    struct match each[MAX_MATCHES];
    int count;
    bool has_more;
    bool is_ambiguous; /* a number matches several things exactly */
};

void find_matches(const struct ui *ui, const char *typed, struct matches *matches);
