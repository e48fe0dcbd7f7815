/*
 * The file tree is never built. Code describes a folder by naming its entries to a `place`; the entry that the
 * path asks for goes on or answers, a listing collects them all, and the rest cost one comparison each.
 */
#pragma once

#include "sim/state.h"

enum { FILE_BYTES = 32768 };

struct walk {
    struct sim *sim;
    enum { WALK_READ, WALK_LIST, WALK_LINK } purpose;
    int result;      /* -ENOENT until the path is found */
    uint64_t offset; /* of a read; a file that starts its text further on subtracts that */
    char *text;      /* a file's content or a link's target, in FILE_BYTES of room */
    size_t length;
    LIST(char) names; /* of a listing, each with its NUL */
    size_t last_name;
};

/* A folder on the way, with what is left of the path; `rest` is NULL if the path does not lead here. */
struct place {
    struct walk *walk;
    const char *rest;
};

static inline bool place_is_listed(struct place at)
{
    return at.rest && !*at.rest && at.walk->purpose == WALK_LIST;
}

/* `path` may have several components. */
struct place sim_folder(struct place at, const char *path);
struct place sim_numbered_folder(struct place at, unsigned number);
/* A link to a folder; its target is `prefix` and `last` joined. */
struct place sim_link(struct place at, const char *name, const char *prefix, const char *last);
/* True if this file is being read; then add its text, or set the walk's result to an error. */
bool sim_file(struct place at, const char *name);
PRINTF_LIKE(2) void sim_print(struct place at, const char *format, ...);
/* Both at once. */
PRINTF_LIKE(3) bool sim_text_file(struct place at, const char *name, const char *format, ...);

void sim_sysfs_describe(struct place sys, bool with_counters);
void sim_debugfs_describe(struct place debug);
void sim_cgroups_describe(struct place root);
void sim_procfs_describe(struct place proc);

ssize_t sim_file_read(struct io *io, const char *path, uint64_t offset, char *buffer, size_t size);
int sim_file_list(struct io *io, const char *path, io_entry_fn *each, void *context);
int sim_file_link(struct io *io, const char *path, char *target, size_t size);
int sim_user_name(struct io *io, uint32_t uid, char *name, size_t size);
