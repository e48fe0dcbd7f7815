/*
 * A simulated host and fabric, as an I/O backend. It answers with netlink messages, files under /sys and /proc, and MAD
 * bytes, so the real decoders run. Everything follows from the seed and the clock.
 */
#pragma once

#include "backend/io/io.h"

struct sim;

struct sim_scenario {
    const char *name, *summary;
};
/* The first is the default; the list ends with a NULL name. */
extern const struct sim_scenario sim_scenarios[];

/* `spec` is "[SCENARIO][,KEY=VALUE]...". Returns NULL, with one line in `error`, if it is wrong. */
struct sim *sim_create(const char *spec, char *error, size_t error_size);
void sim_destroy(struct sim *sim);
struct io *sim_io(struct sim *sim);
const char *sim_host_name(const struct sim *sim);

struct job_plan;
/*
 * Gives the job of a scenario that simulates one on all its hosts, the job's time at which the demo starts, and whether
 * QPs show their peers' addresses. Returns false for any other `spec`.
 */
bool sim_job_plan(const char *spec, struct job_plan *plan, double *shown_from_s, bool *has_addresses);

struct sim_adapter {
    uint64_t guid, switch_guid;
    const char *switch_name; /* lives as long as the simulator */
    uint16_t lid;
    uint8_t switch_port;
};
/* An adapter of any host of the fabric. Both numbers count from 0. */
struct sim_adapter sim_adapter_of(const struct sim *sim, unsigned host, unsigned rail);

/* Moves the clock of a simulator made with clock=manual. */
void sim_advance(struct sim *sim, uint64_t ns);

/* In the order of PortCountersExtended. */
enum sim_error {
    SIM_SYMBOL_ERRORS,
    SIM_LINK_RECOVERIES,
    SIM_LINK_DOWNED,
    SIM_RCV_ERRORS,
    SIM_RCV_REMOTE_ERRORS,
    SIM_RCV_RELAY_ERRORS,
    SIM_XMIT_DISCARDS,
    SIM_XMIT_CONSTRAINT_ERRORS,
    SIM_RCV_CONSTRAINT_ERRORS,
    SIM_LINK_INTEGRITY_ERRORS,
    SIM_BUFFER_OVERRUNS,
    SIM_VL15_DROPPED,
    SIM_ERROR_COUNT
};

enum sim_cause { SIM_SLOW_RECEIVER, SIM_MANY_SENDERS, SIM_OVERLOADED_LINK, SIM_DEGRADED_LINK, SIM_CAUSE_COUNT };

/* The sending end of the link at which congestion starts. */
struct sim_root {
    const char *node; /* lives as long as the simulator */
    uint64_t guid;
    unsigned port;
};
/* Starts lasting congestion at a link chosen by `seed`, away from other causes; -ENOENT if there is none. */
int sim_plant_cause(struct sim *sim, enum sim_cause cause, uint64_t seed, struct sim_root *root);

/* Each is planted at one end of a cable. */
enum sim_cable_fault {
    SIM_FAILING_BER,      /* its receiver has been over every limit for 6 hours, is now 12 times worse, and rising */
    SIM_WEAK_TRANSMITTER, /* its lane 1 sends 10 dB less */
    SIM_DIRTY_FIBRE,      /* it receives 10 dB less on every lane */
    SIM_HOT_MODULE,       /* 83 degrees, where the module's alarm is at 80 */
    SIM_BAD_LANE,         /* its lane 2 has always had a raw BER of 8e-6 */
    SIM_FLAP,             /* its receiver takes the link down once for a high BER, and the link is back at once */
    SIM_BAD_FAN,          /* fan 3 of its switch is too slow */
    SIM_SWAPPED_MODULE,   /* a healthy module with a new serial number; the counters go on */
    SIM_CLEARED_COUNTERS, /* another tool clears its bit error counters */
    SIM_REAL_LINK,        /* it has the values of a real, healthy 400G link */
};

/* What the simulator has been asked since its start. */
struct sim_statistics {
    uint64_t smp_mads, sa_mads, performance_mads, vendor_mads;
    uint64_t register_mads; /* those of `vendor_mads` that asked for a register */
    uint64_t side_effects;  /* Gets that cleared a counter, a peak or a latched flag */
    uint64_t refused_mads;  /* for a wrong key, retries included: each is a security trap on a real fabric */
    uint64_t file_reads, netlink_requests, verbs_queries;
    uint64_t driver_queries;                         /* calls into a driver that files and netlink would have caused */
    uint64_t firmware_commands;                      /* the same, but a port query on mlx5 InfiniBand costs five */
    uint64_t module_flags_cleared, kernel_log_lines; /* by reading a module: its flags, or one that is absent */
    size_t memory_bytes;                             /* allocated now, not counting replies that are queued */
};
struct sim_statistics sim_statistics(struct sim *sim);
