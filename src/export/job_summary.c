#include "export/job_summary.h"

#include "analysis/job/job_overview.h"
#include "analysis/job/job_routes.h"
#include "export/plain_text.h"
#include "model/units.h"

#include <math.h>

enum { MOST_HOSTS = 8, MAX_TALKS = 8, MAX_FINDINGS = 10 };

static const char *rate_text(char out[VALUE_TEXT_SIZE], struct value rate, bool in_bytes)
{
    return in_bytes && rate.type ? byte_rate_format(out, value_number(rate)) : value_format(out, rate, UNIT_BIT_RATE);
}

static void write_heading(FILE *out, const struct job_overview *overview, bool in_bytes)
{
    const struct snapshot *first = overview->hosts.items[0].snapshot;
    const struct job_part_row *about = overview->about;
    char time[VALUE_TEXT_SIZE], sent[VALUE_TEXT_SIZE], received[VALUE_TEXT_SIZE];

    fprintf(out, "job %s  %s  %s%s\n\n", about->job, job_overview_hosts(overview).text,
            time_format(time, first->wall_ns), first->simulated ? "  SIMULATED" : "");
    fprintf(out, "%s\n", job_overview_states(overview).text);
    if (!overview->processes)
        return;
    fprintf(out, "It has %s %s%s%s%s%s, with %s.", words_amount((double)overview->processes, UNIT_COUNT).text,
            overview->processes == 1 ? "process" : "processes", about->comm ? " of " : "",
            about->comm ? about->comm : "", about->user ? " run by " : "", about->user ? about->user : "",
            words_count((double)overview->qps, "QP").text);
    if (overview->tx_bps.type)
        fprintf(out, " They send %s and receive %s.", rate_text(sent, overview->tx_bps, in_bytes),
                rate_text(received, overview->rx_bps, in_bytes));
    fputc('\n', out);
}

static void write_suspect(FILE *out, const struct finding_row *suspect)
{
    fputc('\n', out);
    if (!suspect) {
        fputs("No suspect: no rank was seen to hang, to resend without progress, or to hold the others up.\n", out);
        fputs("A slow rank may need 30 s of watching to show; --watch 30 allows that.\n", out);
        return;
    }
    plain_text_write_labelled(out, suspect->severity >= SEVERITY_WARNING ? "Suspect" : "Note", suspect->message);
    plain_text_write_labelled(out, "Evidence", suspect->evidence);
    plain_text_write_labelled(out, "Confidence",
                              suspect->confidence < CONFIDENCE_END ? confidence_names[suspect->confidence] : NULL);
    plain_text_write_labelled(out, "Next", suspect->advice);
}

static int name_width(const struct job_overview *overview)
{
    size_t width = 4;

    LIST_EACH (host, overview->hosts)
        width = MAX(width, text_width(host->snapshot->host));
    return (int)width;
}

static void write_hosts(FILE *out, const struct job_overview *overview, bool in_bytes)
{
    size_t count = MIN(overview->hosts.count, MAX(MOST_HOSTS / 2, MIN(overview->troubled, 4 * MOST_HOSTS)));
    int width = name_width(overview);
    char sent[VALUE_TEXT_SIZE];

    count = overview->hosts.count <= MOST_HOSTS ? overview->hosts.count : count;
    fprintf(out, "\nhosts, outliers first\n%-*s  STATE    PROCS     QPS          TX%s\n", width, "HOST",
            overview->troubled ? "  NOTE" : "");
    for (size_t i = 0; i < count; i++) {
        const struct job_host *host = &overview->hosts.items[overview->by_trouble.items[i]];
        const struct moment *at = &host->snapshot->at;
        char processes[VALUE_TEXT_SIZE], qps[VALUE_TEXT_SIZE];
        fprintf(out, "%-*s  %-7s  %5s  %6s  %10s%s%s\n", width, host->snapshot->host,
                part_state_names[host->part->state],
                value_format(processes, field_value(table_field(&job_parts_table, "processes"), host->part, at),
                             UNIT_COUNT),
                value_format(qps, field_value(table_field(&job_parts_table, "qps"), host->part, at), UNIT_COUNT),
                rate_text(sent, field_value(table_field(&job_parts_table, "tx_bps"), host->part, at), in_bytes),
                host->trouble ? "  " : "", host->trouble == TROUBLE_SUSPECT ? "suspect" : host->note);
    }
    if (count < overview->hosts.count)
        fprintf(out, "and %zu more; --csv job_parts lists them all\n", overview->hosts.count - count);
}

/* The hosts in most trouble come first here too. */
static void write_talks(FILE *out, const struct job_overview *overview)
{
    int width = name_width(overview), peer_width = 4;
    size_t written = 0;
    char sent[VALUE_TEXT_SIZE];

    LIST_EACH (talk, overview->talks)
        peer_width = MAX(peer_width, (int)text_width(talk->peer));
    if (overview->talks.count)
        fprintf(out, "\nwho talks to whom\n%-*s  %-*s     QPS   TXPKT/s\n", width, "HOST", peer_width, "PEER");
    for (size_t i = 0; i < overview->by_trouble.count && written < MAX_TALKS; i++) {
        LIST_EACH (talk, overview->talks) {
            if (talk->from != overview->by_trouble.items[i] || written == MAX_TALKS)
                continue;
            fprintf(out, "%-*s  %-*s  %6u  %8s\n", width, overview->hosts.items[talk->from].snapshot->host, peer_width,
                    talk->peer, talk->qps,
                    value_format(sent, isnan(talk->tx_packets_per_s) ? ABSENT : REAL(talk->tx_packets_per_s),
                                 UNIT_PER_SECOND));
            written++;
        }
    }
    if (written < overview->talks.count)
        fprintf(out, "and %zu more; --csv job_pairs lists them by process\n", overview->talks.count - written);
    if (overview->qps_without_peer)
        fprintf(out, "%sThe peer is unknown for %s.\n", written ? "" : "\n",
                words_count((double)overview->qps_without_peer, "QP").text);
}

static void write_findings(FILE *out, const struct job_overview *overview, const struct finding_row *suspect)
{
    size_t count = 0;

    SECTION_EACH (const struct finding_row, finding, overview->findings) {
        bool names_host = finding->subject.host && !finding_is_cross_host(finding);
        if (finding == suspect || ++count > MAX_FINDINGS)
            continue;
        fprintf(out, "%s%-8s  %s%s%s\n", count == 1 ? "\nfindings\n" : "", severity_names[finding->severity],
                names_host ? finding->subject.host : "", names_host ? ": " : "", finding->message);
    }
    if (count > MAX_FINDINGS)
        fprintf(out, "and %zu more; --tables findings lists them all\n", count - MAX_FINDINGS);
}

void job_summary_write(FILE *out, const struct snapshot *snapshots, size_t count, bool rates_in_bytes)
{
    struct job_overview overview = { 0 };

    job_overview_read(&overview, snapshots, count);
    const struct finding_row *suspect = job_overview_suspect(&overview);
    write_heading(out, &overview, rates_in_bytes);
    if (overview.processes || suspect)
        write_suspect(out, suspect);
    write_hosts(out, &overview, rates_in_bytes);
    write_talks(out, &overview);
    write_findings(out, &overview, suspect);
    if (overview.routes) {
        fputc('\n', out);
        plain_text_write_labelled(out, "Fabric", source_named(overview.routes, JOB_ROUTES_SOURCE)->reason);
    }
    job_overview_free(&overview);
}
