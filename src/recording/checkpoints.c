#include "recording/checkpoints.h"

#include "base/thread.h"

#include <string.h>

/* A step back decodes up to one sample fewer than this. Each checkpoint takes the memory of a whole sample. */
enum { SAMPLES_APART = 4 };

#define EACH_CHECKPOINT(each, checkpoints) \
    struct checkpoint *each = (checkpoints)->nearest_first; /* NOLINT(bugprone-macro-parentheses): a declaration */ \
    (each) < (checkpoints)->nearest_first + MAX_CHECKPOINTS; \
    (each)++

static struct checkpoint *checkpoint_at(struct checkpoints *checkpoints, const struct sample_position *position)
{
    for (EACH_CHECKPOINT(each, checkpoints))
        if (each->position.frame.body_bytes && each->position.offset == position->offset)
            return each;
    return NULL;
}

static bool is_shortcut(const struct checkpoint *checkpoint, const struct sample_position *wanted,
                        const struct sample_position *loaded)
{
    return sample_leads_to(&checkpoint->position, wanted) &&
           !(sample_leads_to(loaded, wanted) && loaded->offset >= checkpoint->position.offset);
}

/* Called with the lock held. */
static void take_shortcut(struct checkpoints *checkpoints, const struct sample_position *wanted,
                          struct decoder *decoder, struct sample_position *loaded)
{
    for (EACH_CHECKPOINT(each, checkpoints)) {
        if (each->round.count && is_shortcut(each, wanted, loaded)) {
            decoder_resume(decoder, &each->round, &each->position.frame);
            *loaded = each->position;
        }
    }
}

void checkpoints_approach(struct checkpoints *checkpoints, const struct sample_position *wanted,
                          struct decoder *decoder, struct sample_position *loaded)
{
    if (!checkpoints->seeker)
        return;
    pthread_mutex_lock(&checkpoints->lock);
    struct checkpoint *nearest = NULL;
    for (EACH_CHECKPOINT(each, checkpoints))
        nearest = !nearest && is_shortcut(each, wanted, loaded) ? each : nearest;
    while (nearest && nearest->is_due)
        pthread_cond_wait(&checkpoints->changed, &checkpoints->lock);
    take_shortcut(checkpoints, wanted, decoder, loaded);
    pthread_mutex_unlock(&checkpoints->lock);
}

/* The nearest that is due, unless another lies on the way to it. Its position is zeroed if none is due. */
static struct sample_position next_due(struct checkpoints *checkpoints)
{
    struct sample_position next = { 0 };

    for (EACH_CHECKPOINT(each, checkpoints))
        if (each->is_due && (!next.frame.body_bytes || sample_leads_to(&each->position, &next)))
            next = each->position;
    return next;
}

static _Noreturn void *checkpoint_thread(void *argument)
{
    struct checkpoints *checkpoints = argument;

    pthread_mutex_lock(&checkpoints->lock);
    for (;;) {
        struct sample_position wanted = next_due(checkpoints), loaded = { 0 };
        unsigned generation = checkpoints->generation;
        struct decoder decoder = { 0 };
        if (!wanted.frame.body_bytes) {
            pthread_cond_wait(&checkpoints->changed, &checkpoints->lock);
            continue;
        }
        take_shortcut(checkpoints, &wanted, &decoder, &loaded);
        pthread_mutex_unlock(&checkpoints->lock);
        bool is_sound = seeker_load(checkpoints->seeker, &wanted, &decoder, &loaded);
        pthread_mutex_lock(&checkpoints->lock);
        struct checkpoint *kept = generation == checkpoints->generation ? checkpoint_at(checkpoints, &wanted) : NULL;
        if (kept && is_sound)
            round_copy(&kept->round, &decoder.round);
        if (kept)
            kept->is_due = false;
        pthread_cond_broadcast(&checkpoints->changed);
        decoder_free(&decoder);
    }
}

/* Moves to the checkpoint before a sample. They are counted from each key sample. */
static bool find_previous_checkpoint(const struct seeker *seeker, struct sample_position *sample)
{
    if (!seeker_previous(seeker, sample))
        return false;
    struct sample_position key = *sample;
    while (key.frame.key_distance && seeker_previous(seeker, &key))
        continue;
    while ((sample->number - key.number) % SAMPLES_APART)
        seeker_previous(seeker, sample);
    return true;
}

/* Called with the lock held. Takes over the rounds of `fresh`. */
static void replace_all(struct checkpoints *checkpoints, const struct checkpoint fresh[MAX_CHECKPOINTS])
{
    for (EACH_CHECKPOINT(each, checkpoints))
        round_free(&each->round);
    memcpy(checkpoints->nearest_first, fresh, sizeof(checkpoints->nearest_first));
}

void checkpoints_prepare(struct checkpoints *checkpoints, const struct seeker *seeker,
                         const struct sample_position *shown)
{
    struct checkpoint fresh[MAX_CHECKPOINTS] = { 0 };
    struct sample_position position = *shown;

    if (!checkpoints->seeker) {
        *checkpoints = (struct checkpoints){ .seeker = seeker,
                                             .lock = PTHREAD_MUTEX_INITIALIZER,
                                             .changed = PTHREAD_COND_INITIALIZER };
        thread_start(&(pthread_t){ 0 }, checkpoint_thread, checkpoints);
    }
    pthread_mutex_lock(&checkpoints->lock);
    for (size_t i = 0; i < MAX_CHECKPOINTS && find_previous_checkpoint(seeker, &position); i++) {
        const struct checkpoint *kept = checkpoint_at(checkpoints, &position);
        fresh[i] = (struct checkpoint){ .position = position, .is_due = !kept || kept->is_due };
        if (kept)
            round_copy(&fresh[i].round, &kept->round);
    }
    replace_all(checkpoints, fresh);
    pthread_cond_signal(&checkpoints->changed);
    pthread_mutex_unlock(&checkpoints->lock);
}

void checkpoints_drop(struct checkpoints *checkpoints)
{
    if (!checkpoints->seeker)
        return;
    pthread_mutex_lock(&checkpoints->lock);
    replace_all(checkpoints, (struct checkpoint[MAX_CHECKPOINTS]){ 0 });
    checkpoints->generation++;
    pthread_mutex_unlock(&checkpoints->lock);
}
