/* The source of GPUs' load, links and processes. It asks their drivers, so nothing starts it but a request. */
#include "backend/device/pci.h"
#include "backend/gpu/amdgpu.h"
#include "backend/gpu/gpu_list.h"
#include "backend/gpu/gpu_platform.h"
#include "backend/host/procfs.h"
#include "backend/source.h"
#include "base/backoff.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define LIST_PERIOD (60 * SECOND)
/* Without persistence mode, NVML takes seconds to start. */
#define LONGEST_NVML_WAIT (20 * SECOND)
#define PAUSE_AFTER_A_HANG (60 * SECOND)

struct gpu_history {
    const char *address;
    uint64_t read_ns;
    struct counter errors;
    struct gpu_link_row links[GPU_MAX_LINKS];
};

struct activity_state {
    gpu_list gpus;
    LIST(struct gpu_history) histories;
    uint64_t listed_ns, hung_ns;
};

struct activity_rows {
    struct section *activity, *links, *processes;
    struct process_cache owners;
};

static struct gpu_history *history_of(struct activity_state *state, const char *address)
{
    LIST_EACH (history, state->histories)
        if (history->address == address)
            return history;
    struct gpu_history *fresh = LIST_PUSH(state->histories);
    fresh->address = address;
    return fresh;
}

static void advance(struct counter *counter, uint64_t raw, uint64_t elapsed_ns)
{
    if (raw == GPU_UNKNOWN)
        *counter = (struct counter){ 0 };
    else
        counter_advance(counter, raw, 64, elapsed_ns);
}

static void advance_link(struct gpu_link_row *row, const struct gpu_link_reading *link, uint64_t elapsed_ns)
{
    if (row->link != link->number)
        *row = (struct gpu_link_row){ 0 };
    ROW_SET(row, link, (uint32_t)link->number);
    advance(&row->tx_bytes, link->tx_bytes, elapsed_ns);
    advance(&row->rx_bytes, link->rx_bytes, elapsed_ns);
    advance(&row->errors, link->errors, elapsed_ns);
    advance(&row->replays, link->replays, elapsed_ns);
    advance(&row->recoveries, link->recoveries, elapsed_ns);
    row->state = link->state <= GPU_LINK_ASLEEP - GPU_LINK_DOWN ? (uint8_t)(GPU_LINK_DOWN + link->state) : 0;
    /* AMD's firmware has been seen to call a working link down. */
    if (counter_moving(&row->tx_bytes) && counter_moving(&row->rx_bytes))
        row->state = GPU_LINK_UP;
    row->peer = name_from_bytes(link->peer, sizeof(link->peer));
    ROW_FORGET(row, rate_bps);
    if (link->rate_bps && link->rate_bps != GPU_UNKNOWN)
        ROW_SET(row, rate_bps, link->rate_bps);
}

static void add_processes(struct activity_rows *rows, const struct gpu_activity_row *gpu,
                          const struct gpu_reading *reading)
{
    size_t count = MIN(reading->process_count, GPU_MAX_PROCESSES);

    for (size_t i = 0; i < count; i++) {
        /* A process may be on several partitions of one GPU. One in another pid namespace has no id here. */
        bool is_new = reading->pids[i];
        for (size_t before = 0; before < i; before++)
            is_new &= reading->pids[before] != reading->pids[i];
        if (!is_new)
            continue;
        const struct process *process = process_of_thread(&rows->owners, reading->pids[i]);
        struct gpu_process_row *row = section_add(rows->processes);
        *row = (struct gpu_process_row){ .head = { .read_ns = gpu->head.read_ns, .stale_ns = gpu->head.stale_ns },
                                         .gpu = gpu->gpu,
                                         .comm = process->row.comm,
                                         .job = process->row.job };
        ROW_SET(row, gpu_index, gpu->gpu_index);
        ROW_SET(row, pid, reading->pids[i]);
        ROW_COPY(row, busy_ratio, gpu, busy_ratio);
    }
}

static void add_rows(struct activity_rows *rows, struct gpu_history *history, const struct gpu_row *gpu,
                     const struct gpu_reading *reading, const struct source_poll *poll)
{
    uint64_t elapsed_ns = history->read_ns ? reading->read_ns - history->read_ns : 0;
    struct gpu_activity_row sum = { .gpu = gpu->pci_address };
    uint32_t count = MIN(reading->link_count, GPU_MAX_LINKS), up = 0, with_state = 0;

    history->read_ns = reading->read_ns;
    row_stamp(&sum.head, poll_now(poll), poll->period_ns);
    ROW_SET(&sum, gpu_index, gpu->index);
    if (reading->busy_percent <= 100)
        ROW_SET(&sum, busy_ratio, (float)reading->busy_percent / 100);
    advance(&history->errors, reading->errors, elapsed_ns);
    sum.errors = history->errors;
    for (uint32_t i = 0; i < count; i++) {
        struct gpu_link_row *link = &history->links[i];
        advance_link(link, &reading->links[i], elapsed_ns);
        link->gpu = gpu->pci_address;
        link->kind = sum.link_kind = gpu->vendor == GPU_AMD ? GPU_LINK_XGMI : GPU_LINK_NVLINK;
        ROW_SET(link, gpu_index, gpu->index);
        row_stamp(&link->head, sum.head.read_ns, poll->period_ns);
        section_add_copy(rows->links, link);
        counter_add(&sum.tx_bytes, &link->tx_bytes);
        counter_add(&sum.rx_bytes, &link->rx_bytes);
        counter_add(&sum.errors, &link->errors);
        up += link->state >= GPU_LINK_UP;
        with_state += link->state != 0;
    }
    memset(history->links + count, 0, (GPU_MAX_LINKS - count) * sizeof(*history->links));
    if (count)
        ROW_SET(&sum, links, count);
    if (count && with_state == count)
        ROW_SET(&sum, links_up, up);
    section_add_copy(rows->activity, &sum);
    if (poll->wanted & TABLE(GPU_PROCESSES))
        add_processes(rows, &sum, reading);
}

static const char *nvml_failure(int error)
{
    return error == -ETIMEDOUT || error == -EBUSY ? "NVML does not answer, so the driver may be hung; see dmesg"
           : error == -EPIPE                      ? "NVML crashed"
                                                  : "the process that reads NVML could not be started";
}

static void read_nvidia(struct activity_state *state, struct source_poll *poll, const char *const *addresses,
                        size_t count, struct gpu_reading *readings)
{
    struct io *io = poll->backend->io;
    /* An export reads twice, for its rates, and must still end within its time. */
    struct nvml_request request = { .addresses = addresses,
                                    .count = count,
                                    .timeout_ns = MIN(poll->backend->settings->timeout_ns / 2, LONGEST_NVML_WAIT),
                                    .cancelled = poll->cancelled };
    bool may_ask = period_due(state->hung_ns, PAUSE_AFTER_A_HANG, poll->started_ns);
    int error = may_ask ? io->nvml_query(io, &request, readings) : -ETIMEDOUT;

    if (may_ask && error == -ETIMEDOUT)
        state->hung_ns = poll_now(poll);
    for (size_t i = 0; error && i < count; i++)
        if (!readings[i].read_ns && !*readings[i].problem)
            FORMAT(readings[i].problem, "%s", nvml_failure(error));
}

/* `readings` has one for each GPU. NVML gets all of NVIDIA's in one request. */
static void read_gpus(struct activity_state *state, struct source_poll *poll, struct gpu_reading *readings)
{
    const struct backend *backend = poll->backend;
    const char **addresses = allocate(state->gpus.count, sizeof(*addresses));
    bool *is_asked = allocate(state->gpus.count, sizeof(*is_asked));
    size_t asked = 0;
    char folder[PATH_SIZE];

    for (size_t i = 0; i < state->gpus.count; i++) {
        const struct gpu_row *gpu = &state->gpus.items[i];
        if (pci_is_suspended(backend->io, FORMAT(folder, "%s/bus/pci/devices/%s", backend->sysfs, gpu->pci_address)))
            FORMAT(readings[i].problem, "it is suspended, and reading it would wake it");
        else if (gpu->vendor == GPU_AMD)
            amdgpu_read(backend, gpu->pci_address, &readings[i]);
        /* Left to itself, NVML would load the kernel module. */
        else if ((is_asked[i] = nvidia_driver_has(backend, gpu->pci_address)))
            addresses[asked++] = gpu->pci_address;
        else
            FORMAT(readings[i].problem, "NVIDIA's driver does not list it in %s/driver/nvidia/gpus", backend->procfs);
    }
    struct gpu_reading *answers = allocate(asked + 1, sizeof(*answers));
    if (asked)
        read_nvidia(state, poll, addresses, asked, answers);
    for (size_t i = 0, next = 0; i < state->gpus.count; i++)
        if (is_asked[i])
            readings[i] = answers[next++];
    free(answers);
    free(is_asked);
    free(addresses);
}

static void report_problems(struct source_poll *poll, const gpu_list *gpus, const struct gpu_reading *readings)
{
    const struct gpu_row *first = NULL;
    char problem[sizeof(readings->problem)], others[32] = "";
    size_t count = 0;

    for (size_t i = 0; i < gpus->count; i++) {
        if (*readings[i].problem && !count++) {
            first = &gpus->items[i];
            text_clean(problem, sizeof(problem), readings[i].problem, sizeof(readings[i].problem));
        }
    }
    if (count > 1)
        FORMAT(others, " and %zu more", count - 1);
    if (first)
        source_say(&poll->report, SOURCE_UNAVAILABLE, "GPU %u%s: %s", first->index, others, problem);
}

static void poll_activity(void *context, struct source_poll *poll)
{
    struct activity_state *state = context;
    const struct backend *backend = poll->backend;
    struct activity_rows rows = { .activity = section_create(TABLE_GPU_ACTIVITY, 0),
                                  .links = section_create(TABLE_GPU_LINKS, 0),
                                  .processes = section_create(TABLE_GPU_PROCESSES, 0),
                                  .owners.backend = backend };

    if (period_due(state->listed_ns, LIST_PERIOD, poll->started_ns)) {
        pci_entry_list bus = pci_bus_list(backend, LIST_PERIOD);
        free(state->gpus.items);
        state->gpus = gpus_on_bus(backend, &bus);
        state->listed_ns = poll->started_ns;
        free(bus.items);
    }
    if (state->gpus.count) {
        struct gpu_reading *readings = allocate(state->gpus.count, sizeof(*readings));
        read_gpus(state, poll, readings);
        poll_set_cost(poll, poll_now(poll) - poll->started_ns);
        for (size_t i = 0; i < state->gpus.count; i++)
            if (readings[i].read_ns)
                add_rows(&rows, history_of(state, state->gpus.items[i].pci_address), &state->gpus.items[i],
                         &readings[i], poll);
        report_problems(poll, &state->gpus, readings);
        free(readings);
    }
    process_cache_free(&rows.owners);
    struct section *made[] = { rows.links, rows.processes, rows.activity };
    for (size_t i = 0; i < ARRAY_LEN(made); i++) {
        if (poll->wanted & TABLE_BIT(made[i]->table))
            store_publish(backend->store, made[i]->table, made[i]);
        else
            section_release(made[i]);
    }
}

static void release_activity(void *context)
{
    struct activity_state *state = context;

    free(state->gpus.items);
    free(state->histories.items);
}

const struct source gpu_activity_source = {
    .name = "gpu_activity",
    .tables = GPU_ACTIVITY_TABLES,
    /* The helper is attached to the GPUs for at most this share of the time. */
    .live_share = 0.2,
    .background_share = 0.02,
    .background_period_ns = 10 * SECOND,
    .resets_when_idle = true,
    .state_size = sizeof(struct activity_state),
    .poll = poll_activity,
    .release = release_activity,
};
