#include "remote/shell_processes.h"

#include "base/backoff.h"
#include "base/hash_map.h"
#include "base/text.h"
#include "model/time_parse.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 127 };
#define CHECK_PERIOD (10 * MILLISECOND)
/* Finding descendants means scanning all of /proc, so one scan serves all the shells that have ended since the last. */
#define SCAN_PERIOD SECOND

struct shell {
    pid_t pid; /* 0 if there is none */
    int error;
};

struct shells {
    struct launch_plan plan;
    char *script;
    int input_fd;
    struct shell *by_host;
    LIST(size_t) stopping; /* hosts whose shells have been killed, but not yet reported */
    LIST(pid_t) ended;     /* left as zombies until that scan, so that their session ids cannot be reused */
    uint64_t checked_ns, scanned_ns;
};

struct shells *shells_create(const struct launch_plan *plan)
{
    int input_fd = plan->input ? memfd_create("input", MFD_CLOEXEC) : -1;
    size_t size = strlen(plan->shell) + 64;

    if (plan->input && (input_fd < 0 || dprintf(input_fd, "%s", plan->input) < 0))
        return NULL;
    struct shells *shells = NEW(struct shells);
    *shells = (struct shells){ .plan = *plan, .input_fd = input_fd };
    shells->script = format_into(allocate(size, 1), size, "export SSH_ASKPASS_REQUIRE=never; %s \"$@\"", plan->shell);
    shells->by_host = allocate(plan->count, sizeof(*shells->by_host));
    return shells;
}

/* The input is opened anew, since copies of a descriptor would share one offset. */
static int open_input(const struct shells *shells)
{
    char path[32];
    return open(shells->input_fd < 0 ? "/dev/null" : FORMAT(path, "/proc/self/fd/%d", shells->input_fd),
                O_RDONLY | O_CLOEXEC);
}

void shells_start(struct shells *shells, size_t host, int out_fd, int error_fd)
{
    const char *arguments[] = {
        "sh", "-c", shells->script, "sh", shells->plan.hosts[host], shells->plan.command, NULL
    };
    pid_t parent = getpid(), pid = fork();
    sigset_t none;

    if (pid) {
        shells->by_host[host] = (struct shell){ .pid = MAX(pid, 0), .error = pid < 0 ? errno : 0 };
        return;
    }
    sigemptyset(&none);
    /* A session of its own has no terminal, so nothing in it can write a prompt over the screen. */
    if (setsid() >= 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
        dup2(open_input(shells), STDIN_FILENO) >= 0 && dup2(out_fd, STDOUT_FILENO) >= 0 &&
        dup2(error_fd, STDERR_FILENO) >= 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execv("/bin/sh", (char *const *)arguments);
    _exit(EXIT_CANNOT_RUN);
}

static void kill_group(pid_t leader)
{
    /* The child may not have called setsid yet. */
    kill(leader, SIGKILL);
    kill(-leader, SIGKILL);
}

void shells_stop(struct shells *shells, size_t host)
{
    if (shells->by_host[host].pid)
        kill_group(shells->by_host[host].pid);
    *LIST_PUSH(shells->stopping) = host;
}

/* Wrappers such as timeout(1) leave the shell's process group, and no system call signals a whole session. */
static void kill_sessions(const struct shells *shells)
{
    DIR *processes = opendir("/proc");
    struct map sessions = { 0 };
    uint64_t pid;

    LIST_EACH (leader, shells->ended)
        map_put(&sessions, (uint64_t)*leader, 0);
    for (const struct dirent *entry; processes && (entry = readdir(processes));)
        if (text_to_number(entry->d_name, &pid) && map_get(&sessions, (uint64_t)getsid((pid_t)pid)) != MAP_MISSING)
            kill_group((pid_t)pid);
    if (processes)
        closedir(processes);
    map_clear(&sessions);
}

/* Does not block, since a process that is stuck in the kernel must not hold up other hosts. */
static bool has_ended(struct shells *shells, struct shell_exit *end)
{
    struct shell *shell = &shells->by_host[end->host];
    siginfo_t exit = { 0 };

    if (shell->pid && waitid(P_PID, (id_t)shell->pid, &exit, WEXITED | WNOHANG | WNOWAIT) == 0 && !exit.si_pid)
        return false;
    if (shell->pid)
        *LIST_PUSH(shells->ended) = shell->pid;
    end->error = shell->error;
    end->status = exit.si_code == CLD_EXITED ? exit.si_status : 0;
    *shell = (struct shell){ 0 };
    return true;
}

bool shells_reap(struct shells *shells, void (*report)(const struct shell_exit *end, void *context), void *context)
{
    uint64_t now_ns = time_monotonic_ns();

    if (period_due(shells->checked_ns, CHECK_PERIOD, now_ns)) {
        for (size_t i = shells->stopping.count; i--;) {
            struct shell_exit end = { .host = shells->stopping.items[i] };
            if (has_ended(shells, &end)) {
                shells->stopping.items[i] = shells->stopping.items[--shells->stopping.count];
                report(&end, context);
            }
        }
        shells->checked_ns = now_ns;
    }
    if (shells->ended.count && period_due(shells->scanned_ns, SCAN_PERIOD, now_ns)) {
        kill_sessions(shells);
        while (shells->ended.count)
            waitpid(shells->ended.items[--shells->ended.count], NULL, 0);
        shells->scanned_ns = now_ns;
    }
    return shells->stopping.count || shells->ended.count;
}

void shells_kill_all(struct shells *shells)
{
    for (const struct shell *shell = shells->by_host; shell < shells->by_host + shells->plan.count; shell++) {
        if (shell->pid) {
            kill_group(shell->pid);
            *LIST_PUSH(shells->ended) = shell->pid;
        }
    }
    kill_sessions(shells);
}
