/* A cabling plan: which port should lead to which. It is read from a CSV file or from ibnetdiscover's output. */
#pragma once

#include "analysis/history/active_findings.h"
#include "model/node_name_map.h"

/* It has a name, a GUID or both. */
struct planned_end {
    const char *name;
    uint64_t guid;
    uint8_t port;
};

/* A cable may be listed twice, once from each end. */
struct planned_cable {
    struct planned_end ends[2];
    size_t line;
};

struct cabling_plan {
    const char *path;                  /* for messages */
    const struct name_map *node_names; /* may be NULL */
    LIST(struct planned_cable) cables;
};

/* Adds the cables in `text`, which it modifies, to a plan that has its path. On a mistake, `error` names the line. */
bool plan_parse(struct cabling_plan *plan, char *text, char error[ERROR_SIZE]);
void plan_free(struct cabling_plan *plan);

/*
 * Adds a finding for each cable that is missing, extra or in the wrong port: in the whole fabric, or else among this
 * host's own. `note` says what could not be compared, if anything. Returns false, with no finding and the mistake in
 * `note`, if the plan gives one port two peers.
 */
bool plan_compare(const struct cabling_plan *plan, const struct snapshot *snapshot, bool whole_fabric,
                  finding_list *findings, char note[ERROR_SIZE]);

/* The rest is for the files in this folder. */

enum { PLAN_MAX_PORT = 254 };

bool plan_is_from_ibnetdiscover(const char *text);
bool plan_parse_ibnetdiscover(struct cabling_plan *plan, char *text, char error[ERROR_SIZE]);
bool plan_parse_csv(struct cabling_plan *plan, const char *text, char error[ERROR_SIZE]);
void plan_add(struct cabling_plan *plan, struct planned_end near, struct planned_end far, size_t line);
/* Writes "PATH:LINE: message", with any text from the file made safe for a terminal. Returns false. */
PRINTF_LIKE(4)
bool plan_fail(const struct cabling_plan *plan, size_t line, char error[ERROR_SIZE], const char *format, ...);
