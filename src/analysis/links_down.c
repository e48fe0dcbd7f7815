/* Links that are down, and were not always. */
#include "analysis/rules.h"

bool went_down_lately(const struct analysis *analysis, const struct end *end)
{
    const struct troubles *troubles = end->past.troubles;
    uint64_t wall_ns = analysis->snapshot->wall_ns;

    /* A cable in the fabric's table was up once, even if we did not see it fail. */
    if (!troubles || !troubles->down_ns)
        return !end_is_ours(end);
    return to_seconds(wall_ns - MIN(troubles->down_ns, wall_ns)) < threshold(analysis, THRESHOLD_LOST_LINK);
}

struct finding_row *raise_link_down(struct analysis *analysis, const struct end *end, enum severity severity,
                                    const char *state)
{
    const struct troubles *troubles = end->past.troubles;
    struct finding_row *finding = RAISE(analysis, LINK_DOWN, severity, end_subject(end), end_cable_key(end), "%s %s",
                                        cable_words(end).text, state);

    finding->own_fault = end_is_ours(end);
    finding->cause = end_is_ours(end) ? CAUSE_OWN_CABLE : CAUSE_CABLE;
    if (troubles && troubles->down_ns)
        ADD_CLAUSE(finding->evidence, "it was up until %s", words_time(troubles->down_ns).text);
    if (end->link->physical_state && end->link->physical_state < ARRAY_LEN(physical_state_names))
        ADD_CLAUSE(finding->evidence, "its physical state is %s", physical_state_names[end->link->physical_state]);
    return finding;
}

/* Virtual functions come and go, and a renamed card is still there. */
static bool card_is_lost(const struct analysis *analysis, const struct vertex *vertex)
{
    SECTION_EACH (const struct device_row, device, INPUT(analysis, DEVICES))
        if (device->guid == vertex->card_guid)
            return false;
    return vertex->card_guid && INPUT(analysis, DEVICES);
}

void judge_own_ports(struct analysis *analysis)
{
    const struct end *first_down = NULL;
    bool all_down = true;

    for (EACH_END(end, &analysis->host)) {
        bool is_there = end_local_row(end), is_down = end->form.state == PORT_DOWN;
        bool has_failed = is_down && !end_is_virtual(end) && went_down_lately(analysis, end) &&
                          (is_there || card_is_lost(analysis, end->vertex));
        if (has_failed)
            raise_link_down(analysis, end, SEVERITY_CRITICAL, is_there ? "is down" : "has vanished with its device");
        first_down = first_down || !is_there ? first_down : end;
        all_down &= is_down && !has_failed;
    }
    /* An unused port is no fault, unless that leaves the host with none. */
    if (all_down && first_down) {
        struct finding_row *finding = raise_link_down(analysis, first_down, SEVERITY_CRITICAL, "is down");
        ADD_CLAUSE(finding->evidence, "this host has no port that is up");
    }
}
