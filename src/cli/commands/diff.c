/* rdmatop diff A B: how two saved snapshots differ. */
#include "analysis/diff/diff.h"
#include "analysis/graph/graph.h"
#include "cli/commands/commands.h"
#include "model/units.h"

enum { EXIT_SAME, EXIT_DIFFERENT, EXIT_TROUBLE };

static void write_heading(FILE *out, const char *role, const struct snapshot *snapshot)
{
    char time[VALUE_TEXT_SIZE];

    fprintf(out, "%-8s %s  %s%s\n", role, snapshot->host ? snapshot->host : "-", time_format(time, snapshot->wall_ns),
            SNAPSHOT_MARK(snapshot, "  ", ""));
}

static void write_words(FILE *out, const struct snapshot *after, const void *before)
{
    const struct section *differences = after->sections[TABLE_DIFFERENCES];

    if (!differences->count)
        return;
    write_heading(out, "first:", before);
    write_heading(out, "second:", after);
    SECTION_EACH (const struct difference_row, row, differences)
        fprintf(out, "%-8s %s\n", difference_kind_names[row->kind], row->message);
}

static int run(struct options *options)
{
    static struct snapshot before, after;
    struct answer_output report;

    answer_open(&report, options, EXIT_TROUBLE);
    read_snapshots(options->arguments[0], &before, EXIT_TROUBLE, NULL, NULL);
    read_snapshots(options->arguments[1], &after, EXIT_TROUBLE, NULL, NULL);
    section_replace(&after.sections[TABLE_DIFFERENCES], diff_snapshots(&before, &after));
    if (!after.sections[TABLE_DIFFERENCES])
        cli_fail(EXIT_TROUBLE, "%s and %s have no table in common to compare", options->arguments[0],
                 options->arguments[1]);
    bool has_fabric =
        section_count(before.sections[TABLE_FABRIC_PORTS]) || section_count(after.sections[TABLE_FABRIC_PORTS]);
    for (size_t i = 0; has_fabric && i < 2; i++) {
        const struct snapshot *snapshot = i ? &after : &before;
        if (!section_count(snapshot->sections[TABLE_FABRIC_PORTS]) || fabric_is_partial(snapshot))
            cli_warn("%s does not have the whole fabric, so that is not compared", options->arguments[i]);
    }
    answer_write(&report, &after, TABLE(DIFFERENCES), write_words, &before);
    return after.sections[TABLE_DIFFERENCES]->count ? EXIT_DIFFERENT : EXIT_SAME;
}

const struct command diff_command = {
    .name = "diff",
    .arguments = "A B",
    .summary = "Compare two snapshots, of one host or of two",
    .examples = EXAMPLE("diff before.json after.json  # what did maintenance change?")
        EXAMPLE("diff good.json slow.json     # how do two hosts differ?"),
    .exit_statuses = "0 the same, 1 different, 2 they could not be compared",
    .fewest_arguments = 2,
    .most_arguments = 2,
    .status_is_answer = true,
    .usage_exit = EXIT_TROUBLE,
    .groups = { &answer_options, &general_options },
    .run = run,
};
