#include "cli/commands/why_text.h"

#include "analysis/why/diagnosis.h"
#include "analysis/why/log_parser.h"
#include "export/plain_text.h"

#include <stdlib.h>

static void write_error(FILE *out, const struct snapshot *snapshot, const struct diagnosis *diagnosis)
{
    const struct log_error_row *error = &diagnosis->error;
    const struct section *errors = snapshot->sections[TABLE_LOG_ERRORS];
    uint64_t lines = 0;

    if (!error->library)
        return;
    SECTION_EACH (const struct log_error_row, each, errors)
        lines += each->count;
    plain_text_write_labelled(out, "Error",
                              words_of("%s reports %s.", log_library_titles[error->library], error->name).text);
    plain_text_write_labelled(out, "Meaning", error->meaning);
    if (section_count(errors) > 1)
        plain_text_write_labelled(
            out, "Log",
            words_of("Of its %s, that in line %u is the most likely to be the first cause. --json lists them all.",
                     words_count((double)lines, "error").text, error->line)
                .text);
}

static void write_ends(FILE *out, const struct diagnosis *diagnosis)
{
    const struct connection_end *peer = &diagnosis->ends[1];
    const struct log_error_row *error = &diagnosis->error;
    struct words from = connection_end_words(&diagnosis->ends[0]), to = connection_end_words(peer);
    const char *address = peer->gid ? peer->gid : error->peer_host ? NULL : log_error_peer(error);

    if (error->pid)
        words_append(from.text, sizeof(from.text), ", ", "pid %u", error->pid);
    if (address && (peer->host || peer->nodes.count || !peer->gid))
        words_append(to.text, sizeof(to.text), ", ", "%s", address);
    plain_text_write_labelled(out, "From", from.text);
    plain_text_write_labelled(out, "To", to.text);
}

static void write_results(FILE *out, const struct section *rows, enum diagnosis_result result, const char *label)
{
    SECTION_EACH (const struct diagnosis_row, row, rows) {
        if (row->result != result)
            continue;
        plain_text_write_labelled(out, label, row->message);
        label = "";
    }
}

static void write_hops(FILE *out, const struct snapshot *snapshot)
{
    struct selection selection = { .tables = TABLE(HOPS) };
    row_order order = { 0 };

    if (selection_rows(&selection, snapshot, TABLE_HOPS, &order))
        plain_text_write_table(out, snapshot->sections[TABLE_HOPS], &order, &snapshot->at, &selection);
    free(order.items);
}

void why_text_write(FILE *out, const struct snapshot *snapshot, const void *context)
{
    const struct diagnosis *diagnosis = context;
    const struct section *rows = snapshot->sections[TABLE_DIAGNOSIS];
    const char *advice = NULL;
    bool has_suspect = false;

    plain_text_write(out, snapshot, &(struct selection){ 0 });
    fputc('\n', out);
    write_error(out, snapshot, diagnosis);
    write_ends(out, diagnosis);
    write_results(out, rows, RESULT_NOTE, "Note");
    if (diagnosis->routes_out == 1)
        write_hops(out, snapshot);
    fputc('\n', out);
    write_results(out, rows, RESULT_RULED_OUT, "Ruled out");
    write_results(out, rows, RESULT_UNSEEN, "Not seen");
    write_results(out, rows, RESULT_LEAD, "Leads");
    write_results(out, rows, RESULT_SUSPECT, "Suspect");
    SECTION_EACH (const struct diagnosis_row, row, rows) {
        has_suspect |= row->result == RESULT_SUSPECT;
        if (*row->advice && (!advice || (!has_suspect && row->result == RESULT_UNSEEN)))
            advice = row->advice;
    }
    if (!has_suspect)
        plain_text_write_labelled(out, "Suspect", "None was found.");
    plain_text_write_labelled(out, "Next", advice);
}
