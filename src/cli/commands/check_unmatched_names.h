/* Tracks the names and globs that check was given, so that it can warn of any that match nothing. */
#pragma once

#include "analysis/analysis.h"
#include "cli/commands/commands.h"

struct pattern {
    const char *option, *text;
    const char *list; /* for --silence: the whole value, of which `text` is one item */
    const char *hint; /* what was probably meant, or NULL */
    bool matched;
};
typedef LIST(struct pattern) pattern_list;

/* The patterns of --device, --silence and --forget. The list does not grow afterwards, so pointers stay valid. */
pattern_list patterns_of(const struct options *options);
/* Hands those of --forget to the analysis, which marks them itself. */
void patterns_forget(pattern_list *patterns, struct analysis *analysis);
/* Marks the others that name something in the snapshot. Among several hosts, --silence may name its host. */
void patterns_match(pattern_list *patterns, const struct snapshot *snapshot, bool among_hosts);
void patterns_warn_of_unmatched(const pattern_list *patterns);
