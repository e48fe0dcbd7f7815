/*
 * Linked into a copy of rdmatop, with --wrap. Appends the simulator's count of firmware commands and MADs, and the
 * time, to $RDMATOP_COUNTS: once a second, and at exit.
 */
#include "base/thread.h"
#include "sim/sim.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
struct sim *__real_sim_create(const char *spec, char *error, size_t size);
_Noreturn void __real__exit(int status);

static struct sim *sim;
static FILE *out;

static void write_count(void)
{
    struct sim_statistics now = sim_statistics(sim);
    uint64_t mads = now.smp_mads + now.sa_mads + now.performance_mads + now.vendor_mads;

    fprintf(out, "%.3f %" PRIu64 "\n", to_seconds(io_now(sim_io(sim))), now.firmware_commands + mads);
    fflush(out);
}

static void *keep_writing(void *unused)
{
    for (;; sleep(1))
        write_count();
    return NULL;
}

struct sim *__wrap_sim_create(const char *spec, char *error, size_t size)
{
    const char *path = getenv("RDMATOP_COUNTS");
    pthread_t thread;

    sim = __real_sim_create(spec, error, size);
    if (sim && path && (out = fopen(path, "ae")))
        thread_start(&thread, keep_writing, NULL);
    return sim;
}

_Noreturn void __wrap__exit(int status)
{
    if (out)
        write_count();
    __real__exit(status);
}
/* NOLINTEND(bugprone-reserved-identifier) */
