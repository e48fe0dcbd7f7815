/* Subnet managers and their fail-over. */
#include "sim/state.h"

enum { TOP_PRIORITY = 15 };

void sim_managers_create(struct sim *sim, struct subnet *subnet, struct node *embedded)
{
    /* An embedded manager that came up first stays master, in spite of its low priority. */
    if (embedded)
        subnet->managers[subnet->manager_count++] = (struct manager){ .node = embedded, .forgotten_ns = NEVER };
    for (unsigned i = 0; i < sim->spec.sms; i++) {
        uint8_t priority = (uint8_t)(TOP_PRIORITY - MIN(i, TOP_PRIORITY - 1));
        subnet->managers[subnet->manager_count++] =
            (struct manager){ .node = &subnet->nodes[i], .priority = priority, .forgotten_ns = NEVER };
    }
    subnet->master = subnet->manager_count ? &subnet->managers[0] : NULL;
}

void sim_managers_catch_up(struct sim *sim)
{
    for (struct subnet *subnet = sim->fabric.subnets; subnet < sim->fabric.subnets + MAX_SUBNETS; subnet++) {
        if (!subnet->master || sim->running_ns < subnet->master->forgotten_ns)
            continue;
        /* Standbys are in order of priority, so the first living one wins. */
        for (unsigned i = subnet->manager_count; i-- > 0;)
            if (subnet->managers[i].forgotten_ns == NEVER)
                subnet->master = &subnet->managers[i];
    }
}

struct manager *sim_manager_at(const struct node *node)
{
    struct subnet *subnet = node->subnet;
    for (struct manager *manager = subnet->managers; manager < subnet->managers + subnet->manager_count; manager++)
        if (manager->node == node && manager->forgotten_ns == NEVER)
            return manager;
    return NULL;
}

uint16_t sim_master_lid(const struct subnet *subnet)
{
    return subnet->master ? subnet->master->node->lid : 0;
}
