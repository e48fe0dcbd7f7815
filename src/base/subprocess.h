/* Runs another program, without a shell, and collects what it prints. */
#pragma once

#include "base/base.h"

struct subprocess_result {
    char *out, *err; /* never NULL */
    int status;      /* the exit status, or 128 plus the signal */
};

/*
 * Looks for the program on PATH. Variables that start with one of the space-separated `hidden_prefixes` are left out of
 * its environment. Returns 0, -ETIMEDOUT, -EFBIG if it prints more than 64 MiB, or why it could not be started. Free
 * the result either way.
 */
int subprocess_run(const char *const *arguments, const char *hidden_prefixes, uint64_t timeout_ns,
                   struct subprocess_result *result);
void subprocess_result_free(struct subprocess_result *result);

/* For a child process. It stands for closefrom, which glibc has only from 2.34. `first_fd` must be above 0. */
void close_descriptors_from(int first_fd);
