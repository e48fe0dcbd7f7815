/* The memory of a module, and lldpcli's JSON. An input that starts with a brace is the latter. */
#include "backend/host/lldp_reply.h"
#include "backend/host/module_eeprom.h"
#include "fuzz.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The input holds the lower memory, pages 0 to 3, and then page 0x11. An SFP's diagnostics lie over pages 1 and 2. */
enum { MEMORY_BYTES = 6 * MODULE_HALF_PAGE };

struct memory {
    const uint8_t *bytes;
    size_t size;
};

static int read_memory(void *context, struct module_range range, uint8_t *bytes)
{
    const struct memory *memory = context;
    size_t page = range.address == I2C_SFP_DIAGNOSTICS ? 2 : MIN(range.page, 4);
    size_t start = page * MODULE_HALF_PAGE + range.offset;

    if (!range.length || range.offset % MODULE_HALF_PAGE + range.length > MODULE_HALF_PAGE)
        fuzz_fail("the kernel would refuse %u bytes at %u", range.length, range.offset);
    if (start + range.length > memory->size)
        return -EIO;
    memcpy(bytes, memory->bytes + start, range.length);
    return 0;
}

static void require_sound_row(enum table_id table, const void *row)
{
    TABLE_EACH_FIELD (field, tables[table]) {
        struct value value = field_value(field, row, &(struct moment){ 0 });
        if (value.type == VALUE_TEXT)
            fuzz_require_clean(field->key, value.text);
        if (value.type == VALUE_REAL && !isfinite(value.real))
            fuzz_fail("%s is not a number", field->key);
    }
}

static void decode_module(struct memory memory)
{
    const struct module_reader reader = { .read = read_memory, .context = &memory };
    struct module_identity identity;
    struct module_reading module;

    if (module_read_identity(&reader, &identity))
        return;
    for (int link_is_up = 0; link_is_up < 2; link_is_up++) {
        struct phy_port port = { 0 };
        module_read_monitors(&reader, &identity, link_is_up, &module);
        phy_take_module(&port, &module);
        require_sound_row(TABLE_PHY, &port.row);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct section *neighbors = size && *data == '{' ? lldp_reply_parse((const char *)data, size) : NULL;

    SECTION_EACH (const struct lldp_neighbor_row, row, neighbors)
        require_sound_row(TABLE_LLDP_NEIGHBORS, row);
    section_release(neighbors);
    decode_module((struct memory){ .bytes = data, .size = size });
    return 0;
}

void fuzz_make_seeds(void)
{
    static const uint8_t identifiers[] = { 0x03, 0x11, 0x19 };
    struct rig *rig = rig_open("roce");
    struct byte_buffer reply = { 0 };
    uint8_t memory[MEMORY_BYTES];

    for (size_t i = 0; i < ARRAY_LEN(identifiers); i++) {
        memset(memory, 0x47, sizeof(memory));
        memory[0] = identifiers[i];
        memory[2] = memory[8] = memory[212] = 0;
        memory[92] = 0x68;
        fuzz_keep_seed(memory, sizeof(memory));
    }
    rig->io.lldp_neighbors(&rig->io, 0, &reply);
    fuzz_keep_seed(reply.items, reply.count);
    free(reply.items);
    rig_close(rig);
}
