/* Reads a plan of node,port,peer_node,peer_port, as spreadsheets save it and as people type it. */
#include "analysis/graph/node_names.h"
#include "analysis/plan/cabling_plan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define SEPARATORS ",;\t|"
#define COLUMNS "node, port, peer_node and peer_port"

/* The header and the separator are looked for in the first PREVIEW_LINES. */
enum { PREVIEW_LINES = 50, MAX_CELLS = 256, CELL_SIZE = 200, NO_COLUMN = MAX_CELLS };
enum column { NODE_COLUMN, PORT_COLUMN, GUID_COLUMN, COLUMN_COUNT };

/* The position of each column, for both ends of a cable. */
struct layout {
    size_t of[2][COLUMN_COUNT];
};

static const struct layout layout_without_header = { { { 0, 1, NO_COLUMN }, { 2, 3, NO_COLUMN } } };

struct csv_reader {
    void (*take_row)(struct csv_reader *reader);
    char cells[MAX_CELLS + 1][CELL_SIZE]; /* the last stays empty, and stands for a column that is not there */
    size_t cell_count, line, row_line;
    struct layout layout;
    size_t header_line; /* 0 if there is no header */
    size_t wide_rows, cable_rows;
    struct cabling_plan *plan;
    char *error;
    bool failed;
};

static const char *cell(const struct csv_reader *reader, size_t column)
{
    return reader->cells[column < reader->cell_count ? column : NO_COLUMN];
}

/* Drops blanks, and the marks with which spreadsheets keep a value as text: 'VALUE and ="VALUE". */
static void take_cell(struct csv_reader *reader, char *text)
{
    if (reader->cell_count == MAX_CELLS)
        return;
    for (char *space = text; (space = strstr(space, NO_BREAK_SPACE));)
        space[0] = space[1] = ' ';
    char *value = text_trim(text);
    size_t last = *value ? strlen(value) - 1 : 0;
    if (last > 1 && ((text_starts(value, "=\"") && value[last] == '"') || (*value == '\'' && value[last] == '\'')))
        value[last] = '\0';
    value += text_starts(value, "=\"") ? 2 : *value == '\'';
    format_into(reader->cells[reader->cell_count++], CELL_SIZE, "%s", value);
}

static const char *skip_blanks(const char *text, char separator)
{
    return text + strspn(text, separator == '\t' ? " " : " \t");
}

static bool ends_cell(char letter, char separator)
{
    return !letter || letter == '\n' || letter == separator;
}

/*
 * Returns where the cell ends, or NULL if its quote is never closed. A quote opens only at the start of a cell and
 * closes only at the end, so a stray one is text.
 */
static const char *read_cell(struct csv_reader *reader, const char *text, char separator)
{
    char value[CELL_SIZE];
    size_t length = 0;

    text = skip_blanks(text, separator);
    bool is_quoted = *text == '"';
    for (text += is_quoted; is_quoted || !ends_cell(*text, separator); text++) {
        if (!*text)
            return NULL;
        if (is_quoted && text[0] == '"' && text[1] == '"') {
            text++;
        } else if (is_quoted && *text == '"' && ends_cell(*skip_blanks(text + 1, separator), separator)) {
            is_quoted = false;
            continue;
        }
        reader->line += *text == '\n';
        if (length < sizeof(value) - 1)
            value[length++] = *text;
    }
    value[length] = '\0';
    take_cell(reader, value);
    return text;
}

/* Returns where the row ends, or NULL if a quote is never closed. */
static const char *read_row(struct csv_reader *reader, const char *text, char separator)
{
    const char *line_end = strchrnul(text, '\n');
    /* A quote in a comment opens nothing. */
    bool is_comment = *text == '#' && memchr(text, '"', (size_t)(line_end - text));

    reader->cell_count = 0;
    if (is_comment || skip_blanks(text, separator) == line_end)
        return line_end;
    while ((text = read_cell(reader, text, separator)) && *text == separator)
        text++;
    return text;
}

/* Returns false if the text ends inside quotes. */
static bool read_rows(struct csv_reader *reader, const char *text, char separator, size_t most_lines)
{
    for (reader->line = 1; *text && reader->line <= most_lines && !reader->failed; reader->line++) {
        reader->row_line = reader->line;
        if (!(text = read_row(reader, text, separator)))
            return false;
        reader->take_row(reader);
        text += *text == '\n';
    }
    return true;
}

/* Keeps only the letters and digits of a title, in lower case, up to any remark in brackets. */
static const char *bare_title(char bare[CELL_SIZE], const char *title)
{
    size_t length = 0;

    for (; *title && *title != '(' && *title != '['; title++)
        if (isalnum((unsigned char)*title))
            bare[length++] = (char)tolower((unsigned char)*title);
    bare[length] = '\0';
    return bare;
}

/* How well a title names a column of one end: 0 if not at all, and most for the names that the manual gives. */
static unsigned title_rank(const char *title, unsigned end, enum column column)
{
    static const char *const sides[2][8] = { { "", "source", "src", "from", "local", "a" },
                                             { "peer", "destination", "dest", "dst", "to", "remote", "b", "target" } };
    static const char *const nouns[COLUMN_COUNT] = { "node nodename name device", "port portnumber portnum portno",
                                                     "guid nodeguid" };
    static const char *const usual[2][COLUMN_COUNT] = { { "node", "port", "guid" },
                                                        { "peernode", "peerport", "peerguid" } };
    char rest[CELL_SIZE];

    if (strcmp(title, usual[end][column]) == 0)
        return 2;
    for (size_t i = 0; i < ARRAY_LEN(sides[end]) && sides[end][i]; i++) {
        const char *side = sides[end][i];
        size_t length = strlen(side), title_length = strlen(title);
        if (text_starts(title, side) &&
            (title[length] ? words_have(nouns[column], title + length) : length > 1 && column == NODE_COLUMN))
            return 1;
        if (title_length > length && strcmp(title + title_length - length, side) == 0 &&
            words_have(nouns[column], FORMAT(rest, "%.*s", (int)(title_length - length), title)))
            return 1;
    }
    return 0;
}

/* Finds the columns that the row names. Returns how many of the four that are needed it has. */
static unsigned read_titles(const struct csv_reader *reader, struct layout *layout)
{
    unsigned found = 0;
    char bare[CELL_SIZE];

    for (unsigned end = 0; end < 2; end++) {
        size_t *columns = layout->of[end];
        for (enum column column = 0; column < COLUMN_COUNT; column++) {
            unsigned best = 0;
            columns[column] = NO_COLUMN;
            for (size_t i = 0; i < reader->cell_count; i++) {
                unsigned rank = title_rank(bare_title(bare, cell(reader, i)), end, column);
                columns[column] = rank > best ? i : columns[column];
                best = MAX(best, rank);
            }
        }
        found += (columns[NODE_COLUMN] != NO_COLUMN || columns[GUID_COLUMN] != NO_COLUMN) +
                 (unsigned)(columns[PORT_COLUMN] != NO_COLUMN);
    }
    return found;
}

/* Other titles, such as switch,port,host,port, are taken in the usual order if their ports are where that has them. */
static bool is_header(const struct csv_reader *reader, struct layout *layout)
{
    char near[CELL_SIZE], far[CELL_SIZE];

    if (read_titles(reader, layout) == 4)
        return true;
    *layout = layout_without_header;
    return strstr(bare_title(near, cell(reader, 1)), "port") && strstr(bare_title(far, cell(reader, 3)), "port") &&
           !strpbrk(near, "0123456789") && !strpbrk(far, "0123456789");
}

/* Reads 7, 07, 7.0, 7,0, P7 and "Port 7". Returns 0 for anything else. */
static uint8_t port_as_typed(const char *text)
{
    char *end;

    text += strncasecmp(text, "port", 4) == 0 ? 4 : tolower((unsigned char)*text) == 'p';
    text += strspn(text, " ");
    unsigned long number = isdigit((unsigned char)*text) ? strtoul(text, &end, 10) : 0;
    if (!number || number > PLAN_MAX_PORT)
        return 0;
    end += *end == '.' || *end == ',' ? 1 + strspn(end + 1, "0") : 0;
    return *end ? 0 : (uint8_t)number;
}

static void preview_row(struct csv_reader *reader)
{
    if (!reader->header_line && !reader->cable_rows && is_header(reader, &reader->layout))
        reader->header_line = reader->row_line;
    reader->wide_rows += reader->cell_count >= 4;
    reader->cable_rows += port_as_typed(cell(reader, 1)) && port_as_typed(cell(reader, 3));
}

/* Names such as "MF0;leaf:MQM9700/U1" hold separators too, so each is tried, and the one that gives a plan wins. */
static char choose_separator(struct csv_reader *reader, const char *text)
{
    size_t best_score = 0;
    char best = ',';

    reader->take_row = preview_row;
    for (const char *separator = SEPARATORS; *separator; separator++) {
        reader->header_line = reader->wide_rows = reader->cable_rows = 0;
        read_rows(reader, text, *separator, PREVIEW_LINES);
        size_t score =
            ((reader->header_line ? PREVIEW_LINES : 0) + reader->cable_rows) * PREVIEW_LINES + reader->wide_rows;
        if (score > best_score) {
            best_score = score;
            best = *separator;
        }
    }
    reader->header_line = reader->cable_rows = 0;
    read_rows(reader, text, best, PREVIEW_LINES);
    return best;
}

#define FAIL(reader, ...) \
    ((reader)->failed = !plan_fail((reader)->plan, (reader)->row_line, (reader)->error, __VA_ARGS__))

static bool is_blank(const char *text)
{
    char bare[CELL_SIZE];
    return !*text || words_have("- -- ? \xe2\x80\x93 \xe2\x80\x94", text) ||
           words_have("na none null nan empty unused spare free reserved", bare_title(bare, text));
}

static bool end_is_blank(const struct csv_reader *reader, unsigned end)
{
    const size_t *columns = reader->layout.of[end];

    return is_blank(cell(reader, columns[NODE_COLUMN])) && is_blank(cell(reader, columns[PORT_COLUMN])) &&
           is_blank(cell(reader, columns[GUID_COLUMN]));
}

/* A spreadsheet takes a GUID of digits alone for a number, and saves it rounded, as 2.48E+15. */
static bool is_rounded_number(const char *text)
{
    return isdigit((unsigned char)*text) && !text[strspn(text, "0123456789.,Ee+")] && strchr(text, '+');
}

/* An adapter's port is often given by its device, as mlx5_0, mlx5_0/1 or HCA-1. Returns the length of that name. */
static size_t device_name_length(const char *port)
{
    size_t length = strcspn(port, "/: "), mark = strcspn(port, "_-");

    return isalpha((unsigned char)*port) && mark < length && isdigit((unsigned char)port[length - 1]) ? length : 0;
}

static void read_end(struct csv_reader *reader, unsigned which, struct planned_end *end)
{
    const size_t *columns = reader->layout.of[which];
    const char *node = cell(reader, columns[NODE_COLUMN]), *port = cell(reader, columns[PORT_COLUMN]),
               *guid = cell(reader, columns[GUID_COLUMN]), *side = which ? "peer_" : "";
    size_t device_length = device_name_length(port);
    char name[2 * CELL_SIZE];

    end->guid = guid_as_typed(is_blank(guid) ? node : guid);
    end->name = guid_as_typed(node) ? NULL : name_of(node);
    if (end->name && device_length)
        end->name = name_of(FORMAT(name, "%s %.*s", node, (int)device_length, port));
    end->port = !device_length        ? port_as_typed(port)
                : port[device_length] ? port_as_typed(port + device_length + 1)
                                      : 1;

    if (is_rounded_number(node) || is_rounded_number(guid))
        FAIL(reader, "a spreadsheet has rounded the GUID '%s'; write GUIDs with 0x in front",
             is_rounded_number(node) ? node : guid);
    else if (!end->guid && !is_blank(guid))
        FAIL(reader, "%sguid is '%s', but must be a GUID such as 0x0002c90300a1b2c3", side, guid);
    else if (!end->guid && !end->name)
        FAIL(reader, "%snode is empty; every row must name both ends, so fill in any merged cells", side);
    else if (!*port)
        FAIL(reader, "%sport is empty; every row needs " COLUMNS, side);
    else if (!end->port)
        FAIL(reader, "%sport is '%s', but must be a number from 1 to %d, as ibnetdiscover shows it", side, port,
             PLAN_MAX_PORT);
}

static void explain_missing_header(struct csv_reader *reader)
{
    struct layout layout;

    if (read_titles(reader, &layout) < 2)
        FAIL(reader, "this is neither a snapshot, nor ibnetdiscover's output, nor a CSV plan of " COLUMNS);
    else
        FAIL(reader, "the header has no column %s; a plan needs " COLUMNS,
             layout.of[0][PORT_COLUMN] == NO_COLUMN   ? "port"
             : layout.of[1][PORT_COLUMN] == NO_COLUMN ? "peer_port"
             : layout.of[0][NODE_COLUMN] == NO_COLUMN ? "node"
                                                      : "peer_node");
}

/* A port whose peer's cells are there but empty is unused. If they are not there, the row was cut short. */
static bool has_cells_for_peer(const struct csv_reader *reader)
{
    return reader->cell_count > MIN(reader->layout.of[1][NODE_COLUMN], reader->layout.of[1][GUID_COLUMN]);
}

/* A row with only a name, such as a rack's. One that holds several separators is a cable, written with the wrong one.
 */
static bool is_heading(const struct csv_reader *reader)
{
    unsigned separators = 0;

    for (const char *letter = cell(reader, reader->layout.of[0][NODE_COLUMN]); *letter; letter++)
        separators += strchr(SEPARATORS " ", *letter) && isdigit((unsigned char)letter[1]);
    return separators < 2 && !*cell(reader, reader->layout.of[0][PORT_COLUMN]);
}

static void take_cable(struct csv_reader *reader)
{
    const size_t *near = reader->layout.of[0];
    struct planned_end ends[2] = { 0 };
    struct layout repeated;
    bool has_port =
        port_as_typed(cell(reader, near[PORT_COLUMN])) || device_name_length(cell(reader, near[PORT_COLUMN]));

    if (reader->row_line <= reader->header_line || *cell(reader, 0) == '#' ||
        (end_is_blank(reader, 0) && end_is_blank(reader, 1)) || strncasecmp(cell(reader, 0), "sep=", 4) == 0)
        return;
    /* Sheets that were joined each bring their header. */
    if (!has_port && is_header(reader, &repeated)) {
        reader->layout = repeated;
        return;
    }
    if ((reader->header_line || reader->cable_rows) && end_is_blank(reader, 1) &&
        (has_port ? has_cells_for_peer(reader) : is_heading(reader)))
        return;
    if (!reader->header_line && !reader->plan->cables.count && !has_port) {
        explain_missing_header(reader);
        return;
    }
    for (unsigned end = 0; end < 2 && !reader->failed; end++)
        read_end(reader, end, &ends[end]);
    if (!reader->failed)
        plan_add(reader->plan, ends[0], ends[1], reader->row_line);
}

bool plan_parse_csv(struct cabling_plan *plan, const char *text, char error[ERROR_SIZE])
{
    struct csv_reader *reader = NEW(struct csv_reader);
    char separator = choose_separator(reader, text);

    reader->layout = reader->header_line ? reader->layout : layout_without_header;
    reader->plan = plan;
    reader->error = error;
    reader->take_row = take_cable;
    if (!read_rows(reader, text, separator, SIZE_MAX) && !reader->failed)
        FAIL(reader, "a quote opens in this row, and is never closed");
    bool is_read = !reader->failed;
    free(reader);
    return is_read;
}
