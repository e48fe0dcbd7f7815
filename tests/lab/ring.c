/*
 * An MPI job that loops on a ring all-reduce. Rank N writes its pid to DIR/pid.N. In each round it sleeps if DIR/slow.N
 * exists, and it spins for as long as DIR/stuck.N exists. DIR/end ends the job.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum { FLOATS = 16384, DELAY_US = 200000, WARM_UP_ROUNDS = 3 };

static const char *folder;
static int rank;

static const char *path_of(const char *name, bool for_this_rank)
{
    static char path[4096];

    snprintf(path, sizeof(path), for_this_rank ? "%s/%s.%d" : "%s/%s", folder, name, rank);
    return path;
}

static bool exists(const char *name, bool for_this_rank)
{
    return access(path_of(name, for_this_rank), F_OK) == 0;
}

int main(int argc, char **argv)
{
    static float ours[FLOATS], sum[FLOATS];

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    folder = argv[1];
    /* The all-reduce tells every rank of the end in the same round. */
    for (long round = 0; sum[0] == 0; round++) {
        if (exists("slow", true))
            usleep(DELAY_US);
        while (exists("stuck", true))
            continue;
        ours[0] = exists("end", false);
        MPI_Allreduce(ours, sum, FLOATS, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
        FILE *file = round == WARM_UP_ROUNDS ? fopen(path_of("pid", true), "w") : NULL;
        if (file) {
            fprintf(file, "%d\n", getpid());
            fclose(file);
        }
    }
    return MPI_Finalize();
}
