/* Finds hosts whose MTU, GID type, PFC, DSCP or firmware differ from those of most other hosts. */
#include "analysis/cluster/cluster_rules.h"
#include "analysis/message_parts.h"
#include "model/roce_rows.h"

#include <stdlib.h>

/* A value is the usual one if this share of the hosts has it. With less, the site has several kinds of host. */
#define USUAL_SHARE (2.0 / 3)

enum compared { MTU, NETDEV_MTU, GID_TYPE, GID_INDEX, PFC, TRUST, DSCP, FIRMWARE, COMPARED_COUNT };

static const struct {
    enum table_id table;
    enum severity severity;
    const char *key, *words;
} compared[COMPARED_COUNT] = {
    [MTU] = { TABLE_PORTS, SEVERITY_WARNING, "mtu", "RDMA MTU" },
    [NETDEV_MTU] = { TABLE_ROCE, SEVERITY_INFO, "netdev_mtu", "interface MTU" },
    [GID_TYPE] = { TABLE_ROCE, SEVERITY_WARNING, "gid_type", "GID type" },
    [GID_INDEX] = { TABLE_ROCE, SEVERITY_INFO, "gid_index", "GID index" },
    [PFC] = { TABLE_ROCE, SEVERITY_WARNING, "pfc_priorities", "PFC priorities" },
    [TRUST] = { TABLE_ROCE, SEVERITY_WARNING, "trust", "trust mode" },
    [DSCP] = { TABLE_ROCE, SEVERITY_WARNING, "dscp", "DSCP" },
    [FIRMWARE] = { TABLE_DEVICES, SEVERITY_INFO, "firmware", "firmware" },
};

/* One setting of one port or device. Hosts are compared within a group: the same device name, card and port. */
struct sample {
    uint64_t group;
    struct value value;
    const char *device;
    uint32_t host;
    bool is_uncertain; /* a DSCP that is only assumed */
};

struct tally {
    unsigned samples, usual_samples, hosts;
    uint32_t last_host; /* one more than its position */
    int lead;           /* of `usual`, in Boyer and Moore's majority vote */
    struct value usual;
};

struct comparison {
    LIST(struct sample) samples;
    LIST(struct tally) tallies;
    struct map tallies_by_group;
};

/* Text is interned, or comes from a table of names, so equal text has one address. */
static bool values_equal(struct value a, struct value b)
{
    return a.type == b.type && (a.type == VALUE_TEXT ? a.text == b.text : a.whole == b.whole);
}

static struct words value_words(struct value value)
{
    return value.type == VALUE_TEXT ? words_of("%s", value.text) : words_of("%.0f", value_number(value));
}

static void add_sample(struct comparison *comparison, const struct device_row *card, const struct port_row *port,
                       struct sample sample)
{
    if (!sample.value.type || !card)
        return;
    /* Firmware is compared among all cards of one model, wherever they sit. */
    sample.device = card->name;
    sample.group = hash_mix(hash_mix((uintptr_t)card->board_id) + (uintptr_t)card->model);
    if (port)
        sample.group = hash_mix(hash_mix(sample.group + (uintptr_t)card->name) + (port->port << 8 | port->protocol));
    *LIST_PUSH(comparison->samples) = sample;
}

static void collect_samples(struct comparison *comparison, enum compared which, const struct field *field,
                            const struct snapshot *snapshot, uint32_t host)
{
    const struct section *rows = snapshot->sections[compared[which].table],
                         *devices = snapshot->sections[TABLE_DEVICES];

    for (size_t i = 0; i < section_count(rows); i++) {
        const void *row = section_row(rows, i);
        struct sample sample = { .value = field_value(field, row, &snapshot->at), .host = host };
        const struct device_row *card = row;
        const struct roce_row *roce = row;
        const struct port_row *port = row;
        if (rows->table == TABLE_DEVICES) {
            if (device_role(card) == PORT_PHYSICAL && (card->board_id || card->model))
                add_sample(comparison, card, NULL, sample);
            continue;
        }
        if (rows->table == TABLE_ROCE) {
            port = port_find(snapshot->sections[TABLE_PORTS], roce->device, roce->port);
            sample.is_uncertain = which == DSCP && roce->dscp_source == DSCP_ASSUMED;
        }
        if (port && port->link.state == PORT_ACTIVE && port->counted != ANSWER_NO)
            add_sample(comparison, device_find(devices, port->device), port, sample);
    }
}

static struct tally *tally_of(struct comparison *comparison, const struct sample *sample)
{
    uint32_t at = map_get(&comparison->tallies_by_group, sample->group);

    if (at != MAP_MISSING)
        return &comparison->tallies.items[at];
    map_put(&comparison->tallies_by_group, sample->group, comparison->tallies.count);
    return LIST_PUSH(comparison->tallies);
}

static void find_usual_values(struct comparison *comparison)
{
    LIST_EACH (sample, comparison->samples) {
        struct tally *tally = tally_of(comparison, sample);
        tally->usual = tally->lead ? tally->usual : sample->value;
        tally->lead += values_equal(tally->usual, sample->value) ? 1 : -1;
        tally->samples++;
        tally->hosts += tally->last_host != sample->host + 1;
        tally->last_host = sample->host + 1;
    }
    LIST_EACH (sample, comparison->samples) {
        struct tally *tally = tally_of(comparison, sample);
        tally->usual_samples += values_equal(tally->usual, sample->value);
    }
}

/* A host's samples are adjacent, and it gets one finding that lists its devices. */
static void raise_differences(struct cluster_analysis *cluster, struct comparison *comparison, enum compared which)
{
    const struct sample *last = NULL;
    struct finding_row *finding = NULL;

    LIST_EACH (sample, comparison->samples) {
        const struct tally *tally = tally_of(comparison, sample);
        struct host_state *host = &cluster->hosts.items[sample->host];
        if (values_equal(tally->usual, sample->value) || tally->usual_samples < USUAL_SHARE * tally->samples ||
            tally->hosts < thresholds_get(cluster->thresholds, THRESHOLD_HOST_COUNT))
            continue;
        if (!last || last->host != sample->host) {
            finding =
                RAISE_ON_HOST(host, SETTINGS_DIFFER, sample->is_uncertain ? SEVERITY_INFO : compared[which].severity,
                              which, "%s differs from most hosts in its %s: %s%s, where they have %s", host->name,
                              compared[which].words, value_words(sample->value).text,
                              sample->is_uncertain ? " (assumed)" : "", value_words(tally->usual).text);
            FORMAT(finding->evidence, "%s were compared; it differs on %s", words_count(tally->hosts, "host").text,
                   sample->device);
        } else if (last->device != sample->device) {
            ADD_ITEM(finding->evidence, "%s", sample->device);
        }
        last = sample;
    }
}

void rule_differing_settings(struct cluster_analysis *cluster)
{
    struct comparison comparison = { 0 };

    for (enum compared which = 0; which < COMPARED_COUNT; which++) {
        const struct field *field = table_field(tables[compared[which].table], compared[which].key);
        comparison.samples.count = comparison.tallies.count = 0;
        for (uint32_t host = 0; host < cluster->hosts.count; host++)
            collect_samples(&comparison, which, field, cluster->hosts.items[host].snapshot, host);
        find_usual_values(&comparison);
        raise_differences(cluster, &comparison, which);
        map_clear(&comparison.tallies_by_group);
    }
    free(comparison.samples.items);
    free(comparison.tallies.items);
}
