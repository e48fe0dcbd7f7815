#include "backend/host/lldp_reply.h"

#include "base/text.h"

#include <jansson.h>
#include <string.h>

/* A neighbour chooses this text, and names are never freed, so bound its length. */
enum { LONGEST_NAME = 96 };

/* In the format json0, every child is an array, and text is in its member "value". */
static const json_t *child(const json_t *parent, const char *key)
{
    return json_array_get(json_object_get(parent, key), 0);
}

static const char *name_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? name_from_bytes(text, strnlen(text, LONGEST_NAME)) : NULL;
}

/* Virtual machines and the adapter's own firmware also send LLDP, so prefer a neighbour that says it is a switch. */
static bool is_switch(const json_t *chassis)
{
    const json_t *capability;
    size_t index;

    json_array_foreach(json_object_get(chassis, "capability"), index,
                       capability) if (json_is_true(json_object_get(capability, "enabled")) &&
                                       words_have("Bridge Router",
                                                  json_string_value(json_object_get(capability, "type")))) return true;
    return false;
}

static void add_neighbor(struct section *rows, const json_t *interface)
{
    const json_t *chassis = child(interface, "chassis"), *port = child(interface, "port"), *id = child(port, "id");
    struct lldp_neighbor_row row = { .netdev = name_in(interface, "name"),
                                     .switch_name = name_in(child(chassis, "name"), "value"),
                                     .switch_port = name_in(id, "value"),
                                     .port_description = name_in(child(port, "descr"), "value"),
                                     .chassis_id = name_in(child(chassis, "id"), "value") };

    if (!row.switch_name)
        row.switch_name = row.chassis_id;
    /* A switch that identifies its port by a MAC address usually has the port's name as its description. */
    if (row.port_description && words_have("mac", json_string_value(json_object_get(id, "type"))))
        row.switch_port = row.port_description;
    if (row.netdev && row.switch_name && row.switch_port && !lldp_neighbor_of(rows, row.netdev))
        section_add_copy(rows, &row);
}

struct section *lldp_reply_parse(const char *text, size_t length)
{
    json_t *reply = length ? json_loadb(text, length, JSON_ALLOW_NUL, NULL) : NULL;
    const json_t *interface, *interfaces = json_object_get(child(reply, "lldp"), "interface");
    struct section *rows = json_object_get(reply, "lldp") ? section_create(TABLE_LLDP_NEIGHBORS, 0) : NULL;
    size_t index;

    for (int only_switches = 1; rows && only_switches >= 0; only_switches--)
        json_array_foreach(interfaces, index, interface) if (!only_switches || is_switch(child(interface, "chassis")))
            add_neighbor(rows, interface);
    json_decref(reply);
    return rows;
}
