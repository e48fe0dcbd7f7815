#include "backend/host/cgroup_job.h"

#include "base/text.h"

#include <string.h>

enum { JOB_SIZE = 64, POD_UID_LENGTH = 36, CONTAINER_ID_LENGTH = 64, SHORT_ID_LENGTH = 12 };
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"

/* Finds `marker` in the path, and the job id after the next `id_prefix`. An array index in [] is part of the id. */
static const char *batch_job(char out[JOB_SIZE], const char *path)
{
    static const struct {
        const char *scheduler, *marker, *id_prefix;
    } layouts[] = {
        { "slurm", "slurm", "/job_" },
        { "pbs", "/pbs_jobs.service/", "/jobid/" },
        { "pbs", "/pbs_jobs.service/", "/jobs/" },
        { "pbs", "/pbspro.service/", "/jobid/" },
        { "pbs", "/pbspro.slice/", "/pbspro-" },
        { "pbs", "/pbspro/", "/pbspro/" },
        { "torque", "/torque/", "/torque/" },
        { "lsf", "/lsf/", "/job." },
    };

    for (size_t i = 0; i < ARRAY_LEN(layouts); i++) {
        const char *marked = strstr(path, layouts[i].marker),
                   *id = marked ? strstr(marked, layouts[i].id_prefix) : NULL;
        if (id && strspn(id += strlen(layouts[i].id_prefix), DIGITS))
            return format_into(out, JOB_SIZE, "%s:%.*s", layouts[i].scheduler, (int)strspn(id, DIGITS "[]"), id);
    }
    return NULL;
}

/* From 26.05, Slurm names a job's cgroup by its SLUID, such as sEKNKTV3WPV500. */
static const char *slurm_sluid(char out[JOB_SIZE], const char *path)
{
    enum { SLUID_DIGITS = 13 };
    static const char before[] = "slurmstepd.scope/s";
    const char *scope = strstr(path, before), *digits = scope ? scope + strlen(before) : "";

    if (strspn(digits, DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != SLUID_DIGITS)
        return NULL;
    return format_into(out, JOB_SIZE, "slurm:s%.*s", SLUID_DIGITS, digits);
}

/* The systemd driver writes a pod's UID with underscores. From inside another pod, the path lacks "kubepods". */
static const char *kubernetes_pod(char out[JOB_SIZE], const char *path)
{
    for (const char *pod = path; (pod = strstr(pod, "pod")); pod++) {
        size_t length = strspn(pod + strlen("pod"), HEX_DIGITS "_-");
        if (pod == path || !strchr("/-", pod[-1]) || length < POD_UID_LENGTH - 4)
            continue;
        format_into(out, JOB_SIZE, "pod:%.*s", (int)MIN(length, POD_UID_LENGTH), pod + strlen("pod"));
        for (char *underscore = out; (underscore = strchr(underscore, '_'));)
            *underscore = '-';
        return out;
    }
    return NULL;
}

static const char *container(char out[JOB_SIZE], const char *path)
{
    for (size_t length; *path; path += MAX(length, 1))
        if ((length = strspn(path, HEX_DIGITS)) == CONTAINER_ID_LENGTH)
            return format_into(out, JOB_SIZE, "container:%.*s", SHORT_ID_LENGTH, path);
    return NULL;
}

const char *cgroup_job(const char *path)
{
    char job[JOB_SIZE];
    bool found = batch_job(job, path) || slurm_sluid(job, path) || kubernetes_pod(job, path) || container(job, path);
    return found ? name_of(job) : NULL;
}
