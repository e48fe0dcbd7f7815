/* Working out what was typed or pasted into the Find prompt. */
#pragma once

#include "base/base.h"

#include <netinet/in.h>

/* What a number stands for. A word before it, as in "lid 232", leaves only one of them. */
enum number_meaning {
    MEANS_LID = 1 << 0,
    MEANS_GUID = 1 << 1,
    MEANS_QPN = 1 << 2,
    MEANS_REMOTE_QPN = 1 << 3,
    MEANS_PID = 1 << 4,
    MEANS_JOB = 1 << 5,
};

enum { QUERY_TEXT_SIZE = 256 };

struct find_query {
    char text[QUERY_TEXT_SIZE]; /* without such a word, quotes or final punctuation */
    bool has_keyword;
    unsigned meanings; /* of `number`; 0 if the text is no number */
    uint64_t number;

    /* For "leaf-08/8", "mlx5_1:1" and "leaf-08 port 8". `port` is 0 for "leaf-08/", which stands for every port. */
    bool names_port;
    char node[QUERY_TEXT_SIZE];
    uint32_t port;

    /* An IP address or a GID in its usual form, less any port number; else empty. */
    char address[INET6_ADDRSTRLEN];
};

void find_query_parse(struct find_query *query, const char *typed);
