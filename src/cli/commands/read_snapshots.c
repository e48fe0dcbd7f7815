/* Reads a whole file of snapshots, for check and diff. */
#include "cli/commands/commands.h"
#include "model/host_rows.h"
#include "recording/snapshot_file.h"

/* Analysis identifies a host's devices and ports by these names. */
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
