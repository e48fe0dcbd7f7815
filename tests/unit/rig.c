#include "rig.h"

#include "backend/netlink/rdma_nldev.h"
#include "base/text.h"
#include "model/filter.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct rig *rig_of(struct io *io)
{
    return (struct rig *)io;
}

static void count_forbidden_access(struct rig *rig, const char *text)
{
    pthread_mutex_lock(&rig->lock);
    rig->trespasses += rig->forbidden && strstr(text, rig->forbidden);
    pthread_mutex_unlock(&rig->lock);
}

static struct rig_file *file_at(struct rig *rig, const char *path)
{
    count_forbidden_access(rig, path);
    LIST_EACH (file, rig->files)
        if (strcmp(file->path, path) == 0)
            return file;
    return NULL;
}

static ssize_t file_read(struct io *io, const char *path, uint64_t offset, char *buffer, size_t size)
{
    struct rig *rig = rig_of(io);
    struct rig_file *file = file_at(rig, path);

    if (!file)
        return rig->bare ? -ENOENT : rig->inner->file_read(rig->inner, path, offset, buffer, size);
    file->reads++;
    size_t length = offset ? 0 : MIN(strlen(file->text), size);
    memcpy(buffer, file->text, length);
    return file->error ? file->error : (ssize_t)length;
}

static int file_list(struct io *io, const char *path, io_entry_fn *each, void *context)
{
    struct rig *rig = rig_of(io);
    size_t length = strlen(path);
    int result = -ENOENT;
    char name[256];

    count_forbidden_access(rig, path);
    if (!rig->bare)
        return rig->inner->file_list(rig->inner, path, each, context);
    LIST_EACH (file, rig->files) {
        if (!text_starts(file->path, path) || file->path[length] != '/')
            continue;
        size_t end = length + 1 + strcspn(file->path + length + 1, "/");
        bool seen = false;
        for (const struct rig_file *earlier = rig->files.items; earlier < file; earlier++)
            seen |= strncmp(earlier->path, file->path, end + 1) == 0;
        if (!seen)
            each(context, FORMAT(name, "%.*s", (int)(end - length - 1), file->path + length + 1));
        result = 0;
    }
    return result;
}

static int file_link(struct io *io, const char *path, char *target, size_t size)
{
    struct rig *rig = rig_of(io);
    const struct rig_file *file = file_at(rig, path);

    if (!file)
        return rig->bare ? -ENOENT : rig->inner->file_link(rig->inner, path, target, size);
    format_into(target, size, "%s", file->text);
    return 0;
}

#define INNER inner_of(io)
#define UNLESS_BARE(error, call) (rig_of(io)->bare ? -(error) : (call))

static uint64_t now_ns(struct io *io)
{
    return INNER->now_ns(INNER);
}

static uint64_t wall_ns(struct io *io)
{
    return INNER->wall_ns(INNER);
}

static void sleep_until(struct io *io, uint64_t until_ns)
{
    INNER->sleep_until(INNER, until_ns);
}

static int user_name(struct io *io, uint32_t uid, char *name, size_t size)
{
    return INNER->user_name(INNER, uid, name, size);
}

static int netlink_open(struct io *io, int protocol, void **channel)
{
    return UNLESS_BARE(EPROTONOSUPPORT, INNER->netlink_open(INNER, protocol, channel));
}

static int netlink_send(struct io *io, void *channel, const void *messages, size_t length)
{
    int rest = (int)length;
    struct attributes request;
    uint64_t index;

    for (const struct nlmsghdr *message = messages; mnl_nlmsg_ok(message, rest);
         message = mnl_nlmsg_next(message, &rest)) {
        attributes_of_message(&request, message, 0);
        if (rig_of(io)->forbidden && attribute_number(&request, NLDEV(DEV_INDEX), &index) &&
            index == rig_of(io)->forbidden_index)
            count_forbidden_access(rig_of(io), rig_of(io)->forbidden);
    }
    return INNER->netlink_send(INNER, channel, messages, length);
}

static ssize_t netlink_receive(struct io *io, void *channel, void *buffer, size_t size)
{
    return INNER->netlink_receive(INNER, channel, buffer, size);
}

static void netlink_close(struct io *io, void *channel)
{
    INNER->netlink_close(INNER, channel);
}

static int verbs_query(struct io *io, const char *device, struct verbs_limits *limits)
{
    count_forbidden_access(rig_of(io), device);
    return UNLESS_BARE(ENODEV, INNER->verbs_query(INNER, device, limits));
}

static int nvml_query(struct io *io, const struct nvml_request *request, struct gpu_reading *readings)
{
    return INNER->nvml_query(INNER, request, readings);
}

static int ethtool_query(struct io *io, const char *netdev, void *request)
{
    return UNLESS_BARE(EOPNOTSUPP, INNER->ethtool_query(INNER, netdev, request));
}

static int lldp_neighbors(struct io *io, unsigned wait_ms, struct byte_buffer *reply)
{
    return UNLESS_BARE(ENOENT, INNER->lldp_neighbors(INNER, wait_ms, reply));
}

static int mad_open(struct io *io, const char *device, unsigned port, void **channel)
{
    count_forbidden_access(rig_of(io), device);
    return UNLESS_BARE(EACCES, INNER->mad_open(INNER, device, port, channel));
}

static int mad_send(struct io *io, void *channel, const struct mad_address *to, const uint8_t *mad, size_t length,
                    unsigned timeout_ms, unsigned retries)
{
    return INNER->mad_send(INNER, channel, to, mad, length, timeout_ms, retries);
}

static int mad_receive(struct io *io, void *channel, unsigned wait_ms, struct mad_packet *packet)
{
    return INNER->mad_receive(INNER, channel, wait_ms, packet);
}

static void mad_close(struct io *io, void *channel)
{
    INNER->mad_close(INNER, channel);
}

struct rig *rig_open(const char *spec)
{
    struct rig *rig = NEW(struct rig);
    char text[256], error[256];

    rig->bare = !spec;
    rig->sim = sim_create(FORMAT(text, "%s,clock=manual", spec ? spec : "efa"), error, sizeof(error));
    if (!rig->sim)
        fail_msg("%s", error);
    rig->inner = sim_io(rig->sim);
    rig->io = (struct io){
        .simulated = true,
        .clock_is_manual = true,
        .now_ns = now_ns,
        .wall_ns = wall_ns,
        .sleep_until = sleep_until,
        .file_read = file_read,
        .file_list = file_list,
        .file_link = file_link,
        .user_name = user_name,
        .netlink_open = netlink_open,
        .netlink_send = netlink_send,
        .netlink_receive = netlink_receive,
        .netlink_close = netlink_close,
        .verbs_query = verbs_query,
        .nvml_query = nvml_query,
        .ethtool_query = ethtool_query,
        .lldp_neighbors = lldp_neighbors,
        .mad_open = mad_open,
        .mad_send = mad_send,
        .mad_receive = mad_receive,
        .mad_close = mad_close,
    };
    rig->settings = (struct settings){ .interval_ns = SECOND, .timeout_ns = 600 * SECOND, .host = "rig" };
    pthread_mutex_init(&rig->lock, NULL);
    backend_open(&rig->backend, &rig->io, &rig->settings);
    return rig;
}

void rig_close(struct rig *rig)
{
    snapshot_release(&rig->snapshot);
    for (size_t i = 0; i < RIG_MAX_SOURCES && rig->states[i]; i++) {
        all_sources[i]->release(rig->states[i]);
        free(rig->states[i]);
    }
    backend_close(&rig->backend);
    sim_destroy(rig->sim);
    name_map_free(&rig->settings.node_names);
    free(rig->settings.include.items);
    free(rig->settings.exclude.items);
    free(rig->files.items);
    free(rig);
}

struct rig_file *rig_write(struct rig *rig, const char *path, const char *text, ...)
{
    char full[256];
    va_list values;

    FORMAT(full, "%s%s", *path == '/' ? "" : "/sys/class/infiniband/", path);
    struct rig_file *file = file_at(rig, full);
    file = file ? file : LIST_PUSH(rig->files);
    FORMAT(file->path, "%s", full);
    va_start(values, text);
    vformat_into(file->text, sizeof(file->text), text, values);
    va_end(values);
    return file;
}

void rig_add_port(struct rig *rig, const char *device, const char *link_layer, const char *rate)
{
    char path[256];

    rig_write(rig, FORMAT(path, "%s/ports/1/state", device), "4: ACTIVE\n");
    rig_write(rig, FORMAT(path, "%s/ports/1/link_layer", device), "%s\n", link_layer);
    rig_write(rig, FORMAT(path, "%s/ports/1/rate", device), "%s\n", rate);
}

/* Tests of sources choose the instant of each poll themselves, so nothing is scheduled here. */
static void poll_sources(struct rig *rig, table_set wanted, bool thorough)
{
    uint64_t since_ns = io_now(&rig->io);
    struct demand demand = rig->demand;

    demand.live = wanted;
    demand.follow_ups |= (wanted & TABLE(FORWARDING)) != 0;
    for (size_t i = 0; all_sources[i]; i++) {
        const struct source *source = all_sources[i];
        struct source_poll poll = poll_create(&rig->backend, source, &demand, rig->settings.interval_ns);
        poll.thorough = thorough;
        poll.finish_ns = thorough ? poll.started_ns + rig->settings.timeout_ns : 0;
        rig->states[i] = rig->states[i] ? rig->states[i] : allocate(1, source->state_size);
        if (source->tables & wanted) {
            source->poll(rig->states[i], &poll);
            poll_report(&poll);
        }
    }
    backend_snapshot(&rig->backend, &rig->snapshot);
    rig->snapshot.at.since_ns = thorough ? since_ns : 0;
}

void rig_poll(struct rig *rig, table_set wanted)
{
    poll_sources(rig, wanted, false);
}

void rig_export(struct rig *rig, table_set wanted)
{
    poll_sources(rig, wanted, true);
}

void rig_step(struct rig *rig, table_set wanted, double seconds)
{
    sim_advance(rig->sim, (uint64_t)(seconds * (double)SECOND));
    rig_poll(rig, wanted);
}

static size_t find_rows(const struct rig *rig, enum table_id table, const char *expression, const void **first)
{
    const struct section *section = rig->snapshot.sections[table];
    struct filter filter;
    size_t count = 0;

    if (filter_parse(&filter, tables[table], expression))
        fail_msg("%s", filter.error);
    for (size_t i = section_count(section); i--;) {
        if (filter_matches(&filter, section_row(section, i), &rig->snapshot.at)) {
            *first = section_row(section, i);
            count++;
        }
    }
    return count;
}

size_t rig_count(const struct rig *rig, enum table_id table, const char *filter)
{
    const void *first;
    return find_rows(rig, table, filter, &first);
}

const void *rig_row(const struct rig *rig, enum table_id table, const char *filter)
{
    const void *first = NULL;

    if (!find_rows(rig, table, filter, &first))
        fail_msg("no row of %s matches '%s'", tables[table]->name, filter);
    return first;
}

struct value rig_value(const struct rig *rig, enum table_id table, const char *filter, const char *key)
{
    const struct field *field = table_field(tables[table], key);

    assert_non_null(field);
    return field_value(field, rig_row(rig, table, filter), &rig->snapshot.at);
}

const char *rig_text(struct value value)
{
    return value.type == VALUE_TEXT ? value.text : "(absent)";
}

bool rig_is_near(struct value value, double expected, double tolerance)
{
    bool near = value.type && fabs(value_number(value) - expected) <= tolerance * fabs(expected);

    if (!near)
        print_error("expected %.10g, got %.10g%s\n", expected, value_number(value), value.type ? "" : " (absent)");
    return near;
}
