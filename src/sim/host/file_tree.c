/* The file I/O calls, and the lookup of a path in the simulated tree. */
#include "sim/host/file_tree.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Paths with a common prefix are described one after another, so comparing with the last name removes duplicates. */
static void list_name(struct walk *walk, const char *name, size_t length)
{
    const char *last = walk->names.count ? walk->names.items + walk->last_name : "";
    if (strncmp(last, name, length) == 0 && !last[length])
        return;
    walk->last_name = walk->names.count;
    for (size_t i = 0; i < length; i++)
        *LIST_PUSH(walk->names) = name[i];
    *LIST_PUSH(walk->names) = '\0';
}

/* Descends into an entry. If the path ends there, `results` gives the result for each kind of access. */
static struct path_cursor step(struct path_cursor at, const char *name, size_t length, const int results[WALK_LINK + 1])
{
    if (is_being_listed(at))
        list_name(at.walk, name, length);
    if (!at.rest || *at.rest != *name || strncmp(at.rest, name, length) != 0 ||
        (at.rest[length] && at.rest[length] != '/'))
        return (struct path_cursor){ at.walk, NULL };
    at.rest += length + strspn(at.rest + length, "/");
    if (!*at.rest)
        at.walk->result = results[at.walk->purpose];
    return at;
}

struct path_cursor sim_folder(struct path_cursor at, const char *path)
{
    static const int results[] = { [WALK_READ] = -EISDIR, [WALK_LIST] = 0, [WALK_LINK] = -EINVAL };
    while (at.rest && *(path += strspn(path, "/"))) {
        size_t length = strcspn(path, "/");
        at = step(at, path, length, results);
        path += length;
    }
    return at;
}

struct path_cursor sim_numbered_folder(struct path_cursor at, unsigned number)
{
    char name[16];
    return at.rest ? sim_folder(at, FORMAT(name, "%u", number)) : at;
}

struct path_cursor sim_link(struct path_cursor at, const char *name, const char *prefix, const char *last)
{
    static const int results[] = { [WALK_READ] = -EISDIR, [WALK_LIST] = 0, [WALK_LINK] = 0 };
    at = step(at, name, strlen(name), results);
    if (at.rest && !*at.rest && at.walk->purpose == WALK_LINK)
        sim_print(at, "%s%s", prefix, last);
    return at;
}

bool sim_file(struct path_cursor at, const char *name)
{
    static const int results[] = { [WALK_READ] = 0, [WALK_LIST] = -ENOTDIR, [WALK_LINK] = -EINVAL };
    at = step(at, name, strlen(name), results);
    return at.rest && !*at.rest && at.walk->purpose == WALK_READ;
}

void sim_print(struct path_cursor at, const char *format, ...)
{
    struct walk *walk = at.walk;
    va_list values;
    va_start(values, format);
    int length = vsnprintf(walk->text + walk->length, FILE_BYTES - walk->length, format, values);
    va_end(values);
    walk->length = MIN(walk->length + (size_t)MAX(length, 0), FILE_BYTES - 1);
}

static void describe_system(struct path_cursor root, bool with_counters)
{
    struct path_cursor sys = sim_folder(root, "sys"), proc = sim_folder(root, "proc");
    if (sys.rest) {
        sim_sysfs_describe(sys, with_counters);
        sim_gpus_describe_sysfs(sys);
        sim_debugfs_describe(sim_folder(sys, "kernel/debug"));
        sim_cgroups_describe(sim_folder(sys, "fs/cgroup"));
    }
    if (proc.rest) {
        sim_procfs_describe(proc);
        sim_gpus_describe_procfs(proc);
    }
    sim_folder(root, "var/log/pods/serving_chat-0_7f3c2a10-5b1e-4d8a-9c47-2e6f0b8d1a35");
    sim_hosts_file_describe(sim_folder(root, "etc"));
}

static void walk_to(struct io *io, const char *path, struct walk *walk)
{
    struct sim *sim = walk->sim = sim_enter(io);
    struct path_cursor root = { walk, *path == '/' ? path + strspn(path, "/") : NULL };
    walk->result = -ENOENT;
    sim->statistics.file_reads += walk->purpose == WALK_READ;
    describe_system(root, !sim->spec.container);
    if (sim->spec.container)
        describe_system(sim_folder(root, "host"), true);
    sim_leave(sim);
}

ssize_t sim_file_read(struct io *io, const char *path, uint64_t offset, char *buffer, size_t size)
{
    char text[FILE_BYTES];
    struct walk walk = { .purpose = WALK_READ, .offset = offset, .text = text };
    walk_to(io, path, &walk);
    if (walk.result < 0 || walk.offset >= walk.length)
        return walk.result;
    size_t length = MIN(size, walk.length - walk.offset);
    memcpy(buffer, text + walk.offset, length);
    return (ssize_t)length;
}

/* Calls back without the lock, so that `each` may make I/O calls. */
int sim_file_list(struct io *io, const char *path, io_entry_fn *each, void *context)
{
    struct walk walk = { .purpose = WALK_LIST };
    walk_to(io, path, &walk);
    for (size_t at = 0; walk.result == 0 && at < walk.names.count; at += strlen(walk.names.items + at) + 1)
        each(context, walk.names.items + at);
    free(walk.names.items);
    return walk.result;
}

int sim_file_link(struct io *io, const char *path, char *target, size_t size)
{
    char text[FILE_BYTES];
    struct walk walk = { .purpose = WALK_LINK, .text = text };
    walk_to(io, path, &walk);
    if (walk.result == 0)
        format_into(target, size, "%.*s", (int)walk.length, text);
    return walk.result;
}
