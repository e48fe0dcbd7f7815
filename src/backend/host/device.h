/* One RDMA device, shared by every source. A renamed or re-created device is a new one. */
#pragma once

#include "backend/backend.h"
#include "backend/files.h"
#include "backend/host/drivers.h"
#include "base/pace.h"

enum { DEVICE_NAME_SIZE = 64, NETDEV_NAME_SIZE = 16 };

/* What the kernel says of a device before any of its files is opened. */
struct device_listing {
    char name[DEVICE_NAME_SIZE], smi_name[DEVICE_NAME_SIZE];
    bool in_netlink;
    uint32_t index, last_port;
    uint64_t guid;
    const char *firmware;
    uint8_t protocol, planes;
};

/* The state of a port. Each refresh is a query to the firmware, so sources share it. */
struct port_facts {
    uint64_t read_ns, activated_ns, guid, subnet_prefix;
    uint32_t number;
    uint16_t lid, sm_lid;
    uint8_t state, physical_state, sm_sl, protocol;
    bool is_addressed; /* its GID and interface have been read, which is done again only after a change */
    const char *link_layer;
    char netdev[NETDEV_NAME_SIZE];
};

static inline bool port_is_ethernet(const struct port_facts *port)
{
    return port->protocol == PROTOCOL_ROCE || port->protocol == PROTOCOL_IWARP;
}

static inline bool port_has_lids(const struct port_facts *port)
{
    return port->protocol == PROTOCOL_IB || port->protocol == PROTOCOL_OPA;
}

struct device {
    atomic_uint references;
    struct backend *backend;
    struct device_listing listing;
    const char *name;
    char path[PATH_SIZE / 2];
    const struct driver *driver;
    const char *physical_function; /* its PCI address, if this is a virtual function */
    unsigned chip_id;
    bool is_live;    /* false in a capture, where verbs and MADs would reach some other device */
    bool is_sketchy; /* some of its files could not be opened just then, so it is to be made anew */
    struct device_row row;

    pthread_mutex_t lock; /* guards the ports; never held over I/O */
    LIST(struct port_facts) ports;
    bool querying;

    /* Held during a verbs query, a count and a dump of contexts, so that our own context is never among them. */
    pthread_mutex_t verbs_lock;
    struct verbs_limits limits;
    int verbs_error;
    bool verbs_asked;
    uint64_t verbs_ns; /* of the last query */
    struct backoff verbs_backoff;
};

struct device *device_create(struct backend *backend, const struct device_listing *listing);
struct device *device_hold(struct device *device);
void device_release(struct device *device);

/* The facts of the port at `position`, refreshed if older than `max_age_ns` unless another thread is stuck at that. */
struct port_facts device_port(struct device *device, size_t position, uint64_t max_age_ns);
/* The same without a query: number, link layer and protocol are always there. */
struct port_facts device_port_cached(struct device *device, size_t position);
/* The MTU of a port from verbs or its network interface; 0 if unknown. */
uint16_t device_port_mtu(struct device *device, const struct port_facts *port);
/* Cached after a success, until a port becomes active. Call with `verbs_lock` held. */
int device_limits(struct device *device, const struct verbs_limits **limits);
void device_read_pcie(const struct device *device, struct device_row *row);
