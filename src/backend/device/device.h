/* One RDMA device, shared by every source. A renamed or re-created device is a new one. */
#pragma once

#include "backend/backend.h"
#include "backend/device/driver_table.h"
#include "backend/io/sysfs_read.h"
#include "base/backoff.h"
#include "base/thread.h"

enum { DEVICE_NAME_SIZE = 64 };

/* What netlink or the sysfs listing says of a device, before any of its files is opened. */
struct device_listing {
    char name[DEVICE_NAME_SIZE], smi_name[DEVICE_NAME_SIZE];
    bool in_netlink;
    uint32_t index, last_port;
    uint64_t guid;
    const char *firmware;
    uint8_t protocol, planes;
};

/* The state of a port. Each refresh is a query to the firmware, so sources share it. */
struct port_status {
    uint64_t read_ns, activated_ns, guid, subnet_prefix;
    uint32_t number;
    uint16_t lid, sm_lid;
    uint8_t state, physical_state, sm_sl, protocol, role;
    bool is_addressed; /* its GID and netdev have been read; they are read again only after a change */
    bool netdev_is_elsewhere, netdev_takes_ioctls;
    const char *link_layer, *netdev;
    const char *netlink_netdev; /* as netlink last named it */
};

static inline bool port_is_ethernet(const struct port_status *port)
{
    return protocol_is_ethernet(port->protocol);
}

static inline bool port_has_lids(const struct port_status *port)
{
    return port->protocol == PROTOCOL_IB || port->protocol == PROTOCOL_OPA;
}

struct device {
    struct backend *backend;

    /* From the kernel's lists and links, which never wait for a driver. */
    struct device_listing found; /* as it was listed */
    const char *name;
    char path[PATH_SIZE / 2];
    const char *bus_name;       /* a PCI address, or the name of a sub-function */
    const char *parent_address; /* of the physical function, for a virtual or a sub-function on its own host */
    atomic_uint references;
    bool is_sub_function;
    atomic_bool parent_is_visible; /* some device in the inventory has no parent */
    atomic_bool needs_reprobe;     /* descriptors or memory ran out while it was read, so create it again */

    /* From its files. Read these only after device_describe. */
    pthread_mutex_t describing;
    pthread_mutex_t first_query;   /* of a port's state */
    struct device_listing listing; /* `found`, less netlink's data if --sysfs is another machine's capture */
    const struct driver *driver;
    unsigned chip_id;
    atomic_bool is_described, is_slow_to_describe;
    bool is_live; /* false in a capture, where verbs and MADs would reach some other device */
    struct device_row row;

    pthread_mutex_t lock; /* guards the ports; never held over I/O */
    LIST(struct port_status) ports;
    bool querying;

    /* Held during a verbs query, a resource count and a context dump, so that our own context is never counted. */
    pthread_mutex_t verbs_lock;
    struct verbs_limits limits;
    int verbs_error;
    bool verbs_asked;
    uint64_t verbs_ns; /* of the last query */
    struct backoff verbs_backoff;

    /* Held while raw QP contexts are read, so that a failure, which the kernel logs, happens only once. */
    pthread_mutex_t qp_context_lock;
    int qp_context_error;
    unsigned qp_context_mismatches;
};

struct device *device_create(struct backend *backend, const struct device_listing *listing);
/* Reads the device's files, once. A driver may block that, so call it from the device's own task. */
void device_describe(struct device *device);
/* The same for other threads: waits at most 2 s. Returns false if the device is still not described. */
bool device_describe_with_timeout(struct device *device);
/* What is known of a device before it is described. */
struct device_row device_bare_row(const struct device *device);
struct device *device_hold(struct device *device);
void device_release(struct device *device);

/* The status of a port. It is refreshed if older than `max_age_ns`, unless another thread's query is stuck. */
struct port_status device_port(struct device *device, size_t position, uint64_t max_age_ns);
/* The same without a query: number, link layer and protocol are always there. */
struct port_status device_port_cached(struct device *device, size_t position);
/* Sets the lanes, speed and rate of a link that is up, as far as they are known. It costs a firmware query. */
void device_port_rate(const struct device *device, const struct port_status *port, struct link *link);
/* The MTU of a port from verbs or its network interface; 0 if unknown. */
uint16_t device_port_mtu(struct device *device, const struct port_status *port, bool may_ask_verbs);
/* Queries verbs, and caches a success until a port becomes active. Call with `verbs_lock` held. */
int device_limits(struct device *device, const struct verbs_limits **limits);
/* Whether totals and --expect count a port. A function counts only if its physical port is not visible. */
bool device_counts_port(const struct device *device, const struct port_status *port);

/* Whether it is a virtual function or sub-function whose physical port is visible as another device. */
static inline bool device_mirrors_parent(const struct device *device)
{
    return device->parent_address && device->parent_is_visible;
}
