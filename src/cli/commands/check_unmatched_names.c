#include "cli/commands/check_unmatched_names.h"

#include "base/glob.h"
#include "base/text.h"
#include "model/fabric_rows.h"
#include "model/host_rows.h"
#include "model/typo_suggestions.h"

#include <string.h>

static void add_items(pattern_list *patterns, const struct given_option *given)
{
    char item[256];

    for (const char *rest = given->value; rest && item_next(&rest, ",", item, sizeof(item));)
        *LIST_PUSH(*patterns) = (struct pattern){ .option = given->name, .text = name_of(item), .list = given->value };
}

pattern_list patterns_of(const struct options *options)
{
    pattern_list patterns = { 0 };

    LIST_EACH (glob, options->settings.include)
        *LIST_PUSH(patterns) = (struct pattern){ .option = "device", .text = *glob };
    LIST_EACH (given, options->taken) {
        if (words_have("silence", given->name))
            add_items(&patterns, given);
        else if (words_have("forget", given->name))
            *LIST_PUSH(patterns) = (struct pattern){ .option = given->name, .text = given->value };
    }
    return patterns;
}

void patterns_forget(pattern_list *patterns, struct analysis *analysis)
{
    LIST_EACH (pattern, *patterns)
        if (words_have("forget", pattern->option))
            analysis_forget(analysis, pattern->text, &pattern->matched);
}

static bool names_a_device(const char *pattern, const struct snapshot *snapshot)
{
    bool matched = false;

    SECTION_EACH (const struct device_row, device, snapshot->sections[TABLE_DEVICES])
        matched |= subject_matches(&(struct subject){ .device = device->name }, pattern);
    SECTION_EACH (const struct pci_function_row, function, snapshot->sections[TABLE_PCI_FUNCTIONS])
        matched |= subject_matches(&(struct subject){ .device = function->pci_address }, pattern);
    return matched;
}

static bool names_a_link(const char *pattern, const struct snapshot *snapshot)
{
    SECTION_EACH (const struct finding_row, finding, snapshot->sections[TABLE_FINDINGS])
        if (subject_matches(&finding->subject, pattern))
            return true;
    SECTION_EACH (const struct port_row, port, snapshot->sections[TABLE_PORTS])
        if (subject_matches(&(struct subject){ .device = port->device,
                                               .port = port->port,
                                               .peer_node = port->peer_node,
                                               .peer_port = port->peer_port },
                            pattern))
            return true;
    SECTION_EACH (const struct fabric_port_row, port, snapshot->sections[TABLE_FABRIC_PORTS])
        if (subject_matches(&(struct subject){ .node = port->node, .guid = port->guid, .port = port->port }, pattern))
            return true;
    return false;
}

/* A node name with a comma in it was split as if it were a list, so its parts match nothing. */
static bool is_part_of_a_name(const struct pattern *pattern, const struct snapshot *snapshot)
{
    SECTION_EACH (const struct fabric_port_row, port, snapshot->sections[TABLE_FABRIC_PORTS])
        if (port->node && strchr(port->node, ',') && text_starts(pattern->list, port->node))
            return true;
    return false;
}

static const char *nearest_name(const struct pattern *pattern, const struct snapshot *snapshot, bool of_nodes)
{
    struct typo guess = { .typed = pattern->text };

    SECTION_EACH (const struct device_row, device, snapshot->sections[TABLE_DEVICES])
        typo_offer(&guess, device->name);
    SECTION_EACH (const struct port_row, port, of_nodes ? snapshot->sections[TABLE_PORTS] : NULL)
        typo_offer(&guess, port->peer_node);
    SECTION_EACH (const struct node_row, node, of_nodes ? snapshot->sections[TABLE_FABRIC_NODES] : NULL)
        typo_offer(&guess, node->name);
    for (enum finding_kind kind = 1; of_nodes && kind < FINDING_KIND_END; kind++)
        if (spelled_alike(finding_kind_names[kind], pattern->text))
            return "; a kind of finding goes to --ignore";
    return name_of(typo_hint(&guess, NULL));
}

void patterns_match(pattern_list *patterns, const struct snapshot *snapshot, bool among_hosts)
{
    LIST_EACH (pattern, *patterns) {
        bool silences = words_have("silence", pattern->option);
        if (pattern->matched || words_have("forget", pattern->option))
            continue;
        pattern->matched =
            names_a_device(pattern->text, snapshot) ||
            (silences && among_hosts && subject_matches(&(struct subject){ .node = snapshot->host }, pattern->text)) ||
            (silences && (names_a_link(pattern->text, snapshot) || is_part_of_a_name(pattern, snapshot)));
        if (!pattern->matched && !pattern->hint)
            pattern->hint = nearest_name(pattern, snapshot, silences);
    }
}

void patterns_warn_of_unmatched(const pattern_list *patterns)
{
    LIST_EACH (pattern, *patterns)
        if (!pattern->matched)
            cli_warn("--%s '%s' matches no %s%s", pattern->option, pattern->text,
                     words_have("device", pattern->option) ? "device" : "device, node or link that this check saw",
                     pattern->hint ? pattern->hint : "");
}
