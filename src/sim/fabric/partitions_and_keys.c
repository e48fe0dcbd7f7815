/* Partitions and management keys, after OpenSM's checks and NVIDIA's description of the SA's trust model. */
#include "sim/fabric/mad.h"

enum { FULL_MEMBER = 0x8000, DEFAULT_PKEY = 0x7fff, TENANT_PKEY = 0x8012 };

/* Hosts share a tenant's partition. The managers' hosts are always full members of the default one. */
uint16_t sim_pkey(const struct sim *sim, const struct node *node, unsigned index)
{
    unsigned scheme = sim->spec.pkey;
    bool is_manager = node < node->subnet->nodes + sim->spec.sms;
    bool is_limited = node_is_switch(node) ? scheme == PKEY_ALL_LIMITED : scheme >= PKEY_LIMITED && !is_manager;
    uint16_t own = is_limited ? DEFAULT_PKEY : DEFAULT_PKEY | FULL_MEMBER;

    if (node_is_switch(node))
        return index ? 0 : own;
    return index > 1 ? 0 : index == (scheme != PKEY_FULL) ? own : TENANT_PKEY;
}

static bool accepts_pkey(const struct sim *sim, const struct node *node, uint16_t pkey)
{
    for (unsigned index = 0; pkey & DEFAULT_PKEY && index < PKEY_COUNT; index++) {
        uint16_t held = sim_pkey(sim, node, index);
        if (!((held ^ pkey) & DEFAULT_PKEY) && (held | pkey) & FULL_MEMBER)
            return true;
    }
    return false;
}

bool sim_share_default_partition(const struct sim *sim, const struct node *first, const struct node *second)
{
    return accepts_pkey(sim, second, sim_pkey(sim, first, !node_is_switch(first) && sim->spec.pkey != PKEY_FULL));
}

bool sim_refuses(const struct exchange *exchange, bool is_smp)
{
    const struct sim *sim = exchange->sim;
    unsigned class = exchange->request[MAD_CLASS];
    bool is_class_port_info = exchange->attribute == CLASS_PORT_INFO;

    if (chip_is_opa(exchange->node->chip))
        return false;
    if (is_smp)
        return sim->spec.smp == SMP_KEYED;
    if (!accepts_pkey(sim, exchange->node, sim_pkey(sim, exchange->source, exchange->address->pkey_index)))
        return true;
    if (class == CLASS_SA)
        return sim->spec.sa_strict && !is_class_port_info;
    return class == CLASS_VENDOR ? sim->spec.smp == SMP_KEYED : sim->spec.pma == PMA_KEYED && !is_class_port_info;
}
