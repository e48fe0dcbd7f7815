/* What a scenario and its keys ask for. */
#pragma once

#include "sim/sim.h"

enum scenario {
    NDR,
    HUGE_TREE,
    IS3,
    OPA,
    ROCE,
    EFA,
    VFS,
    QPS,
    XDR,
    SECURED,
    HANG,
    STRAGGLER,
    CABLES,
    GPUS,
    SCENARIO_COUNT
};

/* These follow the order of each key's words. */
enum { LIMITS_NETLINK, LIMITS_ABSENT, LIMITS_ZERO };
enum { DEBUGFS_TODAY, DEBUGFS_OLD, DEBUGFS_FAILING, DEBUGFS_NONE };
enum { CONTEXT_PRESENT, CONTEXT_ABSENT, CONTEXT_FAILING, CONTEXT_SHIFTED };
enum { PMA_NORMAL, PMA_BUSY, PMA_REDIRECT, PMA_KEYED };
enum { SMP_OPEN, SMP_BARRED, SMP_KEYED };
enum { PKEY_FULL, PKEY_TENANT_FIRST, PKEY_LIMITED, PKEY_ALL_LIMITED };
enum { CABLE_HEALTHY, CABLE_FAILING_BER, CABLE_DIM, CABLE_HOT, CABLE_PULLED };
enum {
    REGISTERS_PRESENT,
    REGISTERS_ABSENT,
    REGISTERS_REFUSED,
    REGISTERS_KEYED,
    REGISTERS_MANAGED,
    REGISTERS_OLD,
    REGISTERS_TWIN
};
/* CABLES_ALL stands for those up to CABLES_CROSSED_RAILS. */
enum {
    CABLES_USUAL,
    CABLES_ALL,
    CABLES_BER,
    CABLES_WEAK_TRANSMITTER,
    CABLES_DIRTY_FIBRE,
    CABLES_HOT_MODULE,
    CABLES_BAD_LANE,
    CABLES_FLAP,
    CABLES_BAD_FAN,
    CABLES_CROSSED_RAILS,
    CABLES_SWAPPED_MODULE,
    CABLES_REAL_LINK
};
enum { QOS_LOSSLESS, QOS_ONE_LOSSY, QOS_ALL_LOSSY, QOS_UNMARKED };

/* In the scenario `gpus`, nothing uses this rail: the process on its GPU sends through the next one. */
enum { IDLE_RAIL = 6 };

struct scenario_spec {
    uint64_t freeze_ns;
    enum scenario scenario;
    unsigned rails;     /* adapters that each host has on the fabric; 0 without a fabric */
    unsigned job_fault; /* an enum job_fault, if a job is simulated on all hosts */
    bool frozen, has_cable_faults, has_gpu_faults;
    /* One member for each key; 0 is the usual behaviour. */
    unsigned seed, hosts, radix, qps, objects, sms, subnets, dead, limits, debugfs, pma, smp, pkey;
    unsigned qp_context;
    unsigned cables, registers;
    unsigned manual_clock, plain_user, container, sa_strict, needs_grh, smi_absent, narrow_counters, odd, churn, calm;
    unsigned cable, ethtool_is_old, qos, storm;
};

bool sim_spec_parse(struct scenario_spec *spec, const char *text, char *error, size_t error_size);
