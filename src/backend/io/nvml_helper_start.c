/* Starts the NVML helper, collects its readings, and gives up on it in time. */
#include "backend/io/nvml_helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANCEL_CHECK_MS = 200, EXIT_CHECK_MS = 5, EXIT_CHECKS = 20 };

/* A helper that was killed, but has not left the driver yet. Only one thread queries NVML. */
static pid_t unreaped;

static bool helper_is_gone(void)
{
    if (unreaped && waitpid(unreaped, NULL, WNOHANG) != 0)
        unreaped = 0;
    return !unreaped;
}

/* The helper gets none of our standard streams, so that one that is stuck cannot keep a pipeline from ending. */
static int start_helper(const struct nvml_request *request, int out_fd, pid_t *pid)
{
    const char **arguments = allocate(request->count + 2, sizeof(*arguments));
    posix_spawn_file_actions_t actions;

    arguments[0] = NVML_HELPER_NAME;
    memcpy(arguments + 1, request->addresses, request->count * sizeof(*arguments));
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out_fd, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int error = posix_spawn(pid, "/proc/self/exe", &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    free(arguments);
    return -error;
}

/* Reads until the helper ends. Returns 0, -ETIMEDOUT or -ECANCELED. */
static int collect(struct io *io, const struct nvml_request *request, int fd, char *bytes, size_t size, size_t *length)
{
    uint64_t until_ns = io_now(io) + request->timeout_ns;

    for (uint64_t now_ns; (now_ns = io_now(io)) < until_ns;) {
        struct pollfd readable = { .fd = fd, .events = POLLIN };
        if (*request->cancelled)
            return -ECANCELED;
        if (poll(&readable, 1, (int)MIN((until_ns - now_ns) / MILLISECOND + 1, CANCEL_CHECK_MS)) <= 0)
            continue;
        ssize_t more = *length < size ? read(fd, bytes + *length, size - *length) : read(fd, &(char){ 0 }, 1);
        if (more == 0)
            return 0;
        *length = MIN(*length + (size_t)MAX(more, 0), size);
    }
    return -ETIMEDOUT;
}

int nvml_helper_query(struct io *io, const struct nvml_request *request, struct gpu_reading *readings)
{
    size_t size = request->count * sizeof(*readings), length = 0;
    int ends[2];
    pid_t pid;

    if (!helper_is_gone())
        return -EBUSY;
    if (pipe2(ends, O_CLOEXEC))
        return -errno;
    int error = start_helper(request, ends[1], &pid);
    close(ends[1]);
    if (!error) {
        error = collect(io, request, ends[0], (char *)readings, size, &length);
        if (error)
            kill(pid, SIGKILL);
        unreaped = pid;
        for (int checks = 0; !helper_is_gone() && checks < EXIT_CHECKS; checks++)
            poll(NULL, 0, EXIT_CHECK_MS);
    }
    close(ends[0]);
    /* The GPUs before one that hangs have still been read. */
    size_t whole = length / sizeof(*readings);
    memset(readings + whole, 0, size - whole * sizeof(*readings));
    return error ? error : length < size ? -EPIPE : 0;
}
