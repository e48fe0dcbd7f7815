/* Matching words as people type them, and "did you mean" hints for typos. */
#pragma once

#include "model/table.h"

/* Whether they differ only in letter case, or in which of `_`, `-` and a space joins their parts. */
bool spelled_alike(const char *a, const char *b);

enum { TYPO_TEXT_SIZE = 200 };

/* Set `typed`, offer each word that would have been right, then ask for the hint. */
struct typo {
    const char *typed;
    char nearest[TYPO_TEXT_SIZE / 2]; /* empty while nothing is near */
    size_t distance;
    char offered[TYPO_TEXT_SIZE - 20];
    bool offered_too_many;
    char hint[TYPO_TEXT_SIZE];
};

/* Ignores NULL. Of two words that are equally near, the first wins. */
void typo_offer(struct typo *typo, const char *word);
/* Offers each word of a space-separated list. */
void typo_offer_list(struct typo *typo, const char *words);
/* The end of a message: "; did you mean 'X'?", or else `otherwise`. */
const char *typo_hint(struct typo *typo, const char *otherwise);
/* The same, but if nothing is near and the choices are few, it lists them all. */
const char *typo_hint_or_all(struct typo *typo, const char *otherwise);

/* The table that `typed` names, or TABLE_COUNT; in that case every table's name has been offered. */
enum table_id table_as_typed(struct typo *typo);
/* The field with this key or column title, or NULL. A key of any table in `among` is never taken as a title. */
const struct field *field_as_typed(const struct table *table, table_set among, const char *word);
/* Offers the keys and titles of those tables. */
void typo_offer_fields(struct typo *typo, table_set among);
