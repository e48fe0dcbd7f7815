#include "base/hostfile.h"

#include "base/hash_map.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define DIGITS "0123456789"
#define REFUSE(...) (FORMAT(parser->list->error, __VA_ARGS__), false)

/* A scheduler's file names a host once for each rank. */
enum { MAX_MENTIONS = 4 << 20 };

struct parser {
    struct hostlist *list;
    struct map listed, excluded;
    size_t mentions;
};

/* Overwrites comments with spaces. Newlines stay, so that errors report the right line. */
static void blank_comments(char *text)
{
    while (*(text += strcspn(text, "#/"))) {
        const char *close = text_starts(text, "/*") ? strstr(text + 2, "*/") : NULL;
        if (!close && *text == '/' && text[1] != '/') {
            /* An unclosed comment stays, and is later refused as a host name. */
            if (text[1] == '*')
                return;
            text++;
            continue;
        }
        for (const char *end = close ? close + 2 : text + strcspn(text, "\n"); text < end; text++)
            *text = *text == '\n' ? '\n' : ' ';
    }
}

/* Returns the next word, which may be empty, and advances `*rest` past it. */
static char *take_word(char **rest, const char *separators)
{
    char *word = *rest + strspn(*rest, separators), *end = word + strcspn(word, separators);

    *rest = end + (*end != '\0');
    *end = '\0';
    return word;
}

static bool is_number(const char *text)
{
    return *text && !text[strspn(text, DIGITS)];
}

/* Splits `slots=4 user = me` from the hosts and returns it. That is the whole line if no host comes first. */
static char *cut_settings(char *line)
{
    char *start = strchr(line, '=');

    if (!start)
        return line + strlen(line);
    while (start > line && strchr(BLANKS, start[-1]))
        start--;
    while (start > line && !strchr(BLANKS, start[-1]))
        start--;
    if (start > line)
        start[-1] = '\0';
    return start;
}

/* Most settings say where ranks run. Only those that change the login matter here. */
static bool read_settings(struct parser *parser, char *settings, const char **user)
{
    for (const char *key; *(settings += strspn(settings, BLANKS));) {
        size_t length = strcspn(settings, BLANKS "=");
        if (settings[length + strspn(settings + length, BLANKS)] != '=')
            return REFUSE("'%.*s' follows a setting; give each host its own line", (int)MIN(length, 40), settings);
        key = take_word(&settings, BLANKS "=");
        settings += strspn(settings, BLANKS "=");
        const char *value = take_word(&settings, BLANKS);
        if (words_have("user username user-name user_name", key))
            *user = value;
        if (strcmp(key, "port") == 0 && strcmp(value, "22") != 0)
            return REFUSE("port=%.20s cannot be passed to the remote shell; set the port in ~/.ssh/config", value);
    }
    return true;
}

/* MPICH has host:4, and MVAPICH host:4:mlx5_0. An IPv6 address has :: or seven colons. */
static void cut_rank_count(char *name)
{
    char *colon = strchr(name, ':');
    size_t colons = 0, digits = colon ? strspn(colon + 1, DIGITS) : 0;

    for (const char *at = name; *at; at++)
        colons += *at == ':';
    if (digits && colon > name && strchr(":", colon[1 + digits]) && colons < 7 && !strstr(name, "::"))
        *colon = '\0';
}

static uint64_t key_without_user(const char *name)
{
    const char *at = strrchr(name, '@');
    return text_hash(at ? at + 1 : name);
}

static bool add_host(struct parser *parser, char *name, const char *user)
{
    char login[HOSTLIST_MAX_NAME + 1];

    if (++parser->mentions > MAX_MENTIONS)
        return REFUSE("a file may name its hosts at most %d times in all", MAX_MENTIONS);
    cut_rank_count(name);
    if (*name == '^') {
        map_put(&parser->excluded, key_without_user(name + 1), 0);
        return true;
    }
    user = strchr(name, '@') ? "" : user;
    if (strlen(user) + 1 + strlen(name) > HOSTLIST_MAX_NAME)
        return REFUSE("a host name is too long");
    uint64_t key = text_hash(FORMAT(login, "%s%s%s", user, *user ? "@" : "", name));
    if (map_get(&parser->listed, key) != MAP_MISSING)
        return true;
    map_put(&parser->listed, key, 0);
    return hostlist_add(parser->list, login, strlen(login)) == 0;
}

/* Grid Engine has `host slots queue@host processors`. */
static void cut_queue(char *line)
{
    int length = 0;

    (void)!sscanf(line, "%*[^" BLANKS "]%*[" BLANKS "]%*[" DIGITS "]%*[" BLANKS "]%*[^@=" BLANKS "]@%n", &length);
    if (length)
        line[strcspn(line, BLANKS)] = '\0';
}

/* Refuses a bare rank count, which ssh would take for an address. A line of only numbers is a list of hosts. */
static bool check_counts(struct parser *parser, const struct hostlist *hosts)
{
    const char *count = NULL;
    bool has_name = false;

    LIST_EACH (name, hosts->names) {
        count = !count && is_number(*name) ? *name : count;
        has_name |= !is_number(*name);
    }
    return !count || !has_name || REFUSE("'%.20s' is no host; write a count of ranks as slots=N or HOST:N", count);
}

static bool read_line(struct parser *parser, char *line)
{
    struct hostlist hosts;
    const char *user = "";

    /* Open MPI's rank file has `rank 0=host slot=1:0`. */
    if (text_starts(line, "rank") && line[4] && strchr(BLANKS, line[4]) &&
        line[4 + strspn(line + 4, BLANKS DIGITS)] == '=')
        line = text_trim(strchr(line, '=') + 1);
    cut_queue(line);
    char *settings = cut_settings(line);
    if (*line && settings == line)
        return REFUSE("a line must start with a host, as in 'gpu1 slots=8'");
    if (!read_settings(parser, settings, &user))
        return false;
    bool good = hostlist_parse(&hosts, line) == 0 || REFUSE("%s", hosts.error);
    good = good && check_counts(parser, &hosts);
    LIST_EACH (name, hosts.names)
        good = good && add_host(parser, *name, user);
    hostlist_free(&hosts);
    return good;
}

static void drop_excluded(struct parser *parser)
{
    struct hostlist *list = parser->list;
    size_t kept = 0;

    LIST_EACH (name, list->names) {
        if (map_get(&parser->excluded, key_without_user(*name)) == MAP_MISSING)
            list->names.items[kept++] = *name;
        else
            free(*name);
    }
    list->names.count = kept;
}

size_t hostfile_parse(struct hostlist *list, char *text)
{
    struct parser parser = { .list = list };
    size_t bad_line = 0;

    *list = (struct hostlist){ 0 };
    blank_comments(text);
    for (size_t number = 1; text && !bad_line; number++)
        bad_line = read_line(&parser, text_trim(strsep(&text, "\n"))) ? 0 : number;
    drop_excluded(&parser);
    map_clear(&parser.listed);
    map_clear(&parser.excluded);
    return bad_line;
}
