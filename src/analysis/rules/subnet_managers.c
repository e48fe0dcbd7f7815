/* Subnet managers: each subnet needs one master, and should have a standby. */
#include "analysis/rules/rules.h"
#include "base/text.h"

struct subnet_sms {
    const struct sm_row *master, *second_master, *standby, *lost;
    uint64_t read_ns;
};

static bool is_alive(const struct sm_row *sm)
{
    return ROW_HAS(sm, state) && sm->contact != SM_SILENT;
}

static struct subnet_sms find_sms(const struct section *sms, const char *subnet)
{
    struct subnet_sms found = { 0 };

    SECTION_EACH (const struct sm_row, sm, sms) {
        if (sm->subnet != subnet)
            continue;
        found.read_ns = MAX(found.read_ns, sm->head.read_ns);
        if (!is_alive(sm))
            found.lost = !found.lost || sm->last_state == SM_MASTER ? sm : found.lost;
        else if (sm->state == SM_MASTER)
            *(found.master ? &found.second_master : &found.master) = sm;
        else if (sm->state != SM_NOT_ACTIVE)
            found.standby = sm;
    }
    return found;
}

bool subnet_lacks_master(const struct analysis *analysis, const char *subnet)
{
    return INPUT(analysis, SMS) && !find_sms(INPUT(analysis, SMS), subnet).master;
}

static struct words sm_words(const struct sm_row *sm)
{
    return sm->name ? words_of("%s (LID %u)", sm->name, sm->lid) : words_of("LID %u", sm->lid);
}

static struct subject sm_subject(const struct sm_row *sm)
{
    return (struct subject){ .subnet = sm->subnet, .node = sm->name };
}

/* Counts this host's InfiniBand ports that have a link, by whether a manager has made them active. */
static unsigned count_linked_ports(const struct analysis *analysis, bool active)
{
    unsigned count = 0;

    for (EACH_PORT(port, &analysis->host))
        count += analysis->has_host && port->is_checked && link_is_up(port) &&
                 (port->mode.state >= PORT_ACTIVE) == active && local_row(port)->protocol <= PROTOCOL_OPA;
    return count;
}

/* A host's storage fabric may have its manager while the rails have none. */
static bool has_unmanaged_rails(const struct analysis *analysis)
{
    for (EACH_PORT(port, &analysis->host)) {
        unsigned unmanaged = 0, managed = 0;
        if (!analysis->has_host || !link_is_up(port) || port->mode.state >= PORT_ACTIVE)
            continue;
        for (EACH_PORT(other, &analysis->host))
            if (ports_are_alike(port, other) && link_is_up(other) && local_row(other)->protocol == PROTOCOL_IB)
                ++*(other->mode.state < PORT_ACTIVE && !local_row(other)->sm_lid ? &unmanaged : &managed);
        if (unmanaged >= 2 && !managed)
            return true;
    }
    return false;
}

bool ports_wait_for_a_manager(const struct analysis *analysis)
{
    const struct section *sms = INPUT(analysis, SMS);
    unsigned waiting = count_linked_ports(analysis, false);

    if (waiting && count_linked_ports(analysis, true) && has_unmanaged_rails(analysis))
        return true;
    SECTION_EACH (const struct sm_row, sm, sms)
        if (is_alive(sm) && sm->state == SM_MASTER)
            return false;
    if (section_count(sms))
        return waiting;
    const struct source_row *source = source_named(analysis->snapshot, "sms");
    bool was_asked = sms && source && source->status == SOURCE_OK;
    /* If the SMs cannot be queried, two or more ports in INIT and none active mean that there is no SM. */
    return waiting >= (was_asked ? 1U : 2U) && !count_linked_ports(analysis, true);
}

/* The host is not to blame, but it can run no job, so a check must not pass it. */
static void raise_ports_without_sm(struct analysis *analysis)
{
    unsigned waiting = count_linked_ports(analysis, false);
    struct finding_row *finding = RAISE(analysis, SM_MISSING, SEVERITY_CRITICAL, (struct subject){ 0 }, 0,
                                        "There is no subnet manager: %s %s stuck in INIT",
                                        words_count(waiting, "port").text, waiting == 1 ? "is" : "are");

    for (EACH_PORT(port, &analysis->host))
        if (port->is_checked && link_is_up(port) && port->mode.state < PORT_ACTIVE)
            ADD_ITEM(finding->evidence, "%s", port_words(port).text);
    ADD_CLAUSE(finding->evidence, "each has a link, but no manager has made it active");
    ROW_SET(finding, affected, waiting);
    finding->own_fault = true;
    bool init_is_sooner = threshold(analysis, THRESHOLD_INIT_GRACE) < threshold(analysis, THRESHOLD_SM_GRACE);
    apply_grace_period(analysis, finding, init_is_sooner ? THRESHOLD_INIT_GRACE : THRESHOLD_SM_GRACE,
                       analysis->snapshot->at.now_ns);
}

static void raise_no_master(struct analysis *analysis, const char *subnet, const struct subnet_sms *found)
{
    if (ports_wait_for_a_manager(analysis))
        return;
    struct finding_row *finding = RAISE(analysis, SM_MISSING, found->standby ? SEVERITY_WARNING : SEVERITY_CRITICAL,
                                        found->lost ? sm_subject(found->lost) : (struct subject){ .subnet = subnet },
                                        text_hash(subnet), "The subnet of %s has no master subnet manager", subnet);

    if (found->lost)
        ADD_CLAUSE(finding->evidence, "%s does not answer", sm_words(found->lost).text);
    if (found->standby)
        ADD_CLAUSE(finding->evidence, "%s has not taken over yet", sm_words(found->standby).text);
    if (!found->lost && !found->standby)
        ADD_CLAUSE(finding->evidence, "none has ever configured this port");
    apply_grace_period(analysis, finding, THRESHOLD_SM_GRACE, found->read_ns);
}

static void check_subnet(struct analysis *analysis, const char *subnet)
{
    struct subnet_sms found = find_sms(INPUT(analysis, SMS), subnet);
    struct finding_row *finding;

    if (!found.master) {
        raise_no_master(analysis, subnet, &found);
    } else if (found.second_master) {
        finding = RAISE(analysis, SM_CONFLICT, SEVERITY_CRITICAL, sm_subject(found.second_master), name_key(subnet),
                        "The subnet of %s has two master subnet managers", subnet);
        FORMAT(finding->evidence, "%s and %s both claim to be master", sm_words(found.master).text,
               sm_words(found.second_master).text);
        apply_grace_period(analysis, finding, THRESHOLD_SM_GRACE, found.read_ns);
    } else if (!found.standby && !found.master->others_unknown) {
        /* Many small subnets have no standby on purpose, so only losing one is a warning. */
        finding =
            RAISE(analysis, SM_NO_STANDBY, found.lost ? SEVERITY_WARNING : SEVERITY_INFO, sm_subject(found.master),
                  text_hash(subnet), "The subnet of %s has no standby subnet manager", subnet);
        FORMAT(finding->evidence, "%s is master", sm_words(found.master).text);
        if (found.lost)
            ADD_CLAUSE(finding->evidence, "%s does not answer", sm_words(found.lost).text);
    }
}

static void log_contact_change(struct analysis *analysis, const struct sm_row *sm)
{
    SECTION_EACH (const struct sm_row, before, analysis->before.sections[TABLE_SMS])
        if (before->subnet == sm->subnet && before->lid == sm->lid && is_alive(before) != is_alive(sm))
            event_log_add(
                &analysis->event_log,
                &(struct new_event){ .kind = is_alive(sm) ? EVENT_SM_BACK : EVENT_SM_LOST, .subject = sm_subject(sm) },
                "The subnet manager %s %s", sm_words(sm).text, is_alive(sm) ? "answers again" : "stopped answering");
}

static void log_failover(struct analysis *analysis, const struct sm_row *master)
{
    LIST_EACH (last, analysis->masters) {
        if (last->subnet != master->subnet)
            continue;
        if (last->guid && master->guid ? last->guid != master->guid : last->lid != master->lid)
            event_log_add(&analysis->event_log,
                          &(struct new_event){ .kind = EVENT_SM_FAILOVER, .subject = sm_subject(master) },
                          "%s took over from %s as master subnet manager", sm_words(master).text, sm_words(last).text);
        *last = *master;
        return;
    }
    *LIST_PUSH(analysis->masters) = *master;
}

void rule_subnet_managers(struct analysis *analysis)
{
    const struct section *sms = INPUT(analysis, SMS);

    SECTION_EACH (const struct sm_row, sm, sms)
        log_contact_change(analysis, sm);
    SECTION_EACH (const struct sm_row, sm, sms) {
        if (!sm->subnet || (sm != sms->rows && sm->subnet == sm[-1].subnet))
            continue;
        struct subnet_sms found = find_sms(sms, sm->subnet);
        if (found.master && !found.second_master)
            log_failover(analysis, found.master);
        check_subnet(analysis, sm->subnet);
    }
    if (ports_wait_for_a_manager(analysis))
        raise_ports_without_sm(analysis);
}
