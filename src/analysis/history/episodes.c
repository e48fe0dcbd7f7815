#include "analysis/history/episodes.h"

#include "base/text.h"

#include <stdlib.h>

/* A silence is a gap if it is longer than both SHORTEST_GAP and this many sampling intervals. */
#define SHORTEST_GAP (15 * SECOND)
enum { STEPS_A_GAP = 4 };
/* A bound for bad input. rdmatop itself never raises this many findings. */
enum { MAX_OPEN = 8192 };

/* The snapshot that is being added. */
struct episode_sample {
    struct episodes *episodes;
    const struct snapshot *snapshot;
    uint64_t before_ns; /* the time of the sample before */
    bool follows;       /* no samples are missing since then */
};

/* The sampling interval according to the `sources` table; 0 if that does not say. */
static uint64_t stated_period_ns(const struct snapshot *snapshot)
{
    double longest_s = 0;

    SECTION_EACH (const struct source_row, source, snapshot->sections[TABLE_SOURCES])
        if (source->tables & (TABLE(PORTS) | TABLE(FABRIC_PORTS)) && source->period_seconds > longest_s)
            longest_s = source->period_seconds;
    return (uint64_t)(MIN(longest_s, 1e9) * (double)SECOND);
}

bool gap_detector_add(struct gap_detector *gaps, const struct snapshot *snapshot)
{
    uint64_t wall_ns = snapshot->wall_ns, stated_ns = stated_period_ns(snapshot);
    bool is_later = gaps->last_ns && wall_ns >= gaps->last_ns;
    uint64_t step_ns = is_later ? wall_ns - gaps->last_ns : 0;
    bool repeats = MAX(step_ns, gaps->step_ns) - MIN(step_ns, gaps->step_ns) <= step_ns / 10;

    /* JSON may lack `sources`. A long step is then taken as the interval only if it comes twice in a row. */
    if (!stated_ns && step_ns && (repeats || step_ns <= SHORTEST_GAP))
        gaps->period_ns = step_ns;
    /* A recorder with a long interval must not hide the gap before it started. */
    uint64_t period_ns = stated_ns ? MIN(stated_ns, gaps->period_ns) : gaps->period_ns;
    gaps->period_ns = stated_ns ? stated_ns : gaps->period_ns;
    gaps->last_ns = wall_ns;
    gaps->step_ns = step_ns;
    return is_later && step_ns <= MAX(SHORTEST_GAP, STEPS_A_GAP * period_ns);
}

/* JSON that was edited may have lost the ids. */
static uint64_t id_of(const struct finding_row *finding)
{
    const struct subject *about = &finding->subject;

    if (ROW_HAS(finding, id))
        return finding->id;
    return hash_mix(hash_mix((uintptr_t)about->device + about->guid) + ((uint64_t)about->pid << 32 | about->port)) +
           finding->kind;
}

/* A finding that comes back has the same id, but not the same start. */
static uint64_t origin_of(uint64_t id, uint64_t since_ns)
{
    return hash_mix(id) + since_ns;
}

static struct episode *episode_in(const struct episodes *episodes, const struct map *map, uint64_t key)
{
    uint32_t at = map_get(map, key);
    return at == MAP_MISSING ? NULL : &episodes->all.items[at];
}

static void invalidate_table(struct episodes *episodes)
{
    section_replace(&episodes->table, NULL);
}

static void index_episode(struct episodes *episodes, const struct episode *episode)
{
    size_t at = (size_t)(episode - episodes->all.items);

    if (episode->is_open)
        map_put(&episodes->by_id, episode->id, at);
    if (episode->since_ns)
        map_put(&episodes->by_origin, origin_of(episode->id, episode->since_ns), at);
}

static void open_episode(struct episodes *episodes, struct episode *episode)
{
    if (!episode->is_recent)
        *LIST_PUSH(episodes->recent) = (uint32_t)(episode - episodes->all.items);
    episode->is_open = episode->is_recent = true;
    episode->id = 0;
    episode->row.interrupted = false;
    ROW_FORGET(&episode->row, end_ns);
    ROW_FORGET(&episode->row, seconds);
    episodes->open_count++;
    invalidate_table(episodes);
}

/* `gone_ns` is the first sample without it, or 0 if that is missing. */
static void end_episode(struct episodes *episodes, struct episode *episode, uint64_t gone_ns)
{
    struct episode_row *row = &episode->row;

    row->interrupted = !episode->clearing_ns && !gone_ns;
    ROW_SET(row, end_ns, MAX(episode->clearing_ns ? episode->clearing_ns : gone_ns, episode->seen_ns));
    ROW_SET(row, seconds, (float)to_seconds(row->end_ns - row->start_ns));
    episode->is_open = false;
    episodes->open_count--;
    invalidate_table(episodes);
}

void episodes_interrupt(struct episodes *episodes)
{
    LIST_EACH (at, episodes->recent)
        if (episodes->all.items[*at].is_open)
            end_episode(episodes, &episodes->all.items[*at], 0);
}

static bool is_worse(const struct finding_row *finding, float intensity, const struct episode_row *row)
{
    if (finding->severity != row->severity)
        return finding->severity > row->severity;
    return intensity != row->intensity ? intensity > row->intensity : finding->affected > row->affected;
}

/* Recordings of release 0.1.0 also blame the host for what a job did. */
static bool is_own_fault(const struct finding_row *finding)
{
    return finding->own_fault && !finding->subject.pid && finding->kind != FINDING_QP_ERROR &&
           finding->kind != FINDING_RESOURCE_GROWING;
}

static void copy_text(struct episodes *episodes, struct episode_row *row, const struct finding_row *finding)
{
    FORMAT(row->message, "%s", finding->message);
    FORMAT(row->evidence, "%s", finding->evidence);
    FORMAT(row->advice, "%s", finding->advice);
    invalidate_table(episodes);
}

static void update_worst(const struct episode_sample *sample, struct episode_row *row,
                         const struct finding_row *finding)
{
    float intensity = finding_intensity(finding, sample->snapshot);

    if (ROW_HAS(row, worst_ns) && (finding->clearing || !is_worse(finding, intensity, row))) {
        /* These messages hold a running count, so keep the latest; an early one would understate the episode. */
        if ((finding->kind == FINDING_LINK_ERRORS || finding->kind == FINDING_LINK_DISCARDS) && intensity > 0 &&
            finding->severity == row->severity)
            copy_text(sample->episodes, row, finding);
        return;
    }
    ROW_FORGET(row, subject.guid);
    ROW_FORGET(row, subject.port);
    ROW_FORGET(row, subject.pid);
    SUBJECT_SET(row, &finding->subject);
    ROW_SET(row, worst_ns, sample->snapshot->wall_ns);
    ROW_FORGET(row, affected);
    ROW_COPY(row, affected, finding, affected);
    row->intensity = intensity;
    row->severity = finding->severity;
    row->cause = finding->cause;
    row->own_fault = is_own_fault(finding);
    row->silenced = finding->silenced;
    copy_text(sample->episodes, row, finding);
}

static bool is_merged(const struct finding_row *finding)
{
    return finding->subject.device && !finding->subject.pid && finding->affected > 1;
}

static void continue_episode(const struct episode_sample *sample, struct episode *episode,
                             const struct finding_row *finding)
{
    struct episode_row *row = &episode->row;
    uint64_t wall_ns = sample->snapshot->wall_ns, id = id_of(finding);

    if (episode->id != id || episode->since_ns != finding->since_ns) {
        episode->id = id;
        episode->since_ns = finding->since_ns;
        index_episode(sample->episodes, episode);
    }
    /* Files may be joined in any order, and the clock may be set back. */
    if (wall_ns < row->first_sample_ns) {
        row->first_sample_ns = wall_ns;
        row->start_ns = MIN(row->start_ns, wall_ns);
        invalidate_table(sample->episodes);
    }
    episode->sample = sample->episodes->samples;
    episode->is_merged = is_merged(finding);
    if (!finding->clearing)
        episode->seen_ns = MAX(episode->seen_ns, wall_ns);
    episode->clearing_ns = !finding->clearing ? 0 : episode->clearing_ns ? episode->clearing_ns : wall_ns;
    update_worst(sample, row, finding);
}

static bool is_unmatched(const struct episodes *episodes, const struct episode *episode)
{
    return episode && episode->is_open && episode->sample != episodes->samples;
}

/* The same fault on several ports is merged into one finding, whose id changes as it forms, clears and splits. */
static struct episode *find_regrouped(const struct episode_sample *sample, const struct finding_row *finding)
{
    struct episode *found = NULL;

    if (!finding->subject.device)
        return NULL;
    LIST_EACH (at, sample->episodes->recent) {
        struct episode *episode = &sample->episodes->all.items[*at];
        if (!is_unmatched(sample->episodes, episode) || episode->row.kind != finding->kind ||
            !episode->row.subject.device || !(episode->is_merged || is_merged(finding)))
            continue;
        if (episode->since_ns == finding->since_ns)
            return episode;
        found = !found && finding->since_ns <= sample->before_ns ? episode : found;
    }
    return found;
}

/* Finds the episode of this same finding from before a gap, or from a later file that was read first. */
static struct episode *find_resumed(const struct episode_sample *sample, const struct finding_row *finding)
{
    struct episodes *episodes = sample->episodes;
    struct episode *episode = episode_in(episodes, &episodes->by_origin, origin_of(id_of(finding), finding->since_ns));

    /* After the clock was set back to before its start, one episode cannot hold both parts. */
    if (!episode || episode->is_open || finding->since_ns > sample->snapshot->wall_ns)
        return NULL;
    if (!episode->row.interrupted)
        return episode->row.end_ns > sample->snapshot->wall_ns ? episode : NULL;
    open_episode(episodes, episode);
    return episode;
}

/* Uses the finding's `since`, which may precede the first sample, unless it was missing from earlier samples. */
static uint64_t start_of(const struct episode_sample *sample, const struct finding_row *finding)
{
    const struct episodes *episodes = sample->episodes;
    uint64_t wall_ns = sample->snapshot->wall_ns, since_ns = finding->since_ns;
    bool was_hidden = (sample->follows && since_ns + CAUSE_SLACK < sample->before_ns) ||
                      episode_in(episodes, &episodes->by_origin, origin_of(id_of(finding), since_ns));

    return since_ns && !was_hidden ? MIN(since_ns, wall_ns) : wall_ns;
}

static struct episode *begin_episode(const struct episode_sample *sample, const struct finding_row *finding)
{
    struct episodes *episodes = sample->episodes;
    uint64_t wall_ns = sample->snapshot->wall_ns, start_ns = start_of(sample, finding);
    struct episode *episode = LIST_PUSH(episodes->all);
    struct episode_row *row = &episode->row;

    /* What has happened never goes stale. */
    row->head.read_ns = row->head.stale_ns = NEVER;
    row->kind = finding->kind;
    row->first_sample_ns = wall_ns;
    ROW_SET(row, number, ++episodes->numbered);
    ROW_SET(row, finding_id, id_of(finding));
    ROW_SET(row, start_ns, start_ns);
    open_episode(episodes, episode);
    return episode;
}

/* Findings that continue an episode are matched first, so that the others choose among the episodes that are left. */
static void match_findings(const struct episode_sample *sample)
{
    struct episodes *episodes = sample->episodes;
    LIST(const struct finding_row *) others = { 0 };

    SECTION_EACH (const struct finding_row, finding, sample->snapshot->sections[TABLE_FINDINGS]) {
        struct episode *episode = episode_in(episodes, &episodes->by_id, id_of(finding));
        if (is_unmatched(episodes, episode) && episode->id == id_of(finding))
            continue_episode(sample, episode, finding);
        else if (others.count < MAX_OPEN)
            *LIST_PUSH(others) = finding;
    }
    LIST_EACH (each, others) {
        const struct finding_row *finding = *each;
        struct episode *episode = find_regrouped(sample, finding);
        if (!episode && episodes->open_count < MAX_OPEN && !finding->clearing) {
            episode = find_resumed(sample, finding);
            episode = episode ? episode : begin_episode(sample, finding);
        }
        if (episode)
            continue_episode(sample, episode, finding);
    }
    free(others.items);
}

static void end_unmatched(struct episodes *episodes, uint64_t wall_ns)
{
    size_t kept = 0;

    LIST_EACH (at, episodes->recent) {
        struct episode *episode = &episodes->all.items[*at];
        if (is_unmatched(episodes, episode))
            end_episode(episodes, episode, wall_ns);
        episode->is_recent = episode->is_open || (episode->row.end_ns <= wall_ns && kept < MAX_OPEN &&
                                                  wall_ns - episode->row.end_ns <= CAUSE_SLACK);
        if (episode->is_recent)
            episodes->recent.items[kept++] = *at;
    }
    episodes->recent.count = kept;
}

/* Only an episode that has just begun looks for its cause. Of several, the one that began last is likeliest. */
static void link_causes(struct episodes *episodes, uint64_t wall_ns)
{
    LIST_EACH (at, episodes->recent) {
        struct episode_row *symptom = &episodes->all.items[*at].row;
        if (symptom->symptom_of || wall_ns - symptom->first_sample_ns > CAUSE_SLACK)
            continue;
        const struct episode_row *latest = NULL;
        LIST_EACH (other, episodes->recent) {
            const struct episode_row *cause = &episodes->all.items[*other].row;
            if (episode_explains(cause, symptom) && (!latest || cause->start_ns > latest->start_ns))
                latest = cause;
        }
        if (latest) {
            ROW_SET(symptom, symptom_of, latest->number);
            invalidate_table(episodes);
        }
    }
}

/* Also rebuilds the maps, which drops the keys that no episode has any more. */
static void forget_least_severe(struct episodes *episodes, size_t excess)
{
    size_t to_forget[SEVERITY_END] = { 0 }, kept = 0;

    LIST_EACH (episode, episodes->all)
        to_forget[episode->row.severity] += !episode->is_open;
    for (enum severity severity = 0; severity < SEVERITY_END; severity++) {
        to_forget[severity] = MIN(to_forget[severity], excess);
        excess -= to_forget[severity];
    }
    map_clear(&episodes->by_id);
    map_clear(&episodes->by_origin);
    episodes->recent.count = 0;
    LIST_EACH (episode, episodes->all) {
        if (!episode->is_open && to_forget[episode->row.severity]) {
            to_forget[episode->row.severity]--;
            episodes->left_out++;
            continue;
        }
        if (episode->is_recent)
            *LIST_PUSH(episodes->recent) = (uint32_t)kept;
        episodes->all.items[kept] = *episode;
        index_episode(episodes, &episodes->all.items[kept++]);
    }
    episodes->all.count = kept;
    invalidate_table(episodes);
}

void episodes_add(struct episodes *episodes, const struct snapshot *snapshot)
{
    struct episode_sample sample = { .episodes = episodes, .snapshot = snapshot, .before_ns = episodes->gaps.last_ns };

    if (!snapshot->sections[TABLE_FINDINGS])
        return;
    sample.follows = gap_detector_add(&episodes->gaps, snapshot);
    if (!sample.follows)
        episodes_interrupt(episodes);
    episodes->samples++;
    match_findings(&sample);
    end_unmatched(episodes, snapshot->wall_ns);
    link_causes(episodes, snapshot->wall_ns);
    /* Drop a tenth at a time, so that this is rarely needed. */
    size_t ended = episodes->all.count - episodes->open_count, most = episodes->max_ended;
    if (ended > most || episodes->by_id.count + episodes->by_origin.count > 4 * (most + MAX_OPEN))
        forget_least_severe(episodes, ended > most ? ended - most + most / 10 : 0);
}

static int compare_newest_first(const void *left, const void *right)
{
    const struct episode_row *a = *(const struct episode_row *const *)left;
    const struct episode_row *b = *(const struct episode_row *const *)right;

    return a->start_ns != b->start_ns ? COMPARE(b->start_ns, a->start_ns) : COMPARE(a->number, b->number);
}

const struct section *episodes_section(struct episodes *episodes)
{
    size_t count = episodes->all.count;

    if (!episodes->table) {
        struct section *table = section_create(TABLE_EPISODES, count);
        const struct episode_row **order = allocate(count, sizeof(const struct episode_row *));
        for (size_t i = 0; i < count; i++)
            order[i] = &episodes->all.items[i].row;
        qsort(order, count, sizeof(const struct episode_row *), compare_newest_first);
        for (size_t i = 0; i < count; i++)
            *(struct episode_row *)section_add(table) = *order[i];
        free(order);
        episodes->table = table;
    }
    return section_hold(episodes->table);
}

void episodes_free(struct episodes *episodes)
{
    free(episodes->all.items);
    free(episodes->recent.items);
    map_clear(&episodes->by_id);
    map_clear(&episodes->by_origin);
    section_release(episodes->table);
    *episodes = (struct episodes){ .max_ended = episodes->max_ended };
}

void host_episodes_attach(struct host_episodes *each, struct snapshot *snapshot)
{
    uint64_t name = text_hash(snapshot->host ? snapshot->host : "");

    if (map_get(&each->by_name, name) == MAP_MISSING) {
        if (!snapshot->sections[TABLE_FINDINGS])
            return;
        map_put(&each->by_name, name, each->hosts.count);
        LIST_PUSH(each->hosts)->max_ended = EPISODES_FOR_EXPORT;
    }
    struct episodes *episodes = &each->hosts.items[map_get(&each->by_name, name)];
    episodes_add(episodes, snapshot);
    section_replace(&snapshot->sections[TABLE_EPISODES], episodes_section(episodes));
}

void host_episodes_free(struct host_episodes *each)
{
    LIST_EACH (episodes, each->hosts)
        episodes_free(episodes);
    free(each->hosts.items);
    map_clear(&each->by_name);
    *each = (struct host_episodes){ 0 };
}
