/* Words as people type them: which of a set was meant, and which comes nearest to a typo. */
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

/* Passes over NULL. Of two that are equally near, the first wins. */
void typo_offer(struct typo *guess, const char *word);
/* Offers each of a list of words that are one space apart. */
void typo_offer_list(struct typo *guess, const char *words);
/* The end of a message: "; did you mean 'X'?", or else `otherwise`. */
const char *typo_hint(struct typo *guess, const char *otherwise);
/* The same, but when nothing is near, a short set is listed whole. */
const char *typo_hint_or_all(struct typo *guess, const char *otherwise);

/* TABLE_COUNT if there is none; `guess`, which holds the word, has then been offered every table. */
enum table_id table_as_typed(struct typo *guess);
/*
 * The field that has this key or this column title, or NULL. The key of a field in any table of `among` is not taken
 * as the title of a different one here.
 */
const struct field *field_as_typed(const struct table *table, table_set among, const char *word);
/* Offers the keys and titles of those tables. */
void typo_offer_fields(struct typo *guess, table_set among);
