/* MADs in the simulator: the I/O calls, and what the agents of all classes share. */
#pragma once

#include "sim/state.h"

enum { MAD_BYTES = 256, MAD_HEADER_BYTES = 24 };
enum { MAD_BASE_VERSION = 0, MAD_CLASS = 1, MAD_CLASS_VERSION = 2, MAD_METHOD = 3, MAD_STATUS = 4 };
enum { MAD_ATTRIBUTE = 16, MAD_MODIFIER = 20 };
enum { CLASS_SMP = 0x01, CLASS_SA = 0x03, CLASS_PERFORMANCE = 0x04, CLASS_VENDOR = 0x0a, CLASS_DIRECTED = 0x81 };
enum { METHOD_GET = 0x01, METHOD_GET_TABLE = 0x12, METHOD_RESPONSE = 0x80 };
enum { CLASS_PORT_INFO = 0x01, CLASS_CAPABILITIES = 2, CLASS_CAPABILITIES2 = 4 };
enum { OPA_VERSION = 0x80, REDIRECT_QPN = 0x48, REDIRECT_QKEY = 0x00c0ffee };

/* What an agent returns: a MAD status, or NO_ANSWER. */
enum {
    NO_ANSWER = -1,
    STATUS_OK = 0,
    STATUS_BUSY = 0x01,
    STATUS_REDIRECT = 0x02,
    STATUS_BAD_VERSION = 0x04,
    STATUS_BAD_METHOD = 0x08,
    STATUS_BAD_ATTRIBUTE = 0x0c,
    STATUS_BAD_FIELD = 0x1c,
};

/* One request at the node that it reached. */
struct exchange {
    struct sim *sim;
    const struct mad_address *address;
    struct node *source, *node;
    unsigned arrival_port;
    uint8_t request[MAD_BYTES];
    unsigned attribute, tries;
    uint32_t modifier;
    struct packet *reply; /* starts as the request's header, and zeros */
    uint8_t *bytes;       /* the reply's; sim_reply_resize moves them */
};

/* Any added bytes are zero. */
void sim_reply_resize(struct exchange *exchange, size_t length);
/* Fills in the part of ClassPortInfo that all classes share. */
int sim_class_port_info(const struct exchange *exchange, uint8_t *data, uint16_t mask, uint32_t mask2);

/* Whether the node drops the request for its P_Key, M_Key, PM_Key or VS_Key, or the SA for its trust model. */
bool sim_refuses(const struct exchange *exchange, bool is_smp);

int sim_smp_answer(struct exchange *exchange);
int sim_sa_answer(struct exchange *exchange);
int sim_performance_answer(struct exchange *exchange);
int sim_vendor_answer(struct exchange *exchange);
int sim_register_answer(struct exchange *exchange);
bool sim_announces_registers(const struct sim *sim, const struct node *node);
int sim_opa_answer(struct exchange *exchange);

/* Attributes that the SA repeats in its records. They leave out the keys. */
void sim_put_node_info(uint8_t *data, const struct node *node, unsigned arrival_port);
void sim_put_description(uint8_t *data, const struct node *node);
void sim_put_port_info(uint8_t *data, const struct port *port, unsigned arrival_port);
void sim_put_forwarding(uint8_t *data, struct sim *sim, struct node *node, unsigned block);
void sim_put_sm_info(uint8_t *data, const struct sim *sim, const struct manager *manager);

/* Big-endian fields of `size` bytes, at any alignment. */
static inline void put_field(uint8_t *at, unsigned size, uint64_t value)
{
    for (unsigned i = 0; i < size; i++)
        at[i] = (uint8_t)(value >> 8 * (size - 1 - i));
}

static inline uint64_t get_field(const uint8_t *at, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value = value << 8 | at[i];
    return value;
}

static inline void put_counter(uint8_t *at, unsigned size, uint64_t value)
{
    put_field(at, size, saturate(value, 8 * size));
}

int sim_mad_open(struct io *io, const char *device, unsigned port, void **channel);
int sim_mad_send(struct io *io, void *channel, const struct mad_address *to, const uint8_t *mad, size_t length,
                 unsigned timeout_ms, unsigned retries);
int sim_mad_receive(struct io *io, void *channel, unsigned wait_ms, struct mad_packet *packet);
void sim_mad_close(struct io *io, void *channel);
