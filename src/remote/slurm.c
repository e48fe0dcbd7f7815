#include "remote/slurm.h"

#include "base/hash_map.h"
#include "base/subprocess.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
/* A user's SQUEUE_USERS or SQUEUE_PARTITION would hide the job. */
#define USER_DEFAULTS "SQUEUE_ SCONTROL_"
#define ANSWER(answer, ...) (FORMAT(job->reason, __VA_ARGS__), (answer))

enum { LONGEST_ID = 63, SLUID_LENGTH = 14, MAX_ARGUMENT_BYTES = 60000 };

/* One line of squeue's answer. */
struct listed_job {
    const char *number, *label, *state, *nodes, *reason;
};

static bool is_sluid(const char *text)
{
    return *text == 's' && strspn(text + 1, DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == SLUID_LENGTH - 1 &&
           !text[SLUID_LENGTH];
}

/* NUMBER, then perhaps _TASK or +COMPONENT, then perhaps .STEP. */
static bool is_slurm_id(const char *id)
{
    const char *rest = id + strspn(id, DIGITS);

    if (rest == id || strlen(id) > LONGEST_ID)
        return is_sluid(id);
    if ((*rest == '_' || *rest == '+') && strspn(rest + 1, DIGITS))
        rest += 1 + strspn(rest + 1, DIGITS);
    return !*rest || (*rest == '.' && rest[1] && !rest[1 + strspn(rest + 1, DIGITS "+abcdefghijklmnopqrstuvwxyz")]);
}

static const char *last_line(char *text)
{
    const char *trimmed = text_trim(text), *newline = strrchr(trimmed, '\n');
    return newline ? newline + 1 : trimmed;
}

/* Returns SLURM_RUNNING if the program succeeded. */
static enum slurm_answer ask(const char *const *arguments, uint64_t timeout_ns, struct subprocess_result *result,
                             struct slurm_job *job)
{
    int error = subprocess_run(arguments, USER_DEFAULTS, timeout_ns, result);

    if (error == -ENOENT)
        return ANSWER(SLURM_ABSENT, "%s is not installed", arguments[0]);
    if (error == -ETIMEDOUT)
        return ANSWER(SLURM_REFUSED, "Slurm did not answer within %g s; --hosts works without it",
                      to_seconds(timeout_ns));
    if (error)
        return ANSWER(SLURM_REFUSED, "cannot run %s: %s", arguments[0], strerror(-error));
    if (!result->status)
        return SLURM_RUNNING;
    if (strstr(result->err, "configuration source") || strstr(result->err, "configuration file"))
        return ANSWER(SLURM_ABSENT, "Slurm is not configured here");
    /* The caller then finds no job in the answer. */
    if (strstr(result->err, "Invalid job id"))
        return SLURM_RUNNING;
    return ANSWER(SLURM_REFUSED, "%s failed (%s); --hosts works without Slurm", arguments[0], last_line(result->err));
}

static bool next_listed(char **text, struct listed_job *listed)
{
    for (char *line; (line = strsep(text, "\n"));) {
        const char **fields[] = { &listed->number, &listed->label, &listed->state, &listed->nodes };
        for (size_t i = 0; i < ARRAY_LEN(fields); i++)
            *fields[i] = strsep(&line, "|");
        listed->reason = line;
        if (line)
            return true;
    }
    return false;
}

static void add_name(struct slurm_job *job, const char *number)
{
    size_t used = strlen(job->names);
    format_into(job->names + used, sizeof(job->names) - used, "%sslurm:%s", used ? "," : "", number);
}

static enum slurm_answer add_nodes(struct slurm_job *job, const char *nodes)
{
    struct hostlist list;
    int error = hostlist_parse(&list, nodes);

    if (error)
        FORMAT(job->reason, "cannot read Slurm's list of nodes: %s", list.error);
    LIST_EACH (name, list.names)
        hostlist_add(&job->hosts, *name, strlen(*name));
    hostlist_free(&list);
    return error ? SLURM_REFUSED : SLURM_RUNNING;
}

/* squeue also lists the rest of an array or of a heterogeneous job when it is asked for one part. */
static bool is_asked_for(const struct listed_job *listed, const char *id)
{
    return !strpbrk(id, "_+") || strcmp(listed->label, id) == 0 || strchr(listed->label, '[');
}

static enum slurm_answer read_jobs(char *text, const char *id, struct slurm_job *job)
{
    struct listed_job listed, idle = { 0 };
    const char *first_task = NULL;

    while (next_listed(&text, &listed)) {
        if (!is_asked_for(&listed, id))
            continue;
        /* A job that hangs while it ends is COMPLETING, and still has the nodes that hold it up. */
        if (!*listed.nodes ||
            !words_have("RUNNING SUSPENDED STOPPED COMPLETING CONFIGURING SIGNALING RESIZING", listed.state)) {
            idle = idle.state && strcmp(idle.state, "PENDING") == 0 ? idle : listed;
            continue;
        }
        if (strchr(listed.label, '_') && first_task)
            return ANSWER(SLURM_REFUSED, "job %s is an array with several tasks running; name one, such as %s or %s",
                          id, first_task, listed.label);
        first_task = listed.label;
        add_name(job, listed.number);
        if (add_nodes(job, listed.nodes) != SLURM_RUNNING)
            return SLURM_REFUSED;
    }
    if (job->hosts.names.count)
        return SLURM_RUNNING;
    if (!idle.state)
        return ANSWER(SLURM_REFUSED, "Slurm knows no job %s; it forgets a job some minutes after its end", id);
    if (strcmp(idle.state, "PENDING") == 0)
        return ANSWER(SLURM_REFUSED, "job %s has not started, so it has no hosts yet; Slurm's reason is %s", id,
                      idle.reason);
    return ANSWER(SLURM_REFUSED, "job %s has ended as %s%s%s", id, idle.state, *idle.nodes ? "; it ran on " : "",
                  idle.nodes);
}

/* A step may run on only some of the job's nodes. */
static enum slurm_answer keep_nodes_of_step(const char *id, uint64_t timeout_ns, struct slurm_job *job)
{
    char option[LONGEST_ID + 16], step[LONGEST_ID + 16];
    struct subprocess_result result;

    FORMAT(option, "--jobs=%.*s", (int)strcspn(id, "."), id);
    FORMAT(step, "%s|", strchr(id, '.'));
    enum slurm_answer answer =
        ask((const char *[]){ "squeue", "--noheader", "--all", "--steps", option, "--format=%i|%N", NULL }, timeout_ns,
            &result, job);
    hostlist_free(&job->hosts);
    for (char *rest = result.out, *line; answer == SLURM_RUNNING && (line = strsep(&rest, "\n"));) {
        const char *dot = strchr(line, '.'), *bar = strchr(line, '|');
        /* A step across the components of a heterogeneous job is listed as 77.0+0, 77.0+1 and so on. */
        if (dot && bar && strncmp(dot, step, strlen(step) - 1) == 0 && strchr("|+", dot[strlen(step) - 1]))
            answer = add_nodes(job, bar + 1);
    }
    subprocess_result_free(&result);
    if (answer == SLURM_RUNNING && !job->hosts.names.count)
        return ANSWER(SLURM_REFUSED, "step %s is not running; squeue --steps lists those that are", id);
    return answer;
}

/* Copies the value of ` key=value` in a line of scontrol's. */
static bool find_value(const char *line, const char *key, char value[HOSTLIST_MAX_NAME + 1])
{
    const char *found = strstr(line, key);

    if (found)
        format_into(value, HOSTLIST_MAX_NAME + 1, "%.*s", (int)strcspn(found + strlen(key), " "), found + strlen(key));
    return found && *value;
}

/* Replaces each NodeName with its NodeHostName, which is what ssh knows. If scontrol fails, the names stay. */
static void use_host_names(struct slurm_job *job, uint64_t timeout_ns)
{
    char *nodes = allocate(MAX_ARGUMENT_BYTES + HOSTLIST_MAX_NAME + 2, 1), name[HOSTLIST_MAX_NAME + 1];
    struct subprocess_result result;
    struct map by_name = { 0 };
    size_t used = 0;

    for (size_t i = 0; i < job->hosts.names.count; i++) {
        map_put(&by_name, text_hash(job->hosts.names.items[i]), i);
        if (used < MAX_ARGUMENT_BYTES)
            used += strlen(format_into(nodes + used, HOSTLIST_MAX_NAME + 2, ",%s", job->hosts.names.items[i]));
    }
    /* If the names are too long for one argument, it lists every node. */
    subprocess_run((const char *[]){ "scontrol", "--oneliner", "--all", "show", "node",
                                     used < MAX_ARGUMENT_BYTES ? nodes + 1 : NULL, NULL },
                   USER_DEFAULTS, timeout_ns, &result);
    for (char *rest = result.out, *line; (line = strsep(&rest, "\n"));) {
        uint32_t at = find_value(line, "NodeName=", name) ? map_get(&by_name, text_hash(name)) : MAP_MISSING;
        if (at == MAP_MISSING || !find_value(line, " NodeHostName=", name))
            continue;
        free(job->hosts.names.items[at]);
        job->hosts.names.items[at] = memcpy(allocate(strlen(name) + 1, 1), name, strlen(name) + 1);
    }
    subprocess_result_free(&result);
    map_clear(&by_name);
    free(nodes);
}

/* Components of a heterogeneous job may share a node. */
static void drop_repeated_nodes(struct hostlist *hosts)
{
    struct map seen = { 0 };
    size_t kept = 0;

    LIST_EACH (name, hosts->names) {
        uint64_t hash = text_hash(*name);
        if (map_get(&seen, hash) == MAP_MISSING)
            hosts->names.items[kept++] = *name;
        else
            free(*name);
        map_put(&seen, hash, 0);
    }
    hosts->names.count = kept;
    map_clear(&seen);
}

/* From Slurm 26.05, a job's cgroup is named by its SLUID. An older squeue prints none. */
static void add_sluids(const char *option, uint64_t timeout_ns, struct slurm_job *job)
{
    struct subprocess_result result;
    char name[LONGEST_ID + 16];

    subprocess_run((const char *[]){ "squeue", "--noheader", "--all", option, "--Format=JobID:|,Sluid:", NULL },
                   USER_DEFAULTS, timeout_ns, &result);
    for (char *rest = result.out, *line; (line = strsep(&rest, "\n"));) {
        const char *number = strsep(&line, "|"), *found = strstr(job->names, FORMAT(name, "slurm:%s", number));
        if (line && found && strchr(",", found[strlen(name)]) && is_sluid(text_trim(line)))
            add_name(job, text_trim(line));
    }
    subprocess_result_free(&result);
}

enum slurm_answer slurm_find_job(const char *id, uint64_t timeout_ns, struct slurm_job *job)
{
    char whole[LONGEST_ID + 1], option[LONGEST_ID + 16];
    struct subprocess_result result;

    *job = (struct slurm_job){ 0 };
    id += text_starts(id, "slurm:") ? strlen("slurm:") : 0;
    if (!is_slurm_id(id))
        return ANSWER(SLURM_ABSENT, "that is not the id of a Slurm job");
    FORMAT(whole, "%.*s", (int)strcspn(id, "."), id);
    FORMAT(option, "--jobs=%s", whole);
    enum slurm_answer answer = ask(
        (const char *[]){ "squeue", "--noheader", "--all", "--states=all", option, "--format=%A|%i|%T|%N|%r", NULL },
        timeout_ns, &result, job);
    if (answer == SLURM_RUNNING)
        answer = read_jobs(result.out, whole, job);
    subprocess_result_free(&result);
    if (answer == SLURM_RUNNING && strchr(id, '.'))
        answer = keep_nodes_of_step(id, timeout_ns, job);
    if (answer != SLURM_RUNNING)
        return answer;
    drop_repeated_nodes(&job->hosts);
    use_host_names(job, timeout_ns);
    add_sluids(option, timeout_ns, job);
    return answer;
}
