/* For LD_PRELOAD: adds to the wall clock the seconds in the file that CLOCK_STEP_FILE names, a 64-bit number. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int step_fd = -1;

__attribute__((constructor)) static void open_step(void)
{
    const char *path = getenv("CLOCK_STEP_FILE");

    if (path)
        step_fd = open(path, O_RDONLY | O_CLOEXEC);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    int64_t seconds = 0;

    if (clock == CLOCK_REALTIME && pread(step_fd, &seconds, sizeof(seconds), 0) == sizeof(seconds))
        now->tv_sec += seconds;
    return result;
}
