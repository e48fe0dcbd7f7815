/* Writes the one answer of a command, as text or as JSON. */
#include "cli/output/output.h"
#include "export/json_write.h"

static bool wants_json;

static const struct option_spec specs[] = {
    { "json", 0, NULL, "Answer in JSON", .flag = &wants_json },
    { "output", 'o', "FILE", "Write the answer to this file", .take = take_output },
};
const struct option_group answer_options = { "The answer", OPTIONS(specs) };

static void exit_on_write_error(const struct answer_output *destination, int error)
{
    if (error)
        cli_fail(destination->failure_exit, "cannot write %s: %s", destination->path ? destination->path : "the output",
                 output_error_text(error));
}

void answer_open(struct answer_output *destination, const struct options *options, int failure_exit)
{
    destination->path = options->output;
    destination->failure_exit = failure_exit;
    exit_on_write_error(destination, output_prepare(&destination->output, destination->path, false));
}

void answer_write(struct answer_output *destination, const struct snapshot *snapshot, table_set json_tables,
                  void (*write_text)(FILE *out, const struct snapshot *snapshot, const void *context),
                  const void *context)
{
    exit_on_write_error(destination, output_begin(&destination->output));
    if (wants_json)
        json_write(destination->output.stream, snapshot, &(struct selection){ .tables = json_tables });
    else
        write_text(destination->output.stream, snapshot, context);
    exit_on_write_error(destination, output_end(&destination->output));
}
