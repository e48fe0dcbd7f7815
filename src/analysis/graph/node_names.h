/* What a node's name says about its host, and the other names by which people know a node. */
#pragma once

#include "analysis/graph/graph.h"

/* An adapter describes itself as "HOST DEVICE". */
bool node_names_its_host(const struct graph_node *node);
int host_name_length(const char *node_name);
uint64_t host_key(const char *node_name);
/* Equal for siblings: hosts whose names differ only in digits. */
uint64_t host_family_key(const char *node_name);

/* Equal for names that differ only in case, or in whether blanks, a slash or a colon join their parts. Never 0. */
uint64_t spelling_key(const char *name);

/* The spelling keys of a node's names. An unused one is 0. */
struct node_aliases {
    uint64_t full[4];    /* these name the node itself */
    uint64_t partial[4]; /* these may name several nodes, as a host's name does */
};

/* `other_name` may be NULL. */
struct node_aliases node_aliases(const char *name, uint64_t guid, const char *other_name);
bool aliases_have_full(const struct node_aliases *aliases, uint64_t key);
bool aliases_have(const struct node_aliases *aliases, uint64_t key);
/* Reads 0x and hex digits, 16 hex digits with or without colons, or ibnetdiscover's S-, H- and R- forms. Else 0. */
uint64_t guid_as_typed(const char *text);
