#include "model/typo_suggestions.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_COMPARED = 80, NOT_NEAR = 1000 };

static int folded(char letter)
{
    return letter == '-' || letter == ' ' ? '_' : tolower((unsigned char)letter);
}

static bool starts_alike(const char *text, const char *start)
{
    while (*start && folded(*text) == folded(*start))
        text++, start++;
    return !*start;
}

bool spelled_alike(const char *a, const char *b)
{
    return strlen(a) == strlen(b) && starts_alike(a, b);
}

static bool contains_alike(const char *text, const char *part)
{
    while (*text && !starts_alike(text, part))
        text++;
    return *text;
}

/* Whether `typed` is the capitals of `word`, as IB is for InfiniBand. */
static bool abbreviates(const char *typed, const char *word)
{
    size_t count = 0;

    for (; *word; word++)
        if (isupper((unsigned char)*word) && *word != toupper((unsigned char)typed[count++]))
            return false;
    return count > 1 && !typed[count];
}

/* The edit distance: how many letters must be added, dropped, changed, or swapped with a neighbour. */
static size_t edits_between(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t edits[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];

    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t least = i + j;
            if (i && j) {
                least = MIN(edits[i - 1][j], edits[i][j - 1]) + 1U;
                least = MIN(least, edits[i - 1][j - 1] + (size_t)(folded(a[i - 1]) != folded(b[j - 1])));
            }
            if (i > 1 && j > 1 && folded(a[i - 1]) == folded(b[j - 2]) && folded(a[i - 2]) == folded(b[j - 1]))
                least = MIN(least, edits[i - 2][j - 2] + 1U);
            edits[i][j] = (uint8_t)least;
        }
    }
    return edits[a_length][b_length];
}

/* Lower is likelier: one edit, then a common prefix, then a substring, then several edits. */
static size_t distance_between(const char *typed, const char *word)
{
    enum { SAME_START = 100, PART = 200, SEVERAL_EDITS = 300 };
    size_t typed_length = strlen(typed), length = strlen(word), shorter = MIN(typed_length, length);

    if (!shorter || typed_length > LONGEST_COMPARED || length > LONGEST_COMPARED)
        return NOT_NEAR;
    size_t edits = edits_between(typed, typed_length, word, length);
    if (!edits || (edits == 1 && MAX(typed_length, length) > 2))
        return edits;
    if (starts_alike(word, typed) || (length > 2 && starts_alike(typed, word)))
        return SAME_START + edits;
    if ((shorter > 2 && contains_alike(word, typed)) || abbreviates(typed, word))
        return PART + edits;
    return edits <= MAX(typed_length, length) / 3 ? SEVERAL_EDITS + edits : NOT_NEAR;
}

void typo_offer(struct typo *typo, const char *word)
{
    if (!word)
        return;
    size_t distance = distance_between(typo->typed, word), used = strlen(typo->offered);
    if (distance < (*typo->nearest ? typo->distance : NOT_NEAR)) {
        FORMAT(typo->nearest, "%s", word);
        typo->distance = distance;
    }
    if (typo->offered_too_many || words_have(typo->offered, word))
        return;
    typo->offered_too_many = used + strlen(word) + 2 > sizeof(typo->offered);
    format_into(typo->offered + used, sizeof(typo->offered) - used, " %s", word);
}

void typo_offer_list(struct typo *typo, const char *words)
{
    char word[LONGEST_COMPARED + 1];

    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' '))
        typo_offer(typo, FORMAT(word, "%.*s", (int)length, words));
}

const char *typo_hint(struct typo *typo, const char *otherwise)
{
    return *typo->nearest ? FORMAT(typo->hint, "; did you mean '%s'?", typo->nearest) : otherwise;
}

const char *typo_hint_or_all(struct typo *typo, const char *otherwise)
{
    if (*typo->nearest || !*typo->offered || typo->offered_too_many)
        return typo_hint(typo, otherwise);
    return FORMAT(typo->hint, "; choose from%s", typo->offered);
}

enum table_id table_as_typed(struct typo *typo)
{
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        if (tables[id]->flags & TABLE_INTERNAL)
            continue;
        if (spelled_alike(tables[id]->name, typo->typed))
            return id;
        typo_offer(typo, tables[id]->name);
    }
    return TABLE_COUNT;
}

static bool is_key_among(table_set among, const char *word)
{
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        const struct field *field = among & TABLE_BIT(id) ? table_field(tables[id], word) : NULL;
        if (field && !(field->flags & FIELD_SCREEN_ONLY) && strcmp(field->key, word) == 0)
            return true;
    }
    return false;
}

/* `owner` is a key and OWNER is the title of `comm`, so the exact spelling decides first. */
static int fitness_of(const struct field *field, const char *word, bool titles)
{
    enum { NONE, LIKE_TITLE, LIKE_KEY, HIDDEN_TITLE, SHOWN_TITLE, KEY };

    if (strcmp(field->key, word) == 0)
        return KEY;
    if (titles && strcmp(field->title, word) == 0)
        return field->width ? SHOWN_TITLE : HIDDEN_TITLE;
    return spelled_alike(field->key, word) ? LIKE_KEY : titles && spelled_alike(field->title, word) ? LIKE_TITLE : NONE;
}

const struct field *field_as_typed(const struct table *table, table_set among, const char *word)
{
    const struct field *best = NULL;
    bool titles = !is_key_among(among, word);
    int best_fitness = 0;

    TABLE_EACH_FIELD (field, table) {
        int fitness = fitness_of(field, word, titles);
        if (fitness > best_fitness) {
            best = field;
            best_fitness = fitness;
        }
    }
    return best;
}

void typo_offer_fields(struct typo *typo, table_set among)
{
    for (int titles = 0; titles < 2; titles++) {
        for (enum table_id id = 0; id < TABLE_COUNT; id++)
            TABLE_EACH_FIELD (field, tables[id])
                if (among & TABLE_BIT(id) && !(field->flags & FIELD_PRIVATE))
                    typo_offer(typo, titles ? field->title : field->key);
    }
}
