#include "backend/host/pod_names.h"

#include "base/text.h"

#include <string.h>

/* If the node's /proc is mounted at /host/proc, its logs are looked for in /host/var. */
static void list_folders(struct pod_names *pods, const struct backend *backend)
{
    const char *procfs = backend->procfs, *last = strstr(procfs, "/proc");

    for (const char *later = last; later; later = strstr(later + 1, "/proc"))
        last = later;
    pods->is_listed = true;
    file_names(backend->io, &pods->folders, "%.*s/var/log/pods", last ? (int)(last - procfs) : 0, procfs);
}

/* A folder is called NAMESPACE_NAME_UID. Neither a namespace nor a name may hold an underscore. */
const char *pod_name_of(struct pod_names *pods, const struct backend *backend, const char *job)
{
    char pod[PATH_SIZE];

    if (!job || !text_starts(job, "pod:"))
        return NULL;
    if (!pods->is_listed)
        list_folders(pods, backend);
    LIST_EACH (folder, pods->folders) {
        const char *name = strchr(*folder, '_'), *uid = name ? strchr(name + 1, '_') : NULL;
        if (uid && name > *folder && uid > name + 1 && strcmp(uid + 1, job + strlen("pod:")) == 0)
            return name_of(FORMAT(pod, "%.*s/%.*s", (int)(name - *folder), *folder, (int)(uid - name - 1), name + 1));
    }
    return NULL;
}
