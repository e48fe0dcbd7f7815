#include "base/typo_suggestions.h"

#include "base/text.h"
#include "model/former_titles.h"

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

static bool holds_alike(const char *text, const char *part)
{
    while (*text && !starts_alike(text, part))
        text++;
    return *text;
}

/* As IB is for InfiniBand. */
static bool abbreviates(const char *typed, const char *word)
{
    size_t count = 0;

    for (; *word; word++)
        if (isupper((unsigned char)*word) && *word != toupper((unsigned char)typed[count++]))
            return false;
    return count > 1 && !typed[count];
}

/* How many letters must be added, dropped, changed, or swapped with a neighbour. */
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

/* One slip is the likeliest mistake. Next come a word cut short or run on, part of a word, and several slips. */
static size_t distance_between(const char *typed, const char *word)
{
    enum { SAME_START = 100, PART = 200, SEVERAL_SLIPS = 300 };
    size_t typed_length = strlen(typed), length = strlen(word), shorter = MIN(typed_length, length);

    if (!shorter || typed_length > LONGEST_COMPARED || length > LONGEST_COMPARED)
        return NOT_NEAR;
    size_t edits = edits_between(typed, typed_length, word, length);
    if (!edits || (edits == 1 && MAX(typed_length, length) > 2))
        return edits;
    if (starts_alike(word, typed) || (length > 2 && starts_alike(typed, word)))
        return SAME_START + edits;
    if ((shorter > 2 && holds_alike(word, typed)) || abbreviates(typed, word))
        return PART + edits;
    return edits <= MAX(typed_length, length) / 3 ? SEVERAL_SLIPS + edits : NOT_NEAR;
}

void guess_offer(struct guess *guess, const char *word)
{
    if (!word)
        return;
    size_t distance = distance_between(guess->typed, word), used = strlen(guess->offered);
    if (distance < (*guess->nearest ? guess->distance : NOT_NEAR)) {
        FORMAT(guess->nearest, "%s", word);
        guess->distance = distance;
    }
    if (guess->offered_too_many || text_lists(guess->offered, word))
        return;
    guess->offered_too_many = used + strlen(word) + 2 > sizeof(guess->offered);
    format_into(guess->offered + used, sizeof(guess->offered) - used, " %s", word);
}

void guess_offer_list(struct guess *guess, const char *words)
{
    char word[LONGEST_COMPARED + 1];

    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' '))
        guess_offer(guess, FORMAT(word, "%.*s", (int)length, words));
}

const char *guess_hint(struct guess *guess, const char *otherwise)
{
    return *guess->nearest ? FORMAT(guess->hint, "; did you mean '%s'?", guess->nearest) : otherwise;
}

const char *guess_hint_or_all(struct guess *guess, const char *otherwise)
{
    if (*guess->nearest || !*guess->offered || guess->offered_too_many)
        return guess_hint(guess, otherwise);
    return FORMAT(guess->hint, "; choose from%s", guess->offered);
}

enum table_id table_as_typed(struct guess *guess)
{
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        if (tables[id]->flags & TABLE_INTERNAL)
            continue;
        if (spelled_alike(tables[id]->name, guess->typed))
            return id;
        guess_offer(guess, tables[id]->name);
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
    const char *title = spelled_alike(field_former_title(field), word) ? field_former_title(field) : field->title;
    if (titles && strcmp(title, word) == 0)
        return field->width ? SHOWN_TITLE : HIDDEN_TITLE;
    return spelled_alike(field->key, word) ? LIKE_KEY : titles && spelled_alike(title, word) ? LIKE_TITLE : NONE;
}

const struct field *field_as_typed(const struct table *table, table_set among, const char *word)
{
    const struct field *best = NULL;
    bool titles = !is_key_among(among, word);
    int best_fitness = 0;

    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++) {
        int fitness = fitness_of(field, word, titles);
        if (fitness > best_fitness) {
            best = field;
            best_fitness = fitness;
        }
    }
    return best;
}

void guess_offer_fields(struct guess *guess, table_set among)
{
    for (int titles = 0; titles < 2; titles++) {
        for (enum table_id id = 0; id < TABLE_COUNT; id++) {
            for (size_t i = 0; among & TABLE_BIT(id) && i < tables[id]->field_count; i++) {
                const struct field *field = &tables[id]->fields[i];
                if (!(field->flags & FIELD_PRIVATE))
                    guess_offer(guess, titles ? field->title : field->key);
            }
        }
    }
}
