#include "base/subprocess.h"

#include "base/byte_buffer.h"
#include "base/clock.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OUTPUT_COUNT = 2, READ_BYTES = 65536, MAX_BYTES = 64 << 20 };

static int spawn(pid_t *pid, const char *const *arguments, const char *hidden_prefixes, int out_fd, int error_fd)
{
    LIST(char *) environment = { 0 };
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;

    for (char **variable = environ; *variable; variable++)
        if (!words_have_prefix(hidden_prefixes, *variable))
            *LIST_PUSH(environment) = *variable;
    (void)LIST_PUSH(environment);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, error_fd, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    /* The calling thread may have all signals blocked. */
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawnp(pid, arguments[0], &actions, &attributes, (char *const *)arguments, environment.items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free(environment.items);
    return -error;
}

static int read_until_closed(int out_fd, int error_fd, struct byte_buffer texts[OUTPUT_COUNT], uint64_t deadline_ns)
{
    struct pollfd pipes[OUTPUT_COUNT] = { { .fd = out_fd, .events = POLLIN }, { .fd = error_fd, .events = POLLIN } };

    while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
        uint64_t now_ns = time_monotonic_ns();
        if (now_ns >= deadline_ns)
            return -ETIMEDOUT;
        if (poll(pipes, OUTPUT_COUNT, (int)((deadline_ns - now_ns) / MILLISECOND) + 1) <= 0)
            continue;
        for (size_t i = 0; i < OUTPUT_COUNT; i++) {
            if (!pipes[i].revents)
                continue;
            ssize_t count = read(pipes[i].fd, byte_buffer_room(&texts[i], READ_BYTES), READ_BYTES);
            if (count <= 0)
                pipes[i].fd = -1;
            else if ((texts[i].count += (size_t)count) > MAX_BYTES)
                return -EFBIG;
        }
    }
    return 0;
}

int subprocess_run(const char *const *arguments, const char *hidden_prefixes, uint64_t timeout_ns,
                   struct subprocess_result *result)
{
    struct byte_buffer texts[OUTPUT_COUNT] = { 0 };
    int out[2] = { -1, -1 }, err[2] = { -1, -1 }, status = 0;
    pid_t pid = 0;

    /* If our parent left SIGCHLD ignored, the exit status would be lost. */
    signal(SIGCHLD, SIG_DFL);
    int error = pipe2(out, O_CLOEXEC) || pipe2(err, O_CLOEXEC)
                    ? -errno
                    : spawn(&pid, arguments, hidden_prefixes, out[1], err[1]);
    close(out[1]);
    close(err[1]);
    if (!error) {
        error = read_until_closed(out[0], err[0], texts, time_monotonic_ns() + timeout_ns);
        if (error)
            kill(pid, SIGKILL);
        waitpid(pid, &status, 0);
    }
    close(out[0]);
    close(err[0]);
    for (size_t i = 0; i < OUTPUT_COUNT; i++)
        byte_buffer_add(&texts[i], "", 1);
    *result = (struct subprocess_result){ .out = (char *)texts[0].items,
                                          .err = (char *)texts[1].items,
                                          .status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status) };
    return error;
}

void subprocess_result_free(struct subprocess_result *result)
{
    free(result->out);
    free(result->err);
}

void close_descriptors_from(int first_fd)
{
    /* This also frees a descriptor for the listing. */
    close(first_fd);
    DIR *listing = opendir("/proc/self/fd");

    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd >= first_fd && fd != dirfd(listing))
            close(fd);
    }
    closedir(listing);
}
