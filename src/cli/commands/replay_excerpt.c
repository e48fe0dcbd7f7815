/* replay --excerpt: copies a time range of a file to a new recording. */
#include "cli/commands/commands.h"
#include "recording/file_writer.h"
#include "recording/snapshot_file.h"

#include <stdlib.h>

int excerpt_run(struct snapshot_file *input, const char *path)
{
    static struct file_writer file;
    const struct sample_stream *stream = snapshot_file_stream(input);
    struct round round = { 0 };

    if (!file_writer_open(&file, path, &(struct rotation_rules){ 0 }))
        cli_fail(EXIT_FAILURE, "%s", file.error);
    refuse_terminal(&file.output);
    while (snapshot_file_next_round(input, &round) && file_writer_add_round(&file, &round, round.items->at.now_ns))
        continue;
    round_free(&round);
    /* After an error, leave out the closing mark so that readers report the excerpt as cut short. */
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
