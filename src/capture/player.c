#include "capture/player_state.h"
#include "capture/readings.h"
#include "capture/request_names.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static uint64_t now_ns(struct io *io)
{
    return answer_clock_read(&((struct player *)io)->clock);
}

struct player *player_of(struct io *io)
{
    return io->now_ns == now_ns ? (struct player *)io : NULL;
}

struct io_answer player_find(struct io *io, const char *request)
{
    struct player *player = (struct player *)io;
    bool in_poll;

    pthread_mutex_lock(&player->lock);
    struct io_answer answer = capture_find(player->capture, request, &in_poll);
    pthread_mutex_unlock(&player->lock);
    answer.at_ns = in_poll ? answer.at_ns : 0;
    return answer;
}

static void sleep_until(struct io *io, uint64_t until_ns)
{
    answer_clock_advance(&((struct player *)io)->clock, until_ns);
}

struct io_answer player_take(struct io *io, struct io_answer answer)
{
    sleep_until(io, answer.at_ns);
    return answer;
}

static void start_poll(struct io *io, unsigned round, const char *source)
{
    struct player *player = (struct player *)io;

    pthread_mutex_lock(&player->lock);
    answer_clock_set(&player->clock, capture_choose_poll(player->capture, round, source));
    pthread_mutex_unlock(&player->lock);
}

static uint64_t wall_ns(struct io *io)
{
    const struct capture_header *header = capture_header(((struct player *)io)->capture);
    return header->wall_ns + (now_ns(io) - header->start_ns);
}

/* Returns how many bytes it copied, or the error. */
static ssize_t copy_answer(struct io_answer answer, void *out, size_t size)
{
    if (answer.error)
        return answer.error;
    memcpy(out, answer.bytes, MIN(answer.length, size));
    return (ssize_t)MIN(answer.length, size);
}

static int copy_text(struct io_answer answer, char *out, size_t size)
{
    ssize_t length = copy_answer(answer, out, size - 1);

    out[MAX(length, 0)] = '\0';
    return (int)MIN(length, 0);
}

static ssize_t file_read(struct io *io, const char *path, uint64_t offset, char *buffer, size_t size)
{
    struct request_name name;
    return copy_answer(player_ask(io, name_file_read(&name, path, offset)), buffer, size);
}

static int file_list(struct io *io, const char *path, io_entry_fn *each, void *context)
{
    struct request_name name;
    struct io_answer answer = player_find(io, name_call(&name, "list", path));
    char entry[NAME_MAX + 1];

    for (size_t at = 0, length; !answer.error && at < answer.length; at += length + 1) {
        const uint8_t *slash = memchr(answer.bytes + at, '/', answer.length - at);
        length = slash ? (size_t)(slash - answer.bytes) - at : answer.length - at;
        if (length > NAME_MAX)
            continue;
        memcpy(entry, answer.bytes + at, length);
        entry[length] = '\0';
        if (*entry && strcmp(entry, ".") != 0 && strcmp(entry, "..") != 0)
            each(context, entry);
    }
    return player_take(io, answer).error;
}

static int file_link(struct io *io, const char *path, char *target, size_t size)
{
    struct request_name name;
    return copy_text(player_ask(io, name_call(&name, "link", path)), target, size);
}

static int user_name(struct io *io, uint32_t uid, char *user, size_t size)
{
    struct request_name name;
    return copy_text(player_ask(io, name_user(&name, uid)), user, size);
}

static int verbs_query(struct io *io, const char *device, struct verbs_limits *limits)
{
    struct request_name name;
    struct io_answer answer = player_ask(io, name_call(&name, "verbs", device));

    return answer.error ? answer.error : verbs_limits_decode(limits, answer.bytes, answer.length) ? 0 : -EBADMSG;
}

static int ethtool_query(struct io *io, const char *netdev, void *request)
{
    struct request_name name;
    struct io_answer answer = player_ask(io, name_ethtool(&name, netdev, request));
    ssize_t length = copy_answer(answer, request, ethtool_request_bytes(request));

    /* The counts in the answer must not promise more than it has. */
    return length < 0 ? (int)length : !length || ethtool_request_bytes(request) > (size_t)length ? -EBADMSG : 0;
}

static int lldp_neighbors(struct io *io, unsigned wait_ms, struct byte_buffer *reply)
{
    struct request_name name;
    struct io_answer answer = player_ask(io, name_call(&name, "lldp", "neighbors"));

    byte_buffer_add(reply, answer.bytes, answer.length);
    return answer.error;
}

static int nvml_query(struct io *io, const struct nvml_request *request, struct gpu_reading *readings)
{
    struct request_name name;
    int error = 0;

    for (size_t i = 0; i < request->count; i++) {
        struct io_answer answer = player_ask(io, name_call(&name, "nvml", request->addresses[i]));
        if (!answer.length || !gpu_reading_decode(&readings[i], answer.bytes, answer.length, now_ns(io)))
            FORMAT(readings[i].problem, "the capture has no reading of it");
        error = error ? error : answer.error;
    }
    return error;
}

struct player *player_open(struct capture *capture, const struct name_map *node_names)
{
    const struct capture_header *header = capture_header(capture);
    struct player *player = NEW(struct player);

    player->io = (struct io){ .simulated = header->simulated,
                              .is_for_capture = true,
                              .now_ns = now_ns,
                              .wall_ns = wall_ns,
                              .sleep_until = sleep_until,
                              .file_read = file_read,
                              .file_list = file_list,
                              .file_link = file_link,
                              .user_name = user_name,
                              .verbs_query = verbs_query,
                              .ethtool_query = ethtool_query,
                              .lldp_neighbors = lldp_neighbors,
                              .nvml_query = nvml_query };
    player_add_netlink(&player->io);
    player_add_mads(&player->io);
    player->capture = capture;
    player->settings = header->settings;
    player->settings.node_names = *node_names;
    pthread_mutex_init(&player->lock, NULL);
    answer_clock_set(&player->clock, header->start_ns);
    rounds_open(&player->rounds, &player->io, &player->settings, start_poll);
    return player;
}

struct io *player_io(struct player *player)
{
    return &player->io;
}

static void report_missing(struct player *player, const char *name, table_set explains, const char *reason)
{
    struct source_row report = { .name = name, .tables = explains };

    report.head = (struct row){ .read_ns = player->rounds.started_ns, .stale_ns = NEVER };
    source_say(&report, SOURCE_UNAVAILABLE, "%s", reason);
    backend_report(&player->rounds.backend, &report);
}

bool player_next(struct player *player, const struct demand *demand, struct snapshot *snapshot)
{
    struct rounds *rounds = &player->rounds;
    table_set of_fabric = fabric_source.tables | tables_flagged(TABLE_FABRIC);
    bool has_more = rounds->done <= capture_header(player->capture)->samples;

    if (!rounds->done)
        rounds_poll(rounds);
    if (has_more)
        rounds_poll(rounds);
    if (!player->settings.fabric && demand_tables(demand) & of_fabric)
        report_missing(player, fabric_source.name, fabric_source.tables, "the capture was made without --fabric");
    if (demand->focus.route_count)
        report_missing(player, "route", TABLE(HOPS), "rdmatop cannot read routes from a capture");
    answer_clock_set(&player->clock, capture_round_end(player->capture, rounds->done - 1));
    rounds_snapshot(rounds, snapshot);
    snapshot->captured = true;
    for (enum table_id table = 0; table < TABLE_COUNT && !(demand_tables(demand) & of_fabric); table++)
        if (of_fabric & TABLE_BIT(table))
            section_replace(&snapshot->sections[table], NULL);
    return has_more;
}

void player_close(struct player *player)
{
    rounds_close(&player->rounds);
    capture_free(player->capture);
    pthread_mutex_destroy(&player->lock);
    free(player);
}
