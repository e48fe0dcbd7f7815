#include "report/problems.h"

#include "base/hash_map.h"

#include <stdlib.h>

struct grouping {
    problem_list problems;
    const struct section *episodes;
    struct map by_number, by_key;
};

static int first_difference(const int *orders, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (orders[i])
            return orders[i];
    return 0;
}

static int compare_oldest_first(const void *left, const void *right)
{
    const struct episode_row *a = *(const struct episode_row *const *)left;
    const struct episode_row *b = *(const struct episode_row *const *)right;

    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns) : COMPARE(a->number, b->number);
}

static int compare_worst_first(const void *left, const void *right)
{
    const struct episode_row *a = *(const struct episode_row *const *)left;
    const struct episode_row *b = *(const struct episode_row *const *)right;
    const int orders[] = { COMPARE(b->severity, a->severity), COMPARE(b->intensity, a->intensity),
                           COMPARE(b->affected, a->affected), COMPARE(b->seconds, a->seconds),
                           COMPARE(a->number, b->number) };

    return first_difference(orders, ARRAY_LEN(orders));
}

/* New problems come before constant ones. Finding kinds are numbered so that causes come before symptoms. */
static int compare_problems(const void *left, const void *right)
{
    const struct problem *a = left, *b = right;
    const int orders[] = { COMPARE(b->rank.severity, a->rank.severity),
                           COMPARE(a->rank.is_constant, b->rank.is_constant),
                           COMPARE(a->rank.kind, b->rank.kind),
                           COMPARE(b->rank.total_ns, a->rank.total_ns),
                           COMPARE(a->rank.key, b->rank.key),
                           COMPARE(a->cause_key != 0, b->cause_key != 0),
                           compare_oldest_first(a->episodes.items, b->episodes.items) };

    return first_difference(orders, ARRAY_LEN(orders));
}

static const struct episode_row *first_cause_of(const struct grouping *grouping, const struct episode_row *episode)
{
    for (uint32_t at; episode->symptom_of && (at = map_get(&grouping->by_number, episode->symptom_of)) != MAP_MISSING;)
        episode = section_row(grouping->episodes, at);
    return episode;
}

static uint64_t key_of(const struct episode_row *episode)
{
    return hash_mix(hash_mix(episode->finding_id) + episode->cause) | 1;
}

static void add_episode(struct grouping *grouping, const struct episode_row *episode)
{
    const struct episode_row *cause = first_cause_of(grouping, episode);
    uint64_t cause_key = cause == episode ? 0 : key_of(cause);
    uint64_t key = cause_key ? hash_mix(cause_key) + key_of(episode) : key_of(episode);

    if (map_get(&grouping->by_key, key) == MAP_MISSING) {
        map_put(&grouping->by_key, key, grouping->problems.count);
        *LIST_PUSH(grouping->problems) = (struct problem){ .worst = episode, .key = key, .cause_key = cause_key };
    }
    struct problem *problem = &grouping->problems.items[map_get(&grouping->by_key, key)];
    *LIST_PUSH(problem->episodes) = episode;
    if (compare_worst_first(&episode, &problem->worst) < 0)
        problem->worst = episode;
}

static void measure(struct problem *problem, uint64_t first_ns, uint64_t last_ns)
{
    bool only_gaps = true;

    qsort(problem->episodes.items, problem->episodes.count, sizeof(const struct episode_row *), compare_oldest_first);
    const struct episode_row *latest = problem->episodes.items[problem->episodes.count - 1];
    LIST_EACH (each, problem->episodes) {
        uint64_t start_ns = MAX((*each)->start_ns, first_ns), end_ns = (*each)->end_ns ? (*each)->end_ns : last_ns;
        problem->total_ns += end_ns - MIN(start_ns, end_ns);
        only_gaps &= *each == latest || (*each)->interrupted;
    }
    problem->is_constant = problem->episodes.items[0]->first_sample_ns <= first_ns && !latest->end_ns && only_gaps;
    problem->rank = (struct rank){ problem->worst->severity, problem->worst->kind, problem->is_constant,
                                   problem->total_ns, problem->key };
}

static struct problem *cause_of(const struct grouping *grouping, const struct problem *problem)
{
    uint32_t at = problem->cause_key ? map_get(&grouping->by_key, problem->cause_key) : MAP_MISSING;
    return at == MAP_MISSING ? NULL : &grouping->problems.items[at];
}

static void put_in_order(struct grouping *grouping)
{
    unsigned number = 0, symptom = 0;

    LIST_EACH (problem, grouping->problems) {
        struct problem *cause = cause_of(grouping, problem);
        if (cause) {
            cause->rank.severity = MAX(cause->rank.severity, problem->rank.severity);
            cause->rank.is_constant &= problem->rank.is_constant;
        }
    }
    LIST_EACH (problem, grouping->problems) {
        const struct problem *cause = cause_of(grouping, problem);
        problem->rank = cause ? cause->rank : problem->rank;
    }
    if (grouping->problems.count)
        qsort(grouping->problems.items, grouping->problems.count, sizeof(struct problem), compare_problems);
    LIST_EACH (problem, grouping->problems) {
        symptom = problem->cause_key ? symptom + 1 : 0;
        number += !symptom;
        problem->number = number;
        problem->symptom = symptom;
    }
}

problem_list problems_find(const struct section *episodes, uint64_t first_ns, uint64_t last_ns)
{
    struct grouping grouping = { .episodes = episodes };

    for (size_t i = 0; i < episodes->count; i++)
        map_put(&grouping.by_number, ((const struct episode_row *)section_row(episodes, i))->number, i);
    SECTION_EACH (const struct episode_row, episode, episodes)
        add_episode(&grouping, episode);
    LIST_EACH (problem, grouping.problems)
        measure(problem, first_ns, last_ns);
    put_in_order(&grouping);
    map_clear(&grouping.by_number);
    map_clear(&grouping.by_key);
    return grouping.problems;
}

void problems_free(problem_list *problems)
{
    LIST_EACH (problem, *problems)
        free(problem->episodes.items);
    free(problems->items);
}

episode_list problem_worst_episodes(const struct problem *problem, size_t most)
{
    episode_list chosen = { 0 };

    LIST_EACH (episode, problem->episodes)
        *LIST_PUSH(chosen) = *episode;
    if (chosen.count > most) {
        qsort(chosen.items, chosen.count, sizeof(const struct episode_row *), compare_worst_first);
        chosen.count = most;
        qsort(chosen.items, chosen.count, sizeof(const struct episode_row *), compare_oldest_first);
    }
    return chosen;
}
