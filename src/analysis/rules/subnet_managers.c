/* Subnet managers: each subnet needs one master, and should have a standby. */
#include "analysis/rules/rules.h"
#include "base/text.h"

struct roll {
    const struct sm_row *master, *rival, *successor, *lost;
    uint64_t read_ns;
};

static bool is_alive(const struct sm_row *sm)
{
    return ROW_HAS(sm, state) && sm->contact != SM_SILENT;
}

static struct roll call_roll(const struct section *sms, const char *subnet)
{
    struct roll roll = { 0 };

    SECTION_EACH (const struct sm_row, sm, sms) {
        if (sm->subnet != subnet)
            continue;
        roll.read_ns = MAX(roll.read_ns, sm->head.read_ns);
        if (!is_alive(sm))
            roll.lost = !roll.lost || sm->last_state == SM_MASTER ? sm : roll.lost;
        else if (sm->state == SM_MASTER)
            *(roll.master ? &roll.rival : &roll.master) = sm;
        else if (sm->state != SM_NOT_ACTIVE)
            roll.successor = sm;
    }
    return roll;
}

bool subnet_lacks_master(const struct analysis *analysis, const char *subnet)
{
    return INPUT(analysis, SMS) && !call_roll(INPUT(analysis, SMS), subnet).master;
}

static struct words sm_words(const struct sm_row *sm)
{
    return sm->name ? words_of("%s (LID %u)", sm->name, sm->lid) : words_of("LID %u", sm->lid);
}

static struct subject sm_subject(const struct sm_row *sm)
{
    return (struct subject){ sm->subnet, .node = sm->name };
}

/* Counts this host's InfiniBand ports that have a link, by whether a manager has made them active. */
static unsigned count_linked_ports(const struct analysis *analysis, bool active)
{
    unsigned count = 0;

    for (EACH_END(end, &analysis->host))
        count += analysis->has_host && end->is_judged && end_is_up(end) && (end->form.state >= PORT_ACTIVE) == active &&
                 end_local_row(end)->protocol <= PROTOCOL_OPA;
    return count;
}

/* A host's storage fabric may have its manager while the rails have none. */
static bool has_unmanaged_rails(const struct analysis *analysis)
{
    for (EACH_END(end, &analysis->host)) {
        unsigned unmanaged = 0, managed = 0;
        if (!analysis->has_host || !end_is_up(end) || end->form.state >= PORT_ACTIVE)
            continue;
        for (EACH_END(other, &analysis->host))
            if (ports_are_alike(end, other) && end_is_up(other) && end_local_row(other)->protocol == PROTOCOL_IB)
                ++*(other->form.state < PORT_ACTIVE && !end_local_row(other)->sm_lid ? &unmanaged : &managed);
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
    /* Where managers cannot be asked, several ports that all wait say the same. */
    return waiting >= (was_asked ? 1U : 2U) && !count_linked_ports(analysis, true);
}

/* The host is not to blame, but it can run no job, so a check must not pass it. */
static void tell_of_waiting_ports(struct analysis *analysis)
{
    unsigned waiting = count_linked_ports(analysis, false);
    struct finding_row *finding =
        RAISE(analysis, SM_MISSING, SEVERITY_CRITICAL, (struct subject){ 0 }, 0,
              "There is no subnet manager: %s stuck in INIT",
              words_of("%s %s", words_count(waiting, "port").text, waiting == 1 ? "is" : "are").text);

    for (EACH_END(end, &analysis->host))
        if (end->is_judged && end_is_up(end) && end->form.state < PORT_ACTIVE)
            ADD_ITEM(finding->evidence, "%s", end_words(end).text);
    ADD_CLAUSE(finding->evidence, "each has a link, but no manager has made it active");
    ROW_SET(finding, affected, waiting);
    finding->own_fault = true;
    bool init_is_sooner = threshold(analysis, THRESHOLD_INIT_GRACE) < threshold(analysis, THRESHOLD_SM_GRACE);
    grant_grace(analysis, finding, init_is_sooner ? THRESHOLD_INIT_GRACE : THRESHOLD_SM_GRACE,
                analysis->snapshot->at.now_ns);
}

static void tell_of_no_master(struct analysis *analysis, const char *subnet, const struct roll *roll)
{
    if (ports_wait_for_a_manager(analysis))
        return;
    struct finding_row *finding = RAISE(analysis, SM_MISSING, roll->successor ? SEVERITY_WARNING : SEVERITY_CRITICAL,
                                        roll->lost ? sm_subject(roll->lost) : (struct subject){ .subnet = subnet },
                                        name_key(subnet), "The subnet of %s has no master subnet manager", subnet);

    if (roll->lost)
        ADD_CLAUSE(finding->evidence, "%s does not answer", sm_words(roll->lost).text);
    if (roll->successor)
        ADD_CLAUSE(finding->evidence, "%s has not taken over yet", sm_words(roll->successor).text);
    if (!roll->lost && !roll->successor)
        ADD_CLAUSE(finding->evidence, "none has ever configured this port");
    grant_grace(analysis, finding, THRESHOLD_SM_GRACE, roll->read_ns);
}

static void judge_subnet(struct analysis *analysis, const char *subnet)
{
    struct roll roll = call_roll(INPUT(analysis, SMS), subnet);
    struct finding_row *finding;

    if (!roll.master) {
        tell_of_no_master(analysis, subnet, &roll);
    } else if (roll.rival) {
        finding = RAISE(analysis, SM_CONFLICT, SEVERITY_CRITICAL, sm_subject(roll.rival), name_key(subnet),
                        "The subnet of %s has two master subnet managers", subnet);
        FORMAT(finding->evidence, "%s and %s both claim to be master", sm_words(roll.master).text,
               sm_words(roll.rival).text);
        grant_grace(analysis, finding, THRESHOLD_SM_GRACE, roll.read_ns);
    } else if (!roll.successor && !roll.master->others_unknown) {
        /* Many small subnets are run so by choice; losing a standby is news. */
        finding = RAISE(analysis, SM_NO_STANDBY, roll.lost ? SEVERITY_WARNING : SEVERITY_INFO, sm_subject(roll.master),
                        name_key(subnet), "The subnet of %s has no standby subnet manager", subnet);
        FORMAT(finding->evidence, "%s is master", sm_words(roll.master).text);
        if (roll.lost)
            ADD_CLAUSE(finding->evidence, "%s does not answer", sm_words(roll.lost).text);
    }
}

static void note_contact(struct analysis *analysis, const struct sm_row *sm)
{
    SECTION_EACH (const struct sm_row, before, analysis->before.sections[TABLE_SMS])
        if (before->subnet == sm->subnet && before->lid == sm->lid && is_alive(before) != is_alive(sm))
            event_log_add(
                &analysis->event_log,
                &(struct happening){ is_alive(sm) ? EVENT_SM_BACK : EVENT_SM_LOST, .subject = sm_subject(sm) },
                "The subnet manager %s %s", sm_words(sm).text, is_alive(sm) ? "answers again" : "stopped answering");
}

static void note_master(struct analysis *analysis, const struct sm_row *master)
{
    LIST_EACH (last, analysis->masters) {
        if (last->subnet != master->subnet)
            continue;
        if (last->guid && master->guid ? last->guid != master->guid : last->lid != master->lid)
            event_log_add(&analysis->event_log, &(struct happening){ EVENT_SM_FAILOVER, .subject = sm_subject(master) },
                          "%s took over from %s as master subnet manager", sm_words(master).text, sm_words(last).text);
        *last = *master;
        return;
    }
    *LIST_PUSH(analysis->masters) = *master;
}

void judge_managers(struct analysis *analysis)
{
    const struct section *sms = INPUT(analysis, SMS);

    SECTION_EACH (const struct sm_row, sm, sms)
        note_contact(analysis, sm);
    SECTION_EACH (const struct sm_row, sm, sms) {
        if (!sm->subnet || (sm != sms->rows && sm->subnet == sm[-1].subnet))
            continue;
        struct roll roll = call_roll(sms, sm->subnet);
        if (roll.master && !roll.rival)
            note_master(analysis, roll.master);
        judge_subnet(analysis, sm->subnet);
    }
    if (ports_wait_for_a_manager(analysis))
        tell_of_waiting_ports(analysis);
}
