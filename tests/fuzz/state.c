/* The file in which check remembers links between runs. */
#include "backend/last_run.h"
#include "backend/mad/access_cache.h"
#include "cli/commands/check_state.h"

#include "fuzz.h"
#include "model/snapshot.h"

#define INPUTS (ANALYSIS_LIVE_INPUTS | ANALYSIS_FABRIC_INPUTS | TABLE(SMS))

/* A healthy fabric; then with errors and a narrow link; with a cable cut too; and with that cable back. */
enum { SAMPLES = 4 };

static const struct snapshot *sample(unsigned which)
{
    static struct snapshot samples[SAMPLES];

    if (samples[0].host)
        return &samples[which];
    struct rig *rig = rig_open("huge,hosts=4,radix=4,objects=1");
    rig_export(rig, INPUTS);
    for (unsigned i = 0; i < SAMPLES; i++) {
        sim_advance(rig->sim, 60 * SECOND);
        rig_export(rig, INPUTS);
        snapshot_copy(&samples[i], &rig->snapshot);
        sim_raise_error(rig->sim, "gpu-017 mlx5_0", 1, SIM_SYMBOL_ERRORS, 30);
        sim_raise_error(rig->sim, "leaf-01", 2, SIM_XMIT_DISCARDS, 300);
        sim_narrow_link(rig->sim, "leaf-01", 3, 1);
        (i == 1 ? sim_cut_cable : sim_restore_cable)(rig->sim, "leaf-01", 1);
    }
    rig_close(rig);
    return &samples[which];
}

static const struct settings *settings(void)
{
    static struct settings settings;

    if (settings.access_cache)
        access_cache_destroy(settings.access_cache);
    if (settings.last_run)
        last_run_destroy(settings.last_run);
    settings.access_cache = access_cache_create();
    settings.last_run = last_run_create();
    return &settings;
}

static void save(struct analysis *analysis, const char *path)
{
    struct output output = { 0 };

    if (output_prepare(&output, path, false) || state_save(&output, sample(0), settings(), analysis, true))
        fuzz_fail("cannot write %s", path);
    fclose(output.stream); /* output_close leaves a device open */
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct consumer consumer = { .analysis = analysis_create(NULL, SECOND) };
    char error[ERROR_SIZE];

    if (!state_load(fuzz_as_file(data, size), sample(0)->host, settings(), consumer.analysis, error)) {
        analysis_destroy(consumer.analysis);
        return 0;
    }
    consumer_take(&consumer, sample(SAMPLES - 2));
    consumer_take(&consumer, sample(SAMPLES - 1));
    save(consumer.analysis, "/dev/null");
    consumer_finish(&consumer, size);
    return 0;
}

void fuzz_make_seeds(void)
{
    struct consumer consumer = { 0 };

    for (unsigned i = 0; i < SAMPLES; i++) {
        consumer_take(&consumer, sample(i));
        save(consumer.analysis, fuzz_next_seed_path());
    }
    consumer_finish(&consumer, 0);
}
