/* replay --excerpt: part of a file, as a recording of its own. */
#include "cli/options/share.h"
#include "recording/file_writer.h"

#include <stdlib.h>

int excerpt_run(struct feed *feed, const char *path)
{
    static struct record_file file;
    struct snapshot snapshot = { 0 };

    if (!record_file_open(&file, path, &(struct record_rules){ 0 }))
        cli_fail(EXIT_FAILURE, "%s", file.error);
    refuse_terminal(&file.output);
    while (feed->next(feed, NULL, true, &snapshot) && record_file_add(&file, &snapshot))
        continue;
    snapshot_release(&snapshot);
    /* Without its closing mark, whoever is handed it is told that it was cut short. */
    if (*file.error || !record_file_close(&file))
        cli_fail(EXIT_FAILURE, "%s", file.error);
    if (feed->error)
        cli_fail(EXIT_FAILURE, "%s", feed->error);
    if (!file.samples)
        cli_fail(EXIT_FAILURE, "%s holds no sample", feed->title);
    if (feed->note)
        cli_warn("%s", feed->note);
    return EXIT_SUCCESS;
}
