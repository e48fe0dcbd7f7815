#include "feed/remote.h"

#include "base/text.h"

#include <ctype.h>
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

enum { GREETING_MAX_BYTES = 64 << 10, EXIT_CANNOT_RUN = 127 };

bool remote_name_is_safe(const char *host)
{
    for (const char *at = host; *at; at++)
        if (!isascii(*at) || (!isalnum(*at) && *at != '_' && (at == host || at[-1] == '@' || !strchr(".-@:", *at))))
            return false;
    return *host;
}

/* A path, since copies of a descriptor would share one offset. */
bool remote_keep_input(const char *text, char path[REMOTE_INPUT_PATH_SIZE])
{
    if (!text) {
        format_into(path, REMOTE_INPUT_PATH_SIZE, "/dev/null");
        return true;
    }
    int fd = memfd_create("input", MFD_CLOEXEC);
    format_into(path, REMOTE_INPUT_PATH_SIZE, "/proc/self/fd/%d", fd);
    return fd >= 0 && dprintf(fd, "%s", text) >= 0;
}

/* In the child of a threaded program, so only system calls. */
_Noreturn static void become_shell(const char *const *arguments, const char *input_path, int out_fd, int error_fd,
                                   pid_t parent)
{
    sigset_t none;

    sigemptyset(&none);
    /* A session of its own has no terminal, so nothing in it can write a prompt over the screen. */
    if (setsid() >= 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
        dup2(open(input_path, O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 && dup2(out_fd, STDOUT_FILENO) >= 0 &&
        dup2(error_fd, STDERR_FILENO) >= 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execv("/bin/sh", (char *const *)arguments);
    _exit(EXIT_CANNOT_RUN);
}

int remote_open(struct remote *remote, const char *shell, const char *host, const char *command, const char *input_path)
{
    size_t size = strlen(shell) + 64;
    char *script = format_into(allocate(size, 1), size, "export SSH_ASKPASS_REQUIRE=never; %s \"$@\"", shell);
    int out[2] = { -1, -1 }, errors[2] = { -1, -1 };
    pid_t parent = getpid(), pid = pipe2(out, O_CLOEXEC) == 0 && pipe2(errors, O_CLOEXEC) == 0 ? fork() : -1;

    if (!pid)
        become_shell((const char *const[]){ "sh", "-c", script, "sh", host, command, NULL }, input_path, out[1],
                     errors[1], parent);
    int error = pid < 0 ? -errno : 0;
    free(script);
    close(out[1]);
    close(errors[1]);
    if (error) {
        close(out[0]);
        close(errors[0]);
        return error;
    }
    fcntl(out[0], F_SETFL, O_NONBLOCK);
    fcntl(errors[0], F_SETFL, O_NONBLOCK);
    *remote = (struct remote){
        .pid = pid, .out_fd = out[0], .error_fd = errors[0], .playback.noise_bytes = GREETING_MAX_BYTES
    };
    return 0;
}

bool remote_hear(struct remote *remote)
{
    char text[16 << 10];
    ssize_t got = read(remote->error_fd, text, sizeof(text));
    size_t used = strlen(remote->said);

    for (ssize_t i = 0; i < got; i++) {
        bool ends_line = text[i] == '\n' || text[i] == '\r' || !text[i];
        if (remote->said_is_whole && !ends_line)
            used = 0;
        if (!ends_line && used + 1 < sizeof(remote->said))
            remote->said[used++] = text[i];
        remote->said_is_whole = ends_line;
    }
    remote->said[used] = '\0';
    return got > 0 || (got < 0 && errno == EAGAIN);
}

void remote_close(struct remote *remote, char reason[REMOTE_REASON_SIZE])
{
    int status = 0;

    remote_hear(remote);
    /* It may not yet lead its group. */
    kill(-remote->pid, SIGKILL);
    kill(remote->pid, SIGKILL);
    waitpid(remote->pid, &status, 0);
    if (*remote->said)
        text_clean(reason, REMOTE_REASON_SIZE, remote->said, sizeof(remote->said));
    else if (WIFEXITED(status) && WEXITSTATUS(status))
        format_into(reason, REMOTE_REASON_SIZE, "the remote shell ended with status %d", WEXITSTATUS(status));
    else
        format_into(reason, REMOTE_REASON_SIZE, "the connection closed");
    close(remote->out_fd);
    close(remote->error_fd);
    playback_free(&remote->playback);
    *remote = (struct remote){ 0 };
}
