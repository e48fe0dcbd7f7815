#include "remote/shell_launcher.h"

#include "base/fatal.h"
#include "base/subprocess.h"
#include "remote/shell_processes.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { OUTPUT_COUNT = 2, REAP_MS = 20 };

/* A start request carries the shell's standard output and standard error as SCM_RIGHTS. */
struct request {
    size_t host;
    enum { REQUEST_START, REQUEST_STOP } kind;
};

union attachment {
    char bytes[CMSG_SPACE(OUTPUT_COUNT * sizeof(int))];
    struct cmsghdr header;
};

static void send_exit(const struct shell_exit *end, void *socket_fd)
{
    send(*(int *)socket_fd, end, sizeof(*end), MSG_NOSIGNAL);
}

/* Returns false once rdmatop has ended. */
static bool handle_request(int socket_fd, struct shells *shells)
{
    struct request request;
    union attachment attachment;
    struct iovec data = { &request, sizeof(request) };
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &attachment, .msg_controllen = sizeof(attachment)
    };
    int fds[OUTPUT_COUNT] = { -1, -1 };

    if (recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC) != sizeof(request))
        return false;
    if (request.kind == REQUEST_STOP) {
        shells_stop(shells, request.host);
        return true;
    }
    if (message.msg_controllen && attachment.header.cmsg_len == CMSG_LEN(sizeof(fds)))
        memcpy(fds, CMSG_DATA(&attachment.header), sizeof(fds));
    shells_start(shells, request.host, fds[0], fds[1]);
    close(fds[0]);
    close(fds[1]);
    return true;
}

/*
 * The launcher must survive whatever kills rdmatop, so it leaves the process group, blocks signals and changes its
 * name.
 */
static void detach(void)
{
    int nowhere = open("/dev/null", O_RDWR);
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    setsid();
    prctl(PR_SET_NAME, "remote-shells");
    fatal_set_cleanup(NULL);
    for (int fd = STDIN_FILENO; nowhere >= 0 && fd <= STDERR_FILENO; fd++)
        dup2(nowhere, fd);
    if (nowhere > STDERR_FILENO)
        close(nowhere);
}

_Noreturn static void run_launcher(int socket_fd, const struct launch_plan *plan)
{
    /* An inherited recording would stay locked, and would keep its disk space after it was deleted. */
    socket_fd = dup2(socket_fd, STDERR_FILENO + 1);
    fcntl(socket_fd, F_SETFD, FD_CLOEXEC);
    close_descriptors_from(socket_fd + 1);
    struct pollfd requests = { .fd = socket_fd, .events = POLLIN };
    struct shells *shells = shells_create(plan);

    if (!shells)
        _exit(1);
    detach();
    for (;;) {
        bool busy = shells_reap(shells, send_exit, &socket_fd);
        if (poll(&requests, 1, busy ? REAP_MS : -1) > 0 &&
            (requests.revents & POLLHUP || !handle_request(socket_fd, shells)))
            break;
    }
    shells_kill_all(shells);
    _exit(0);
}

int launcher_open(const struct launch_plan *plan)
{
    int ends[2];
    pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;

    if (pid < 0)
        fatal("cannot start the process that runs the remote shells: %s", strerror(errno));
    close(ends[!pid ? 0 : 1]);
    if (!pid)
        run_launcher(ends[1], plan);
    return ends[0];
}

static bool send_request(int launcher_fd, struct request request, const int *fds)
{
    union attachment attachment = { 0 };
    struct iovec data = { &request, sizeof(request) };
    struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };

    if (fds) {
        attachment.header.cmsg_len = CMSG_LEN(OUTPUT_COUNT * sizeof(*fds));
        attachment.header.cmsg_level = SOL_SOCKET;
        attachment.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&attachment.header), fds, OUTPUT_COUNT * sizeof(*fds));
        message.msg_control = &attachment;
        message.msg_controllen = sizeof(attachment);
    }
    if (sendmsg(launcher_fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0)
        return true;
    if (errno != EAGAIN && errno != ETOOMANYREFS)
        fatal("cannot reach the process that runs the remote shells: %s", strerror(errno));
    return false;
}

bool launcher_start(int launcher_fd, size_t host, int out_fd, int error_fd)
{
    return send_request(launcher_fd, (struct request){ host, REQUEST_START }, (const int[]){ out_fd, error_fd });
}

bool launcher_stop(int launcher_fd, size_t host)
{
    return send_request(launcher_fd, (struct request){ host, REQUEST_STOP }, NULL);
}

bool launcher_receive(int launcher_fd, struct shell_exit *end)
{
    ssize_t got = recv(launcher_fd, end, sizeof(*end), MSG_DONTWAIT);

    if (got != sizeof(*end) && (got >= 0 || errno != EAGAIN))
        fatal("the process that runs the remote shells has ended");
    return got > 0;
}
