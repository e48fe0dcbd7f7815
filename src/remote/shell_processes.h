/*
 * Starts and kills the remote shells, inside the launcher. Each has its own session, which identifies its descendants.
 */
#pragma once

#include "remote/shell_launcher.h"

struct shells;

/* The plan's strings must outlive the result. Returns NULL with errno set on failure. */
struct shells *shells_create(const struct launch_plan *plan);

void shells_start(struct shells *shells, size_t host, int out_fd, int error_fd);
void shells_stop(struct shells *shells, size_t host);
/* Reports each stopped shell that has ended, and kills its descendants. Returns true if it must be called again. */
bool shells_reap(struct shells *shells, void (*report)(const struct shell_exit *end, void *context), void *context);
void shells_kill_all(struct shells *shells);
