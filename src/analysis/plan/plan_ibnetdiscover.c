/* Reads ibnetdiscover's topology file, and the report of its --ports option. Lines of any other kind are skipped. */
#include "analysis/graph/node_names.h"
#include "analysis/plan/cabling_plan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

/* Returns what follows the first word of the line and its blanks, if that word is in the list. Otherwise NULL. */
static const char *after_word(const char *line, const char *words)
{
    size_t length = strcspn(line, BLANKS "\n");
    char word[8];

    if (!length || length >= sizeof(word) || !words_have(words, FORMAT(word, "%.*s", (int)length, line)))
        return NULL;
    return line + length + strspn(line + length, BLANKS);
}

/* Reads a number and the blanks after it. Returns what follows, or NULL if there is no number or `text` is NULL. */
static const char *after_number(const char *text, int base, uint64_t *number)
{
    char *end;

    if (!text || !isdigit((unsigned char)*text))
        return NULL;
    *number = strtoull(text, &end, base);
    return end + strspn(end, BLANKS);
}

/* Switch 65 "S-2c5eab0300b87b40" # "leaf-01" enhanced port 0 lid 73 lmc 0 */
static const char *node_line_id(const char *line)
{
    uint64_t ports;
    const char *id = after_number(after_word(line, "Switch Ca Hca Rt"), 10, &ports);

    return id && *id == '"' ? id : NULL;
}

/* Reads "SW LID PORT GUID", one end in the report of --ports. Returns what follows, or NULL. */
static const char *after_reported_end(const char *text, struct planned_end *end)
{
    uint64_t lid, port = 0;

    text = after_number(after_number(after_word(text, "SW CA RT"), 10, &lid), 10, &port);
    end->port = port <= PLAN_MAX_PORT ? (uint8_t)port : 0;
    return text && text_starts(text, "0x") ? after_number(text, 16, &end->guid) : NULL;
}

bool plan_is_from_ibnetdiscover(const char *text)
{
    for (const char *line = text; *line; line += strcspn(line, "\n")) {
        line += strspn(line, BLANKS "\n");
        const char *listed = after_word(line, "Switch Ca Rt");
        if (node_line_id(line) || after_reported_end(line, &(struct planned_end){ 0 }) ||
            (listed && text_starts(listed, ": 0x")))
            return true;
    }
    return false;
}

/* A name may itself hold quotes, so it ends at the last one. */
static const char *quoted_name(const char *text, char quote)
{
    const char *first = text ? strchr(text, quote) : NULL, *last = first ? strrchr(first + 1, quote) : NULL;
    return last ? name_from_bytes(first + 1, (size_t)(last - first - 1)) : NULL;
}

/* Reads a quoted id, and the name in the comment after it. Returns what follows the id, or NULL. */
static const char *after_node(const char *id, struct planned_end *end)
{
    const char *close = id ? strchr(id + 1, '"') : NULL;
    char text[128];

    if (!close)
        return NULL;
    FORMAT(text, "%.*s", (int)MIN((size_t)(close - id - 1), sizeof(text)), id + 1);
    end->guid = guid_as_typed(text);
    /* In a file that was written by hand, the id is the name. */
    end->name = end->guid ? quoted_name(strchr(close, '#'), '"') : name_of(text);
    return end->guid || end->name ? close + 1 : NULL;
}

static bool read_bracketed_port(const char *text, struct planned_end *end)
{
    uint64_t port = 0;

    text = text && *text == '[' ? after_number(text + 1, 10, &port) : NULL;
    end->port = (uint8_t)port;
    return text && *text == ']' && port >= 1 && port <= PLAN_MAX_PORT;
}

/* [1] "H-e09d7303007a4bd8"[1](e09d7303007a4bd8) # "gpu-001 mlx5_5" lid 647 4xNDR */
static bool read_port_line(struct cabling_plan *plan, const char *line, struct planned_end node, size_t number)
{
    struct planned_end peer = { 0 };

    if (!read_bracketed_port(line, &node) || !read_bracketed_port(after_node(strchr(line, '"'), &peer), &peer))
        return false;
    plan_add(plan, node, peer, number);
    return true;
}

/* CA 22 1 0x000000000010001f 4x HDR - SW 6 4 0x0000000000200003 ( 'host15' - 'leaf3' ) */
static bool read_reported_cable(struct cabling_plan *plan, const char *rest, struct planned_end near, size_t number)
{
    const char *dash = strstr(rest, "- "), *quote = strchr(rest, '\'');
    struct planned_end far = { 0 };

    /* A port without a cable has only its node's name. */
    if (quote && (!dash || dash > quote))
        return true;
    const char *names = dash ? after_reported_end(dash + 2, &far) : NULL;
    const char *between = names && quote ? strstr(quote, "' - '") : NULL;
    if (!names || !near.port || !far.port || !near.guid || !far.guid)
        return false;
    if (between && between > quote) {
        near.name = name_from_bytes(quote + 1, (size_t)(between - quote - 1));
        far.name = quoted_name(between + 1, '\'');
    }
    plan_add(plan, near, far, number);
    return true;
}

bool plan_parse_ibnetdiscover(struct cabling_plan *plan, char *text, char error[ERROR_SIZE])
{
    struct planned_end node = { 0 };

    for (size_t number = 1; text; number++) {
        const char *line = text_trim(strsep(&text, "\n")), *id = node_line_id(line);
        struct planned_end reported = { 0 };
        const char *rest = after_reported_end(line, &reported);
        bool is_port_line = *line == '[' && isdigit((unsigned char)line[1]);
        if (rest && !read_reported_cable(plan, rest, reported, number))
            return plan_fail(plan, number, error, "this line of ibnetdiscover --ports is damaged or cut short");
        if (after_word(line, "Switch Ca Hca Rt") && strchr(line, '"') && !strstr(line, ": 0x") &&
            !after_node(id, &node))
            return plan_fail(plan, number, error, "a node's line must look like Switch 40 \"S-0002c90300a1b2c3\"");
        if (is_port_line && !node.guid && !node.name)
            return plan_fail(plan, number, error, "this port comes before any Switch or Ca line");
        if (is_port_line && !read_port_line(plan, line, node, number))
            return plan_fail(plan, number, error, "a port's line must look like [1] \"H-0002c90300a1b2c3\"[1]");
    }
    return true;
}
