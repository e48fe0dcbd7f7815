#include "cli/diagnose/patterns.h"

#include "base/text.h"
#include "model/fabric_rows.h"
#include "model/host_rows.h"

pattern_list patterns_of(const struct options *options)
{
    pattern_list patterns = { 0 };

    LIST_EACH (glob, options->settings.include)
        *LIST_PUSH(patterns) = (struct pattern){ .option = "device", .text = *glob };
    LIST_EACH (given, options->taken)
        if (text_lists("silence forget", given->name))
            *LIST_PUSH(patterns) = (struct pattern){ .option = given->name, .text = given->value };
    return patterns;
}

void patterns_forget(pattern_list *patterns, struct analysis *analysis)
{
    LIST_EACH (pattern, *patterns)
        if (text_lists("forget", pattern->option))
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

void patterns_match(pattern_list *patterns, const struct snapshot *snapshot)
{
    LIST_EACH (pattern, *patterns)
        if (!pattern->matched && !text_lists("forget", pattern->option))
            pattern->matched = names_a_device(pattern->text, snapshot) ||
                               (text_lists("silence", pattern->option) && names_a_link(pattern->text, snapshot));
}

void patterns_warn_of_unmatched(const pattern_list *patterns)
{
    LIST_EACH (pattern, *patterns)
        if (!pattern->matched)
            cli_warn("--%s '%s' matches no %s", pattern->option, pattern->text,
                     text_lists("device", pattern->option) ? "device" : "device, node or link that this check saw");
}
