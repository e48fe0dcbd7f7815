/* Files of hosts: Slurm-style lists, and the host files of Open MPI and MPICH. */
#pragma once

#include "base/hostlist.h"

/*
 * Modifies `text`, and lists each host once, in the order of first mention. Returns 0, or the number of the first bad
 * line with `error` set. Free the list either way.
 */
size_t hostfile_parse(struct hostlist *list, char *text);
