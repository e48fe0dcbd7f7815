/* Turns what is typed at a prompt for hosts into their names. */
#pragma once

#include "base/hostlist.h"
#include "ui/ui.h"

/*
 * The text is a job's id or a host list. A job's hosts are those that Slurm names, which may take a few seconds,
 * or else the watched hosts that run it and their peers. Returns false with `problem` set. Free the list either way.
 */
bool hosts_of_job_or_list(struct ui *ui, const char *text, struct hostlist *hosts, char problem[ERROR_SIZE]);
