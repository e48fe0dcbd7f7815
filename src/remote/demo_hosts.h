/* The hosts of the demos `hang` and `straggler`, behind the same interfaces as --hosts, but within this process. */
#pragma once

#include "feed/demo_job.h"
#include "remote/hosts_feed.h"

/* Whether the text of --demo, which may be NULL, names such a demo. */
bool demo_has_hosts(const char *spec);

/*
 * The job, DEMO_JOB_ID, has been watched for a while, so its finding is there from the first sample. The hosts have the
 * names, LIDs and GUIDs that they have in the fabric of sim_create(spec). With `only_faulty_host`, all hosts are
 * compared but only that one is shown. Only `thresholds` and `interval_ns` of the plan are used. It is never closed.
 */
struct hosts_feed *demo_hosts_open(const char *spec, const struct hosts_plan *plan, bool only_faulty_host);
