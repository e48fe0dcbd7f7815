#include "ui/find_query.h"

#include "base/text.h"

#include <arpa/inet.h>
#include <endian.h>
#include <string.h>

#define ANY_MEANING (MEANS_LID | MEANS_GUID | MEANS_QPN | MEANS_REMOTE_QPN | MEANS_PID | MEANS_JOB)
#define HEX_DIGITS "0123456789abcdefABCDEF"

/* The words that rdmatop, rdma, ibv_devinfo, NCCL, UCX and the kernel put before a number. */
static const struct {
    const char *word;
    unsigned meaning;
} keywords[] = {
    { "lid", MEANS_LID },
    { "dlid", MEANS_LID },
    { "slid", MEANS_LID },
    { "guid", MEANS_GUID },
    { "gid", MEANS_GUID },
    { "dgid", MEANS_GUID },
    { "qpn", MEANS_QPN | MEANS_REMOTE_QPN },
    { "qp_num", MEANS_QPN | MEANS_REMOTE_QPN },
    { "qp", MEANS_QPN | MEANS_REMOTE_QPN },
    { "lqpn", MEANS_QPN },
    { "rqpn", MEANS_REMOTE_QPN },
    { "dqpn", MEANS_REMOTE_QPN },
    { "remote qpn", MEANS_REMOTE_QPN },
    { "remote qp", MEANS_REMOTE_QPN },
    { "remote_qpn", MEANS_REMOTE_QPN },
    { "dest_qp_num", MEANS_REMOTE_QPN },
    { "pid", MEANS_PID },
    { "job", MEANS_JOB },
};

/* Text that was copied out of a sentence brings its punctuation along. */
static char *strip_punctuation(char *text)
{
    size_t length = strlen(text += strspn(text, " \"'("));

    while (length && strchr(" \"'),;.", text[length - 1]))
        text[--length] = '\0';
    return text;
}

/* Skips a keyword, and returns the meanings that it leaves, or 0 if there is none. */
static unsigned take_keyword(char **text)
{
    for (size_t i = 0; i < ARRAY_LEN(keywords); i++) {
        size_t length = strlen(keywords[i].word);
        if (strncasecmp(*text, keywords[i].word, length) != 0)
            continue;
        char *value = *text + length + strspn(*text + length, " =:#");
        if (value > *text + length && strspn(value, HEX_DIGITS)) {
            *text = value;
            return keywords[i].meaning;
        }
    }
    return 0;
}

/* Takes 16 hex digits without 0x, which sysfs parts with colons. */
static bool parse_guid(const char *text, uint64_t *guid)
{
    char digits[20] = "0x";
    size_t length = 2;

    for (; *text && length < sizeof(digits) - 1; text++)
        if (*text != ':')
            digits[length++] = *text;
    return length == 18 && text_to_number(digits, guid);
}

static void parse_port(struct find_query *query)
{
    const char *word = strcasestr(query->text, " port "), *slash = strrchr(query->text, '/');
    const char *separator = word ? word : slash ? slash : strrchr(query->text, ':');
    const char *digits = separator ? separator + (word ? strlen(" port ") : 1) : NULL;
    uint64_t port = 0;

    if (!separator || separator == query->text ||
        (*digits && !(text_to_number(digits, &port) && port && port <= UINT8_MAX)))
        return;
    query->names_port = true;
    query->port = (uint32_t)port;
    FORMAT(query->node, "%.*s", (int)(separator - query->text), query->text);
}

/* A port number may follow, as in "10.0.0.1:4791", "[fe80::1]:4791" and NCCL's "10.0.0.1<4791>". */
static void parse_address(struct find_query *query)
{
    const char *text = query->text + (*query->text == '[');
    char bare[QUERY_TEXT_SIZE];
    struct in6_addr address;

    FORMAT(bare, "%.*s", (int)strcspn(text, "]<%"), text);
    if (inet_pton(AF_INET6, bare, &address) != 1) {
        bare[strcspn(bare, ":")] = '\0';
        if (inet_pton(AF_INET, bare, &address) == 1)
            inet_ntop(AF_INET, &address, query->address, sizeof(query->address));
    } else if (IN6_IS_ADDR_V4MAPPED(&address)) {
        inet_ntop(AF_INET, address.s6_addr + 12, query->address, sizeof(query->address));
    } else {
        inet_ntop(AF_INET6, &address, query->address, sizeof(query->address));
        /* The second half of an InfiniBand GID is the port's GUID. */
        memcpy(&query->number, address.s6_addr + 8, sizeof(query->number));
        query->number = be64toh(query->number);
        query->meanings = MEANS_GUID;
    }
}

void find_query_parse(struct find_query *query, const char *typed)
{
    char copy[QUERY_TEXT_SIZE], *text = strip_punctuation(FORMAT(copy, "%s", typed));
    unsigned meanings = take_keyword(&text);

    *query = (struct find_query){ .has_keyword = meanings };
    FORMAT(query->text, "%s", text);
    if (parse_guid(text, &query->number) && !strstr(text, "::"))
        query->meanings = MEANS_GUID;
    else if (text_to_number(text, &query->number))
        query->meanings = meanings ? meanings : ANY_MEANING;
    else
        parse_address(query);
    if (!query->meanings && !*query->address)
        parse_port(query);
}
