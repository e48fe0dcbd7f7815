#include "export/plain_summary.h"

#include "base/text.h"
#include "export/plain_text.h"
#include "model/object_rows.h"

#include <stdlib.h>

/* Problems come first. A part with a `filter` is left out if no row matches. */
static const struct summary_part {
    enum table_id table;
    const char *columns, *filter, *sort;
    size_t max_rows;
} parts[] = {
    { TABLE_FINDINGS, "severity kind message", .max_rows = 20 },
    { TABLE_SOURCES, "name status reason", .filter = "status=denied,stale or status!=ok and name=devices,fabric",
      .max_rows = 10 },
    { TABLE_PORTS, "device port state link tx_bps rx_bps stall_ratio xmit_discards errors peer_node", .max_rows = 16 },
    { TABLE_RESOURCES, "device kind curr max ratio", .filter = "kind=qp or ratio>=50%", .sort = "ratio",
      .max_rows = 8 },
    { TABLE_JOBS, "job user processes qps qps_active qps_err", .sort = "qps", .max_rows = 10 },
    { TABLE_SMS, "subnet name lid priority state contact", .filter = "subnet!=null", .max_rows = 8 },
};

static void write_part(FILE *out, const struct snapshot *snapshot, const struct summary_part *part, bool in_bytes)
{
    const struct table *table = tables[part->table];
    uint8_t columns[TABLE_COUNT][MAX_COLUMNS];
    struct selection selection = { .tables = TABLE_BIT(part->table),
                                   .filter = part->filter,
                                   .sort = part->sort,
                                   .columns = columns,
                                   .rates_in_bytes = in_bytes };
    row_order order = { 0 };

    for (size_t i = 0; i < table->field_count; i++)
        columns[part->table][i] = words_have(part->columns, table->fields[i].key) ? COLUMN_ON : COLUMN_OFF;
    if (selection_rows(&selection, snapshot, part->table, &order) && (order.count || !part->filter)) {
        size_t left_out = order.count - MIN(order.count, part->max_rows);
        order.count -= left_out;
        plain_text_write_table(out, snapshot->sections[part->table], &order, &snapshot->at, &selection);
        if (left_out)
            fprintf(out, "and %zu more; --tables %s lists them all\n", left_out, table->name);
    }
    free(order.items);
}

void plain_summary_write(FILE *out, const struct snapshot *snapshot, const struct selection *selection)
{
    struct snapshot with_jobs = { 0 };

    /* A file that was saved with only a few tables has nothing to summarise, so those are listed whole. */
    if (!snapshot->sections[TABLE_PORTS]) {
        plain_text_write(out, snapshot, selection);
        return;
    }
    /* `jobs` only sums `processes`, and is not among the default tables. */
    snapshot_copy(&with_jobs, snapshot);
    if (!snapshot->sections[TABLE_JOBS] && snapshot->sections[TABLE_PROCESSES])
        with_jobs.sections[TABLE_JOBS] = jobs_of_processes(snapshot->sections[TABLE_PROCESSES]);
    plain_text_write(out, snapshot, &(struct selection){ 0 });
    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        write_part(out, &with_jobs, &parts[i], selection->rates_in_bytes);
    fputs("\nThis is a summary. --tables NAME lists a table in full, and --json writes a whole snapshot.\n", out);
    snapshot_release(&with_jobs);
}
