/*
 * The file tree is never stored. On each access, code names every entry of a directory to a path_cursor. The entry that
 * matches the path is followed or read, a listing collects all, and the rest cost one comparison each.
 */
#pragma once

#include "sim/state.h"

enum { FILE_BYTES = 32768 };

struct walk {
    struct sim *sim;
    enum { WALK_READ, WALK_LIST, WALK_LINK } purpose;
    int result;      /* -ENOENT until the path is found */
    uint64_t offset; /* of a read; a file that generates only part of its text adjusts it */
    char *text;      /* a file's content or a link's target, in FILE_BYTES of room */
    size_t length;
    LIST(char) names; /* of a listing, each with its NUL */
    size_t last_name;
};

/* A directory, with what is left of the path. `rest` is NULL if the path does not lead here. */
struct path_cursor {
    struct walk *walk;
    const char *rest;
};

static inline bool is_being_listed(struct path_cursor at)
{
    return at.rest && !*at.rest && at.walk->purpose == WALK_LIST;
}

/* `path` may have several components. */
struct path_cursor sim_folder(struct path_cursor at, const char *path);
struct path_cursor sim_numbered_folder(struct path_cursor at, unsigned number);
/* A link to a folder; its target is `prefix` and `last` joined. */
struct path_cursor sim_link(struct path_cursor at, const char *name, const char *prefix, const char *last);
/* True if this file is being read; then add its text, or set the walk's result to an error. */
bool sim_file(struct path_cursor at, const char *name);
PRINTF_LIKE(2) void sim_print(struct path_cursor at, const char *format, ...);
/* Combines sim_file and sim_print. The text is computed only if the file is being read. */
#define SIM_TEXT_FILE(at, name, ...) (sim_file(at, name) ? sim_print(at, __VA_ARGS__), true : false)

void sim_sysfs_describe(struct path_cursor sys, bool with_counters);
void sim_gpus_describe_sysfs(struct path_cursor sys);
void sim_gpus_describe_procfs(struct path_cursor proc);
void sim_debugfs_describe(struct path_cursor debug);
void sim_cgroups_describe(struct path_cursor root);
void sim_procfs_describe(struct path_cursor proc);
void sim_hosts_file_describe(struct path_cursor etc);

ssize_t sim_file_read(struct io *io, const char *path, uint64_t offset, char *buffer, size_t size);
int sim_file_list(struct io *io, const char *path, io_entry_fn *each, void *context);
int sim_file_link(struct io *io, const char *path, char *target, size_t size);
int sim_user_name(struct io *io, uint32_t uid, char *name, size_t size);
