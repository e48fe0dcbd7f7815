/* One connection to a host: the standard output of its remote shell, which is a recording, and its standard error. */
#pragma once

#include "recording/codec/decode.h"
#include "remote/shell_launcher.h"

enum { CONNECTION_REASON_SIZE = 200, CONNECTION_FD_COUNT = 2 };

struct connection {
    int out_fd, error_fd; /* both are non-blocking */
    struct decoder decoder;
    char last_line[CONNECTION_REASON_SIZE]; /* its last line on standard error */
    bool last_line_ended;
    char exclude_warnings[2 * CONNECTION_REASON_SIZE]; /* its warnings about --exclude patterns that match nothing */
};

/* Whether a name is safe to hand to a remote shell: it can be neither an option nor a command. */
bool connection_host_is_safe(const char *host);
/* Asks the launcher to start that host's shell. Returns 0 or a negative errno; -EAGAIN if the launcher is busy. */
int connection_open(struct connection *connection, int launcher_fd, size_t host);
/* Reads what is waiting on standard error. Returns false at its end. */
bool connection_read_stderr(struct connection *connection);
/* Keeps `last_line` for connection_exit_reason. The caller asks the launcher to stop the shell. */
void connection_close(struct connection *connection);
/* Explains why the shell ended, by its last line on standard error or its exit status. Returns `reason`. */
char *connection_exit_reason(const struct connection *connection, const struct shell_exit *end,
                             char reason[CONNECTION_REASON_SIZE]);
