/* Groups episodes for a reader. Repeats of one finding become one problem, and symptoms follow their cause. */
#pragma once

#include "model/finding_rows.h"

typedef LIST(const struct episode_row *) episode_list;

struct problem {
    episode_list episodes; /* oldest first */
    const struct episode_row *worst;
    uint64_t total_ns; /* within the period */
    bool is_constant;  /* it was there from the first sample to the last */
    unsigned number;   /* from 1; a symptom takes its cause's number */
    unsigned symptom;  /* from 1 among its cause's symptoms; 0 if it is not a symptom */
    uint64_t key, cause_key;
    struct rank {
        uint8_t severity, kind; /* the severity of its worst symptom, if that is worse */
        bool is_constant;
        uint64_t total_ns, key;
    } rank; /* the sort order; a symptom takes its cause's */
};

typedef LIST(struct problem) problem_list;

/* Worst first, each followed by its symptoms. They point into the section. */
problem_list problems_find(const struct section *episodes, uint64_t first_ns, uint64_t last_ns);
void problems_free(problem_list *problems);
/* Returns the `most` worst episodes, oldest first. The caller frees the items. */
episode_list problem_worst_episodes(const struct problem *problem, size_t most);
