/* rdmatop capture FILE */
#include "analysis/analysis.h"
#include "capture/recorder.h"
#include "cli/commands/commands.h"
#include "model/units.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static unsigned samples = 2;
static bool overwrites;

static void take_samples(struct options *options, const char *value)
{
    samples = (unsigned)option_number("--count", value, 1, CAPTURE_MAX_SAMPLES);
}

static const struct option_spec specs[] = {
    { "count", 'n', "N", "Samples to capture, each with its rates (2)", .take = take_samples },
    { "force", 0, NULL, "Replace a file that exists", .flag = &overwrites },
};
static const struct option_group capture_options = { "Capturing", OPTIONS(specs) };

static void exit_on_write_error(const char *path, int error)
{
    if (error)
        cli_fail(EXIT_FAILURE, "cannot write %s: %s%s", path, output_error_text(error),
                 error == -EEXIST ? "; --force replaces it" : "");
}

/* Only its owner may read it, whatever the mode of a file that it replaces. */
static void write_privately(struct output *output, const char *path, const struct byte_buffer *file)
{
    exit_on_write_error(path, output_begin(output));
    if (output->is_file && fchmod(fileno(output->stream), S_IRUSR | S_IWUSR) != 0)
        exit_on_write_error(path, output_abandon(output, -errno));
    fwrite(file->items, 1, file->count, output->stream);
    exit_on_write_error(path, output_end(output));
}

static void describe_contents(const char *path, size_t bytes, const struct settings *settings)
{
    char size[VALUE_TEXT_SIZE];

    cli_warn("wrote %s (%s), with %u sample%s of %s%s", path, value_format(size, WHOLE(bytes), UNIT_BYTES), samples,
             samples == 1 ? "" : "s", settings->host, settings->fabric ? " and its fabric" : "");
    fputs("It holds the names of hosts, switches, users, processes, jobs and pods; the names in /etc/hosts;\n"
          "addresses, GUIDs, P_Keys and serial numbers; and counters and settings.\n"
          "Left out are management keys, memory keys, Q_Keys, command lines, environments, and all of a\n"
          "QP's raw context but its peer and MTU.\n"
          "To read it before you send it: zstdless FILE. To decode it: rdmatop --from-capture FILE\n",
          stderr);
}

static int run(struct options *options)
{
    static struct snapshot snapshot;
    static struct recorder *recorder;
    static struct missing_data missing;
    const char *path = options->arguments[0];
    struct output output;

    if (!options->settings.interval_ns)
        cli_refuse("--interval 0 would leave a capture without rates");
    refuse_to_overwrite_option_files(options, path);
    umask(S_IRWXG | S_IRWXO);
    exit_on_write_error(path, output_prepare(&output, path, !overwrites));
    if (output.stream && isatty(fileno(output.stream)))
        cli_refuse("a capture is compressed; give it a file or a pipe");

    struct io *machine = options_open_io(options);
    struct analysis *analysis = analysis_create(options->thresholds, options->settings.interval_ns);
    recorder = recorder_open(machine, &options->settings, samples);
    missing.options = options;
    for (unsigned taken = 0; taken < samples; taken++) {
        bool has_room = recorder_next(recorder, &snapshot);
        analysis_run(analysis, &snapshot);
        if (!has_room || !recorder_add_snapshot(recorder, &snapshot))
            cli_fail(EXIT_FAILURE, "the capture would pass its limit of " CAPTURE_LIMITS
                                   "; take fewer samples, or leave out --fabric");
        warn_of_missing_data(&missing, &snapshot);
    }
    analysis_destroy(analysis);
    struct byte_buffer file = recorder_finish(recorder);
    write_privately(&output, path, &file);
    describe_contents(path, file.count, &options->settings);
    free(file.items);
    return EXIT_SUCCESS;
}

const struct command capture_command = {
    .name = "capture",
    .arguments = "FILE",
    .summary = "Save what the hardware answers, for a bug report",
    .examples = EXAMPLE("capture host.cap           # then: rdmatop --from-capture host.cap")
        EXAMPLE("capture all.cap --fabric   # with every switch and cable"),
    .fewest_arguments = 1,
    .most_arguments = 1,
    .always_has_findings = true,
    .usage_exit = EXIT_USAGE,
    .groups = { &collection_options, &capture_options, &threshold_options, &general_options },
    .run = run,
};
