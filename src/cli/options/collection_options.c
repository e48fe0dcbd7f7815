/* The options that say what to read and how often, and opening the host or demo that they describe. */
#include "base/glob.h"
#include "base/text.h"
#include "capture/player.h"
#include "cli/options/options.h"
#include "model/typo_suggestions.h"
#include "model/units.h"
#include "sim/sim.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_ROOT = 256, LONGEST_GLOB = 256 };
#define DEVICE_SEPARATORS ", \t\n"
#define SHORTEST_INTERVAL (10 * MILLISECOND)

static void take_interval(struct options *options, const char *value)
{
    options->settings.interval_ns = option_seconds("--interval", value, 0, 86400);
    options->interval_given = true;
    if (options->settings.interval_ns && options->settings.interval_ns < SHORTEST_INTERVAL)
        cli_refuse("--interval must be 0, or at least 0.01 seconds");
}

static void take_timeout(struct options *options, const char *value)
{
    options->settings.timeout_ns = option_seconds("--timeout", value, 0.01, 86400);
}

/* An empty list, as from a variable that is not set, would choose every device or none. */
static void take_device(struct options *options, const char *value)
{
    char glob[LONGEST_GLOB];

    if (!value[strspn(value, DEVICE_SEPARATORS)])
        cli_refuse("--device needs a name or a glob, such as mlx5_0 or 'mlx5_*'");
    while (item_next(&value, DEVICE_SEPARATORS, glob, sizeof(glob)))
        *LIST_PUSH(options->settings.include) = name_of(glob);
}

static void take_exclude(struct options *options, const char *value)
{
    char glob[LONGEST_GLOB];

    while (item_next(&value, DEVICE_SEPARATORS, glob, sizeof(glob)))
        *LIST_PUSH(options->settings.exclude) = name_of(glob);
}

void take_fabric(struct options *options, const char *value)
{
    options->fabric = options->settings.fabric = true;
}

static void take_gpu_activity(struct options *options, const char *value)
{
    options->settings.gpu_activity = true;
}

static void take_adapter(struct options *options, const char *value)
{
    options->settings.fabric_device = value;
}

static void take_port(struct options *options, const char *value)
{
    options->settings.fabric_port = (unsigned)option_number("--Port", value, 1, 254);
}

static void take_mads(struct options *options, const char *value)
{
    static const char *const words[] = { [MADS_ALL] = "all", [MADS_NO_SMP] = "no-smp", [MADS_NONE] = "none" };

    for (enum mads mads = 0; mads < ARRAY_LEN(words); mads++) {
        if (spelled_alike(value, words[mads])) {
            options->settings.mads = mads;
            return;
        }
    }
    cli_refuse("--mads needs all, no-smp or none, not '%s'", value);
}

/* A later map replaces an earlier one, as the command line overrides the configuration. */
static void take_name_map(struct options *options, const char *path)
{
    char error[ERROR_SIZE], *text = user_file_read(path, error);
    const char *problem;

    if (!text)
        cli_refuse("%s", error);
    free(options->name_map_text);
    options->name_map_text = memcpy(allocate(strlen(text) + 1, 1), text, strlen(text));
    name_map_free(&options->settings.node_names);
    options->settings.node_names = (struct name_map){ 0 };
    size_t line = name_map_parse(&options->settings.node_names, text, &problem);
    if (line)
        cli_refuse("%s:%zu: %s", path, line, problem);
    free(text);
}

static void take_sysfs(struct options *options, const char *value)
{
    options->settings.sysfs = value;
}

static void take_procfs(struct options *options, const char *value)
{
    options->settings.procfs = value;
}

void take_demo(struct options *options, const char *value)
{
    options->demo = value ? value : "";
}

static void take_capture(struct options *options, const char *value)
{
    options->capture = value;
}

static const struct option_spec specs[] = {
    { "interval", 'i', "SECONDS", "Time between samples (1); 0, for exports, leaves out every pause",
      .take = take_interval },
    { "timeout", 0, "SECONDS", "Longest wait for a sample, beyond the interval (30; 120 with --fabric)",
      .take = take_timeout },
    { "device", 'd', "GLOB,...", "Watch only these devices; may be repeated", .take = take_device },
    { "exclude", 'x', "GLOB,...", "Leave these devices alone; may be repeated", .take = take_exclude },
    { "fabric", 0, NULL, "Sweep the whole subnet", .take = take_fabric },
    { "gpu-activity", 0, NULL, "Also read the load, links and processes of GPUs; this loads NVML",
      .take = take_gpu_activity },
    { "Ca", 'C', "DEVICE", "Query the fabric only through this adapter", .take = take_adapter },
    { "Port", 'P', "NUMBER", "Query the fabric only through this port", .take = take_port },
    { "mads", 0, "WHICH", "Management packets that may be sent: all, no-smp or none (all)", .take = take_mads },
    { "node-name-map", 0, "FILE", "Names for nodes, as in infiniband-diags", .take = take_name_map },
    { "sysfs", 0, "DIR", "Where sysfs is, for containers and copied trees", .take = take_sysfs },
    { "procfs", 0, "DIR", "Where procfs is", .take = take_procfs },
    { "demo", 0, "[=SCENARIO]", "Watch a simulated cluster", .take = take_demo },
    { "from-capture", 0, "FILE", "Decode a file of rdmatop capture in place of this host", .take = take_capture },
};

/* A command whose argument may be left out reads that file in place of this host. */
static const char *with_a_file(const struct options *options)
{
    bool reads_file = options->argument_count && !options->command->fewest_arguments;
    return reads_file ? "when a file is read in place of this host" : NULL;
}

static const char *with_the_demo(const struct options *options)
{
    return options->demo ? "with --demo, which reads nothing from this host" : NULL;
}

static const char *without_mads(const struct options *options)
{
    return options->settings.mads == MADS_NONE && options_have(options, "mads") ? "with --mads none" : NULL;
}

static const char *for_a_route(const struct options *options)
{
    return options->command->ignores_processes ? "for this command, which looks at no process" : NULL;
}

static const char *with_a_capture(const struct options *options)
{
    return options->capture ? "with --from-capture, since the capture has been read already" : NULL;
}

/* Routes and watched jobs need reads that a capture does not make. */
static const char *beyond_a_capture(const struct options *options)
{
    if (options_have(options, "hosts state"))
        return "with --hosts or --state";
    if (options->command->name && !words_have("check cable why", options->command->name))
        return "for this command; it is for the dashboard, exports, check, cable and why";
    return NULL;
}

static const struct option_limit limits[] = {
    { .only = "from-capture", .why_no_effect = beyond_a_capture },
    { .except = "from-capture fabric gpu-activity node-name-map", .why_no_effect = with_a_capture },
    { .except = "interval device exclude fabric", .why_no_effect = with_a_file },
    { .only = "sysfs procfs", .why_no_effect = with_the_demo },
    { .only = "Ca Port", .why_no_effect = without_mads },
    { .only = "procfs", .why_no_effect = for_a_route },
};
const struct option_group collection_options = { "What to watch", OPTIONS(specs), OPTION_LIMITS(limits) };

static void check_folder(const char *option, const char *path)
{
    struct stat found;

    if (path && strlen(path) > LONGEST_ROOT)
        cli_refuse("%s: the path may have at most %d characters", option, LONGEST_ROOT);
    if (path && (stat(path, &found) != 0 || (errno = ENOTDIR, !S_ISDIR(found.st_mode))))
        cli_refuse("%s %s: %s", option, path, strerror(errno));
}

/* The settings become the capture's, so that this machine's configuration does not change what is decoded. */
static struct io *open_capture(struct options *options)
{
    struct settings *settings = &options->settings;
    int fd = strcmp(options->capture, "-") == 0 ? STDIN_FILENO : open(options->capture, O_RDONLY | O_CLOEXEC);
    int failure_exit = options->command->exit_statuses ? options->command->usage_exit : EXIT_FAILURE;
    char error[ERROR_SIZE], time[VALUE_TEXT_SIZE];
    struct capture *capture = fd < 0 ? NULL : capture_read(fd, error);

    if (!capture)
        cli_fail(failure_exit, "%s: %s", options->capture, fd < 0 ? strerror(errno) : error);
    if (fd != STDIN_FILENO)
        close(fd);
    const struct capture_header *header = capture_header(capture);
    if (options_have(options, "fabric") && !header->settings.fabric)
        cli_refuse("%s was captured without --fabric", options->capture);
    if (options_have(options, "gpu-activity") && !header->settings.gpu_activity)
        cli_refuse("%s was captured without --gpu-activity", options->capture);
    struct settings viewer = *settings;
    free(viewer.include.items);
    free(viewer.exclude.items);
    *settings = header->settings;
    settings->fabric &= viewer.fabric;
    settings->gpu_activity &= viewer.gpu_activity;
    settings->node_names = options_have(options, "node-name-map") ? viewer.node_names : (struct name_map){ 0 };
    settings->gives_each_sample = viewer.gives_each_sample;
    cli_warn("this is a capture of %s, made at %s by rdmatop %s", settings->host, time_format(time, header->wall_ns),
             header->version);
    return player_io(player_open(capture, &settings->node_names));
}

static struct io *open_io(struct options *options)
{
    struct settings *settings = &options->settings;
    char text[ERROR_SIZE] = "";

    if (options->capture)
        return open_capture(options);
    if (options->demo) {
        struct sim *sim = sim_create(options->demo, text, sizeof(text));
        if (!sim)
            cli_refuse("--demo: %s", text);
        if (sim_io(sim)->clock_is_manual)
            cli_refuse("--demo: clock=manual is for tests that move the clock themselves");
        settings->host = name_of(sim_host_name(sim));
        return sim_io(sim);
    }
    check_folder("--sysfs", settings->sysfs);
    check_folder("--procfs", settings->procfs);
    gethostname(text, HOST_NAME_MAX + 1);
    settings->host = name_of(*text ? text : "localhost");
    return io_system();
}

struct device_search {
    struct typo guess; /* holds the glob */
    bool found;
};

static void try_device(void *context, const char *name)
{
    struct device_search *search = context;

    search->found |= glob_matches(search->guess.typed, name, 0);
    typo_offer(&search->guess, name);
}

/* Only a warning, since a device may come later, and one command line may serve hosts that differ. */
static void warn_of_unmatched_devices(struct io *io, const struct options *options, const struct given_option *option)
{
    const char *sysfs = options->settings.sysfs ? options->settings.sysfs : "/sys";
    char folder[PATH_MAX], glob[LONGEST_GLOB];

    for (const char *rest = option->value; rest && item_next(&rest, DEVICE_SEPARATORS, glob, sizeof(glob));) {
        struct device_search search = { .guess.typed = glob };
        /* A card without a driver is known by its PCI address. */
        if (strchr(glob, ':') && !isalpha((unsigned char)*glob))
            continue;
        io->file_list(io, FORMAT(folder, "%s/class/infiniband", sysfs), try_device, &search);
        if (!search.found && *search.guess.offered)
            cli_warn("--%s '%s' matches no device%s", option->name, glob, typo_hint_or_all(&search.guess, ""));
    }
}

struct io *options_open_io(struct options *options)
{
    /* check looks at --device itself, since it also reads files and other hosts. */
    const char *names = options->command->matches_devices_itself ? "exclude" : "device exclude";
    struct io *io = open_io(options);

    for (size_t i = options->configured; i < options->taken.count; i++)
        if (words_have(names, options->taken.items[i].name))
            warn_of_unmatched_devices(io, options, &options->taken.items[i]);
    return io;
}

struct live_host *options_open_live(struct options *options)
{
    struct io *io = options_open_io(options);
    return live_host_open(io, &options->settings, options->thresholds);
}
