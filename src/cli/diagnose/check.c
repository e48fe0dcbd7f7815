/* rdmatop check [FILE] */
#include "analysis/verdict.h"
#include "analysis/wiring.h"
#include "backend/host/inventory.h"
#include "cli/diagnose/diagnose.h"
#include "cli/diagnose/state.h"
#include "cli/share/share.h"
#include "feed/cluster.h"
#include "feed/live.h"
#include "model/units.h"

#include <string.h>
#include <unistd.h>

static struct expectations expected;
static struct snapshot expected_snapshot;
static const char *state_path;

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

static void take_snapshot(struct options *options, const char *path)
{
    struct snapshot *snapshot = &expected_snapshot;

    read_snapshots(path, snapshot, HEALTH_UNKNOWN, NULL, NULL);
    if (!snapshot->sections[TABLE_PORTS] && !snapshot->sections[TABLE_FABRIC_PORTS])
        cli_refuse("--expect: %s has no ports; make it with rdmatop --json", path);
    if (section_count(snapshot->sections[TABLE_FABRIC_PORTS]) && fabric_is_partial(snapshot))
        cli_refuse("--expect: %s has only part of the fabric; make it again with a longer --timeout", path);
    expected.snapshot = snapshot;
}

static void take_state(struct options *options, const char *path)
{
    state_path = path;
}

static const struct option_spec specs[] = {
    { "expect-ports", 0, "N", "At least N ports must be active", take_ports },
    { "expect-rate", 0, "RATE", "Every active port must run at this data rate or more, such as 400G", take_rate },
    { "expect", 0, "SNAPSHOT", "Nothing may be missing, slower or set otherwise than in this file", take_snapshot },
    { "state", 0, "FILE", "Remember links between runs, to catch flaps and errors that are minutes apart", take_state },
};
static const struct option_group check_options = OPTION_GROUP("For check", specs);

struct check {
    const struct options *options;
    struct analysis *analysis;
    struct output state;
    struct snapshot snapshot;
    struct verdict verdict;
    bool names_host;
};

static void write_words(FILE *out, const struct snapshot *snapshot, const void *context)
{
    static const char *const healths[] = { "OK", "WARNING", "CRITICAL", "UNKNOWN" };
    const struct check *check = context;
    char time[VALUE_TEXT_SIZE];

    if (check->names_host)
        fprintf(out, "%s: ", snapshot->host);
    fprintf(out, "%s: %s%s\n", healths[check->verdict.health], check->verdict.summary,
            snapshot->simulated ? " [SIMULATED]" : "");
    /* Among many hosts, a healthy one gets one line. */
    if (check->names_host && check->verdict.health == HEALTH_OK)
        return;
    SECTION_EACH (const struct finding_row, finding, snapshot->sections[TABLE_FINDINGS]) {
        bool is_excused = finding->severity > SEVERITY_INFO && !verdict_counts(finding, check->options->fabric);
        fprintf(out, "\n%-8s  %s: %s%s\n          Evidence: %s\n", severity_names[finding->severity],
                finding_kind_names[finding->kind], finding->message,
                finding->silenced ? " (silenced)"
                : is_excused      ? " (not this host's fault, so not counted)"
                                  : "",
                finding->evidence);
        fprintf(out, "          Next: %s\n", finding->advice);
    }
    SECTION_EACH (const struct event_row, event, snapshot->sections[TABLE_EVENTS])
        fprintf(out, "%s%s  %s\n", event == snapshot->sections[TABLE_EVENTS]->rows ? "\n" : "",
                time_format(time, event->time_ns), event->message);
}

static void insist_on_state(int error)
{
    if (error)
        cli_fail(HEALTH_UNKNOWN, "cannot write %s: %s", state_path, output_error_text(error));
}

static void recall(struct check *check, const char *host)
{
    char error[ERROR_SIZE];

    if (!state_path)
        return;
    insist_on_state(output_prepare(&check->state, state_path, false));
    if (!check->state.is_file)
        cli_refuse("--state needs a regular file, not %s", state_path);
    if (!state_load(state_path, host, &check->options->settings, check->analysis, error))
        cli_fail(HEALTH_UNKNOWN, "%s", error);
}

/* What --device and --exclude leave out of a file must be neither judged nor missed. */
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
                memcpy(section_add(kept), section_row(all, i), tables[table]->row_size);
        }
        section_replace(&snapshot->sections[table], kept);
    }
}

static void conclude(struct check *check)
{
    expectations_check(&expected, check->options->settings.thresholds, &check->snapshot);
    check->verdict = verdict_reach(&check->snapshot, check->options->fabric);
}

/* What is within its grace period is watched until it passes or counts. */
static void check_live(struct check *check, struct options *options)
{
    struct io *io = options_open_io(options);
    struct feed *feed = live_feed_open(io, &options->settings);
    struct demand demand = { .live = TABLE(SOURCES) | TABLE(FINDINGS) | TABLE(SMS) };
    uint64_t deadline_ns = io_now(io) + options->settings.timeout_ns;

    demand.live |= options->fabric ? ANALYSIS_FABRIC_INPUTS : 0;
    demand.live |= expected.snapshot ? TABLE(GIDS) | TABLE(PKEYS) : 0;
    check->analysis = live_feed_analysis(feed);
    recall(check, options->settings.host);
    for (;;) {
        feed->next(feed, &demand, false, &check->snapshot);
        conclude(check);
        if (!check->verdict.may_change || io_now(io) >= deadline_ns)
            return;
        sleep(1);
    }
}

static void judge_recorded(struct snapshot *snapshot, void *context)
{
    struct check *check = context;

    if (!check->analysis) {
        check->analysis = analysis_create(check->options->settings.thresholds, check->options->settings.interval_ns);
        recall(check, snapshot->host ? snapshot->host : "");
    }
    keep_chosen_devices(&check->options->settings, snapshot);
    analysis_run(check->analysis, snapshot);
}

/* A host that is certainly broken outranks one that cannot be reached, and that outranks a warning. */
static enum health check_hosts(struct check *check, struct feed *feed, struct report *report)
{
    static const int ranks[] = { [HEALTH_OK] = 0, [HEALTH_WARNING] = 1, [HEALTH_UNKNOWN] = 2, [HEALTH_CRITICAL] = 3 };
    struct demand demand = { .live = ANALYSIS_LIVE_INPUTS | TABLE(FINDINGS) | TABLE(EVENTS) };
    enum health worst = HEALTH_OK;

    if (state_path || check->options->argument_count)
        cli_refuse("--hosts goes with neither --state nor a file");
    demand.live |= expected.snapshot ? TABLE(GIDS) | TABLE(PKEYS) : 0;
    check->names_host = true;
    for (size_t left = cluster_count(feed->cluster); left--;) {
        if (!feed->next(feed, &demand, left, &check->snapshot))
            cli_fail(HEALTH_UNKNOWN, "%s", feed->error ? feed->error : "the hosts' answers ended early");
        const char *failure = cluster_failure(&check->snapshot);
        check->verdict = (struct verdict){ .health = HEALTH_UNKNOWN };
        if (failure)
            FORMAT(check->verdict.summary, "%s", failure);
        else
            conclude(check);
        report_write(report, &check->snapshot, TABLE(SOURCES) | ANALYSIS_TABLES, write_words, check);
        worst = ranks[check->verdict.health] > ranks[worst] ? check->verdict.health : worst;
    }
    return worst;
}

static int run(struct options *options)
{
    static struct check check;
    struct report report;

    check.options = options;
    keep_chosen_devices(&options->settings, &expected_snapshot);
    report_open(&report, options, HEALTH_UNKNOWN);
    struct feed *hosts = hosts_open(options);
    if (hosts)
        return (int)check_hosts(&check, hosts, &report);
    if (options->argument_count) {
        read_snapshots(options->arguments[0], &check.snapshot, HEALTH_UNKNOWN, judge_recorded, &check);
        conclude(&check);
    } else {
        check_live(&check, options);
    }
    report_write(&report, &check.snapshot, TABLE(SOURCES) | ANALYSIS_TABLES, write_words, &check);
    if (state_path)
        insist_on_state(state_save(&check.state, check.snapshot.host ? check.snapshot.host : "", check.analysis));
    return (int)check.verdict.health;
}

const struct command check_command = {
    .name = "check",
    .arguments = "[FILE]",
    .summary = "What is wrong; exit 0 healthy, 1 warning, 2 critical, 3 could not tell",
    .most_arguments = 1,
    .usage_exit = HEALTH_UNKNOWN,
    .groups = { &collection_options, &threshold_options, &check_options, &report_options, &hosts_options,
                &general_options },
    .run = run,
};
