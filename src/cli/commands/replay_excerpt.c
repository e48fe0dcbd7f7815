/* replay --excerpt: part of a file, as a recording of its own. */
#include "cli/options/share.h"
#include "recording/file_writer.h"

#include <stdlib.h>

int excerpt_run(struct sample_stream *stream, const char *path)
{
    static struct file_writer file;
    struct snapshot snapshot = { 0 };

    if (!file_writer_open(&file, path, &(struct rotation_rules){ 0 }))
        cli_fail(EXIT_FAILURE, "%s", file.error);
    refuse_terminal(&file.output);
    while (stream->next(stream, NULL, true, &snapshot) && file_writer_add(&file, &snapshot))
        continue;
    snapshot_release(&snapshot);
    /* Without its closing mark, whoever is handed it is told that it was cut short. */
    if (*file.error || !file_writer_close(&file))
        cli_fail(EXIT_FAILURE, "%s", file.error);
    if (stream->error)
        cli_fail(EXIT_FAILURE, "%s", stream->error);
    if (!file.samples)
        cli_fail(EXIT_FAILURE, "%s holds no sample", stream->title);
    if (stream->note)
        cli_warn("%s", stream->note);
    return EXIT_SUCCESS;
}
