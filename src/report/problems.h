/* Episodes as a reader wants them: those that recur in one place as one problem, and symptoms beneath their cause. */
#pragma once

#include "model/finding_rows.h"

typedef LIST(const struct episode_row *) episode_list;

struct problem {
    episode_list episodes; /* oldest first */
    const struct episode_row *worst;
    uint64_t total_ns; /* within the period */
    bool is_constant;  /* it was there from the first sample to the last */
    unsigned number;   /* from 1; a symptom has its cause's */
    unsigned symptom;  /* from 1 among its cause's symptoms; 0 if it is none */
    uint64_t key, cause_key;
    struct rank {
        uint8_t severity, kind; /* the severity of its worst symptom, if that is worse */
        bool is_constant;
        uint64_t total_ns, key;
    } rank; /* a symptom has its cause's */
};

typedef LIST(struct problem) problem_list;

/* Worst first, each followed by its symptoms. They point into the section. */
problem_list problems_find(const struct section *episodes, uint64_t first_ns, uint64_t last_ns);
void problems_free(problem_list *problems);
/* At most that many of its episodes: the worst, oldest first. The caller frees the items. */
episode_list problem_choose(const struct problem *problem, size_t most);
