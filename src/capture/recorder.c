#include "capture/readings.h"
#include "capture/recorder_state.h"
#include "capture/redact.h"
#include "capture/request_names.h"

#include <stdlib.h>
#include <string.h>

/* With the lock held. Each line gets a time of its own, so that the file keeps the order of replies. */
static uint64_t stamp(struct recorder *recorder)
{
    uint64_t machine_ns = io_now(recorder->machine), clock_ns = recorder->clock.now_ns;

    recorder->last_ns = MAX(MAX(machine_ns, clock_ns), recorder->last_ns + 1);
    answer_clock_advance(&recorder->clock, recorder->last_ns);
    return recorder->last_ns;
}

uint64_t recorder_note_reply(struct recorder *recorder, const char *request, uint64_t sent_ns, int error,
                             struct byte_buffer *bytes)
{
    struct io_answer answer = { .error = MIN(error, 0),
                                .bytes = bytes ? bytes->items : NULL,
                                .length = bytes ? bytes->count : 0 };

    pthread_mutex_lock(&recorder->lock);
    answer.at_ns = stamp(recorder);
    answer.waited_ns = answer.at_ns - MIN(sent_ns, answer.at_ns);
    if (recorder->writer && !capture_writer_is_full(recorder->writer))
        capture_write_answer(recorder->writer, request, &answer);
    pthread_mutex_unlock(&recorder->lock);
    if (bytes)
        free(bytes->items);
    return answer.at_ns;
}

void recorder_note(struct recorder *recorder, const char *request, int error, struct byte_buffer *bytes)
{
    recorder_note_reply(recorder, request, NEVER, error, bytes);
}

static void start_poll(struct io *io, unsigned round, const char *source)
{
    struct recorder *recorder = recorder_of(io);

    pthread_mutex_lock(&recorder->lock);
    capture_write_poll(recorder->writer, round, source, stamp(recorder));
    pthread_mutex_unlock(&recorder->lock);
}

static uint64_t now_ns(struct io *io)
{
    return answer_clock_read(&recorder_of(io)->clock);
}

static uint64_t wall_ns(struct io *io)
{
    const struct capture_header *header = &recorder_of(io)->header;
    return header->wall_ns + (now_ns(io) - header->start_ns);
}

static void sleep_until(struct io *io, uint64_t until_ns)
{
    struct recorder *recorder = recorder_of(io);

    recorder->machine->sleep_until(recorder->machine, until_ns);
    answer_clock_advance(&recorder->clock, until_ns);
}

static ssize_t file_read(struct io *io, const char *path, uint64_t offset, char *buffer, size_t size)
{
    struct recorder *recorder = recorder_of(io);
    ssize_t length = recorder->machine->file_read(recorder->machine, path, offset, buffer, size);
    struct byte_buffer kept = { 0 };
    struct request_name name;

    if (length < 0 || redact_file(&kept, &recorder->header.settings, path, buffer, (size_t)length))
        recorder_note(recorder, name_file_read(&name, path, offset), (int)MIN(length, 0), &kept);
    return length;
}

struct listing {
    io_entry_fn *each;
    void *context;
    struct byte_buffer names;
};

/* No name holds a slash. */
static void take_entry(void *context, const char *name)
{
    struct listing *listing = context;

    byte_buffer_add(&listing->names, name, strlen(name));
    byte_buffer_add(&listing->names, "/", 1);
    listing->each(listing->context, name);
}

static int file_list(struct io *io, const char *path, io_entry_fn *each, void *context)
{
    struct recorder *recorder = recorder_of(io);
    struct listing listing = { .each = each, .context = context };
    int error = recorder->machine->file_list(recorder->machine, path, take_entry, &listing);
    struct request_name name;

    recorder_note(recorder, name_call(&name, "list", path), error, &listing.names);
    return error;
}

static int note_text(struct recorder *recorder, const char *request, int error, const char *text)
{
    struct byte_buffer kept = { 0 };

    byte_buffer_add(&kept, text, error ? 0 : strlen(text));
    recorder_note(recorder, request, error, &kept);
    return error;
}

static int file_link(struct io *io, const char *path, char *target, size_t size)
{
    struct recorder *recorder = recorder_of(io);
    int error = recorder->machine->file_link(recorder->machine, path, target, size);
    struct request_name name;

    return note_text(recorder, name_call(&name, "link", path), error, target);
}

static int user_name(struct io *io, uint32_t uid, char *user, size_t size)
{
    struct recorder *recorder = recorder_of(io);
    int error = recorder->machine->user_name(recorder->machine, uid, user, size);
    struct request_name name;

    return note_text(recorder, name_user(&name, uid), error, user);
}

static int verbs_query(struct io *io, const char *device, struct verbs_limits *limits)
{
    struct recorder *recorder = recorder_of(io);
    int error = recorder->machine->verbs_query(recorder->machine, device, limits);
    struct byte_buffer kept = { 0 };
    struct request_name name;

    if (!error)
        verbs_limits_encode(&kept, limits);
    recorder_note(recorder, name_call(&name, "verbs", device), error, &kept);
    return error;
}

static int ethtool_query(struct io *io, const char *netdev, void *request)
{
    struct recorder *recorder = recorder_of(io);
    size_t asked = ethtool_request_bytes(request);
    struct byte_buffer kept = { 0 };
    struct request_name name;

    name_ethtool(&name, netdev, request);
    int error = recorder->machine->ethtool_query(recorder->machine, netdev, request);
    /* The kernel may have filled less than was asked for. */
    if (!error && asked)
        redact_ethtool(&kept, request, MIN(asked, ethtool_request_bytes(request)));
    if (asked)
        recorder_note(recorder, name.text, error, &kept);
    return error;
}

static int lldp_neighbors(struct io *io, unsigned wait_ms, struct byte_buffer *reply)
{
    struct recorder *recorder = recorder_of(io);
    size_t start = reply->count;
    int error = recorder->machine->lldp_neighbors(recorder->machine, wait_ms, reply);
    struct byte_buffer kept = { 0 };
    struct request_name name;

    if (!error && reply->count > start)
        redact_lldp(&kept, (const char *)reply->items + start, reply->count - start);
    recorder_note(recorder, name_call(&name, "lldp", "neighbors"), error, &kept);
    return error;
}

static int nvml_query(struct io *io, const struct nvml_request *request, struct gpu_reading *readings)
{
    struct recorder *recorder = recorder_of(io);
    int error = recorder->machine->nvml_query(recorder->machine, request, readings);
    struct request_name name;

    for (size_t i = 0; i < request->count; i++) {
        struct byte_buffer kept = { 0 };
        gpu_reading_encode(&kept, &readings[i]);
        recorder_note(recorder, name_call(&name, "nvml", request->addresses[i]), error, &kept);
    }
    return error;
}

struct recorder *recorder_open(struct io *machine, const struct settings *settings, unsigned samples)
{
    struct recorder *recorder = NEW(struct recorder);

    recorder->io = (struct io){ .simulated = machine->simulated,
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
    recorder_add_channels(&recorder->io);
    recorder->machine = machine;
    recorder->header = (struct capture_header){ .version = RDMATOP_VERSION,
                                                .settings = *settings,
                                                .simulated = machine->simulated,
                                                .samples = samples,
                                                .start_ns = io_now(machine),
                                                .wall_ns = io_wall(machine) };
    /* The file does not store these settings. With them, its snapshots would differ from what decoding gives. */
    recorder->header.settings.node_names = (struct name_map){ 0 };
    recorder->header.settings.stall_lowered_by = 0;
    pthread_mutex_init(&recorder->lock, NULL);
    answer_clock_set(&recorder->clock, recorder->header.start_ns);
    recorder->writer = capture_writer_create(&recorder->header);
    rounds_open(&recorder->rounds, &recorder->io, &recorder->header.settings, start_poll);
    return recorder;
}

bool recorder_next(struct recorder *recorder, struct snapshot *snapshot)
{
    if (!recorder->rounds.done)
        rounds_poll(&recorder->rounds);
    sleep_until(&recorder->io, recorder->clock.now_ns + recorder->header.settings.interval_ns);
    rounds_poll(&recorder->rounds);
    rounds_snapshot(&recorder->rounds, snapshot);
    pthread_mutex_lock(&recorder->lock);
    bool has_room = !capture_writer_is_full(recorder->writer);
    pthread_mutex_unlock(&recorder->lock);
    return has_room;
}

bool recorder_add_snapshot(struct recorder *recorder, const struct snapshot *snapshot)
{
    pthread_mutex_lock(&recorder->lock);
    capture_write_snapshot(recorder->writer, snapshot);
    bool has_room = !capture_writer_is_full(recorder->writer);
    pthread_mutex_unlock(&recorder->lock);
    return has_room;
}

struct byte_buffer recorder_finish(struct recorder *recorder)
{
    pthread_mutex_lock(&recorder->lock);
    struct byte_buffer file = capture_writer_finish(recorder->writer);
    recorder->writer = NULL;
    pthread_mutex_unlock(&recorder->lock);
    return file;
}

void recorder_close(struct recorder *recorder)
{
    rounds_close(&recorder->rounds);
    pthread_mutex_destroy(&recorder->lock);
    free(recorder);
}
