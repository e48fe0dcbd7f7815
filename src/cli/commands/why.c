/* rdmatop why TEXT: from an error in a log, or an address, to a suspect. */
#include "analysis/why/diagnosis.h"
#include "analysis/why/error_codes.h"
#include "analysis/why/log_parser.h"
#include "backend/host/peer_names.h"
#include "base/byte_buffer.h"
#include "cli/commands/commands.h"
#include "cli/commands/why_text.h"
#include "remote/hosts_feed.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define HOST_TABLES (TABLE(DEVICES) | TABLE(PORTS) | TABLE(GIDS) | TABLE(QPS) | TABLE(ROCE) | TABLE(FINDINGS))
#define SWEEP_TABLES (TABLE(FABRIC_NODES) | TABLE(FABRIC_PORTS) | TABLE(CONGESTION))
#define ANSWER_TABLES (TABLE(SOURCES) | TABLE(HOPS) | TABLE(FINDINGS) | TABLE(LOG_ERRORS) | TABLE(DIAGNOSIS))

enum { LONGEST_BARE_TEXT = 120, LAST_UNICAST_LID = 0xbfff, LARGEST_QPN = 0xffffff };

struct input_text {
    struct log_parser parser;
    char start[LONGEST_BARE_TEXT + 2]; /* enough to tell a bare address */
};

static void add_text(struct input_text *text, const char *bytes, size_t size)
{
    size_t used = strlen(text->start);

    memcpy(text->start + used, bytes, MIN(size, sizeof(text->start) - 1 - used));
    log_parser_add(&text->parser, bytes, size);
}

/* A line that was pasted without quotes comes as many arguments. */
static void read_text(const struct options *options, struct input_text *text)
{
    static char bytes[1 << 16];
    ssize_t count = 0;

    if (options->argument_count > 1 || strcmp(options->arguments[0], "-") != 0) {
        for (size_t i = 0; i < options->argument_count; i++) {
            add_text(text, " ", i > 0);
            add_text(text, options->arguments[i], strlen(options->arguments[i]));
        }
        return;
    }
    if (isatty(STDIN_FILENO))
        cli_warn("paste the log, and then press Ctrl-D");
    while ((count = read(STDIN_FILENO, bytes, sizeof(bytes))) > 0)
        add_text(text, bytes, (size_t)count);
    if (count < 0)
        cli_fail(EXIT_USAGE, "cannot read standard input: %s", strerror(errno));
}

/* Steps over a word such as "lid", and the blanks or sign after it. */
static bool skip_label(const char **text, const char *label)
{
    bool has_label = strncasecmp(*text, label, strlen(label)) == 0;

    *text += has_label ? strlen(label) + strspn(*text + strlen(label), " :=#") : 0;
    return has_label;
}

/* An IP address or GID, perhaps with a port or a zone; "lid N"; "qp N"; or a number that may be either. */
static bool read_bare_text(char *typed, struct diagnosis *diagnosis)
{
    struct log_error_row *error = &diagnosis->error;
    const char *text = strlen(typed) > LONGEST_BARE_TEXT ? "" : text_trim(typed);
    bool is_lid = skip_label(&text, "lid"), is_qp = !is_lid && (skip_label(&text, "qpn") || skip_label(&text, "qp"));
    uint64_t number;

    if (text_to_number(text, &number)) {
        if (!number || number > (is_lid ? LAST_UNICAST_LID : LARGEST_QPN))
            cli_refuse("%s is out of range: a LID is from 1 to %u, and a QP number at most %u", text, LAST_UNICAST_LID,
                       LARGEST_QPN);
        if (!is_qp && number <= LAST_UNICAST_LID)
            ROW_SET(error, peer_lid, (uint32_t)number);
        if (!is_lid)
            ROW_SET(error, qpn, (uint32_t)number);
        diagnosis->number_may_be_either = !is_lid && !is_qp;
        return true;
    }
    text += strncasecmp(text, "gid ", strlen("gid ")) == 0 ? strlen("gid ") : 0;
    error->peer_gid = error->peer_address = is_lid || is_qp || strpbrk(text, " \n") ? NULL : address_at(text);
    return error->peer_gid;
}

/* A status as people quote it: "error 12", "NCCL error 12" or "status=12". */
static bool read_bare_status(const char *typed, struct log_error_row *error)
{
    const char *text = typed + strspn(typed, " ");
    bool is_nccl = skip_label(&text, "nccl");
    uint64_t status;

    if (!(skip_label(&text, "error") || skip_label(&text, "status")) || !text_to_number(text, &status) ||
        status > UINT8_MAX)
        return false;
    *error = (struct log_error_row){ .head.stale_ns = NEVER,
                                     .library = is_nccl ? LIBRARY_NCCL : LIBRARY_OTHER,
                                     .is_chosen = true };
    ROW_SET(error, status, (uint32_t)status);
    error_explain(error);
    return true;
}

static struct section *read_errors(const struct options *options, struct diagnosis *diagnosis)
{
    static struct input_text text;

    read_text(options, &text);
    struct section *errors = log_parser_finish(&text.parser);
    SECTION_EACH (const struct log_error_row, error, errors) {
        if (!error->is_chosen)
            continue;
        diagnosis->error = *error;
        diagnosis->blaming_hosts = log_hosts_that_blame(errors, error);
    }
    if (text.parser.left_out)
        cli_warn("the log has more than %d different errors, and the later ones are left out", LOG_MOST_ERRORS);
    if (errors->count || read_bare_text(text.start, diagnosis))
        return errors;
    if (read_bare_status(text.start, &diagnosis->error)) {
        section_add_copy(errors, &diagnosis->error);
        return errors;
    }
    if (options->argument_count == 1 && access(options->arguments[0], R_OK) == 0)
        cli_refuse("that is the name of a file; give its text with: rdmatop why - < FILE");
    cli_refuse("the text has no RDMA error of NCCL, UCX, Open MPI or libfabric, and is no IP address, GID, LID or QP "
               "number; for a job that hangs without an error, use rdmatop job ID");
}

/* A demo or a capture has only its own /etc/hosts. The address is numeric, so only the second call asks DNS. */
static const char *name_of_address(const struct options *options, struct io *io, const char *address)
{
    struct addrinfo *found;
    char name[NI_MAXHOST];

    if (!address || options->demo || options->capture)
        return address ? hosts_file_name_of(io, address) : NULL;
    if (text_starts(address, "fe80:") ||
        getaddrinfo(address, NULL, &(struct addrinfo){ .ai_flags = AI_NUMERICHOST }, &found) != 0)
        return NULL;
    int error = getnameinfo(found->ai_addr, found->ai_addrlen, name, sizeof(name), NULL, 0, NI_NAMEREQD);
    freeaddrinfo(found);
    return error ? NULL : name_of(name);
}

static void read_other_hosts(const struct options *options, struct round *round)
{
    struct hosts_feed *hosts = options_have(options, "hosts ssh remote-command") ? hosts_open(options) : NULL;
    struct map down = { 0 };

    for (size_t i = 0; hosts && i < cluster_count(hosts->cluster); i++) {
        struct snapshot *snapshot = LIST_PUSH(*round);
        hosts->stream.next(&hosts->stream, &(struct demand){ .live = HOST_TABLES }, false, snapshot);
        warn_if_host_went_down(&down, snapshot);
    }
    map_clear(&down);
}

static int run(struct options *options)
{
    static struct diagnosis diagnosis;
    static struct round hosts;
    static struct snapshot answer;
    static struct demand trace = { .live = TABLE(HOPS) };
    struct answer_output destination;

    answer_open(&destination, options, EXIT_USAGE);
    struct section *errors = read_errors(options, &diagnosis);
    (void)LIST_PUSH(hosts);
    /* Only this host sweeps. */
    options->fabric = false;
    read_other_hosts(options, &hosts);
    options->fabric = options->settings.fabric = true;
    struct io *io = options_open_io(options);
    struct sample_stream *stream = live_host_stream(live_host_open(io, &options->settings, options->thresholds));
    stream->next(stream, &(struct demand){ .live = HOST_TABLES | SWEEP_TABLES }, false, hosts.items);

    const struct log_error_row *error = &diagnosis.error;
    diagnosis.name_of_peer = name_of_address(options, io, error->peer_address ? error->peer_address : error->peer_gid);
    diagnosis.hosts = hosts.items;
    diagnosis.host_count = hosts.count;
    diagnosis.thresholds = options->thresholds;
    diagnosis_find_ends(&diagnosis, &trace.focus);
    if (trace.focus.route_count)
        stream->next(stream, &trace, false, &answer);
    else
        snapshot_copy(&answer, hosts.items);
    diagnosis_conclude(&diagnosis, &trace.focus, &answer);
    section_replace(&answer.sections[TABLE_LOG_ERRORS], errors);
    answer_write(&destination, &answer, ANSWER_TABLES, why_text_write, &diagnosis);
    return 0;
}

const struct command why_command = {
    .name = "why",
    .arguments = "TEXT",
    .summary = "Explain an error from a log, and look for its cause",
    .examples = EXAMPLE("why 'gpu-017:41201:41260 [1] NCCL WARN NET/IB: Got completion ...'")
        EXAMPLE("why - < slurm-48213.out        # a whole log")
            EXAMPLE("why 10.40.0.104 --hosts gpu-104  # an address, with the peer's port")
                EXAMPLE("why lid 232 --demo             # or a GID, or 'qp 5632'"),
    .exit_statuses = "0 the text was examined, 2 it holds no error or address",
    .fewest_arguments = 1,
    .most_arguments = SIZE_MAX,
    .usage_exit = EXIT_USAGE,
    .groups = { &answer_options, &hosts_options, &collection_options, &threshold_options, &general_options },
    .run = run,
};
