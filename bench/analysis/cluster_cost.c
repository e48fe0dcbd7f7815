/* Prints the CPU milliseconds of one round of the cluster stage over that many hosts, of which a tenth are slow. */
#include "analysis/cluster/cluster_analysis.h"
#include "analysis/hosts.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 30 };

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    size_t count = strtoul(argv[1], NULL, 10);
    struct snapshot *hosts = allocate(count, sizeof(*hosts));
    struct cluster_analysis *cluster = cluster_analysis_create(NULL);
    double best_ms = INFINITY;

    /* The best of several rounds leaves out other programs' noise. */
    for (unsigned round = 1; round <= ROUNDS; round++) {
        for (size_t i = 0; i < count; i++)
            hosts[i] = sending_host(i, round, i % 10 ? 100 : 20);
        clock_t started = clock();
        cluster_analysis_run(cluster, hosts, count, round * SECOND);
        for (size_t i = 0; i < count; i++)
            cluster_analysis_attach(cluster, &hosts[i]);
        double took_ms = 1e3 * (double)(clock() - started) / CLOCKS_PER_SEC;
        best_ms = MIN(best_ms, took_ms);
        for (size_t i = 0; i < count; i++)
            snapshot_release(&hosts[i]);
    }
    printf("%f\n", best_ms);
    cluster_analysis_destroy(cluster);
    free(hosts);
    return 0;
}
