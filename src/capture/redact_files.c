/* The files that a capture may hold, and which parts of them; and the same for lldpd's answer. */
#include "base/text.h"
#include "capture/redact.h"

#include <fnmatch.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

typedef void filter_fn(struct byte_buffer *out, char *text, size_t length, const char *names);

static void keep_all(struct byte_buffer *out, char *text, size_t length, const char *names)
{
    byte_buffer_add(out, text, length);
}

/* `names` are the starts of the lines to keep, with | between them. */
static void keep_lines(struct byte_buffer *out, char *text, size_t length, const char *names)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        for (const char *name = names; *name; name += *name == '|') {
            size_t name_length = strcspn(name, "|");
            if (strncmp(line, name, name_length) == 0) {
                byte_buffer_add(out, line, strlen(line));
                byte_buffer_add(out, "\n", text != NULL);
            }
            name += name_length;
        }
    }
}

/* After its 24th field, a process's stat has the addresses of its code and stack. */
static void keep_stat_counts(struct byte_buffer *out, char *text, size_t length, const char *names)
{
    enum { FIRST_AFTER_THE_NAME = 3, LAST_KEPT = 24 };
    const char *end = strrchr(text, ')');

    for (int field = FIRST_AFTER_THE_NAME; end && *end && field <= LAST_KEPT + 1; field++)
        end = strchrnul(end + 1, ' ');
    byte_buffer_add(out, text, end ? (size_t)(end - text) : 0);
}

/* An address and its first name. Comments could say anything. */
static void keep_host_names(struct byte_buffer *out, char *text, size_t length, const char *names)
{
    for (char *line, *words; (line = strsep(&text, "\n"));) {
        line[strcspn(line, "#")] = '\0';
        const char *address = strtok_r(line, " \t\r", &words), *name = address ? strtok_r(NULL, " \t\r", &words) : NULL;
        if (!name)
            continue;
        byte_buffer_add(out, address, strlen(address));
        byte_buffer_add(out, " ", 1);
        byte_buffer_add(out, name, strlen(name));
        byte_buffer_add(out, "\n", 1);
    }
}

/* Keeps each of the words `names` and the word after it. The rest becomes spaces, since the file is read by offset. */
static void keep_labelled_words(struct byte_buffer *out, char *text, size_t length, const char *names)
{
    bool follows_label = false;

    for (char *word = text; word < text + length; word++) {
        size_t word_length = strcspn(word, " \n");
        char label[8];
        bool is_label = word_length && words_have(names, FORMAT(label, "%.*s", (int)word_length, word));
        if (!is_label && !follows_label)
            memset(word, ' ', word_length);
        follows_label = is_label;
        word += word_length;
    }
    byte_buffer_add(out, text, length);
}

enum root { ROOT, PROCFS, SYSFS };

/* The first rule that matches decides. One without a filter keeps the file out. */
static const struct rule {
    enum root root;
    const char *glob;
    filter_fn *filter;
    const char *names;
} rules[] = {
    { PROCFS, "/[0-9]*/status", keep_lines, "Name:|State:|Tgid:|Pid:|Uid:|VmLck:|VmPin:|Threads:|CapEff:" },
    { PROCFS, "/[0-9]*/limits", keep_lines, "Max locked memory" },
    { PROCFS, "/[0-9]*/stat", .filter = keep_stat_counts },
    { PROCFS, "/[0-9]*/comm", .filter = keep_all },
    { PROCFS, "/[0-9]*/cgroup", .filter = keep_all },
    { PROCFS, "/[0-9]*/uid_map", .filter = keep_all },
    { PROCFS, .glob = "/[0-9]*" },
    { PROCFS, "/cpuinfo", keep_lines, "flags" },
    { PROCFS, "/driver/nvidia/version", .filter = keep_all },
    { PROCFS, "/sys/kernel/osrelease", .filter = keep_all },
    { SYSFS, "/kernel/debug/mlx5/*/QPs/*/mtu", .filter = keep_all },
    { SYSFS, "/kernel/debug/hfi1/*/qp_stats", keep_labelled_words, "QP RQP LID MTU" },
    { SYSFS, "/kernel/config/rdma_cm/*", .filter = keep_all },
    { SYSFS, "/kernel/irq/*/actions", .filter = keep_all },
    { SYSFS, "/class/infiniband/*", .filter = keep_all },
    { SYSFS, "/class/net/*", .filter = keep_all },
    { SYSFS, "/class/kfd/*", .filter = keep_all },
    { SYSFS, "/class/dmi/id/product_name", .filter = keep_all },
    { SYSFS, "/class/dmi/id/sys_vendor", .filter = keep_all },
    { SYSFS, "/bus/pci/*", .filter = keep_all },
    { SYSFS, "/devices/*", .filter = keep_all },
    { SYSFS, "/fs/cgroup*/rdma.*", .filter = keep_all },
    { SYSFS, "/hypervisor/type", .filter = keep_all },
    { SYSFS, "/module/ib_core/parameters/netns_mode", .filter = keep_all },
    { SYSFS, "/module/*/taint", .filter = keep_all },
    { SYSFS, "/module/*/version", .filter = keep_all },
    { ROOT, "/etc/hosts", .filter = keep_host_names },
};

static const struct rule *rule_for(const struct settings *settings, const char *path)
{
    const char *roots[] = { [ROOT] = "",
                            [PROCFS] = settings->procfs ? settings->procfs : "/proc",
                            [SYSFS] = settings->sysfs ? settings->sysfs : "/sys" };

    for (const struct rule *rule = rules; rule < rules + ARRAY_LEN(rules); rule++)
        if (text_starts(path, roots[rule->root]) && fnmatch(rule->glob, path + strlen(roots[rule->root]), 0) == 0)
            return rule;
    return NULL;
}

bool redact_file(struct byte_buffer *out, const struct settings *settings, const char *path, const char *text,
                 size_t length)
{
    const struct rule *rule = rule_for(settings, path);

    if (!rule || !rule->filter)
        return false;
    char *copy = memcpy(allocate(length + 1, 1), text, length);
    rule->filter(out, copy, length, rule->names);
    free(copy);
    return true;
}

/* Removes the members that are not named, from each object of an array. */
static void keep_members(json_t *array, const char *names)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        json_t *object = json_array_get(array, i), *value;
        const char *key;
        void *next;
        json_object_foreach_safe(object, next, key, value) if (!words_have(names, key)) json_object_del(object, key);
    }
}

/* A neighbour may also send its management address, its location and anything that its vendor likes. */
void redact_lldp(struct byte_buffer *out, const char *reply, size_t length)
{
    json_t *document = length ? json_loadb(reply, length, JSON_ALLOW_NUL, NULL) : NULL;
    json_t *lldp = json_object_get(document, "lldp"),
           *interfaces = json_object_get(json_array_get(lldp, 0), "interface");

    keep_members(interfaces, "name via chassis port");
    for (size_t i = 0; i < json_array_size(interfaces); i++) {
        keep_members(json_object_get(json_array_get(interfaces, i), "chassis"), "id name capability");
        keep_members(json_object_get(json_array_get(interfaces, i), "port"), "id descr");
    }
    json_t *kept = lldp ? json_pack("{s:[{s:O*}]}", "lldp", "interface", interfaces) : NULL;
    char *text = kept ? json_dumps(kept, JSON_COMPACT | JSON_ENSURE_ASCII) : NULL;
    byte_buffer_add(out, text, text ? strlen(text) : 0);
    free(text);
    json_decref(kept);
    json_decref(document);
}
