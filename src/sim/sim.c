/* Creates the simulator, and provides its clocks and its lock. */
#include "base/clock.h"
#include "sim/fabric/mad.h"
#include "sim/host/file_tree.h"
#include "sim/host/netlink.h"
#include "sim/state.h"

#include <errno.h>
#include <stdlib.h>

#define MANUAL_START_NS (UPTIME_S * SECOND)
#define MANUAL_WALL_NS (1767225600 * SECOND) /* 2026-01-01 00:00 UTC */

static uint64_t now_ns(struct io *io)
{
    return io->clock_is_manual ? atomic_load(&sim_of(io)->manual_ns) : clock_read_ns(CLOCK_MONOTONIC);
}

static uint64_t wall_ns(struct io *io)
{
    return io->clock_is_manual ? now_ns(io) - MANUAL_START_NS + MANUAL_WALL_NS : clock_read_ns(CLOCK_REALTIME);
}

void sim_advance(struct sim *sim, uint64_t ns)
{
    atomic_fetch_add(&sim->manual_ns, ns);
}

void sim_wait_until(struct sim *sim, uint64_t until_ns)
{
    if (sim->io.clock_is_manual) {
        uint64_t seen_ns = atomic_load(&sim->manual_ns);
        while (seen_ns < until_ns && !atomic_compare_exchange_weak(&sim->manual_ns, &seen_ns, until_ns))
            continue;
        return;
    }
    struct timespec until = { (time_t)(until_ns / SECOND), (long)(until_ns % SECOND) };
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}

static void sleep_until(struct io *io, uint64_t until_ns)
{
    sim_wait_until(sim_of(io), until_ns);
}

struct sim *sim_enter(struct io *io)
{
    struct sim *sim = sim_of(io);
    pthread_mutex_lock(&sim->lock);
    sim->running_ns = now_ns(io) - sim->start_ns;
    sim->seconds = to_seconds(sim->spec.frozen ? sim->spec.freeze_ns : sim->running_ns);
    sim_traffic_catch_up(sim);
    sim_cable_faults_catch_up(sim);
    sim_managers_catch_up(sim);
    return sim;
}

void sim_leave(struct sim *sim)
{
    pthread_mutex_unlock(&sim->lock);
}

uint64_t sim_hash(const struct sim *sim, uint64_t subject, uint64_t turn)
{
    return hash_mix(hash_mix(subject ^ (uint64_t)sim->spec.seed << 32) + turn);
}

float sim_random_fraction(const struct sim *sim, uint64_t subject, uint64_t turn)
{
    return (float)(sim_hash(sim, subject, turn) >> 40) / (float)(1 << 24);
}

static const struct io io_calls = {
    .simulated = true,
    .now_ns = now_ns,
    .wall_ns = wall_ns,
    .sleep_until = sleep_until,
    .file_read = sim_file_read,
    .file_list = sim_file_list,
    .file_link = sim_file_link,
    .user_name = sim_user_name,
    .netlink_open = sim_netlink_open,
    .netlink_send = sim_netlink_send,
    .netlink_receive = sim_netlink_receive,
    .netlink_close = sim_netlink_close,
    .verbs_query = sim_verbs_query,
    .ethtool_query = sim_ethtool_query,
    .lldp_neighbors = sim_lldp_neighbors,
    .nvml_query = sim_nvml_query,
    .mad_open = sim_mad_open,
    .mad_send = sim_mad_send,
    .mad_receive = sim_mad_receive,
    .mad_close = sim_mad_close,
};

struct sim *sim_create(const char *spec, char *error, size_t error_size)
{
    struct sim *sim = NEW(struct sim);
    if (!sim_spec_parse(&sim->spec, spec, error, error_size) || !sim_fabric_build(sim, error, error_size)) {
        free(sim);
        return NULL;
    }
    sim_host_build(sim);
    pthread_mutex_init(&sim->lock, NULL);
    sim->io = io_calls;
    sim->io.clock_is_manual = sim->spec.manual_clock;
    atomic_init(&sim->manual_ns, MANUAL_START_NS);
    sim->start_ns = now_ns(&sim->io);
    return sim;
}

void sim_destroy(struct sim *sim)
{
    if (!sim)
        return;
    sim_fabric_free(&sim->fabric);
    free(sim->host.devices.items);
    free(sim->host.netdevs.items);
    pthread_mutex_destroy(&sim->lock);
    free(sim);
}

struct io *sim_io(struct sim *sim)
{
    return &sim->io;
}

const char *sim_host_name(const struct sim *sim)
{
    return LOCAL_HOST_NAME;
}

struct sim_statistics sim_statistics(struct sim *sim)
{
    sim_enter(&sim->io);
    struct sim_statistics statistics = sim->statistics;
    statistics.memory_bytes = sizeof(*sim) + sim_fabric_bytes(&sim->fabric) +
                              sim->host.devices.capacity * sizeof(struct device) +
                              sim->host.netdevs.capacity * sizeof(struct netdev);
    sim_leave(sim);
    return statistics;
}
