#include "export/uncounted_ports.h"

#include "model/host_rows.h"

/* Names are interned, and no address reaches the high bits. */
static uint64_t port_key(const char *device, uint64_t port)
{
    return (uintptr_t)device ^ port << 48;
}

static const struct field *key_field(enum table_id table, const char *key)
{
    const struct field *field = table_field(tables[table], key);
    return field && field->flags & FIELD_KEY ? field : NULL;
}

struct uncounted_ports uncounted_ports_of(const struct snapshot *snapshot)
{
    struct uncounted_ports uncounted = { 0 };

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        uncounted.device_fields[table] = key_field(table, table == TABLE_DEVICES ? "name" : "device");
        uncounted.port_fields[table] = key_field(table, "port");
    }
    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS]) {
        bool is_counted = port_is_counted(snapshot, port);
        if (!is_counted)
            map_put(&uncounted.ports, port_key(port->device, port->port), true);
        if (is_counted || map_get(&uncounted.devices, (uintptr_t)port->device) == MAP_MISSING)
            map_put(&uncounted.devices, (uintptr_t)port->device, !is_counted);
    }
    return uncounted;
}

bool uncounted_ports_have(const struct uncounted_ports *uncounted, enum table_id table, const void *row)
{
    const struct field *device_field = uncounted->device_fields[table], *port_field = uncounted->port_fields[table];
    const struct moment any_time = { 0 };

    if (!device_field)
        return false;
    const char *device = field_value(device_field, row, &any_time).text;
    struct value port = port_field ? field_value(port_field, row, &any_time) : ABSENT;
    return map_get(&uncounted->devices, (uintptr_t)device) == true ||
           (port.type && map_get(&uncounted->ports, port_key(device, port.whole)) == true);
}

void uncounted_ports_free(struct uncounted_ports *uncounted)
{
    map_clear(&uncounted->ports);
    map_clear(&uncounted->devices);
}
