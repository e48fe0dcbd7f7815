/* Weighs the leads, and names the suspect. */
#include "analysis/why/diagnosis.h"

#include "analysis/why/error_codes.h"
#include "analysis/why/log_parser.h"
#include "model/route_rows.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LEADS = 8 };

struct diagnosis_row *diagnosis_add(struct diagnosis *diagnosis, enum diagnosis_result result, enum weight weight,
                                    struct subject subject, const char *format, ...)
{
    struct diagnosis_row row = { .head.stale_ns = NEVER, .result = (uint8_t)result };
    va_list values;

    va_start(values, format);
    vformat_into(row.message, sizeof(row.message), format, values);
    va_end(values);
    SUBJECT_SET(&row, &subject);
    LIST_EACH (earlier, diagnosis->rows)
        if (strcmp(earlier->row.message, row.message) == 0)
            return &earlier->row;
    struct weighed_row *added = LIST_PUSH(diagnosis->rows);
    *added = (struct weighed_row){ .row = row, .weight = weight, .possible_rail = diagnosis->possible_rail };
    return &added->row;
}

static bool is_on_route(const struct diagnosis *diagnosis, const struct subject *port)
{
    SECTION_EACH (const struct hop_row, hop, diagnosis->hops)
        if (hop->guid == port->guid && hop->port == port->port)
            return true;
    return false;
}

/* 0 for a kind that does not make packets go missing. */
static enum weight weight_of(const struct diagnosis *diagnosis, const struct finding_row *finding)
{
    switch (finding->kind) {
    case FINDING_DEVICE_MISSING:
    case FINDING_LINK_DOWN:
    case FINDING_NODE_UNREACHABLE:
    case FINDING_PORT_INIT:
        return WEIGHT_BROKEN;
    case FINDING_LINK_FLAPPING:
    case FINDING_LINK_ERRORS:
    case FINDING_LINK_BER:
        return WEIGHT_BAD_LINK;
    case FINDING_OPTICS_POWER:
        return WEIGHT_WEAK_LIGHT;
    case FINDING_LINK_DISCARDS:
    case FINDING_PAUSE_STORM:
    case FINDING_PAUSE_SOURCE:
        return WEIGHT_LOSS;
    case FINDING_CONGESTION_ROOT:
        /* Congestion on the way to another host would otherwise be blamed for the errors about every peer. */
        return is_on_route(diagnosis, &finding->subject) ? WEIGHT_LOSS : WEIGHT_HINT;
    case FINDING_ROCE_LOSSY:
        return WEIGHT_CONGESTION;
    case FINDING_RESOURCE_NEAR_LIMIT:
        return diagnosis->error.error_number == ENOMEM ? WEIGHT_MISMATCH : 0;
    case FINDING_BOND_DEGRADED:
    case FINDING_LINK_DEGRADED:
    case FINDING_MODULE_HOT:
    case FINDING_SWITCH_HARDWARE:
    case FINDING_MISCABLED:
    case FINDING_PCIE_SLOW:
    case FINDING_PORT_STALLED:
    case FINDING_PEERS_UNRESPONSIVE:
    case FINDING_RETRANSMITS:
    case FINDING_QP_STUCK:
        return WEIGHT_HINT;
    default:
        return 0;
    }
}

bool diagnosis_add_finding(struct diagnosis *diagnosis, const struct finding_row *finding, const char *host)
{
    enum weight weight = weight_of(diagnosis, finding);
    struct subject subject = finding->subject;

    if (!weight)
        return false;
    LIST_EACH (earlier, diagnosis->findings)
        if (earlier->id == finding->id && earlier->subject.host == finding->subject.host)
            return true;
    *LIST_PUSH(diagnosis->findings) = *finding;
    subject.host = subject.device && host ? host : subject.host;
    bool names_host = host && host != diagnosis->hosts->host;
    FORMAT(diagnosis_add(diagnosis, RESULT_LEAD, weight, subject, "%s%s%s.", names_host ? host : "",
                         names_host ? ": " : "", finding->message)
               ->advice,
           "%s", finding->advice);
    return true;
}

bool diagnosis_check_counters(struct diagnosis *diagnosis, const struct link *link, struct subject subject,
                              const char *name)
{
    const struct counter errors = link_errors(link), *discards = &link->counters[XMIT_DISCARDS];
    const struct counter *downs = &link->counters[LINK_DOWNED];
    char totals[120] = "";

    if (counter_moving(&errors))
        FORMAT(diagnosis_add(diagnosis, RESULT_LEAD, WEIGHT_BAD_LINK, subject, "%s counts %s link errors a second.",
                             name, words_amount(counter_rate(&errors), UNIT_PER_SECOND).text)
                   ->advice,
               "Reseat or replace that cable; rdmatop cable shows both of its ends.");
    if (counter_moving(discards))
        diagnosis_add(diagnosis, RESULT_LEAD, WEIGHT_CONGESTION, subject, "%s discards %s packets a second.", name,
                      words_amount(counter_rate(discards), UNIT_PER_SECOND).text);
    if (errors.raw > downs->raw && !counter_moving(&errors))
        ADD_ITEM(totals, "%s", words_count((double)(errors.raw - downs->raw), "link error").text);
    if (downs->raw)
        ADD_ITEM(totals, "%s", words_count((double)downs->raw, "link failure").text);
    if (discards->raw && !counter_moving(discards))
        ADD_ITEM(totals, "%s", words_count((double)discards->raw, "discard").text);
    if (*totals)
        diagnosis_add(diagnosis, RESULT_LEAD, WEIGHT_HISTORY, subject, "%s has counted %s, at an unknown time.", name,
                      totals);
    return *totals || counter_moving(&errors) || counter_moving(discards);
}

static struct words peer_words(const struct diagnosis *diagnosis)
{
    const struct connection_end *peer = &diagnosis->ends[1];
    const char *name = peer->host ? peer->host : log_error_peer(&diagnosis->error);
    return words_of("%s", name ? name : "the peer");
}

/* Some codes tell which end is at fault, and that the network delivered the packets. */
static void add_lead_from_code(struct diagnosis *diagnosis)
{
    const struct log_error_row *error = &diagnosis->error;
    const struct connection_end *source = &diagnosis->ends[0], *peer = &diagnosis->ends[1];
    struct subject here = { .host = source->host, .device = source->device, .pid = error->pid },
                   there = { .host = peer->host };
    struct diagnosis_row *lead = NULL;

    if (error->error_class == ERROR_REMOTE_PROGRAM)
        lead = diagnosis_add(diagnosis, RESULT_LEAD, WEIGHT_CODE, there,
                             "The process on %s. The error came from there, so the network delivered the packets.",
                             peer_words(diagnosis).text);
    else if (error->error_class == ERROR_LOCAL_PROGRAM)
        lead = diagnosis_add(diagnosis, RESULT_LEAD, WEIGHT_CODE, here,
                             "The program on %s. This error does not come from the network.", source->host);
    else if (error->error_class == ERROR_LOCAL_SETUP)
        lead = diagnosis_add(diagnosis, RESULT_LEAD, WEIGHT_CODE, here,
                             "The set-up of %s, or of the job there. This error does not come from the network.",
                             source->host);
    else if (error->error_class == ERROR_LOCAL_PORT)
        lead = diagnosis_add(diagnosis, RESULT_LEAD, WEIGHT_CODE, here, "The adapter or the cable of %s.",
                             connection_end_words(source).text);
    if (lead)
        FORMAT(lead->advice, "%s", error_advice(error));
    if (error->error_class == ERROR_NO_ANSWER && diagnosis->blaming_hosts > 1)
        FORMAT(diagnosis_add(diagnosis, RESULT_LEAD, WEIGHT_CODE, there, "%zu hosts in the log got no answer from %s.",
                             diagnosis->blaming_hosts, peer_words(diagnosis).text)
                   ->advice,
               "Read that host's log from just before, and its kernel log for a link that went down, an OOM kill or a "
               "GPU error.");
}

static bool is_located(const struct diagnosis *diagnosis)
{
    const struct connection_end *source = &diagnosis->ends[0], *peer = &diagnosis->ends[1];

    return peer->nodes.count || peer->snapshot || source->device || connection_end_only_port(source);
}

/*
 * Some rail of a busy cluster is always congested, so a lead on a rail that the connection may not have used proves
 * little. Only a failing link is worth naming for a logged error, and only if no other rail has one.
 */
static bool singles_out_rail(const struct diagnosis *diagnosis, const struct weighed_row *lead)
{
    const char *used = diagnosis->ends[0].device, *device = lead->row.subject.device;

    if (!diagnosis->error.library || lead->weight < WEIGHT_WEAK_LIGHT || (used && device && device != used))
        return false;
    LIST_EACH (other, diagnosis->rows)
        if (other->weight >= WEIGHT_WEAK_LIGHT && other->possible_rail != lead->possible_rail)
            return false;
    return true;
}

/* A fault of the network cannot cause an error that one of the two hosts raised itself. */
static bool can_explain(const struct diagnosis *diagnosis, const struct weighed_row *lead)
{
    const struct log_error_row *error = &diagnosis->error;

    if (lead->weight < WEIGHT_CONGESTION || (lead->possible_rail && !singles_out_rail(diagnosis, lead)))
        return false;
    if (lead->weight == WEIGHT_CODE || !error->error_class || error->error_class == ERROR_NO_ANSWER ||
        error->error_class >= ERROR_CONSEQUENCE)
        return true;
    if (error->error_class == ERROR_LOCAL_PORT)
        return lead->weight >= WEIGHT_BAD_LINK && lead->row.subject.device;
    if (error->error_class == ERROR_LOCAL_SETUP)
        return lead->weight >= WEIGHT_MISMATCH && error->call && lead->row.subject.host == diagnosis->ends[0].host;
    return error->status == STATUS_INVALID_REQUEST && strstr(lead->row.message, "MTU");
}

static void say_what_is_next(struct diagnosis *diagnosis)
{
    enum error_class error_class = diagnosis->error.error_class;
    struct diagnosis_row *row = DIAGNOSIS_SAY(
        diagnosis, UNSEEN, "What happened earlier, since these readings are from now. rdmatop record keeps the past.");

    if (error_class == ERROR_CONSEQUENCE)
        FORMAT(row->advice,
               "Look for an earlier error, here or in the other ranks' logs; rdmatop why - reads a whole log.");
    else if (error_class == ERROR_NO_ANSWER)
        FORMAT(row->advice,
               "Check whether the process on %s died first, since that gives the same error. Read its log, and that "
               "host's kernel log.",
               peer_words(diagnosis).text);
}

static void say_how_to_locate(struct diagnosis *diagnosis)
{
    const struct snapshot *source = diagnosis->ends[0].snapshot;

    FORMAT(DIAGNOSIS_SAY(diagnosis, UNSEEN, "The route, since neither the peer nor the rail is known.")->advice,
           "Give the peer's %s, or choose the rail with -d DEVICE.",
           source && has_fabric_port(source) ? "LID or GID" : "IP address on the RDMA network");
}

static void name_suspect(struct diagnosis *diagnosis, struct weighed_row *suspect)
{
    suspect->row.result = RESULT_SUSPECT;
    if (suspect->possible_rail)
        DIAGNOSIS_SAY(diagnosis, UNSEEN,
                      "Whether the connection used the suspect's rail. No other rail has a failing link.");
}

/* Congestion is no lead for an error that never reached the network. */
static bool is_beside_the_point(const struct diagnosis *diagnosis, const struct weighed_row *lead)
{
    enum error_class error_class = diagnosis->error.error_class;

    return (error_class == ERROR_LOCAL_PROGRAM || error_class == ERROR_LOCAL_SETUP) && !can_explain(diagnosis, lead);
}

static struct section *rows_in_order(const struct diagnosis *diagnosis)
{
    struct section *rows = section_create(TABLE_DIAGNOSIS, diagnosis->rows.count);
    unsigned leads = 0;

    for (enum diagnosis_result result = RESULT_SUSPECT; result < RESULT_END; result++) {
        for (int weight = WEIGHT_BROKEN; weight >= 0; weight--) {
            LIST_EACH (each, diagnosis->rows) {
                if (each->row.result != result || (int)each->weight != weight ||
                    (result == RESULT_LEAD && (is_beside_the_point(diagnosis, each) || ++leads > MAX_LEADS)))
                    continue;
                struct diagnosis_row *row = section_add_copy(rows, &each->row);
                ROW_SET(row, rank, (uint32_t)rows->count);
            }
        }
    }
    return rows;
}

void diagnosis_conclude(struct diagnosis *diagnosis, const struct focus *focus, struct snapshot *traced)
{
    struct section *findings = section_create(TABLE_FINDINGS, 0);
    struct weighed_row *suspect = NULL;

    diagnosis->hops = traced->sections[TABLE_HOPS];
    /* The fabric knows both ends of a cable, so its account of a fault comes before a host's. */
    diagnosis_check_routes(diagnosis, focus, traced);
    diagnosis_check_hosts(diagnosis);
    add_lead_from_code(diagnosis);
    LIST_EACH (lead, diagnosis->rows)
        if (can_explain(diagnosis, lead) && (!suspect || lead->weight > suspect->weight))
            suspect = lead;
    if (suspect)
        name_suspect(diagnosis, suspect);
    else if (diagnosis->error.library)
        say_what_is_next(diagnosis);
    else if (!is_located(diagnosis))
        say_how_to_locate(diagnosis);
    LIST_EACH (finding, diagnosis->findings)
        section_add_copy(findings, finding);
    section_replace(&traced->sections[TABLE_FINDINGS], findings);
    section_replace(&traced->sections[TABLE_DIAGNOSIS], rows_in_order(diagnosis));
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    free(diagnosis->ends[0].nodes.items);
    free(diagnosis->ends[1].nodes.items);
    free(diagnosis->rows.items);
    free(diagnosis->ports_on_bad_cables.items);
    free(diagnosis->findings.items);
}
