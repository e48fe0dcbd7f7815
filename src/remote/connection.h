/* Our end of one connection: the output of a remote shell, which is a recording, and its messages. */
#pragma once

#include "recording/codec/decode.h"
#include "remote/shell_launcher.h"

enum { CONNECTION_REASON_SIZE = 200, CONNECTION_FD_COUNT = 2 };

struct connection {
    int out_fd, error_fd; /* neither blocks */
    struct decoder decoder;
    char last_line[CONNECTION_REASON_SIZE]; /* its last line on standard error */
    bool last_line_ended;
    char exclude_warnings[2 * CONNECTION_REASON_SIZE]; /* its warnings of --exclude patterns that match nothing */
};

/* Whether a name is safe to hand to a remote shell: it can be neither an option nor a command. */
bool connection_host_is_safe(const char *host);
/* Has the launcher start the shell for that host. Returns 0 or a negative errno; -EAGAIN if the launcher is busy. */
int connection_open(struct connection *connection, int launcher_fd, size_t host);
/* Takes what is waiting on standard error. False once that has ended. */
bool connection_read_stderr(struct connection *connection);
/* Keeps only what it said. The caller has the launcher stop the shell. */
void connection_close(struct connection *connection);
/* The shell's own account of why it ended. Returns `reason`. */
char *connection_exit_reason(const struct connection *connection, const struct shell_exit *end,
                             char reason[CONNECTION_REASON_SIZE]);
