/* The jobs of the demos `hang` and `straggler`, and where their adapters are in the simulated fabric. */
#include "sim/job/job.h"
#include "sim/state.h"

enum { MOST_HOSTS = 1024 };

bool sim_job_plan(const char *text, struct job_plan *plan, double *shown_from_s, bool *has_addresses)
{
    struct scenario_spec spec;
    char error[200];

    if (!sim_spec_parse(&spec, text, error, sizeof(error)) || !spec.job_fault)
        return false;
    *plan = (struct job_plan){ .seed = spec.seed,
                               .hosts = MIN(spec.hosts, MOST_HOSTS),
                               .rails = spec.rails,
                               .is_nccl = true,
                               .compute_s = 0.13,
                               .collective_s = 0.11,
                               .jitter = 0.01,
                               .fault = spec.job_fault,
                               .fault_s = 600,
                               .slow_s = 0.19,
                               .fault_sleeps = true };
    plan->fault_host = (unsigned)(plan->hosts * sim_job_random(plan, 0, 0));
    plan->fault_rail = (unsigned)(plan->rails * sim_job_random(plan, 0, 1));
    *shown_from_s = plan->fault_s + (plan->fault == JOB_RANK_SLOW ? 40 : 150);
    *has_addresses = !spec.plain_user;
    return true;
}

struct sim_adapter sim_adapter_of(const struct sim *sim, unsigned host, unsigned rail)
{
    unsigned rails = sim->spec.rails / sim->spec.subnets;
    const struct node *node = &sim->fabric.subnets[rail / rails].nodes[rail % rails * sim->spec.hosts + host];
    const struct port *far_end = node->ports[1].peer;

    return (struct sim_adapter){ .guid = node->guid,
                                 .lid = node->lid,
                                 .switch_name = far_end->node->name,
                                 .switch_guid = far_end->node->guid,
                                 .switch_port = far_end->number };
}
