/* Prints the MiB that the simulator holds for a spec, which the memory figures of the demo leave out. */
#include "sim/sim.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    char error[200];
    struct sim *sim = argc == 2 ? sim_create(argv[1], error, sizeof(error)) : NULL;

    if (!sim)
        return fputs("usage: simulator-memory SPEC\n", stderr), 2;
    printf("%g\n", (double)sim_statistics(sim).memory_bytes / (1 << 20));
    sim_destroy(sim);
    return 0;
}
