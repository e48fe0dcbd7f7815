/* Parses the text of --demo=SCENARIO,KEY=VALUE. */
#include "sim/scenario.h"

#include "sim/job/job.h"

#include <stdlib.h>
#include <string.h>

const struct sim_scenario sim_scenarios[] = {
    [NDR] = { "ndr", "8 NDR adapters on a rail-optimised fat tree of 128 hosts" },
    [HUGE_TREE] = { "huge", "10,000 busy hosts on three tiers of 40-port switches" },
    [IS3] = { "is3", "an old SDR and DDR fabric of IS3 switches, with a few SwitchX" },
    [OPA] = { "opa", "an Omni-Path host with per-VL counters" },
    [ROCE] = { "roce", "RoCE ports of three vendors, with pauses, ECN and a bond" },
    [EFA] = { "efa", "4 EFA devices with SRD queue pairs" },
    [VFS] = { "vfs", "300 devices, most of them virtual functions" },
    [QPS] = { "qps", "100,000 queue pairs" },
    [XDR] = { "xdr", "a ConnectX-8 with its SMI device, on 145-port XDR switches" },
    [SECURED] = { "secured", "a tenant's view of the NDR fabric: limited membership and an M_Key" },
    [HANG] = { "hang", "job 48213 on 64 hosts, hung because one rank is stuck" },
    [STRAGGLER] = { "straggler", "job 48213 on 64 hosts, which all wait for one slow rank" },
    [CABLES] = { "cables", "the NDR fabric with a failing link, weak light, a hot module and crossed rails" },
    [GPUS] = { "gpus", "8 GPUs, with ACS in the way, a narrow PCIe link and a process on a far adapter" },
    [SCENARIO_COUNT] = { NULL, NULL },
};

static const struct scenario_spec defaults[SCENARIO_COUNT] = {
    [NDR] = { .rails = 8, .hosts = 128, .radix = 64 },
    [HUGE_TREE] = { .rails = 1, .hosts = 10000, .radix = 40 },
    [IS3] = { .rails = 1, .hosts = 96, .radix = 24 },
    [OPA] = { .rails = 1, .hosts = 96, .radix = 48 },
    [QPS] = { .rails = 8, .hosts = 32, .radix = 32, .qps = 100000 },
    [XDR] = { .rails = 1, .hosts = 288, .radix = 144 },
    [SECURED] = { .rails = 8, .hosts = 128, .radix = 64, .smp = SMP_KEYED, .pkey = PKEY_LIMITED },
    [HANG] = { .rails = 8, .hosts = 64, .radix = 64, .calm = 1, .job_fault = JOB_RANK_STUCK },
    [STRAGGLER] = { .rails = 8, .hosts = 64, .radix = 64, .calm = 1, .job_fault = JOB_RANK_SLOW },
    [CABLES] = { .rails = 8, .hosts = 128, .radix = 64, .has_cable_faults = true },
    [GPUS] = { .rails = 8, .hosts = 32, .radix = 32, .has_gpu_faults = true },
};

#define AT(member) offsetof(struct scenario_spec, member)
static const struct key {
    const char *name;
    size_t offset;
    unsigned least, most;
    const char *words; /* if set, the value is a word's position in this list */
} keys[] = {
    { "seed", AT(seed), .most = UINT32_MAX },
    { "hosts", AT(hosts), .least = 2, .most = 40000 },
    { "radix", AT(radix), .least = 4, .most = 252 },
    { "qps", AT(qps), .least = 1, .most = 1000000 },
    { "objects", AT(objects), .least = 1, .most = 1000000 },
    { "sms", AT(sms), .most = 32 },
    { "subnets", AT(subnets), .least = 1, .most = 2 },
    { "dead", AT(dead), .most = 40000 },
    { "container", AT(container), .most = 1 },
    { "odd", AT(odd), .most = 1 },
    { "churn", AT(churn), .most = 1 },
    { "calm", AT(calm), .most = 1 },
    { "clock", AT(manual_clock), .words = "real|manual" },
    { "limits", AT(limits), .words = "netlink|absent|zero" },
    { "debugfs", AT(debugfs), .words = "today|old|failing|none" },
    { "qp-context", AT(qp_context), .words = "present|absent|failing|shifted" },
    { "user", AT(plain_user), .words = "root|plain" },
    { "smp", AT(smp), .words = "open|barred|keyed" },
    { "pkey", AT(pkey), .words = "full|tenant|limited|all-limited" },
    { "sa", AT(sa_strict), .words = "open|strict" },
    { "grh", AT(needs_grh), .words = "optional|required" },
    { "smi", AT(smi_absent), .words = "present|absent" },
    { "pma", AT(pma), .words = "normal|busy|redirect|keyed" },
    { "cable", AT(cable), .words = "healthy|ber|dim|hot|pulled" },
    { "qos", AT(qos), .words = "lossless|one-lossy|all-lossy|unmarked" },
    { "storm", AT(storm), .most = 1 },
    { "ethtool", AT(ethtool_is_old), .words = "netlink|ioctl" },
    { "counters", AT(narrow_counters), .words = "wide|narrow" },
    { "fault", AT(cables), .words = "usual|all|ber|transmitter|fibre|hot|lane|flap|fan|rails|swap|real" },
    { "registers", AT(registers), .words = "present|absent|refused|keyed|managed|old|twin" },
};

static bool parse_word(const char *words, const char *text, unsigned *position)
{
    for (*position = 0; *words; ++*position) {
        size_t length = strcspn(words, "|");
        if (strlen(text) == length && strncmp(words, text, length) == 0)
            return true;
        words += length + (words[length] == '|');
    }
    return false;
}

static bool parse_number(const struct key *key, const char *text, unsigned *number)
{
    if (!*text || text[strspn(text, "0123456789")])
        return false;
    unsigned long long parsed = strtoull(text, NULL, 10);
    *number = (unsigned)parsed;
    return parsed >= key->least && parsed <= key->most;
}

/* By hand, since strtod would want a comma in some locales. */
static bool parse_seconds(const char *text, uint64_t *ns)
{
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 6)
        return false;
    *ns = strtoull(text, NULL, 10) * SECOND;
    text += digits + (text[digits] == '.');
    for (uint64_t unit = SECOND / 10; *text >= '0' && *text <= '9'; unit /= 10)
        *ns += unit * (uint64_t)(*text++ - '0');
    return !*text;
}

static bool parse_key(struct scenario_spec *spec, char *item, char *error, size_t error_size)
{
    char *value = strchrnul(item, '=');
    if (*value)
        *value++ = '\0';
    if (strcmp(item, "freeze") == 0) {
        spec->frozen = parse_seconds(value, &spec->freeze_ns);
        if (!spec->frozen)
            format_into(error, error_size, "demo key freeze takes seconds below 1000000, not '%s'", value);
        return spec->frozen;
    }
    for (const struct key *key = keys; key < keys + ARRAY_LEN(keys); key++) {
        if (strcmp(item, key->name) != 0)
            continue;
        unsigned *member = (unsigned *)((char *)spec + key->offset);
        if (key->words ? parse_word(key->words, value, member) : parse_number(key, value, member))
            return true;
        char range[48];
        FORMAT(range, "a number from %u to %u", key->least, key->most);
        format_into(error, error_size, "demo key %s takes %s, not '%s'", item, key->words ? key->words : range, value);
        return false;
    }
    format_into(error, error_size, "unknown demo key '%s'", item);
    return false;
}

static bool parse_scenario(struct scenario_spec *spec, const char *name, char *error, size_t error_size)
{
    char known[160] = "";
    for (enum scenario scenario = NDR; scenario < SCENARIO_COUNT; scenario++) {
        if (!*name || strcmp(name, sim_scenarios[scenario].name) == 0) {
            *spec = defaults[scenario];
            spec->scenario = spec->job_fault || spec->has_cable_faults || spec->has_gpu_faults || scenario == SECURED
                                 ? NDR
                                 : scenario;
            spec->seed = spec->subnets = 1;
            spec->sms = 2;
            return true;
        }
        size_t used = strlen(known);
        format_into(known + used, sizeof(known) - used, " %s", sim_scenarios[scenario].name);
    }
    format_into(error, error_size, "unknown demo scenario '%s'; there are:%s", name, known);
    return false;
}

static const char *find_conflict(const struct scenario_spec *spec)
{
    if (spec->subnets > 1 && spec->rails < 2)
        return "subnets=2 needs a scenario with several InfiniBand adapters";
    if (spec->rails && spec->sms > spec->hosts)
        return "sms cannot exceed hosts";
    if (spec->dead && spec->dead >= spec->hosts)
        return "dead must be below hosts";
    if (spec->radix % 2)
        return "radix must be even";
    return NULL;
}

bool sim_spec_parse(struct scenario_spec *spec, const char *text, char *error, size_t error_size)
{
    size_t size = text ? strlen(text) + 1 : 1;
    char *copy = format_into(allocate(size, 1), size, "%s", text ? text : "");
    for (char *at = copy; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = '?'; /* keeps an error on one line */

    char *rest = copy;
    bool starts_with_key = copy[strcspn(copy, ",=")] == '=';
    bool good = parse_scenario(spec, starts_with_key ? "" : strsep(&rest, ","), error, error_size);
    while (good && rest)
        good = parse_key(spec, strsep(&rest, ","), error, error_size);
    free(copy);
    /* The scenario `gpus` has no faults but those of its GPUs, and calm=1 removes those too. */
    if (good && spec->has_gpu_faults) {
        spec->has_gpu_faults = !spec->calm;
        spec->calm = 1;
    }

    /* The scenario `cables` has no congestion, so that its own faults stand out. Being calm removes those too. */
    if (good && spec->has_cable_faults && !spec->calm) {
        spec->cables = spec->cables ? spec->cables : CABLES_ALL;
        spec->calm = 1;
    }
    const char *conflict = good ? find_conflict(spec) : NULL;
    if (conflict)
        format_into(error, error_size, "demo key %s", conflict);
    return good && !conflict;
}
