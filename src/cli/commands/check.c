/* rdmatop check [FILE]: the health of this host, its fabric, several hosts or a saved file. */
#include "analysis/cluster/file_analysis.h"
#include "analysis/graph/graph.h"
#include "backend/device/inventory.h"
#include "backend/last_run.h"
#include "backend/mad/access_cache.h"
#include "cli/commands/check_expect_file.h"
#include "cli/commands/check_state.h"
#include "cli/commands/check_text.h"
#include "cli/commands/check_unmatched_names.h"
#include "cli/commands/commands.h"
#include "model/snapshot.h"
#include "model/units.h"
#include "remote/hosts_feed.h"

#include <string.h>
#include <unistd.h>

static struct expectations expected;
static struct snapshot expected_snapshot;
static const char *state_path;
static bool forgets;

static void take_ports(struct options *options, const char *value)
{
    expected.active_ports = (unsigned)option_number("--expect-ports", value, 1, 65535);
}

static void take_rate(struct options *options, const char *value)
{
    /* No link is slower than 2 Gb/s or as fast as a million of them, so a small number can only be in Gb/s. */
    expected.rate_bps = value_number(value_parse(value, UNIT_BIT_RATE));
    expected.rate_bps *= expected.rate_bps < 1e6 ? 1e9 : 1;
    if (expected.rate_bps < 1e9)
        cli_refuse("--expect-rate needs a rate such as 400G, not '%s'", value);
}

static void take_expected_file(struct options *options, const char *path)
{
    struct snapshot *snapshot = &expected_snapshot;

    snapshot_release(snapshot);
    expected.snapshot = NULL;
    expected.plan = read_plan_unless_snapshot(path, &options->settings.node_names);
    if (expected.plan)
        return;
    read_snapshots(path, snapshot, HEALTH_UNKNOWN, NULL, NULL);
    if (!section_count(snapshot->sections[TABLE_PORTS]) && !section_count(snapshot->sections[TABLE_FABRIC_PORTS]))
        cli_refuse("--expect: %s has no ports; make it with rdmatop --json", path);
    if (section_count(snapshot->sections[TABLE_FABRIC_PORTS]) && fabric_is_partial(snapshot))
        cli_refuse("--expect: %s has only part of the fabric; make it again with a longer --timeout", path);
    expected.snapshot = snapshot;
}

static const struct option_spec specs[] = {
    { "expect-ports", 0, "N", "At least N ports must be active; with --expect-rate, at that rate", .take = take_ports },
    { "expect-rate", 0, "RATE",
      "Those ports, or else all active ones, must run at this data rate or more, such as 400G", .take = take_rate },
    { "expect", 0, "FILE", "Compare with a saved snapshot, or with a cabling plan: CSV or ibnetdiscover's output",
      .take = take_expected_file },
    { "state", 0, "FILE", "Remember links between runs, to catch flaps and errors that are minutes apart",
      .text = &state_path },
    { "forget", 0, "NAME[/PORT]", "With --state: this device, node or link was repaired or removed; may be repeated",
      .flag = &forgets },
};
static const struct option_group check_options = { "For check", OPTIONS(specs) };

struct check {
    const struct options *options;
    struct analysis *analysis; /* the one that --state loads and saves */
    struct file_analysis *file;
    struct output state;
    char state_problem[ERROR_SIZE]; /* the check goes on without its state, so that no fault is hidden */
    bool has_history;
    bool continues_last_run; /* the sample was taken at once, so it has no rates of its own */
    pattern_list patterns;
    struct snapshot snapshot;
    struct check_answer answer;
    size_t hosts_by_health[HEALTH_COUNT];
};

static bool note_write_error(struct check *check, int error)
{
    if (error)
        FORMAT(check->state_problem, "cannot write %s: %s", state_path, output_error_text(error));
    return !error;
}

static void read_state(struct check *check, const char *host, const struct settings *settings)
{
    char error[ERROR_SIZE];

    if (!state_load(state_path, host, settings, check->analysis, error))
        FORMAT(check->state_problem, "%s", error);
    check->has_history = analysis_graph(check->analysis, false)->port_count;
    patterns_forget(&check->patterns, check->analysis);
}

static void load_state(struct check *check, const char *host)
{
    if (!state_path)
        return;
    /* A file that cannot be replaced may still be read. */
    if (note_write_error(check, output_prepare(&check->state, state_path, false)) && !check->state.is_file)
        cli_refuse("--state needs a regular file, not %s", state_path);
    read_state(check, host, &check->options->settings);
}

/* A watch never judges its first reading, so the one that was taken at once must leave no trace in the histories. */
static void discard_sample(struct check *check)
{
    struct settings settings = check->options->settings;

    /* The sources have learnt more than the file knows. */
    settings.last_run = NULL;
    settings.access_cache = NULL;
    analysis_start_over(check->analysis);
    read_state(check, settings.host, &settings);
}

static bool saw_one_instant(const struct check *check)
{
    return !check->options->argument_count && !check->options->settings.interval_ns && !check->has_history;
}

static void save_state(struct check *check)
{
    enum health health = check->answer.verdict.health;
    bool is_quiet = !check->answer.verdict.rests_on_rates && !saw_one_instant(check);

    if (state_path && !*check->state_problem)
        note_write_error(
            check, state_save(&check->state, &check->snapshot, &check->options->settings, check->analysis, is_quiet));
    if (*check->state_problem && health != HEALTH_WARNING && health != HEALTH_CRITICAL)
        cli_fail(HEALTH_UNKNOWN, "%s", check->state_problem);
    if (*check->state_problem)
        cli_warn("%s", check->state_problem);
}

/* Removes the rows of devices that --device and --exclude leave out, so they are neither checked nor missed. */
static void keep_chosen_devices(const struct settings *settings, struct snapshot *snapshot)
{
    for (enum table_id table = 0; (settings->include.count || settings->exclude.count) && table < TABLE_COUNT;
         table++) {
        const struct field *device = table_field(tables[table], table == TABLE_DEVICES ? "name" : "device");
        const struct section *all = snapshot->sections[table];
        if (!all || !device)
            continue;
        struct section *kept = section_create(table, 0);
        for (size_t i = 0; i < all->count; i++) {
            const char *name = field_value(device, section_row(all, i), &snapshot->at).text;
            if (!name || device_is_chosen(settings, name))
                section_add_copy(kept, section_row(all, i));
        }
        section_replace(&snapshot->sections[table], kept);
    }
}

static void update_verdict(struct check *check)
{
    const struct options *options = check->options;
    struct verdict_options verdict_options = {
        .expected = expected,
        .thresholds = options->thresholds,
        .whole_fabric = options->fabric,
        .is_of_a_file = options->argument_count,
        .saw_one_instant = saw_one_instant(check),
        .continues_last_run = check->continues_last_run,
        .offers_state = !state_path && !check->answer.names_host,
    };

    check->answer.verdict = verdict_compute(&verdict_options, &check->snapshot);
    if (check->answer.verdict.plan_is_wrong)
        cli_refuse("%s", check->answer.verdict.summary);
    patterns_match(&check->patterns, &check->snapshot, check->answer.names_host);
}

/* Writes the verdict of a check that has only one host. */
static enum health answer_alone(struct check *check, struct answer_output *output)
{
    enum health health = check->answer.verdict.health;

    save_state(check);
    output->failure_exit = health == HEALTH_OK ? HEALTH_UNKNOWN : (int)health;
    answer_write(output, &check->snapshot, TABLE(SOURCES) | ANALYSIS_TABLES, check_write_text, &check->answer);
    return health;
}

enum { MAX_JOB_SAMPLES = 5 };

static bool has_job_warning(const struct snapshot *snapshot)
{
    SECTION_EACH (const struct finding_row, finding, snapshot->sections[TABLE_FINDINGS])
        if (finding_is_about_a_job(finding) && (finding->severity > SEVERITY_INFO || finding->silenced))
            return true;
    return false;
}

/* Decides what this run takes over from the last, besides the links' histories. */
static void resume_last_run(struct check *check, uint64_t wall_ns)
{
    struct last_run *last = check->options->settings.last_run;

    if (!last)
        return;
    check->continues_last_run = !*check->state_problem && check->options->settings.interval_ns && last->was_quiet &&
                                last_run_is_recent(last->ended_ns, wall_ns);
    /* A host can be renamed while its link stays up, and --expect compares names. */
    if (expected.plan || expected.snapshot || !last_run_is_recent(last->walked_ns, wall_ns))
        last_run_forget_ports(last);
    if (!last->ports.count)
        last->walked_ns = wall_ns;
}

/* Whether a sample that was taken at once leaves open what watching for an interval would have shown. */
static bool needs_second_sample(const struct check *check, bool is_late)
{
    const struct verdict *verdict = &check->answer.verdict;

    /* A device that hangs is not waited for twice. */
    if (!check->continues_last_run || (is_late && verdict->health >= HEALTH_CRITICAL))
        return false;
    return verdict->rests_on_rates || analysis_needs_rates(check->analysis);
}

/*
 * Samples again until no finding is within its grace period. Objects are dumped only for the first sample, unless a job
 * seems to hang.
 */
static enum health check_live(struct check *check, struct options *options, struct answer_output *output)
{
    struct io *io = options_open_io(options);
    struct live_host *live = live_host_open(io, &options->settings, options->thresholds);
    struct sample_stream *stream = live_host_stream(live);
    struct demand demand = { .live = TABLE(FINDINGS) | TABLE(SMS), .only_for_verdict = true };
    uint64_t started_ns = io_now(io), deadline_ns = started_ns + options->settings.timeout_ns;
    unsigned job_samples = 0;

    demand.live |= expected.snapshot ? TABLE(GIDS) | TABLE(PKEYS) : 0;
    check->analysis = live_host_analysis(live);
    load_state(check, options->settings.host);
    resume_last_run(check, io_wall(io));
    for (;; check->continues_last_run = false) {
        demand.continues_last_run = check->continues_last_run;
        bool is_new = stream->next(stream, &demand, false, &check->snapshot);
        check->snapshot.at.since_ns = started_ns;
        update_verdict(check);
        if (needs_second_sample(check, io_now(io) >= deadline_ns)) {
            discard_sample(check);
            continue;
        }
        bool watches_job = analysis_suspects_a_job(check->analysis) && !has_job_warning(&check->snapshot) &&
                           job_samples++ < MAX_JOB_SAMPLES && options->settings.interval_ns;
        if ((!check->answer.verdict.may_change && !watches_job) || io_now(io) >= deadline_ns || !is_new)
            return answer_alone(check, output);
        demand.live = (demand.live & ~TABLE(PROCESSES)) | (watches_job ? TABLE(PROCESSES) : 0);
        demand.only_for_verdict = !watches_job;
        io->sleep_until(io, io_now(io) + SECOND);
    }
}

static void analyze_recorded(struct snapshot *snapshot, void *context)
{
    struct check *check = context;
    struct analysis *analysis = file_analysis_of_host(check->file, snapshot->host);

    if (!analysis)
        cli_fail(HEALTH_UNKNOWN, "%s holds more than %d hosts", check->options->arguments[0], FILE_MAX_HOSTS);
    if (!check->analysis) {
        check->analysis = analysis;
        load_state(check, snapshot->host);
    }
    if (state_path && analysis != check->analysis)
        cli_refuse("%s holds several hosts, and --state is for one", check->options->arguments[0]);
    keep_chosen_devices(&check->options->settings, snapshot);
    /* The file's own findings were made with other thresholds and devices, so they are made again. */
    section_replace(&snapshot->sections[TABLE_FINDINGS], NULL);
    if (!cluster_failure(snapshot))
        analysis_run(analysis, snapshot);
    file_analysis_add(check->file, snapshot);
}

/* Writes the verdict on the host in `check->snapshot`, as one of several, and returns the worst health so far. */
static enum health answer_for_host(struct check *check, struct answer_output *output, enum health worst)
{
    /* A host that is certainly broken outranks one that cannot be reached, and that outranks a warning. */
    static const int ranks[] = { [HEALTH_OK] = 0, [HEALTH_WARNING] = 1, [HEALTH_UNKNOWN] = 2, [HEALTH_CRITICAL] = 3 };
    const char *failure = cluster_failure(&check->snapshot);
    struct verdict *verdict = &check->answer.verdict;

    check->answer.names_host = true;
    *verdict = (struct verdict){ .health = HEALTH_UNKNOWN };
    if (failure)
        FORMAT(verdict->summary, "%s", failure);
    else
        update_verdict(check);
    answer_write(output, &check->snapshot, TABLE(SOURCES) | ANALYSIS_TABLES, check_write_text, &check->answer);
    check->hosts_by_health[verdict->health]++;
    return ranks[verdict->health] > ranks[worst] ? verdict->health : worst;
}

static enum health check_hosts(struct check *check, struct hosts_feed *hosts, struct answer_output *output)
{
    struct sample_stream *stream = &hosts->stream;
    struct demand demand = { .live = TABLE(DEVICES) | TABLE(PORTS) | TABLE(FINDINGS) | TABLE(EVENTS) };
    enum health worst = HEALTH_OK;

    if (state_path || check->options->argument_count)
        cli_refuse("--hosts goes with neither --state nor a file");
    demand.live |= expected.snapshot ? TABLE(GIDS) | TABLE(PKEYS) : 0;
    for (size_t left = cluster_count(hosts->cluster); left--;) {
        if (!stream->next(stream, &demand, left, &check->snapshot))
            cli_fail(HEALTH_UNKNOWN, "%s", stream->error ? stream->error : "the hosts' answers ended early");
        worst = answer_for_host(check, output, worst);
    }
    return worst;
}

static enum health check_file(struct check *check, const char *path, struct answer_output *output)
{
    const struct settings *settings = &check->options->settings;
    enum health worst = HEALTH_OK;
    size_t count;

    check->file = file_analysis_create(check->options->thresholds, settings->interval_ns);
    read_snapshots(path, &check->snapshot, HEALTH_UNKNOWN, analyze_recorded, check);
    const struct snapshot *last = file_analysis_finish(check->file, &count);
    if (count == 1) {
        update_verdict(check);
        return answer_alone(check, output);
    }
    for (size_t i = 0; i < count; i++) {
        snapshot_copy(&check->snapshot, &last[i]);
        worst = answer_for_host(check, output, worst);
    }
    return worst;
}

static void refuse_contradictions(const struct options *options)
{
    if (forgets && !state_path)
        cli_refuse("--forget needs --state; without one, use --silence");
    if (options->fabric && fabric_is_partial(&expected_snapshot))
        cli_refuse("--expect: the fabric could not be read when that file was made; make it again with --fabric");
}

static int run(struct options *options)
{
    static struct check check;
    struct answer_output output;

    refuse_contradictions(options);
    options->settings.access_cache = access_cache_create();
    options->settings.last_run = state_path && !options->argument_count && !options->capture ? last_run_create() : NULL;
    check.options = options;
    check.patterns = patterns_of(options);
    check.answer.whole_fabric = options->fabric;
    keep_chosen_devices(&options->settings, &expected_snapshot);
    answer_open(&output, options, HEALTH_UNKNOWN);
    struct hosts_feed *hosts = demo_host_open(options);
    hosts = hosts ? hosts : hosts_open(options);
    enum health health = hosts                     ? check_hosts(&check, hosts, &output)
                         : options->argument_count ? check_file(&check, options->arguments[0], &output)
                                                   : check_live(&check, options, &output);
    patterns_warn_of_unmatched(&check.patterns);
    /* Scripts expect only hosts' verdicts on standard output, and cron mails whatever is on standard error. */
    if (isatty(STDERR_FILENO))
        check_write_host_counts(stderr, check.hosts_by_health);
    return (int)health;
}

const struct command check_command = {
    .name = "check",
    .arguments = "[FILE]",
    .summary = "Say what is wrong, for people and for schedulers",
    .examples = EXAMPLE("check --expect-ports 8             # may this node take jobs?")
        EXAMPLE("check --fabric                     # include every switch and cable")
            EXAMPLE("check --state /var/tmp/rdma.state  # catch flaps between runs"),
    .exit_statuses = "0 healthy, 1 warning, 2 critical, 3 could not tell",
    .most_arguments = 1,
    .status_is_answer = true,
    .matches_devices_itself = true,
    .usage_exit = HEALTH_UNKNOWN,
    .groups = { &collection_options, &threshold_options, &check_options, &answer_options, &hosts_options,
                &general_options },
    .run = run,
};
