/* The simulated host: devices, their counters, and the processes that hold resources on them. */
#pragma once

#include "sim/fabric/fabric.h"

enum { MAX_GROUPS = 20, GID_COUNT = 8, NO_DEVICE = -1 };
enum kind { KIND_PD, KIND_CQ, KIND_QP, KIND_CM_ID, KIND_MR, KIND_CTX, KIND_SRQ, KIND_COUNT };

struct netdev {
    char name[16];
    unsigned device; /* position in host.devices */
    unsigned mtu_bytes, speed_mbps;
    double share; /* of the device's traffic */
    bool is_bond, is_bond_member;
};

struct device {
    char name[24], pci[16];
    unsigned position; /* its netlink index is one more */
    const struct chip *chip;
    uint64_t guid;
    unsigned port_count, mtu_bytes;
    int parent;        /* position of a virtual function's or an SMI device's parent, or NO_DEVICE */
    bool is_smi;       /* carries only SMPs, for a parent without QP0 */
    struct node *node; /* on the fabric; NULL for Ethernet and EFA */

    /* For devices without a simulated fabric, traffic and faults are functions of time. */
    int netdev; /* position in host.netdevs, or NO_DEVICE */
    double peak_bytes_per_s;
    struct schedule faults;
    bool is_unplugged;

    uint32_t limits[KIND_COUNT];           /* 0 where there is none */
    uint32_t held[MAX_GROUPS][KIND_COUNT]; /* while each group's process runs */
    uint32_t active_qps, churn_steps;
    bool has_counter_set;
    uint64_t counters_fresh_until_ns;
};

struct host {
    LIST(struct device) devices;
    LIST(struct netdev) netdevs;
    unsigned adapter_count; /* the first devices; virtual functions and SMI devices follow */
};

static inline bool device_is_roce(const struct device *device)
{
    return device->netdev != NO_DEVICE;
}

static inline bool device_is_vf(const struct device *device)
{
    return device->parent != NO_DEVICE && !device->is_smi;
}

/* devices.c */
struct link {
    unsigned state, physical_state, lanes, lid, sm_lid;
    enum speed speed;
    uint32_t capabilities;
};
void sim_host_build(struct sim *sim);
struct device *sim_device_named(const struct sim *sim, const char *name);
bool sim_device_has_qp0(const struct device *device);
struct link sim_device_link(const struct device *device);
const char *sim_device_firmware(const struct device *device, char *text, size_t size);
uint32_t sim_device_ipv4(const struct device *device);
/* These count calls into the driver. A port query costs more firmware commands. */
void sim_charge_queries(struct sim *sim, unsigned count);
void sim_charge_port_query(struct sim *sim, const struct device *device);
int sim_verbs_query(struct io *io, const char *device, struct verbs_limits *limits);

/* counters.c */
enum counter_set { PORT_COUNTERS, DEVICE_COUNTERS, NETDEV_COUNTERS };
enum { COUNTER_NAME_BYTES = 32 };
typedef void counter_fn(void *context, const char *name, uint64_t value);
bool sim_device_has_counters(const struct device *device, enum counter_set set);
/* Names each counter of a driver's set, scaled by `share`, and returns how many there are. `each` may be NULL. */
unsigned sim_counters_each(const struct sim *sim, const struct device *device, enum counter_set set, double share,
                           counter_fn *each, void *context);
struct port_totals sim_device_totals(const struct sim *sim, const struct device *device);

/* ethernet.c */
const struct netdev *sim_netdev_named(const struct sim *sim, const char *name);
bool sim_device_has_pfc(const struct sim *sim, const struct device *device);
int sim_lldp_neighbors(struct io *io, unsigned wait_ms, struct byte_buffer *reply);
int sim_ethtool_query(struct io *io, const char *netdev, void *request);

/* gpus.c */
int sim_nvml_query(struct io *io, const struct nvml_request *request, struct gpu_reading *readings);

/* modules.c */
/* Bits since the start. The corrected ones are those of the four lanes together. */
struct fec_errors {
    double lanes[4], corrected, uncorrected;
};
unsigned sim_cable_fault(const struct sim *sim, const struct device *device);
struct fec_errors sim_fec_errors(const struct sim *sim, const struct device *device);
/* 0 for a copper cable. */
double sim_module_celsius(const struct sim *sim, const struct device *device);
/* Reads within one half of 128 bytes. Returns 0 or a negative errno. */
int sim_module_read(struct sim *sim, const struct netdev *netdev, unsigned page, unsigned offset, unsigned length,
                    uint8_t *bytes);

/* workload.c */
enum { QP_SMI, QP_GSI, QP_RC, QP_UC, QP_UD, QP_DRIVER = 255 };
enum { QP_RESET, QP_INIT, QP_RTR, QP_RTS, QP_ERR = 6 };
/* The hosts that QPs are connected to, and the last byte of the first one's address. */
enum { PEERS = 16, FIRST_PEER_IPV4 = 200 };
enum { THREAD_OFFSET = 3 }; /* from a process's id to that of its second thread */

struct program {
    const char *comm, *thread_comm;
    const char *arguments; /* separated by spaces */
    const char *cgroup;
    uint32_t pid, uid;
    uint64_t memlock_bytes; /* 0 for no limit */
    unsigned cgroup_objects;
    bool one_per_adapter, can_lock_memory;
    bool polls; /* its second thread always runs */
    struct schedule schedule;
};
extern const struct program sim_programs[];
extern const size_t sim_program_count;

/* A group of similar objects with one owner. It exists on each device that has the traits in `needs`. */
struct object_group {
    const struct program *program; /* NULL if the kernel is the owner */
    const char *module;            /* the kernel module that is the owner */
    const char *subtype;           /* of a driver QP, if the driver names it */
    uint64_t mr_bytes, first_mr_bytes;
    unsigned needs;
    unsigned first_adapter, adapters; /* 0 adapters for all */
    uint32_t counts[KIND_COUNT];
    unsigned mtu_bytes;    /* 0 for the port's */
    unsigned active_every; /* one QP in so many carries traffic; 0 for none */
    uint16_t service_port; /* of its cm_ids */
    uint8_t qp_type, qp_state;
    bool by_thread;  /* made by the process's second thread */
    bool is_mixed;   /* its QPs vary in state and MTU */
    bool is_counted; /* its QPs are bound to a counter set */
};

struct object {
    const struct object_group *group;
    unsigned index; /* within the group */
    uint32_t id;
    uint32_t first_id; /* of the group's objects of any kind, such as the PD that this one belongs to */
    uint32_t owner_id; /* of the creating thread; 0 for the kernel */
};

struct qp {
    uint8_t type, state;
    bool has_port, is_connected;
    uint32_t remote_qpn, send_psn, receive_psn, mtu_bytes;
    uint32_t peer_ipv4;
    uint16_t peer_lid; /* 0 without a fabric */
};

/* What a process holds on a device. */
struct resource_usage {
    uint32_t contexts, objects;
    uint64_t mr_bytes;
};

void sim_workload_create(struct sim *sim, struct device *device);
/* The id of a program's process for an adapter, or 0 if it does not run now. */
uint32_t sim_program_pid(const struct sim *sim, const struct program *program, unsigned adapter);
/* The process that computes on the GPU beside an adapter, or 0. */
uint32_t sim_gpu_pid(const struct sim *sim, unsigned adapter);
/* Of one process, or with pid 0, of all that run the program. */
struct resource_usage sim_program_usage(const struct sim *sim, const struct program *program, uint32_t pid,
                                        const struct device *device);
uint32_t sim_object_count(const struct sim *sim, const struct device *device, enum kind kind, bool with_driver_qps);
/* Objects are in order of id. These are false past the last one, or if there is no such QP. */
bool sim_object_at(const struct sim *sim, const struct device *device, enum kind kind, size_t ordinal,
                   struct object *object);
bool sim_qp_numbered(const struct sim *sim, const struct device *device, uint32_t qpn, struct object *object);
/* The id of the context in which a process made an object. */
uint32_t sim_object_context(const struct sim *sim, const struct device *device, const struct object *object);
struct qp sim_qp_query(const struct sim *sim, const struct device *device, const struct object *object);
uint64_t sim_mr_bytes(const struct object *object);
