/* Fuzzes the reader of JSON snapshots. */
#include "export/json_read.h"
#include "export/json_write.h"
#include "fuzz.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct json_reader reader;
    struct consumer consumer = { 0 };
    struct snapshot snapshot = { 0 };

    json_reader_start(&reader, -1, (const char *)data, size);
    while (json_read(&reader, &snapshot))
        consumer_take(&consumer, &snapshot);
    consumer_finish(&consumer, size);
    snapshot_release(&snapshot);
    json_reader_free(&reader);
    return 0;
}

static void keep_run(const struct snapshot run[2])
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    json_write(out, &run[0], &(struct selection){ .tables = EVERY_TABLE });
    json_write(out, &run[1], &(struct selection){ .tables = EVERY_TABLE });
    fclose(out);
    fuzz_keep_seed(text, size);
    free(text);
}

void fuzz_make_seeds(void)
{
    fuzz_each_run(keep_run);
}
