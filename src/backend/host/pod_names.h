/* The namespace and name of a Kubernetes pod, from the folders that the kubelet makes for its logs. */
#pragma once

#include "backend/backend.h"
#include "backend/io/sysfs_read.h"

/* The folders are listed at most once. Zeroed means not yet. */
struct pod_names {
    bool is_listed;
    name_list folders;
};

/* "NAMESPACE/NAME" for a job such as "pod:UID". NULL for any other job or none, or if no folder tells. */
const char *pod_name_of(struct pod_names *pods, const struct backend *backend, const char *job);
