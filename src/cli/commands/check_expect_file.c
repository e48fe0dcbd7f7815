#include "cli/commands/check_expect_file.h"

#include "base/text.h"
#include "cli/parser/parser.h"
#include "recording/codec/frame.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PEEK_BYTES = 256 };

/* Returns how many bytes it got. tee copies from a pipe without emptying it. */
static ssize_t peek(const char *path, char start[PEEK_BYTES])
{
    struct stat status;
    int copy[2];

    /* A named FIFO cannot be opened twice, since its writer may have gone by then. */
    if (lstat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t count = pread(fd, start, PEEK_BYTES, 0);
    if (count < 0 && pipe2(copy, O_CLOEXEC) == 0) {
        count = tee(fd, copy[1], PEEK_BYTES, 0) > 0 ? read(copy[0], start, PEEK_BYTES) : 0;
        close(copy[0]);
        close(copy[1]);
    }
    close(fd);
    return count;
}

/* JSON starts with a brace, perhaps after a byte order mark, blanks, the NULs of UTF-16, or an array's bracket. */
static bool is_snapshot(const char *start, ssize_t count)
{
    ssize_t at = 0;

    while (at < count && strchr(" \t\r\n[\xef\xbb\xbf\xff\xfe", start[at]))
        at++;
    return at >= count || start[at] == '{' || *start == *RECORDING_SIGNATURE;
}

const struct cabling_plan *read_plan_unless_snapshot(const char *path, const struct name_map *node_names)
{
    static struct cabling_plan plan;
    char start[PEEK_BYTES + 1] = "", error[ERROR_SIZE];
    bool is_piped = strcmp(path, "-") == 0;
    const char *file = is_piped ? "/dev/stdin" : path;

    if (is_snapshot(start, peek(file, start)))
        return NULL;
    if (text_starts(start, "PK\3\4") || text_starts(start, "\xd0\xcf\x11\xe0"))
        cli_refuse("%s is a spreadsheet's own file; save the plan as CSV", path);
    char *text = user_file_read(file, error);
    plan_free(&plan);
    plan = (struct cabling_plan){ .path = is_piped ? "standard input" : name_of(path), .node_names = node_names };
    bool is_read = text && plan_parse(&plan, text, error);
    free(text);
    if (!is_read)
        cli_refuse("%s", error);
    return &plan;
}
