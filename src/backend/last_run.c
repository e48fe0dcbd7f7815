#include "backend/last_run.h"

#include <stdlib.h>

/* Drivers cache their counters for some milliseconds, which would distort the rate over a shorter time. */
#define SHORTEST_SPAN (100 * MILLISECOND)

struct last_run *last_run_create(void)
{
    struct last_run *run = NEW(struct last_run);

    pthread_mutex_init(&run->lock, NULL);
    return run;
}

static void counter_totals_free(struct counter_totals *totals)
{
    free(totals->all.items);
    map_clear(&totals->by_key);
}

void last_run_destroy(struct last_run *run)
{
    last_run_forget_ports(run);
    free(run->ports.items);
    counter_totals_free(&run->earlier);
    counter_totals_free(&run->latest);
    pthread_mutex_destroy(&run->lock);
    free(run);
}

void counter_totals_set(struct counter_totals *totals, struct counter_total total)
{
    uint32_t at = map_get(&totals->by_key, total.key);

    if (at == MAP_MISSING)
        map_put(&totals->by_key, total.key, totals->all.count);
    *(at < totals->all.count ? &totals->all.items[at] : LIST_PUSH(totals->all)) = total;
}

void last_run_follow_counter(struct last_run *run, uint64_t key, struct counter *counter, bool gives_rate,
                             uint64_t wall_ns)
{
    uint32_t at = map_get(&run->earlier.by_key, key);

    if (!counter->known || counter->saturated)
        return;
    pthread_mutex_lock(&run->lock);
    counter_totals_set(&run->latest, (struct counter_total){ key, counter->raw });
    pthread_mutex_unlock(&run->lock);
    if (!gives_rate || counter->has_rate || at >= run->earlier.all.count || wall_ns < run->ended_ns + SHORTEST_SPAN ||
        counter->raw < run->earlier.all.items[at].raw)
        return;
    uint64_t raw = counter->raw;
    counter->raw = run->earlier.all.items[at].raw;
    counter_advance(counter, raw, 64, wall_ns - run->ended_ns);
}

void last_run_add_port(struct last_run *run, const struct known_port *port)
{
    map_put(&run->ports_by_key, hash_mix(port->guid) + port->port, run->ports.count);
    *LIST_PUSH(run->ports) = *port;
}

const struct known_port *last_run_find_port(const struct last_run *run, uint64_t guid, unsigned number)
{
    uint32_t at = map_get(&run->ports_by_key, hash_mix(guid) + number);
    return at == MAP_MISSING ? NULL : &run->ports.items[at];
}

void last_run_forget_ports(struct last_run *run)
{
    run->ports.count = 0;
    map_clear(&run->ports_by_key);
}
