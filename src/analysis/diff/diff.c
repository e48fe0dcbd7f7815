#include "analysis/diff/diff.h"

#include "analysis/graph/device_identity.h"
#include "base/hash_map.h"
#include "base/text.h"
#include "model/fabric_rows.h"
#include "model/phy_rows.h"
#include "model/units.h"

#include <stdlib.h>
#include <string.h>

/* Object counts vary with ordinary work, so growth must exceed both this share and this number. */
#define GROWTH_SHARE 0.1
enum { GROWTH_LEAST = 10 };
/* Replaces the row index of a device that is gone, even if another device has its name now. */
#define VANISHED (MAP_MISSING - 1)

#define LINK_ERRORS \
    "symbol_errors link_downed link_recoveries rcv_errors link_integrity_errors buffer_overruns xmit_discards"

/* Lists of field keys. Whatever is not listed, such as traffic, is no difference. */
static const struct comparison {
    enum table_id table;
    const char *noun, *identity;
    const char *settings;     /* should be equal on any two hosts */
    const char *own_settings; /* should stay the same on one host */
    const char *rising;       /* should not grow on one host */
} comparisons[] = {
    { TABLE_DEVICES, "device", "name", .settings = "driver model firmware board_id pcie_width pcie_gts",
      .own_settings = "name guid" },
    { TABLE_PORTS, "port", "device port", .settings = "state link_layer rate_bps mtu netdev",
      .own_settings = "lid peer_guid peer_port", .rising = LINK_ERRORS " fec_uncorrected physical_errors" },
    { TABLE_GIDS, "GID", "device port index", .settings = "type netdev", .own_settings = "gid" },
    { TABLE_PKEYS, "P_Key", "device port index", .settings = "pkey" },
    { TABLE_PRIORITIES, "priority", "device port priority", .settings = "pfc dscp" },
    { TABLE_ROCE, "RoCE port", "device port netdev", .settings = "dscp trust gid_type" },
    { TABLE_LLDP_NEIGHBORS, "switch port", "device port netdev", .own_settings = "switch_name switch_port" },
    { TABLE_RESOURCES, "resource", "device kind", .settings = "max", .rising = "curr" },
    { TABLE_PHY, NULL, "device port", .own_settings = "serial" },
    { TABLE_PEER_PHY, NULL, "guid port", .settings = "serial" },
    { TABLE_FABRIC_PHY, NULL, "guid port", .settings = "serial" },
    { TABLE_SMS, "subnet manager", "guid", .settings = "state priority" },
    { TABLE_FABRIC_NODES, "node", "guid", .settings = "name lid contact" },
    { TABLE_NODE_DETAILS, "node", "guid", .settings = "firmware" },
    /* Cables that came, went or changed speed are compared as cables. */
    { TABLE_FABRIC_PORTS, NULL, "guid port", .rising = LINK_ERRORS },
};

struct differ {
    const struct snapshot *before, *after;
    struct section *differences;
    bool is_one_host;   /* so that its counters and addresses can be compared too */
    struct map renamed; /* from a device's old name to its row after */
    const struct comparison *comparison;
    const struct table *table;
    LIST(const struct field *) identity, compared;
};

struct difference_row *difference_add(struct section *differences, enum difference_kind kind, enum table_id table,
                                      struct subject subject, const char *message, ...)
{
    struct difference_row *row = section_add(differences);
    va_list values;

    row->head = (struct row){ .read_ns = NEVER, .stale_ns = NEVER };
    row->kind = (uint8_t)kind;
    row->table = tables[table]->name;
    SUBJECT_SET(row, &subject);
    va_start(values, message);
    vformat_into(row->message, sizeof(row->message), message, values);
    va_end(values);
    return row;
}

static struct value value_at(const struct field *field, const void *row)
{
    return field ? field_value(field, row, &(struct moment){ 0 }) : ABSENT;
}

static bool is_of_fabric(enum table_id table)
{
    return table == TABLE_SMS || table == TABLE_PEER_PHY || tables[table]->flags & TABLE_FABRIC;
}

static uint64_t identity_of(const struct differ *differ, const void *row, bool is_before)
{
    uint64_t identity = 0;

    LIST_EACH (field, differ->identity) {
        struct value value = value_at(*field, row);
        uint32_t renamed =
            is_before && value.type == VALUE_TEXT ? map_get(&differ->renamed, (uintptr_t)value.text) : MAP_MISSING;
        if (renamed == VANISHED)
            identity++;
        else if (renamed != MAP_MISSING)
            value.text =
                ((const struct device_row *)section_row(differ->after->sections[TABLE_DEVICES], renamed))->name;
        identity = hash_mix(identity + value.type) ^ (value.type == VALUE_TEXT ? text_hash(value.text) : value.whole);
    }
    return identity;
}

static struct subject subject_of(const struct differ *differ, const void *row)
{
    const struct table *table = differ->table;
    const struct field *name = table_field(table, "name");
    struct subject subject = { .port = (uint32_t)value_at(table_field(table, "port"), row).whole };

    if (is_of_fabric(differ->comparison->table)) {
        subject.node = value_at(name ? name : table_field(table, "node"), row).text;
        subject.guid = value_at(table_field(table, "guid"), row).whole;
    } else {
        subject.device = value_at(name ? name : table_field(table, "device"), row).text;
    }
    return subject;
}

/* "mlx5_0/1", "mlx5_0/1 GID 3", "leaf-01" */
static struct words label_of(const struct differ *differ, const void *row, struct subject subject)
{
    struct words label =
        words_of("%s", subject.device ? subject.device : node_label(subject.node, subject.guid, false));
    char text[VALUE_TEXT_SIZE];

    if (subject.port)
        words_append(label.text, sizeof(label.text), "/", "%u", subject.port);
    LIST_EACH (field, differ->identity)
        if (!words_have("name device port guid", (*field)->key))
            words_append(label.text, sizeof(label.text), " ", "%s %s", differ->comparison->noun,
                         value_format(text, value_at(*field, row), (*field)->unit));
    return label;
}

static enum difference_kind kind_of_change(const struct differ *differ, const struct field *field, struct value before,
                                           struct value after)
{
    double from = value_number(before), to = value_number(after);

    if (words_have(differ->comparison->rising, field->key)) {
        if (field->flags & FIELD_ALARM)
            return to > from ? DIFFERENCE_ERRORS : 0;
        return to > from * (1 + GROWTH_SHARE) && to >= from + GROWTH_LEAST ? DIFFERENCE_GROWTH : 0;
    }
    if (words_have("rate_bps pcie_width pcie_gts", field->key))
        return to < from ? DIFFERENCE_SLOWER : DIFFERENCE_FASTER;
    if (before.type == VALUE_TEXT && words_have("state contact", field->key)) {
        if (words_have("answering not-permitted", before.text) && words_have("answering not-permitted", after.text))
            return 0;
        if (words_have("ACTIVE answering not-permitted", before.text))
            return DIFFERENCE_LOST;
        if (words_have("ACTIVE answering not-permitted", after.text))
            return DIFFERENCE_NEW;
    }
    return text_starts(field->key, "peer_") ? DIFFERENCE_MOVED : DIFFERENCE_CHANGED;
}

/* A priority may have no DSCP at all. If both rows have PFC they were read, so an absent DSCP is a real setting. */
static bool absence_is_a_setting(const struct field *field, const void *before, const void *after)
{
    return strcmp(field->key, "dscp") == 0 && ((const struct priority_row *)before)->pfc &&
           ((const struct priority_row *)after)->pfc;
}

static void describe_new_module(struct difference_row *row, struct words label, const struct phy_row *before,
                                const struct phy_row *after)
{
    FORMAT(row->message, "%s: the module was swapped: serial %s -> %s", label.text, before->serial, after->serial);
    if (before->part && after->part && before->part != after->part)
        ADD_ITEM(row->message, "part %s -> %s", before->part, after->part);
}

/* With the whole fabric, the ends of this host's own cables have rows in two tables. */
static bool is_compared_in_fabric(const struct differ *differ, const void *row)
{
    const struct phy_row *end = row;

    return (differ->comparison->table == TABLE_PHY || differ->comparison->table == TABLE_PEER_PHY) &&
           !fabric_is_partial(differ->before) && !fabric_is_partial(differ->after) &&
           phy_find(differ->before->sections[TABLE_FABRIC_PHY], end->guid, end->port) &&
           phy_find(differ->after->sections[TABLE_FABRIC_PHY], end->guid, end->port);
}

static void compare_rows(struct differ *differ, const void *before, const void *after)
{
    char from[VALUE_TEXT_SIZE], to[VALUE_TEXT_SIZE];

    LIST_EACH (each, differ->compared) {
        const struct field *field = *each;
        struct value old = value_at(field, before), new = value_at(field, after);
        /* What one side could not read is not known to differ. */
        bool differs = old.type && new.type ? value_compare(old, new) != 0
                                            : old.type != new.type &&absence_is_a_setting(field, before, after);
        enum difference_kind kind = differs ? kind_of_change(differ, field, old, new) : 0;
        if (!kind || is_compared_in_fabric(differ, after))
            continue;
        struct subject subject = subject_of(differ, after);
        /* Counts are given in full, since a small rise would vanish in rounding. */
        enum unit unit = field->unit == UNIT_COUNT ? UNIT_PLAIN : field->unit;
        const char *old_text = value_format(from, old, unit), *new_text = value_format(to, new, unit);
        struct difference_row *row =
            difference_add(differ->differences, kind, differ->comparison->table, subject, "%s: %s %s -> %s",
                           label_of(differ, after, subject).text, field->key, old_text, new_text);
        if (words_have("serial", field->key))
            describe_new_module(row, label_of(differ, after, subject), before, after);
        row->field = field->key;
        FORMAT(row->before, "%s", old.type ? old_text : "");
        FORMAT(row->after, "%s", new.type ? new_text : "");
    }
}

/* A device's ports, GIDs and P_Keys come and go with it, so they are not reported separately. */
static bool device_came_or_went(const struct differ *differ, const char *name, enum difference_kind kind)
{
    const struct section *others = (kind == DIFFERENCE_LOST ? differ->after : differ->before)->sections[TABLE_DEVICES];
    uint32_t renamed = kind == DIFFERENCE_LOST ? map_get(&differ->renamed, (uintptr_t)name) : MAP_MISSING;

    return renamed == MAP_MISSING ? name && others && !device_find(others, name) : renamed == VANISHED;
}

static void add_lost_or_new(struct differ *differ, const void *row, enum difference_kind kind)
{
    const struct comparison *comparison = differ->comparison;
    struct subject subject = subject_of(differ, row);

    if (!comparison->noun || comparison->table == TABLE_NODE_DETAILS || comparison->table == TABLE_RESOURCES ||
        (comparison->table != TABLE_DEVICES && device_came_or_went(differ, subject.device, kind)))
        return;
    difference_add(differ->differences, kind, comparison->table, subject, "%s: this %s is %s",
                   label_of(differ, row, subject).text, comparison->noun, kind == DIFFERENCE_LOST ? "missing" : "new");
}

static void choose_fields(struct differ *differ, const struct comparison *comparison)
{
    const struct table *table = differ->table = tables[comparison->table];
    bool is_same_thing = differ->is_one_host || is_of_fabric(comparison->table);

    differ->comparison = comparison;
    differ->identity.count = differ->compared.count = 0;
    for (const struct field *field = table->fields; field < table->fields + table->field_count; field++) {
        if (words_have(comparison->identity, field->key))
            *LIST_PUSH(differ->identity) = field;
        if (words_have(comparison->settings, field->key) ||
            (is_same_thing &&
             (words_have(comparison->own_settings, field->key) || words_have(comparison->rising, field->key))))
            *LIST_PUSH(differ->compared) = field;
    }
}

/* Rows with one identity, such as those of a bond's members, are paired in order. */
static uint64_t identity_with_ordinal(struct map *seen, uint64_t identity)
{
    uint32_t earlier = map_get(seen, identity) + 1;

    map_put(seen, identity, earlier);
    return hash_mix(identity) + earlier;
}

static void compare_sections(struct differ *differ, const struct section *before, const struct section *after)
{
    struct map positions = { 0 }, seen = { 0 };
    bool *paired = allocate(after->count, sizeof(*paired));

    for (size_t i = 0; i < after->count; i++)
        map_put(&positions, identity_with_ordinal(&seen, identity_of(differ, section_row(after, i), false)), i);
    map_clear(&seen);
    for (size_t i = 0; i < before->count; i++) {
        const void *row = section_row(before, i);
        uint32_t at = map_get(&positions, identity_with_ordinal(&seen, identity_of(differ, row, true)));
        if (at == MAP_MISSING) {
            add_lost_or_new(differ, row, DIFFERENCE_LOST);
        } else {
            paired[at] = true;
            compare_rows(differ, row, section_row(after, at));
        }
    }
    for (size_t i = 0; i < after->count; i++)
        if (!paired[i])
            add_lost_or_new(differ, section_row(after, i), DIFFERENCE_NEW);
    map_clear(&positions);
    map_clear(&seen);
    free(paired);
}

/* Two hosts of one model have their cards in the same slots, whatever each has called them. */
static bool have_same_slots(const struct section *before, const struct section *after)
{
    SECTION_EACH (const struct device_row, known, before) {
        bool is_found = device_role(known) != PORT_PHYSICAL;
        SECTION_EACH (const struct device_row, device, after)
            is_found |=
                known->pci_address && known->pci_address == device->pci_address && known->model == device->model;
        if (!is_found)
            return false;
    }
    return true;
}

static void find_renames(struct differ *differ)
{
    const struct section *before = differ->before->sections[TABLE_DEVICES],
                         *after = differ->after->sections[TABLE_DEVICES];

    if (!before || !after || !(differ->is_one_host || have_same_slots(before, after)))
        return;
    const struct device_row **matches = allocate(before->count, sizeof(*matches));
    devices_match(before->rows, before->count, after, matches);
    for (size_t i = 0; i < before->count; i++) {
        const struct device_row *known = section_row(before, i);
        if (matches[i])
            map_put(&differ->renamed, (uintptr_t)known->name,
                    (size_t)(matches[i] - (const struct device_row *)after->rows));
        else if (differ->is_one_host)
            map_put(&differ->renamed, (uintptr_t)known->name, VANISHED);
    }
    free(matches);
}

struct section *diff_snapshots(const struct snapshot *before, const struct snapshot *after)
{
    struct differ differ = { .before = before,
                             .after = after,
                             .differences = section_create(TABLE_DIFFERENCES, 0),
                             .is_one_host = before->host && after->host && strcmp(before->host, after->host) == 0 };
    bool compared = false, is_partial = fabric_is_partial(before) || fabric_is_partial(after);

    find_renames(&differ);
    for (const struct comparison *each = comparisons; each < comparisons + ARRAY_LEN(comparisons); each++) {
        const struct section *old = before->sections[each->table], *new = after->sections[each->table];
        /* An empty table about the fabric means that it could not be seen, not that it is gone. */
        if (!old || !new || (is_of_fabric(each->table) && (!old->count || !new->count)))
            continue;
        if (is_partial && tables[each->table]->flags & TABLE_FABRIC)
            continue;
        compared = true;
        if (each->table == TABLE_FABRIC_PORTS)
            diff_cables(differ.differences, old, new);
        choose_fields(&differ, each);
        compare_sections(&differ, old, new);
    }
    free(differ.identity.items);
    free(differ.compared.items);
    map_clear(&differ.renamed);
    diff_drop_hidden(differ.differences, before, after);
    if (!compared)
        section_release(differ.differences);
    return compared ? differ.differences : NULL;
}
