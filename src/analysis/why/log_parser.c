/* Splits a log into lines, joins those that belong together, and chooses the error to examine. */
#include "analysis/why/log_parser.h"

#include "analysis/why/error_codes.h"
#include "analysis/why/log_line_parse.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

enum { MAX_WRAPPED_LINES = 3, ESCAPE = 0x1b };

const char *log_error_peer(const struct log_error_row *error)
{
    char lid[24];

    return error->peer_host      ? error->peer_host
           : error->peer_address ? error->peer_address
           : error->peer_gid     ? error->peer_gid
           : error->peer_lid     ? name_of(FORMAT(lid, "LID %u", error->peer_lid))
                                 : NULL;
}

static void keep(struct log_parser *parser, struct log_error_row *error)
{
    const void *ends[] = { error->host, error->device, error->peer_gid, log_error_peer(error) };

    error_explain(error);
    uint64_t key = text_hash(error->name);
    for (size_t i = 0; i < ARRAY_LEN(ends); i++)
        key = hash_mix(key) ^ (uintptr_t)ends[i];
    parser->errors = parser->errors ? parser->errors : section_create(TABLE_LOG_ERRORS, 0);
    uint32_t at = map_get(&parser->by_ends, key);
    if (at != MAP_MISSING) {
        ((struct log_error_row *)section_row(parser->errors, at))->count++;
    } else if (parser->errors->count == LOG_MOST_ERRORS) {
        parser->left_out++;
    } else {
        map_put(&parser->by_ends, key, parser->errors->count);
        section_add_copy(parser->errors, error);
    }
}

static void close_oldest(struct log_parser *parser)
{
    keep(parser, &parser->open[0]);
    memmove(parser->open, parser->open + 1, --parser->open_count * sizeof(*parser->open));
}

/* UCX writes a second line about the QP, and Open MPI a help text that names the device and the peer. */
static void complete_open_error(struct log_parser *parser, const struct log_error_row *more)
{
    for (struct log_error_row *error = parser->open + parser->open_count; error-- > parser->open;) {
        bool is_same_writer = more->library == LIBRARY_UCX
                                  ? error->pid == more->pid && error->host == more->host && !ROW_HAS(error, qpn)
                                  : true;
        if (error->library == more->library && is_same_writer) {
            log_error_complete(error, more);
            return;
        }
    }
}

static enum line_kind take_text(struct log_parser *parser, const char *text, uint32_t line)
{
    struct log_error_row error = { .head.stale_ns = NEVER };
    enum line_kind kind = log_line_read(text, &error);

    if (kind == LINE_DETAILS)
        complete_open_error(parser, &error);
    if (kind != LINE_ERROR)
        return kind;
    if (parser->open_count == ARRAY_LEN(parser->open))
        close_oldest(parser);
    ROW_SET(&error, line, line);
    ROW_SET(&error, count, 1);
    parser->open[parser->open_count++] = error;
    return kind;
}

/* Mail and terminals wrap Open MPI's long line, either at a space or in the middle of a word. */
static void end_wrapped(struct log_parser *parser)
{
    struct log_error_row spaced = { 0 }, joined = { 0 };

    if (!parser->wrapped_from)
        return;
    bool is_spaced = log_line_read(parser->wrapped[0], &spaced) == LINE_ERROR;
    bool is_joined = log_line_read(parser->wrapped[1], &joined) == LINE_ERROR;
    bool takes_joined = is_joined && (!is_spaced || (joined.vendor_error && !spaced.vendor_error));
    take_text(parser, parser->wrapped[takes_joined], parser->wrapped_from);
    parser->wrapped_from = 0;
}

static void end_line(struct log_parser *parser)
{
    parser->line[parser->length] = '\0';
    parser->length = 0;
    parser->lines++;
    const char *text = text_trim(parser->line);
    bool starts_wrapped = strstr(text, "btl_openib_component");
    if (starts_wrapped || !*text || text_starts(text, "---") ||
        parser->lines >= parser->wrapped_from + MAX_WRAPPED_LINES)
        end_wrapped(parser);
    if (starts_wrapped) {
        parser->wrapped_from = parser->lines;
        *parser->wrapped[0] = *parser->wrapped[1] = '\0';
    }
    if (!parser->wrapped_from) {
        take_text(parser, text, parser->lines);
        return;
    }
    for (size_t i = 0; i < ARRAY_LEN(parser->wrapped); i++) {
        size_t used = strlen(parser->wrapped[i]);
        format_into(parser->wrapped[i] + used, LOG_LINE_BYTES - used, "%s%s", i ? "" : " ", text + strspn(text, "> "));
    }
    if (strstr(text, "qp_idx"))
        end_wrapped(parser);
}

void log_parser_add(struct log_parser *parser, const char *bytes, size_t size)
{
    for (const unsigned char *byte = (const unsigned char *)bytes; size--; byte++) {
        /* Colours are dropped. So are NULs, which makes ASCII of UTF-16. A progress bar ends its lines with \r. */
        if (*byte == '\n') {
            parser->in_escape = false;
            end_line(parser);
        } else if (*byte == '\r' && parser->length && !parser->wrapped_from) {
            end_line(parser);
            parser->lines--;
        } else if (parser->in_escape || *byte == ESCAPE) {
            parser->in_escape = !isalpha(*byte);
        } else if (*byte && *byte != '\r' && parser->length < LOG_LINE_BYTES - 1) {
            /* A web page's non-breaking spaces, and whatever else is not ASCII, only separate words. */
            bool is_space = *byte <= ' ' || *byte > '~';
            if (!is_space || (parser->length && parser->line[parser->length - 1] != ' '))
                parser->line[parser->length++] = (char)(is_space ? ' ' : *byte);
        }
    }
}

static bool blames_peer(const struct log_error_row *error)
{
    return error->error_class == ERROR_NO_ANSWER || error->error_class == ERROR_REMOTE_PROGRAM;
}

/* Counts in `blamed`, for each peer, the hosts that have an error about it. */
static void count_blame(const struct section *errors, struct map *blamed)
{
    struct map counted = { 0 };

    SECTION_EACH (const struct log_error_row, error, errors) {
        uintptr_t peer = blames_peer(error) ? (uintptr_t)log_error_peer(error) : 0;
        uint64_t pair = hash_mix(peer) ^ (uintptr_t)error->host;
        if (!peer || map_get(&counted, pair) != MAP_MISSING)
            continue;
        map_put(&counted, pair, 0);
        map_put(blamed, peer, map_get(blamed, peer) == MAP_MISSING ? 1 : map_get(blamed, peer) + 1);
    }
    map_clear(&counted);
}

static size_t blame_of(const struct map *blamed, const struct log_error_row *error)
{
    uint32_t hosts = blames_peer(error) ? map_get(blamed, (uintptr_t)log_error_peer(error)) : 0;
    return hosts == MAP_MISSING ? 0 : hosts;
}

size_t log_hosts_that_blame(const struct section *errors, const struct log_error_row *error)
{
    struct map blamed = { 0 };

    count_blame(errors, &blamed);
    size_t hosts = blame_of(&blamed, error);
    map_clear(&blamed);
    return hosts;
}

/*
 * A failure on one host makes its peers time out or be refused, and flushes everybody's requests. So a fault that a
 * host reports of itself comes first, then the peer that most hosts blame, and then the order of the log.
 */
static size_t weight_of(const struct log_error_row *error, const struct map *blamed)
{
    if (error->error_class >= ERROR_CONSEQUENCE)
        return error->error_class == ERROR_UNKNOWN;
    return blames_peer(error) ? 2 + blame_of(blamed, error) : SIZE_MAX;
}

struct section *log_parser_finish(struct log_parser *parser)
{
    struct log_error_row *chosen = NULL;
    struct map blamed = { 0 };

    end_line(parser);
    end_wrapped(parser);
    while (parser->open_count)
        close_oldest(parser);
    struct section *errors = parser->errors ? parser->errors : section_create(TABLE_LOG_ERRORS, 0);
    count_blame(errors, &blamed);
    SECTION_EACH (struct log_error_row, error, errors)
        if (!chosen || weight_of(error, &blamed) > weight_of(chosen, &blamed))
            chosen = error;
    if (chosen)
        chosen->is_chosen = true;
    map_clear(&blamed);
    map_clear(&parser->by_ends);
    return errors;
}
