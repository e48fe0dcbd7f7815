#include "fuzz.h"

#include "base/text.h"
#include "model/snapshot.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREAD_STACK_BYTES = 512 << 10 };

static const char *seed_folder;

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    pthread_attr_t attributes;

    /* Each run starts threads, and ASan's cost for one follows the size of its stack. */
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    pthread_setattr_default_np(&attributes);
    if ((seed_folder = getenv("FUZZ_SEED_FOLDER")))
        fuzz_make_seeds();
    return 0;
}

const char *fuzz_next_seed_path(void)
{
    static unsigned count;
    static char path[PATH_MAX];

    return FORMAT(path, "%s/seed-%u", seed_folder, count++);
}

void fuzz_keep_seed(const void *data, size_t size)
{
    const char *path = fuzz_next_seed_path();
    FILE *file = fopen(path, "w");

    if (!file || fwrite(data, 1, size, file) != size || fclose(file))
        fuzz_fail("cannot write %s", path);
}

const char *fuzz_as_file(const void *data, size_t size)
{
    static int file = -1;
    static char path[32];

    if (file < 0)
        file = memfd_create("input", MFD_CLOEXEC);
    if (ftruncate(file, 0) || pwrite(file, data, size, 0) != (ssize_t)size)
        fuzz_fail("cannot keep the input in a file");
    return FORMAT(path, "/proc/self/fd/%d", file);
}

void fuzz_fail(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fputc('\n', stderr);
    abort();
}

void fuzz_require_clean(const char *what, const char *text)
{
    char clean[4096];

    if (strcmp(text_clean(clean, sizeof(clean), text, SIZE_MAX), text) != 0)
        fuzz_fail("%s is not clean: %s", what, clean);
}

struct section *fuzz_copy_section(const struct section *section)
{
    struct section *copy = section ? section_create(section->table, 0) : NULL;

    if (copy)
        section_append(copy, section);
    return copy;
}

/* Short inputs run faster, and each mutation then counts for more. */
static void keep_some(struct snapshot *to, const struct snapshot *from, table_set kept)
{
    *to = (struct snapshot){ .at = from->at, .wall_ns = from->wall_ns, .host = from->host };
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        if (!(kept & TABLE_BIT(table)) || !from->sections[table])
            continue;
        struct section *section = fuzz_copy_section(from->sections[table]);
        section->count = MIN(section->count, tables[table]->flags & TABLE_FABRIC ? 16 : 3);
        to->sections[table] = section;
    }
}

void fuzz_each_run(void (*each)(const struct snapshot run[2]))
{
    static const char *const specs[] = { "ndr,hosts=4,qps=80,dead=1", "is3,hosts=4,qps=8", "opa,hosts=4", "roce" };
    const table_set groups[] = {
        TABLE(SOURCES) | ANALYSIS_LIVE_INPUTS | ANALYSIS_DETAIL_INPUTS,
        TABLE(PORTS) | TABLE(SMS) | TABLE(SWITCH_PORTS) | TABLE(COUNTERS) | TABLE(GIDS) | TABLE(PKEYS),
        TABLE(RESOURCES) | TABLE(QPS) | TABLE(PROCESSES) | TABLE(JOBS),
        TABLE(CQS) | TABLE(MRS) | TABLE(PDS) | TABLE(SRQS) | TABLE(CTXS) | TABLE(CM_IDS) | TABLE(COUNTER_SETS),
        TABLE(PORTS) | TABLE(SMS) | tables_flagged(TABLE_FABRIC),
        ANALYSIS_TABLES,
    };

    for (size_t i = 0; i < ARRAY_LEN(specs); i++) {
        struct rig *rig = rig_open(specs[i]);
        struct analysis *analysis = analysis_create(NULL, SECOND);
        struct snapshot samples[2] = { 0 }, run[2];
        for (unsigned second = 0; second < 4; second++) {
            sim_raise_error(rig->sim, "gpu-017 mlx5_0", 1, SIM_LINK_DOWNED, 3);
            sim_advance(rig->sim, SECOND);
            rig_export(rig, EVERY_TABLE & ~ANALYSIS_TABLES);
            analysis_run(analysis, &rig->snapshot);
            snapshot_copy(&samples[second % 2], &rig->snapshot);
        }
        for (size_t group = 0; group < ARRAY_LEN(groups); group++) {
            keep_some(&run[0], &samples[0], groups[group]);
            keep_some(&run[1], &samples[1], groups[group]);
            each(run);
            snapshot_release(&run[0]);
            snapshot_release(&run[1]);
        }
        snapshot_release(&samples[0]);
        snapshot_release(&samples[1]);
        analysis_destroy(analysis);
        rig_close(rig);
    }
}
