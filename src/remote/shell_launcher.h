/*
 * A small process that starts and ends the remote shells. Forking from rdmatop itself would copy the memory and the
 * descriptors of all the other hosts, and hold up their samples meanwhile. When rdmatop ends, even by SIGKILL, the
 * launcher ends every shell and what that started.
 */
#pragma once

#include "base/base.h"

/* Each shell is `SHELL HOST COMMAND <INPUT`, with no terminal to prompt on. */
struct launch_plan {
    const char *shell;        /* the user's own words, for /bin/sh to split */
    const char *const *hosts; /* each is one argument, as is the command */
    size_t count;
    const char *command;
    const char *input; /* text, or NULL for none */
};

/* The launcher's answer to launcher_stop. */
struct shell_exit {
    size_t host;
    int error;  /* an errno if the shell could not be started */
    int status; /* its exit status, or 0 if it was killed */
};

/* Forks, so the launcher has its own copy of the plan. Returns the socket to it, or ends the program. */
int launcher_open(const struct launch_plan *plan);

/*
 * None of these waits: false means "try again later". Before a host is started again, it must be stopped and the answer
 * received. The caller closes its copies of the two descriptors.
 */
bool launcher_start(int launcher_fd, size_t host, int out_fd, int error_fd);
bool launcher_stop(int launcher_fd, size_t host);
bool launcher_receive(int launcher_fd, struct shell_exit *end);
