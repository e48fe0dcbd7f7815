/* Requests and replies as the MAD engine's users see them, and their form on the wire. */
#pragma once

#include "base/base.h"

#include <infiniband/mad.h>

enum { MAD_HEADER_BYTES = 24, MAX_HOPS = 63, UNICAST_LIDS = 0xc000, PERMISSIVE_LID = 0xffff, MELLANOX_CLASS = 0x0a };

/* The port by which to leave each node on the way, starting with our own. */
struct route {
    uint8_t hops;
    uint8_t ports[MAX_HOPS];
};

struct mad_request {
    const struct mad_kind *kind;
    void *subject;
    const struct route *route; /* makes an SMP directed-route; it must outlive the request */
    uint32_t modifier;
    uint16_t lid;         /* a directed-route SMP uses it only for the limit per node; 0 if unknown */
    uint16_t index;       /* of a register, such as its local port */
    uint8_t port;         /* PortSelect, or any value that the kind's callbacks need */
    uint8_t via;          /* one more hop after the route, or 0 */
    bool is_whole_subnet; /* the SA is slow to build such a table, so wait long and never resend */
    bool background;      /* mad_run does not wait for it */
    bool no_retry;        /* a refusal would raise a security trap, so send it only once */
};

struct mad_reply {
    int error; /* -ETIMEDOUT, -EREMOTEIO (refused), -ECANCELED (obsolete), -EPERM (not permitted), or an I/O error */
    const uint8_t *mad, *data;
    size_t data_length;
    uint64_t at_ns, waited_ns; /* when the reply arrived, and how long after the request */
};

struct mad_kind {
    uint8_t class;
    uint16_t attribute;
    bool table;           /* GetTable in place of Get */
    bool omnipath;        /* Omni-Path has its own base version and layout */
    bool is_access_probe; /* it finds out what is permitted, so it is always sent */
    void (*fill)(const struct mad_request *request, uint8_t *mad, uint8_t *data);
    bool (*obsolete)(const struct mad_request *request); /* checked just before sending; true cancels the request */
    void (*done)(void *context, const struct mad_request *request, const struct mad_reply *reply);
};

/* These start the initialiser of a mad_kind. */
#define SMP_GET(id) .class = IB_SMI_CLASS, .attribute = (id)
#define PMA_GET(id) .class = IB_PERFORMANCE_CLASS, .attribute = (id)
#define MELLANOX_GET(id) .class = MELLANOX_CLASS, .attribute = (id)
#define SA_GET(id) .class = IB_SA_CLASS, .attribute = (id)
#define SA_TABLE_BY_LID(id) SA_GET(id), .table = true, .fill = sa_fill_lid

static inline bool mad_is_smp(const struct mad_kind *kind)
{
    return kind->class == IB_SMI_CLASS;
}

/* False if the route is too long. */
bool packet_build(uint8_t mad[IB_MAD_SIZE], const struct mad_request *request, uint32_t transaction);
/* Checks that these bytes are a complete reply to the request. If so, fills in `reply` and `*status`. */
bool packet_accept(const struct mad_request *request, const uint8_t *mad, size_t length, struct mad_reply *reply,
                   unsigned *status);
uint32_t packet_transaction(const uint8_t *mad);

/* libibmad's accessors keep no state, but are declared without const. */
static inline uint32_t field_of(const uint8_t *data, enum MAD_FIELDS field)
{
    return mad_get_field((void *)data, 0, field);
}

static inline uint64_t wide_field_of(const uint8_t *data, enum MAD_FIELDS field)
{
    return mad_get_field64((void *)data, 0, field);
}

/* For layouts that libibmad does not know. Big-endian, at any alignment. */
uint64_t bytes_get(const uint8_t *data, size_t offset, size_t size);
void bytes_put(uint8_t *data, size_t offset, size_t size, uint64_t value);

/* Calls `each` for every whole record of at least `size` bytes in an SA table. */
void sa_each_record(const struct mad_reply *reply, size_t size, void (*each)(void *context, const uint8_t *record),
                    void *context);
/* For an SA request whose record starts with a LID: matches the one in `modifier`, or all if that is 0. */
void sa_fill_lid(const struct mad_request *request, uint8_t *mad, uint8_t *data);
enum { SA_NODE_RECORD_BYTES = 108, SA_NODE_INFO_AT = 4, SA_DESCRIPTION_AT = 44, DESCRIPTION_BYTES = 64 };
enum { SA_PORT_RECORD_BYTES = 68, SA_PORT_INFO_AT = 4 };
