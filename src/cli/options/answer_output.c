#include "cli/options/answer_output.h"

#include "export/json_write.h"
#include "model/host_rows.h"
#include "recording/snapshot_file.h"

static bool wants_json;

static void take_json(struct options *options, const char *value)
{
    wants_json = true;
}

static void take_output(struct options *options, const char *value)
{
    options->output = value;
}

static const struct option_spec specs[] = {
    { "json", 0, NULL, "Answer in JSON", take_json },
    { "output", 'o', "FILE", "Write the answer to this file", take_output },
};
const struct option_group answer_options = OPTION_GROUP("For check, route, diff and report", specs);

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

/* Everything else about a host is told by these names. */
static void require_device_names(const char *path, const struct snapshot *snapshot, int failure_exit)
{
    SECTION_EACH (const struct device_row, device, snapshot->sections[TABLE_DEVICES])
        if (!device->name)
            cli_fail(failure_exit, "%s: a row of devices has no name", path);
    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS])
        if (!port->device)
            cli_fail(failure_exit, "%s: a row of ports has no device", path);
}

void read_snapshots(const char *path, struct snapshot *snapshot, int failure_exit,
                    void (*each)(struct snapshot *snapshot, void *context), void *context)
{
    char error[ERROR_SIZE];
    struct snapshot_file *file = snapshot_file_open(path, error);
    const char *host = NULL;

    if (!file)
        cli_fail(failure_exit, "%s", error);
    struct sample_stream *stream = snapshot_file_stream(file);
    for (struct snapshot next = { 0 }; stream->next(stream, &(struct demand){ .live = ~(table_set)0 }, true, &next);) {
        /* The last host would stand for all. */
        if (!each && host && host != next.host)
            cli_fail(failure_exit, "%s holds several hosts (%s, %s); give one file for each", path, host, next.host);
        host = next.host;
        require_device_names(path, &next, failure_exit);
        if (each)
            each(&next, context);
        snapshot_release(snapshot);
        *snapshot = next;
        next = (struct snapshot){ 0 };
    }
    if (stream->error)
        cli_fail(failure_exit, "%s", stream->error);
    snapshot_file_close(file);
}
