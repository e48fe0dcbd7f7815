#include "tamper.h"

#include "base/hash_map.h"
#include "model/fabric_rows.h"
#include "model/object_rows.h"

#include <errno.h>
#include <string.h>

enum { HEADER_BYTES = 2, ROUNDS = 4, EDITS = 32, MAX_KINDS = 256 };

static struct {
    pthread_mutex_t lock;
    const struct edit *edits;
    size_t edit_count;
    struct map kinds;
    size_t most_kinds; /* in any run so far */
    unsigned seen[MAX_KINDS];
} run = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* The top two bits choose: one answer, every one from then on, or every so many. */
static bool falls_on(uint8_t which, unsigned ordinal)
{
    unsigned number = which % 64;

    switch (which / 64) {
    case 0:
        return ordinal == number;
    case 1:
        return ordinal == number % 4;
    case 2:
        return ordinal >= number / 4;
    default:
        return ordinal % (number / 8 + 2) == number % 2;
    }
}

size_t tamper_edits(uint64_t key, struct edit edits[MAX_EDITS_AT_ONCE])
{
    size_t count = 0;

    pthread_mutex_lock(&run.lock);
    if (map_get(&run.kinds, key) == MAP_MISSING)
        map_put(&run.kinds, key, run.kinds.count % MAX_KINDS);
    uint32_t kind = map_get(&run.kinds, key);
    for (size_t i = 0; i < run.edit_count && count < MAX_EDITS_AT_ONCE; i++)
        if (run.edits[i].kind == kind && falls_on(run.edits[i].which, run.seen[kind]))
            edits[count++] = run.edits[i];
    run.seen[kind]++;
    pthread_mutex_unlock(&run.lock);
    return count;
}

size_t edit_place(const struct edit *edit, size_t size)
{
    return (size_t)(edit->place[0] | edit->place[1] << 8) % size;
}

uint64_t edit_number(const struct edit *edit)
{
    const uint64_t numbers[] = { 0,
                                 UINT64_MAX,
                                 edit->value[1],
                                 edit->value[1] % 8,
                                 UINT64_C(1) << edit->value[1] % 64,
                                 UINT64_MAX >> edit->value[1] % 8 * 8,
                                 (uint64_t)(edit->value[1] | edit->value[2] << 8),
                                 hash_mix((uint64_t)(edit->value[1] | edit->value[2] << 8)) };
    return numbers[edit->value[0] % ARRAY_LEN(numbers)];
}

int edit_error(const struct edit *edit)
{
    static const int errors[] = { EAGAIN, ENOENT, ENODEV, EINVAL, EACCES, EMFILE, ENOBUFS, EIO, EMSGSIZE, ESRCH };
    return -errors[edit->value[0] % ARRAY_LEN(errors)];
}

void edit_bytes(const struct edit *edit, uint8_t *bytes, size_t size)
{
    uint64_t number = edit_number(edit);
    size_t at = size ? edit_place(edit, size) : 0;

    memcpy(bytes + at, &number, MIN(size - at, (size_t)1 << edit->value[2] % 4));
}

/* Looks closely at things, as a user would, since some are read only then. */
static void choose_focus(struct rig *rig, unsigned choice)
{
    const struct section *nodes = rig->snapshot.sections[TABLE_FABRIC_NODES];
    struct focus *focus = &rig->demand.focus;

    if (section_count(nodes)) {
        focus->node_guid = ((const struct node_row *)section_row(nodes, choice % nodes->count))->guid;
        focus->routes[0].to = ((const struct node_row *)section_row(nodes, nodes->count - 1))->guid;
        focus->route_count = 1;
    }
    focus->port = 1;
    focus->qp_count = 0;
    SECTION_EACH (const struct qp_row, qp, rig->snapshot.sections[TABLE_QPS])
        if (focus->qp_count < 8)
            focus->qps[focus->qp_count++] = (struct watched_qp){ qp->device, qp->id, qp->port };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const unsigned pauses_s[] = { 1, 1, 11, 70 };
    struct consumer consumer = { 0 };

    if (size < HEADER_BYTES)
        return 0;
    const struct tamper_scenario *scenario = &tamper_plan.scenarios[data[0] % tamper_plan.scenario_count];
    unsigned manner = data[1];
    struct rig *rig = rig_open(scenario->spec);
    run.edits = (const struct edit *)(data + HEADER_BYTES);
    run.edit_count = (size - HEADER_BYTES) / sizeof(struct edit);
    tamper_plan.replace_doors(&rig->io);
    *LIST_PUSH(rig->settings.include) = scenario->devices;
    rig->demand.every_mtu = rig->demand.command_lines = rig->demand.fabric_vls = true;
    for (unsigned round = 0; round < ROUNDS; round++) {
        (manner >> round & 1 ? rig_export : rig_poll)(rig, tamper_plan.tables & ~scenario->left_out);
        consumer_take(&consumer, &rig->snapshot);
        choose_focus(rig, manner >> 6);
        sim_raise_error(rig->sim, "leaf-01", 1, round ? SIM_LINK_DOWNED : SIM_XMIT_DISCARDS, 1);
        sim_advance(rig->sim, pauses_s[manner >> 4 & 3] * SECOND);
    }
    consumer_finish(&consumer, manner);
    rig_close(rig);
    run.most_kinds = MAX(run.most_kinds, run.kinds.count);
    map_clear(&run.kinds);
    memset(run.seen, 0, sizeof(run.seen));
    return 0;
}

/* A run is slow, so it must try many new edits at once. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    uint64_t luck = seed;

    if (seed % 4 == 0 || size < HEADER_BYTES)
        return LLVMFuzzerMutate(data, size, max_size);
    data[1] = (uint8_t)(luck = hash_mix(luck));
    for (size_t at = HEADER_BYTES; at + sizeof(struct edit) <= size; at += sizeof(struct edit)) {
        if ((luck = hash_mix(luck)) % 4 < seed % 4) {
            memcpy(data + at, &(uint64_t){ hash_mix(~luck) }, sizeof(struct edit));
            data[at] = (uint8_t)((luck >> 8) % MAX(run.most_kinds, 1));
        }
    }
    return size;
}

void fuzz_make_seeds(void)
{
    uint8_t seed[HEADER_BYTES + EDITS * sizeof(struct edit)];

    /* These edits fall on nothing until they are changed. */
    memset(seed, UINT8_MAX, sizeof(seed));
    for (seed[0] = 0; seed[0] < tamper_plan.scenario_count; seed[0]++)
        for (size_t edits = EDITS / 4; edits <= EDITS; edits *= 2)
            fuzz_keep_seed(seed, HEADER_BYTES + edits * sizeof(struct edit));
}
