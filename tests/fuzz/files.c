/* The text, listings and links of sysfs, debugfs, procfs and cgroups. */
#include "base/text.h"
#include "tamper.h"

#include <ctype.h>
#include <string.h>

static const char *const words[] = { "",     "\n",  " ",   "-1",      "nan",     "1e39", "0x",
                                     "max",  ":",   "/",   ") ",      "\033[2J", "\xff", "\"\\",
                                     "%s%n", "N/A", "4X)", "/job_",   "slurm",   " QP ", "kubepods/pod",
                                     "..",   "256", "é",   "\xe2\x80" };

/* Paths that differ only in their numbers are of one kind, and so are a folder's many counters. */
static uint64_t kind_of(const char *path)
{
    const char *end = strstr(path, "counters/");
    uint64_t key = 0;

    for (; *path && path != end; path++)
        key = isdigit((unsigned char)*path) ? key : hash_mix(key + (unsigned char)*path);
    return key;
}

/* Replaces the whole text, a word of it or a byte; or cuts it, or fills the buffer. */
static size_t spoil(const struct edit *edit, char *text, size_t length, size_t size)
{
    char piece[32];
    size_t at = edit->how % 8 < 3 || !length ? 0 : edit_place(edit, length), end = length;

    if (edit->how % 8 == 3)
        return at;
    if (edit->how % 8 == 4) {
        memset(text + at, edit->value[1], size - at);
        return size;
    }
    if (edit->how % 8 == 5) {
        edit_bytes(edit, (uint8_t *)text, length);
        return length;
    }
    if (edit->how % 8 > 5) {
        while (at && isalnum((unsigned char)text[at - 1]))
            at--;
        for (end = at; end < length && isalnum((unsigned char)text[end]);)
            end++;
    }
    if (edit->how & 8)
        FORMAT(piece, "%s", words[edit->value[1] % ARRAY_LEN(words)]);
    else
        FORMAT(piece, edit->how & 16 ? "%ju" : "0x%jx", (uintmax_t)edit_number(edit));
    size_t added = MIN(strlen(piece), size - at), rest = MIN(length - end, size - at - added);
    memmove(text + at + added, text + end, rest);
    for (size_t i = 0; i < added; i++)
        text[at + i] = piece[i];
    return at + added + rest;
}

static ssize_t spoil_text(uint64_t key, char *text, ssize_t length, size_t size)
{
    struct edit edits[MAX_EDITS_AT_ONCE];

    for (size_t i = tamper_edits(key, edits); i--;) {
        if (edits[i].how >= 232)
            return edit_error(&edits[i]);
        length = (ssize_t)spoil(&edits[i], text, (size_t)MAX(length, 0), size);
    }
    return length;
}

static ssize_t file_read(struct io *io, const char *path, uint64_t offset, char *buffer, size_t size)
{
    ssize_t length = inner_of(io)->file_read(inner_of(io), path, offset, buffer, size);
    return offset ? length : spoil_text(kind_of(path), buffer, length, MIN(size, 8192));
}

static int spoil_string(uint64_t key, char *text, size_t size)
{
    ssize_t length = spoil_text(key, text, (ssize_t)strlen(text), size - 1);

    text[MAX(length, 0)] = '\0';
    return (int)MIN(length, 0);
}

static int file_link(struct io *io, const char *path, char *target, size_t size)
{
    int error = inner_of(io)->file_link(inner_of(io), path, target, size);
    return error ? error : spoil_string(kind_of(path), target, size);
}

struct listing {
    uint64_t key;
    io_entry_fn *each;
    void *context;
};

static void take_entry(void *context, const char *name)
{
    const struct listing *listing = context;
    char spoiled[256];

    if (!spoil_string(listing->key, FORMAT(spoiled, "%s", name), sizeof(spoiled)) && *spoiled)
        listing->each(listing->context, spoiled);
}

static int file_list(struct io *io, const char *path, io_entry_fn *each, void *context)
{
    return inner_of(io)->file_list(inner_of(io), path, take_entry, &(struct listing){ kind_of(path), each, context });
}

static void replace_doors(struct io *io)
{
    io->file_read = file_read;
    io->file_link = file_link;
    io->file_list = file_list;
}

static const struct tamper_scenario scenarios[] = {
    { "ndr,hosts=2,radix=8,objects=2", .devices = "mlx5_0" },
    { "ndr,hosts=2,radix=8,objects=1,odd=1", .devices = "mlx5_7" },
    { "xdr,hosts=2,radix=4,objects=1,debugfs=old", .devices = "*" },
    { "opa,hosts=2,radix=4,objects=1", .devices = "*" },
    { "opa,hosts=2,radix=4,objects=2", .devices = "*", .left_out = QP_TABLES },
    { "is3,hosts=2,radix=4,objects=1", .devices = "*" },
    { "roce,objects=1", .devices = "*bond*" },
    { "roce,objects=1", .devices = "bnxt*" },
    { "roce,objects=1", .devices = "irdma*" },
    { "efa,objects=1", .devices = "*0" },
};

const struct tamper_plan tamper_plan = { scenarios, ARRAY_LEN(scenarios),
                                         TABLE(DEVICES) | TABLE(PORTS) | TABLE(VLS) | TABLE(PRIORITIES) | TABLE(GIDS) |
                                             TABLE(PKEYS) | TABLE(QPS) | TABLE(PROCESSES) | TABLE(JOBS) | TABLE(SMS),
                                         replace_doors };
