/* --hosts: which hosts, how to reach them, and what to run there. */
#include "remote/hosts_feed.h"

#include "base/byte_buffer.h"
#include "base/hostfile.h"
#include "base/text.h"
#include "cli/options/options.h"
#include "remote/connection.h"
#include "remote/demo_hosts.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>

static LIST(const char *) names;
static struct map named;
static const char *shell, *program;

#define DEFAULT_SHELL "exec ssh -T -o BatchMode=yes -o ConnectTimeout=10 -o ServerAliveInterval=5"

void hosts_add(const struct hostlist *list, const char *origin)
{
    if (!list->names.count)
        cli_refuse("%s names no host", origin);
    LIST_EACH (name, list->names) {
        if (!connection_host_is_safe(*name))
            cli_refuse("%s: '%s' is not a host name", origin, *name);
        if (map_get(&named, text_hash(*name)) == MAP_MISSING)
            *LIST_PUSH(names) = name_of(*name);
        map_put(&named, text_hash(*name), 0);
        if (names.count > CLUSTER_MAX_HOSTS)
            cli_refuse("--hosts takes at most %d hosts; for more, use rdmatop serve and Prometheus", CLUSTER_MAX_HOSTS);
    }
}

static void read_host_file(struct hostlist *list, const char *path)
{
    char error[ERROR_SIZE], *text = user_file_read(path, error);

    if (!text)
        cli_refuse("%s", error);
    size_t bad_line = hostfile_parse(list, text);
    if (bad_line)
        cli_refuse("%s:%zu: %s", path, bad_line, list->error);
    free(text);
}

static void take_hosts(struct options *options, const char *value)
{
    struct hostlist list;

    if (*value == '@')
        read_host_file(&list, value + 1);
    else if (hostlist_parse(&list, value) != 0)
        cli_refuse("--hosts: %s", list.error);
    hosts_add(&list, *value == '@' ? value + 1 : "--hosts");
    hostlist_free(&list);
}

static void take_shell(struct options *options, const char *value)
{
    if (!value[strspn(value, " \t\n")])
        cli_refuse("--ssh needs a command");
    shell = value;
}

static const struct option_spec specs[] = {
    { "hosts", 0, "LIST", "Watch hosts over ssh: 'gpu[001-064],login1' or @FILE", .take = take_hosts },
    { "ssh", 0, "COMMAND", "The remote shell, which is given a host and a command", .take = take_shell },
    { "remote-command", 0, "COMMAND", "How to run rdmatop there, as in 'sudo -n /opt/bin/rdmatop'", .text = &program },
};
const struct option_group hosts_options = { "Other hosts", OPTIONS(specs) };

static void add_text(struct byte_buffer *command, const char *text)
{
    byte_buffer_add(command, text, strlen(text));
}

/* Quoted, so that the remote's shell takes the value as it is. */
static void add_quoted(struct byte_buffer *command, const char *value)
{
    add_text(command, "'");
    for (; *value; value++)
        add_text(command, *value == '\'' ? "'\\''" : (char[]){ *value, '\0' });
    add_text(command, "'");
}

/* Nothing for NULL. */
static void add_option(struct byte_buffer *command, const char *name, const char *value)
{
    if (!value)
        return;
    add_text(command, " --");
    add_text(command, name);
    add_text(command, "=");
    add_quoted(command, value);
}

/*
 * The portable file runs itself on each host that has it at the same path, and otherwise the installed rdmatop. Owner
 * and size must match, because in a folder that is not shared, such as /tmp, anyone could have left a file of that
 * name.
 */
static void add_default_program(struct byte_buffer *command)
{
    char path[PATH_MAX], script[256];
    struct utsname machine;
    struct stat file;

    if (!IS_PORTABLE || !realpath("/proc/self/exe", path) || stat(path, &file) != 0 || uname(&machine) != 0) {
        add_text(command, "rdmatop");
        return;
    }
    /* The login shell may be csh or fish. */
    add_text(command, "sh -c ");
    add_quoted(command, FORMAT(script,
                               "test \"$(uname -m) $(stat -c %%u:%%s \"$0\" 2>/dev/null)\" = \"%s %ju:%jd\" && "
                               "exec \"$0\" \"$@\"; exec rdmatop \"$@\"",
                               machine.machine, (uintmax_t)file.st_uid, (intmax_t)file.st_size));
    add_text(command, " ");
    add_quoted(command, path);
}

static const char *remote_command(const struct options *options)
{
    const struct settings *settings = &options->settings;
    static struct byte_buffer command;
    char number[32];

    if (program)
        add_text(&command, program);
    else
        add_default_program(&command);
    add_text(&command, options->fabric ? " record - --fabric" : " record -");
    add_text(&command, settings->gpu_activity ? " --gpu-activity" : "");
    add_option(&command, "interval", FORMAT(number, "%.9g", to_seconds(settings->interval_ns)));
    add_option(&command, "timeout", FORMAT(number, "%.9g", to_seconds(settings->timeout_ns)));
    LIST_EACH (glob, settings->include)
        add_option(&command, "device", *glob);
    LIST_EACH (glob, settings->exclude)
        add_option(&command, "exclude", *glob);
    LIST_EACH (option, options->taken)
        if (words_have("threshold silence ignore mads", option->name))
            add_option(&command, option->name, option->value);
    /* The hosts need not have the file, and it may be too long for a command line. */
    add_option(&command, "node-name-map", options->name_map_text ? "/dev/stdin" : NULL);
    add_option(&command, "Ca", settings->fabric_device);
    add_option(&command, "Port", settings->fabric_port ? FORMAT(number, "%u", settings->fabric_port) : NULL);
    add_option(&command, "sysfs", settings->sysfs);
    add_option(&command, "procfs", settings->procfs);
    add_option(&command, "job-qps", options->only_job);
    add_option(&command, "demo", options->demo);
    /* With no pause, a host would go on sampling flat out while the slowest is waited for. */
    add_option(&command, "count", !settings->interval_ns && options->count == 1 ? "1" : NULL);
    byte_buffer_add(&command, "", 1);
    return (const char *)command.items;
}

void allow_many_files(void)
{
    enum { ENOUGH = 16384 };
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < ENOUGH) {
        files.rlim_cur = MIN(files.rlim_max, ENOUGH);
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

/* Without enough descriptors, the last hosts would seem to be down. */
static void require_descriptors(void)
{
    enum { OTHER_FDS = 16 };
    size_t needed = CONNECTION_FD_COUNT * names.count + OTHER_FDS;
    struct rlimit files;

    allow_many_files();
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < needed)
        cli_refuse("--hosts: %zu hosts need %zu open files, and the limit is %ju; raise it with ulimit -Hn",
                   names.count, needed, (uintmax_t)files.rlim_cur);
}

static struct hosts_feed *open_demo_hosts(const struct options *options, bool only_faulty_host)
{
    struct hosts_plan plan = { .thresholds = options->thresholds, .interval_ns = options->settings.interval_ns };

    if (names.count || shell || program || options->fabric || !demo_has_hosts(options->demo))
        return NULL;
    if (options_have(options, "device") || options_have(options, "exclude"))
        cli_refuse("--device and --exclude do not apply to the simulated hosts of --demo=%s", options->demo);
    return demo_hosts_open(options->demo, &plan, only_faulty_host);
}

struct hosts_feed *demo_host_open(const struct options *options)
{
    return open_demo_hosts(options, true);
}

struct hosts_feed *hosts_open(const struct options *options)
{
    const struct settings *settings = &options->settings;

    /* A job's hosts may come from Slurm, so the options for reaching them can be a habit. */
    if (!names.count && (shell || program) && !options->only_job)
        cli_refuse("--ssh and --remote-command need --hosts");
    if (!names.count)
        return open_demo_hosts(options, false);
    if (options->fabric && names.count > 1)
        cli_refuse("--fabric would sweep the subnet from every host; give it one host");
    if (!settings->interval_ns && options->count != 1)
        cli_refuse("--interval 0 with --hosts gives one snapshot of each");
    require_descriptors();
    struct hosts_feed *feed =
        hosts_feed_open(&(struct hosts_plan){ .names = names.items,
                                              .count = names.count,
                                              .shell = shell ? shell : DEFAULT_SHELL,
                                              .command = remote_command(options),
                                              .input = options->name_map_text,
                                              .thresholds = options->thresholds,
                                              .interval_ns = settings->interval_ns,
                                              .timeout_ns = settings->timeout_ns,
                                              .rounds = options->count,
                                              .tells_of_typos = options_have(options, "exclude") });
    if (!feed)
        cli_refuse("--hosts: %s", strerror(errno));
    return feed;
}
