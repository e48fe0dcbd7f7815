/* Reports QPs in ERR, by process. An orderly disconnect or a dead peer causes that, so it is never the host's fault. */
#include "analysis/rules/rules.h"
#include "model/object_rows.h"

#include <stdlib.h>

/* One process, over all of its devices. */
struct owner {
    const struct process_row *worst; /* its row with the most QPs in ERR */
    uint32_t failed, qps, devices;
    uint32_t first_seen; /* failed QPs on devices that were never dumped before, so they may have failed long ago */
};

struct owners {
    LIST(struct owner) all;
    struct map by_key;
};

static uint64_t key_of(const struct process_row *process)
{
    return process->pid ? hash_mix(process->pid) + process->started_ticks : name_key(process->comm);
}

static struct owners count_failed_qps(const struct section *processes, const struct section *earlier)
{
    struct owners owners = { 0 };
    struct map dumped_earlier = { 0 };

    SECTION_EACH (const struct process_row, process, earlier)
        map_put(&dumped_earlier, (uintptr_t)process->device, 0);
    SECTION_EACH (const struct process_row, process, processes) {
        uint32_t failed = process->held.qps_in[QP_ERR], at = map_get(&owners.by_key, key_of(process));
        if (!failed)
            continue;
        if (at >= owners.all.count) {
            at = (uint32_t)owners.all.count;
            map_put(&owners.by_key, key_of(process), at);
            *LIST_PUSH(owners.all) = (struct owner){ .worst = process };
        }
        struct owner *owner = &owners.all.items[at];
        owner->worst = failed > owner->worst->held.qps_in[QP_ERR] ? process : owner->worst;
        owner->failed += failed;
        owner->qps += process->held.objects[RESOURCE_QP];
        owner->devices++;
        owner->first_seen += map_get(&dumped_earlier, (uintptr_t)process->device) == MAP_MISSING ? failed : 0;
    }
    map_clear(&dumped_earlier);
    return owners;
}

static void free_owners(struct owners *owners)
{
    free(owners->all.items);
    map_clear(&owners->by_key);
}

static void check_owner(struct analysis *analysis, const struct owner *owner, struct subject subject)
{
    const struct process_row *process = owner->worst;

    if (owner->failed < threshold(analysis, THRESHOLD_QP_ERRORS))
        return;
    /* Kernel modules keep QPs in ERR to drain them, and reconnect by themselves. */
    struct finding_row *finding =
        RAISE(analysis, QP_ERROR, process->owner == OWNER_KERNEL ? SEVERITY_INFO : SEVERITY_WARNING, subject,
              key_of(process), "%s has %s in ERR", process_words(process).text, words_count(owner->failed, "QP").text);
    FORMAT(finding->evidence, "%u of its %s on %s", owner->failed, words_count(owner->qps, "QP").text,
           owner->devices > 1 || !process->device ? words_count(owner->devices, "device").text : process->device);
    if (process->job)
        ADD_CLAUSE(finding->evidence, "job %s", process->job);
    ROW_SET(finding, affected, owner->failed);
}

void rule_qp_errors(struct analysis *analysis)
{
    const struct section *earlier = analysis->before.sections[TABLE_PROCESSES];
    struct owners now = count_failed_qps(INPUT(analysis, PROCESSES), earlier), before = count_failed_qps(earlier, NULL);

    LIST_EACH (owner, now.all) {
        struct subject subject = { .device = owner->worst->device, .pid = owner->worst->pid };
        uint32_t at = map_get(&before.by_key, key_of(owner->worst));
        uint32_t failed_before = owner->first_seen + (at < before.all.count ? before.all.items[at].failed : 0);
        check_owner(analysis, owner, subject);
        if (owner->failed > failed_before)
            event_log_add(&analysis->event_log,
                          &(struct new_event){
                              .kind = EVENT_QP_ERROR, .subject = subject, .count = owner->failed - failed_before },
                          "%s of %s entered ERR", words_count(owner->failed - failed_before, "QP").text,
                          process_words(owner->worst).text);
    }
    free_owners(&now);
    free_owners(&before);
}
