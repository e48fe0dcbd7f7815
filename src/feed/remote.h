/* One connection: a remote shell whose output is a recording. */
#pragma once

#include "export/playback.h"

enum { REMOTE_REASON_SIZE = 200, REMOTE_INPUT_PATH_SIZE = 32 };

/* Zeroed means closed. */
struct remote {
    pid_t pid;
    int out_fd, error_fd; /* neither blocks */
    struct playback playback;
    char said[REMOTE_REASON_SIZE]; /* its last line on standard error */
    bool said_is_whole;
};

/* Whether a name is safe to hand to a remote shell: it can be neither an option nor a command. */
bool remote_name_is_safe(const char *host);
/* Keeps text, or nothing for NULL, where each remote can read it from the start. False with errno set on failure. */
bool remote_keep_input(const char *text, char path[REMOTE_INPUT_PATH_SIZE]);
/*
 * Runs `SHELL HOST COMMAND <INPUT_PATH`, with no terminal to prompt on. `shell` is the user's own words, for /bin/sh to
 * split; host and command are one argument each. It ends with the calling thread. Returns 0 or a negative errno.
 */
int remote_open(struct remote *remote, const char *shell, const char *host, const char *command,
                const char *input_path);
/* Takes what is waiting on standard error. False once that has ended. */
bool remote_hear(struct remote *remote);
/* Ends it if need be, and gives its own account of why. */
void remote_close(struct remote *remote, char reason[REMOTE_REASON_SIZE]);
