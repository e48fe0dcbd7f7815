/* Merges the same fault on several of this host's ports into one finding. */
#include "analysis/history/active_findings.h"
#include "analysis/message_parts.h"

#include <stdlib.h>
#include <string.h>

typedef LIST(struct subject) subject_list;

static bool are_alike(const struct finding_row *a, const struct finding_row *b)
{
    return b->plural && strcmp(a->plural, b->plural) == 0 && a->kind == b->kind && a->severity == b->severity &&
           a->own_fault == b->own_fault && a->provisional == b->provisional && a->clearing == b->clearing &&
           a->silenced == b->silenced;
}

static void list_subjects(struct finding_row *group, const subject_list *subjects)
{
    const size_t room = sizeof(group->message) - sizeof(" and 1000 more");

    FORMAT(group->message, "%zu %s: ", subjects->count, group->plural);
    for (size_t i = 0; i < subjects->count; i++) {
        const struct subject *subject = &subjects->items[i];
        struct words name = words_of(subject->port ? "%s%s/%u" : "%s%s", i ? ", " : "", subject->device, subject->port);
        if (strlen(group->message) + strlen(name.text) > room) {
            words_append(group->message, sizeof(group->message), " ", "and %zu more", subjects->count - i);
            return;
        }
        words_append(group->message, sizeof(group->message), "", "%s", name.text);
    }
}

static void describe_group(struct finding_row *group, const subject_list *subjects)
{
    struct finding_row first = *group;

    FORMAT(group->evidence, "for example, %s; %s", first.message, first.evidence);
    list_subjects(group, subjects);
    ROW_SET(group, affected, (uint32_t)subjects->count);
    /* The id must stay the same as ports join and leave, and differ from that of any other group of this kind. */
    group->id = hash_mix(text_hash(group->plural) + ((unsigned)group->severity << 4 | group->own_fault << 3 |
                                                     group->provisional << 2 | group->clearing << 1 | group->silenced));
    group->plural = NULL;
}

void findings_merge(struct section *findings)
{
    struct finding_row *rows = findings->rows;
    subject_list subjects = { 0 };

    for (size_t first = 0; first < findings->count; first++) {
        struct finding_row *group = &rows[first];
        size_t kept = first + 1;
        if (!group->plural)
            continue;
        subjects.count = 0;
        *LIST_PUSH(subjects) = group->subject;
        for (const struct finding_row *row = group + 1; row < rows + findings->count; row++) {
            if (are_alike(group, row)) {
                *LIST_PUSH(subjects) = row->subject;
                group->since_ns = MIN(group->since_ns, row->since_ns);
            } else {
                rows[kept++] = *row;
            }
        }
        findings->count = kept;
        if (subjects.count > 1)
            describe_group(group, &subjects);
    }
    free(subjects.items);
}
