#include "feed/file.h"

#include "export/json_read.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct file {
    struct feed feed;
    struct json_reader json;
    bool any;
    char error[ERROR_SIZE];
};

static bool next(struct feed *feed, const struct demand *demand, bool more, struct snapshot *snapshot)
{
    struct file *file = (struct file *)feed;

    if (!feed->error && json_read(&file->json, snapshot))
        return file->any = true;
    if (*file->json.error)
        feed->error = FORMAT(file->error, "%s:%s", feed->title, file->json.error);
    else if (!file->any)
        feed->error = FORMAT(file->error, "%s: holds no snapshot", feed->title);
    return false;
}

struct feed *file_feed_open(const char *path, char error[ERROR_SIZE])
{
    FILE *in = fopen(strcmp(path, "-") == 0 ? "/dev/stdin" : path, "re");

    if (!in) {
        format_into(error, ERROR_SIZE, "%s: %s", path, strerror(errno));
        return NULL;
    }
    struct file *file = NEW(struct file);
    file->feed = (struct feed){ .next = next, .title = path, .is_replay = true };
    file->json.in = in;
    return &file->feed;
}

void file_feed_close(struct feed *feed)
{
    struct file *file = (struct file *)feed;

    fclose(file->json.in);
    json_reader_free(&file->json);
    free(file);
}
