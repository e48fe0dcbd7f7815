/* Processes and their RDMA objects. No object is stored: each follows from its group, its index and the seed. */
#include "sim/state.h"

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
#define SLURM_JOB(id) "/system.slice/slurmstepd.scope/job_" #id "/step_0/user/task_0"
#define POD \
    "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod7f3c2a10_5b1e_4d8a_9c47_2e6f0b8d1a35.slice/" \
    "cri-containerd-4be1c0a97d2f48e3b5a6c7d8e9f00112233445566778899aabbccddeeff01234.scope"

enum { IDS_PER_GROUP = 512, PIDS_PER_PROCESS = 8, PSN_MASK = 0xffffff, USUAL_MAX_QP = 8192 };
/* Sorted so that cgroups with a common prefix are adjacent. */
enum { TRAINER, SOLVER, BENCHMARK, STORAGE, SERVER, CHURNER, FORMULA };

const struct program sim_programs[] = {
    [TRAINER] = { "python3", "nccl-proxy", "python3 -u train.py --config llm-70b.yaml --token=s3cr3t-argument",
                  SLURM_JOB(48213), .pid = 41200, .uid = 1001, .one_per_adapter = true, .polls = true },
    [SOLVER] = { "gmx_mpi", "ucx-progress", "gmx_mpi mdrun -deffnm membrane", SLURM_JOB(48377), .pid = 52310,
                 .polls = true, .uid = 1002 },
    [BENCHMARK] = { "all_reduce_perf", "nccl-proxy", "all_reduce_perf -b 1G -e 8G", SLURM_JOB(48402), .pid = 60400,
                    .polls = true, .uid = 1003, .schedule = { .first_s = 20, .on_s = 35, .period_s = 65 } },
    [SERVER] = { "vllm", "kv-transfer", "vllm serve /models/chat --port 8000", POD, .pid = 23877, .uid = 1000,
                 .memlock_bytes = 192 * GIB, .cgroup_objects = 2000 },
    [STORAGE] = { "daos_agent", "daos-progress", "/usr/bin/daos_agent start", "/system.slice/daos_agent.service",
                  .pid = 2114, .memlock_bytes = 8 * MIB, .can_lock_memory = true },
    [CHURNER] = { "qp-churn", "qp-churn", "qp-churn", "/user.slice/churn.scope", .pid = 7001, .uid = 1002 },
    [FORMULA] = { "=cmd()", "a) b (c", "=cmd()", "/user.slice/odd.scope", .pid = 6660, .uid = 1003 },
};
const size_t sim_program_count = ARRAY_LEN(sim_programs);

/* What a group needs of a device or of the scenario. */
enum {
    QP0 = 1 << 0,
    QP1 = 1 << 1,
    FABRIC = 1 << 2,
    MLX5 = 1 << 3,
    SRD = 1 << 4,
    ADAPTER = 1 << 5,
    BUSY_VF = 1 << 6,
    FAULTS = 1 << 7,
    FREE_TOTAL = 1 << 8, /* no `qps=` fixes the number of QPs */
    CHURN = 1 << 9,
    ODD = 1 << 10,
    RELIABLE = ADAPTER | QP1,
};

#define BY(name) .program = (&sim_programs[name])
#define QPS_OF(type, state, count) .qp_type = (type), .qp_state = (state), .counts[KIND_QP] = (count)
#define WITH(pds, cqs, mrs) .counts[KIND_PD] = (pds), .counts[KIND_CQ] = (cqs), .counts[KIND_MR] = (mrs)
#define CONTEXT .counts[KIND_CTX] = 1
#define ON(first, count) .first_adapter = (first), .adapters = (count)

/* The first two groups hold QP 0 and QP 1. The last may exceed IDS_PER_GROUP, and gets the rest of `qps=`. */
static const struct object_group groups[] = {
    { .module = "ib_core", .needs = QP0, QPS_OF(QP_SMI, QP_RTS, 1), .mtu_bytes = 256 },
    { .module = "ib_core", .needs = QP1, QPS_OF(QP_GSI, QP_RTS, 1), WITH(1, 1, 0), .mtu_bytes = 256 },
    { .module = "mlx5_ib", .needs = MLX5, QPS_OF(QP_DRIVER, QP_RTS, 1), WITH(2, 2, 0), .subtype = "REG_UMR" },
    { .module = "ib_ipoib", .needs = FABRIC | QP1, QPS_OF(QP_UD, QP_RTS, 1), WITH(1, 2, 0) },
    { BY(CHURNER), .needs = RELIABLE | CHURN, QPS_OF(QP_RC, QP_RTS, 64), WITH(1, 1, 0), CONTEXT },
    { BY(TRAINER), .needs = ADAPTER, QPS_OF(QP_UD, QP_RTS, 2), WITH(2, 4, 8), CONTEXT, .mr_bytes = 2 * MIB },
    { BY(TRAINER), .needs = RELIABLE, QPS_OF(QP_RC, QP_RTS, 192), WITH(1, 96, 420), .mr_bytes = 16 * MIB,
      .active_every = 2, .by_thread = true },
    { BY(TRAINER), .needs = SRD, QPS_OF(QP_DRIVER, QP_RTS, 48), WITH(1, 48, 420), .mr_bytes = 16 * MIB,
      .by_thread = true },
    { .module = "nvme_rdma",
      .needs = RELIABLE,
      ON(1, 1),
      QPS_OF(QP_RC, QP_RTS, 17),
      WITH(1, 17, 256),
      .counts[KIND_CM_ID] = 17,
      .mr_bytes = 4096,
      .active_every = 8,
      .service_port = 4420 },
    { BY(SOLVER), .needs = RELIABLE, ON(2, 2), QPS_OF(QP_RC, QP_RTS, 24), WITH(1, 12, 310), CONTEXT,
      .counts[KIND_SRQ] = 6, .mr_bytes = 4 * MIB, .mtu_bytes = 2048, .active_every = 3, .is_counted = true },
    { BY(SOLVER), .needs = ADAPTER | MLX5, ON(2, 2), QPS_OF(QP_DRIVER, QP_RTS, 16), WITH(1, 2, 0), .subtype = "DCI" },
    { BY(SOLVER), .needs = RELIABLE, ON(2, 2), QPS_OF(QP_UC, QP_RTS, 8), WITH(1, 2, 0), .mtu_bytes = 1024 },
    { BY(SOLVER), .needs = RELIABLE | FAULTS, ON(3, 1), QPS_OF(QP_RC, QP_ERR, 5), WITH(1, 1, 0), .mtu_bytes = 2048 },
    { BY(SERVER), .needs = RELIABLE, ON(7, 1), QPS_OF(QP_RC, QP_RTS, 96), WITH(2, 48, 33), CONTEXT,
      .mr_bytes = 64 * MIB, .first_mr_bytes = 95 * GIB, .active_every = 4, .by_thread = true },
    { BY(SERVER), .needs = BUSY_VF, QPS_OF(QP_RC, QP_RTS, 4), WITH(1, 2, 2), CONTEXT, .mr_bytes = 8 * MIB,
      .active_every = 1 },
    { BY(BENCHMARK), .needs = RELIABLE | FREE_TOTAL, ON(4, 2), QPS_OF(QP_RC, QP_RTS, 320), WITH(1, 160, 64), CONTEXT,
      .mr_bytes = 128 * MIB, .active_every = 8 },
    { BY(FORMULA), .needs = ADAPTER | ODD, ON(0, 1), QPS_OF(QP_UD, QP_INIT, 1), WITH(1, 1, 0), CONTEXT },
    { BY(STORAGE), .needs = RELIABLE, ON(0, 1), QPS_OF(QP_RC, QP_RTS, 2400), WITH(4, 640, 1800), CONTEXT,
      .counts[KIND_SRQ] = 32, .counts[KIND_CM_ID] = 240, .mr_bytes = MIB, .active_every = 64, .service_port = 31416,
      .is_mixed = true },
};
enum { GROUP_COUNT = ARRAY_LEN(groups), LAST_GROUP = GROUP_COUNT - 1 };
_Static_assert(ARRAY_LEN(groups) <= MAX_GROUPS, "a device keeps counts for every role");

static bool is_idle_rail(const struct sim *sim, unsigned adapter)
{
    return sim->spec.has_gpu_faults && adapter == IDLE_RAIL;
}

static unsigned traits_of(const struct sim *sim, const struct device *device)
{
    const struct scenario_spec *spec = &sim->spec;
    if (device->is_smi)
        return QP0;
    unsigned traits = device->chip->driver == DRIVER_EFA ? SRD : QP1;
    traits |= (sim_device_has_qp0(device) ? QP0 : 0) | (device->node ? FABRIC : 0);
    traits |= (spec->calm ? 0 : FAULTS) | (spec->qps ? 0 : FREE_TOTAL);
    traits |= (spec->churn ? CHURN : 0) | (spec->odd ? ODD : 0) | (device->chip->driver == DRIVER_MLX5 ? MLX5 : 0);
    return traits | (!device_is_vf(device) ? ADAPTER : device->peak_bytes_per_s > 0 ? BUSY_VF : 0);
}

static bool group_applies(const struct sim *sim, const struct object_group *group, const struct device *device)
{
    unsigned count = sim->host.adapter_count;
    unsigned from_first = (device->position + count - group->first_adapter % count) % count;
    if (group->program && is_idle_rail(sim, device->position))
        return false;
    return !(group->needs & ~traits_of(sim, device)) && (!group->adapters || from_first < group->adapters);
}

/* Divides `qps=` evenly among the adapters. Groups are filled in order, and the last gets the rest. */
static void fit_qp_total(const struct sim *sim, struct device *device)
{
    unsigned adapters = sim->host.adapter_count;
    uint32_t left = device->position >= adapters ? 0 : (sim->spec.qps + adapters - 1 - device->position) / adapters;
    while (device->limits[KIND_QP] < 2 * left)
        device->limits[KIND_QP] *= 2;
    for (unsigned i = 0; i < GROUP_COUNT; i++) {
        uint32_t *held = device->held[i];
        held[KIND_QP] = i == LAST_GROUP ? left : MIN(held[KIND_QP], left);
        held[KIND_CM_ID] = MIN(held[KIND_CM_ID], held[KIND_QP]);
        left -= held[KIND_QP];
    }
    for (enum kind kind = 0; kind < KIND_COUNT && device->held[LAST_GROUP][KIND_QP]; kind++)
        if (kind == KIND_CTX || kind == KIND_PD || kind == KIND_CQ)
            device->held[LAST_GROUP][kind] = sim_at_most(sim, groups[LAST_GROUP].counts[kind]);
}

void sim_workload_create(struct sim *sim, struct device *device)
{
    static const uint32_t limits[KIND_COUNT] = {
        [KIND_PD] = 1024, [KIND_CQ] = 4096, [KIND_QP] = USUAL_MAX_QP, [KIND_MR] = 16384, [KIND_SRQ] = 512,
    };
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        device->limits[kind] = kind == KIND_SRQ && device->chip->driver == DRIVER_EFA ? 0 : limits[kind];
        for (unsigned i = 0; i < GROUP_COUNT; i++)
            device->held[i][kind] =
                group_applies(sim, &groups[i], device) ? sim_at_most(sim, groups[i].counts[kind]) : 0;
    }
    if (sim->spec.qps)
        fit_qp_total(sim, device);
    for (unsigned i = 0; i < GROUP_COUNT; i++) {
        uint32_t qps = device->held[i][KIND_QP], every = groups[i].active_every;
        device->active_qps += every ? (qps + every - 1) / every : 0;
        device->has_counter_set |= groups[i].is_counted && qps && device->chip->driver == DRIVER_MLX5 &&
                                   device->position == groups[i].first_adapter % sim->host.adapter_count;
    }
}

uint32_t sim_program_pid(const struct sim *sim, const struct program *program, unsigned adapter)
{
    if (!schedule_is_on(program->schedule, sim->seconds))
        return 0;
    unsigned rank = program->one_per_adapter ? adapter : (unsigned)schedule_periods(program->schedule, sim->seconds);
    return program->pid + rank * PIDS_PER_PROCESS;
}

uint32_t sim_gpu_pid(const struct sim *sim, unsigned adapter)
{
    return sim_program_pid(sim, &sim_programs[is_idle_rail(sim, adapter) ? SERVER : TRAINER], adapter);
}

static uint32_t held_now(const struct sim *sim, const struct device *device, unsigned group, enum kind kind)
{
    uint32_t count = device->held[group][kind];
    if (!count || (groups[group].program && !schedule_is_on(groups[group].program->schedule, sim->seconds)))
        return 0;
    if (kind == KIND_QP && groups[group].needs & CHURN)
        return 1 + (uint32_t)(sim_hash(sim, device->guid, device->churn_steps) % count);
    return count;
}

uint32_t sim_object_count(const struct sim *sim, const struct device *device, enum kind kind, bool with_driver_qps)
{
    uint32_t count = 0;
    for (unsigned i = 0; i < GROUP_COUNT; i++)
        if (kind != KIND_QP || with_driver_qps || groups[i].qp_type != QP_DRIVER)
            count += held_now(sim, device, i, kind);
    return count;
}

static struct object make_object(const struct sim *sim, const struct device *device, unsigned position, unsigned index)
{
    const struct object_group *group = &groups[position];
    uint32_t first_id = position <= QP_GSI ? position : (position - 1) * IDS_PER_GROUP;
    uint32_t pid = group->program ? sim_program_pid(sim, group->program, device->position) : 0;
    return (struct object){ group, index, first_id + index, first_id, pid + (group->by_thread ? THREAD_OFFSET : 0) };
}

bool sim_object_at(const struct sim *sim, const struct device *device, enum kind kind, size_t ordinal,
                   struct object *object)
{
    for (unsigned i = 0; i < GROUP_COUNT; i++) {
        uint32_t count = held_now(sim, device, i, kind);
        if (ordinal < count) {
            *object = make_object(sim, device, i, (unsigned)ordinal);
            return true;
        }
        ordinal -= count;
    }
    return false;
}

bool sim_qp_numbered(const struct sim *sim, const struct device *device, uint32_t qpn, struct object *object)
{
    unsigned position = qpn <= QP_GSI ? qpn : MIN(qpn / IDS_PER_GROUP + 1, LAST_GROUP);
    uint32_t index = qpn - make_object(sim, device, position, 0).first_id;
    *object = make_object(sim, device, position, index);
    return index < held_now(sim, device, position, KIND_QP);
}

uint32_t sim_object_context(const struct sim *sim, const struct device *device, const struct object *object)
{
    unsigned position = (unsigned)(object->group - groups);
    while (position > 0 && !device->held[position][KIND_CTX])
        position--;
    return make_object(sim, device, position, 0).id;
}

/* The adapter on the same rail of one of the following hosts. */
static uint16_t peer_lid(const struct sim *sim, const struct device *device, unsigned peer)
{
    if (!device->node)
        return 0;
    unsigned hosts = sim->spec.hosts, own = (device->node->lid - 1U) % hosts;
    return (uint16_t)(device->node->lid - own + (own + 1 + peer % (hosts - 1)) % hosts);
}

struct qp sim_qp_query(const struct sim *sim, const struct device *device, const struct object *object)
{
    static const uint8_t unready_states[] = { QP_RESET, QP_INIT, QP_RTR, QP_RTR };
    const struct object_group *group = object->group;
    uint64_t noise = sim_hash(sim, device->guid, object->id);
    bool is_active = group->active_every && object->index % group->active_every == 0;
    struct qp qp = { .type = group->qp_type, .state = group->qp_state };
    qp.is_connected = qp.type == QP_RC || qp.type == QP_UC;
    if (group->is_mixed && !is_active && object->index >= group->counts[KIND_CM_ID] && noise % 16 == 0)
        qp.state = unready_states[noise / 16 % ARRAY_LEN(unready_states)];
    qp.has_port = qp.state != QP_RESET;
    if (qp.state < QP_RTR)
        return qp;

    qp.mtu_bytes = qp.is_connected ? device->mtu_bytes : 4096;
    if (group->mtu_bytes)
        qp.mtu_bytes = MIN(qp.mtu_bytes, group->mtu_bytes);
    else if (group->is_mixed && noise % 5 == 0)
        qp.mtu_bytes /= 2;
    else if (device->chip->driver == DRIVER_HFI1 && qp.is_connected)
        qp.mtu_bytes = 8192;
    qp.remote_qpn = qp.is_connected ? IDS_PER_GROUP + (uint32_t)(noise >> 8) % 0x4000 : 0;
    if (qp.is_connected) {
        qp.peer_ipv4 = (sim_device_ipv4(device) & ~0xffU) + FIRST_PEER_IPV4 + object->index % PEERS;
        qp.peer_lid = peer_lid(sim, device, object->index % PEERS);
    }

    /* The active QPs share the port's packets evenly. */
    struct port_totals totals = is_active ? sim_device_totals(sim, device) : (struct port_totals){ 0 };
    uint64_t bytes_per_step = (uint64_t)PACKET_BYTES * MAX(device->active_qps, 1);
    qp.send_psn = ((noise >> 16) + totals.sent_bytes / bytes_per_step) & PSN_MASK;
    qp.receive_psn = ((noise >> 40) + totals.received_bytes / bytes_per_step) & PSN_MASK;
    return qp;
}

uint64_t sim_mr_bytes(const struct object *object)
{
    return object->index == 0 && object->group->first_mr_bytes ? object->group->first_mr_bytes
                                                               : object->group->mr_bytes;
}

struct resource_usage sim_program_usage(const struct sim *sim, const struct program *program, uint32_t pid,
                                        const struct device *device)
{
    struct resource_usage usage = { 0 };
    if (pid && pid != sim_program_pid(sim, program, device->position))
        return usage;
    for (unsigned i = 0; i < GROUP_COUNT; i++) {
        if (groups[i].program != program)
            continue;
        for (enum kind kind = 0; kind < KIND_COUNT; kind++)
            if (kind != KIND_CM_ID)
                *(kind == KIND_CTX ? &usage.contexts : &usage.objects) += held_now(sim, device, i, kind);
        uint32_t mrs = held_now(sim, device, i, KIND_MR);
        if (mrs)
            usage.mr_bytes += sim_mr_bytes(&(struct object){ .group = &groups[i] }) + (mrs - 1) * groups[i].mr_bytes;
    }
    return usage;
}
