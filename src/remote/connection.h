/* Our end of one connection: the output of a remote shell, which is a recording, and its messages. */
#pragma once

#include "recording/codec/decode.h"
#include "remote/shell_launcher.h"

enum { REMOTE_REASON_SIZE = 200, REMOTE_FD_COUNT = 2 };

struct remote {
    int out_fd, error_fd; /* neither blocks */
    struct decoder decoder;
    char said[REMOTE_REASON_SIZE]; /* its last line on standard error */
    bool said_is_whole;
    char typos[2 * REMOTE_REASON_SIZE]; /* its warnings of --exclude patterns that match nothing */
};

/* Whether a name is safe to hand to a remote shell: it can be neither an option nor a command. */
bool remote_name_is_safe(const char *host);
/* Has the launcher start the shell for that host. Returns 0 or a negative errno; -EAGAIN if the launcher is busy. */
int remote_open(struct remote *remote, int launcher_fd, size_t host);
/* Takes what is waiting on standard error. False once that has ended. */
bool remote_hear(struct remote *remote);
/* Keeps only what it said. The caller has the launcher stop the shell. */
void remote_close(struct remote *remote);
/* The shell's own account of why it ended. Returns `reason`. */
char *remote_account(const struct remote *remote, const struct shell_end *end, char reason[REMOTE_REASON_SIZE]);
