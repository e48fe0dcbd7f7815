/*
 * What a refresh of 8 mlx5 ports asks of the system over a simulated minute, beside reading every file in counters/ and
 * hw_counters/. Prints lines of work, ours and theirs.
 */
#include "backend/io/sysfs_read.h"
#include "rig.h"

#include <stdio.h>

enum { SECONDS = 60, PORTS = 8, CALLS_FOR_A_FILE = 3, CALLS_FOR_A_REQUEST = 3 };

struct cost {
    double system_calls, driver_queries;
};

/* A file is open, read and close. A netlink request or a MAD is a send, and at most two calls to receive. */
static struct cost cost_since(struct rig *rig, struct sim_statistics before)
{
    struct sim_statistics now = sim_statistics(rig->sim);
    uint64_t mads = now.smp_mads + now.performance_mads - before.smp_mads - before.performance_mads;
    uint64_t calls = CALLS_FOR_A_FILE * (now.file_reads - before.file_reads) +
                     CALLS_FOR_A_REQUEST * (now.netlink_requests - before.netlink_requests + mads);

    return (struct cost){ (double)calls / SECONDS,
                          (double)(now.driver_queries - before.driver_queries + mads) / SECONDS };
}

static struct cost cost_of_refreshes(struct rig *rig)
{
    for (int second = 0; second < 3; second++)
        rig_step(rig, TABLE(DEVICES) | TABLE(PORTS), 1);
    struct sim_statistics before = sim_statistics(rig->sim);
    for (int second = 0; second < SECONDS; second++)
        rig_step(rig, TABLE(DEVICES) | TABLE(PORTS), 1);
    return cost_since(rig, before);
}

static struct cost cost_of_every_file(struct rig *rig)
{
    struct sim_statistics before = sim_statistics(rig->sim);
    char folder[PATH_SIZE];
    name_list names;
    uint64_t value;

    for (int turn = 0; turn < SECONDS * PORTS * 2; turn++) {
        sim_advance(rig->sim, turn % (PORTS * 2) ? 0 : SECOND);
        FORMAT(folder, "/sys/class/infiniband/mlx5_%d/ports/1/%s", turn / 2 % PORTS,
               turn % 2 ? "counters" : "hw_counters");
        file_names(&rig->io, &names, "%s", folder);
        LIST_EACH (name, names)
            file_number(&rig->io, &value, "%s/%s", folder, *name);
        name_list_free(&names);
    }
    return cost_since(rig, before);
}

int main(void)
{
    for (int plain = 0; plain < 2; plain++) {
        struct rig *rig = rig_open(plain ? "ndr,user=plain" : "ndr");
        struct cost ours = cost_of_refreshes(rig), theirs = cost_of_every_file(rig);
        const char *who = plain ? "a user" : "root";
        printf("System calls a refresh, 8 mlx5 ports, as %s\t%g\t%g\n", who, ours.system_calls, theirs.system_calls);
        printf("Driver queries and MADs a refresh, as %s\t%g\t%g\n", who, ours.driver_queries, theirs.driver_queries);
        rig_close(rig);
    }
    return 0;
}
