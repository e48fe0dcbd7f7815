/* The job, pod or container that a cgroup's path names. */
#pragma once

/* Such as "slurm:4121" or "pod:UID"; NULL if the path names none. */
const char *cgroup_job(const char *path);
