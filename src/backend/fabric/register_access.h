/*
 * AccessRegisterGMP, and who may be asked. A node first has to announce the attribute and answer one trial. Until then
 * its other requests are held, so a node that refuses or drops them costs one MAD.
 */
#pragma once

#include "backend/fabric/topology.h"
#include "backend/io/mad_gate.h"

/* A request's `index` goes into the first dword as a local port, or as a sensor or tachometer. */
struct register_kind {
    struct mad_kind mad;
    uint16_t id;
    enum { INDEX_NONE, INDEX_LOCAL_PORT, INDEX_TACHOMETER } index;
    uint32_t dwords[2]; /* the group, page or other fixed fields */
};
/* `done` must call register_accept. */
#define REGISTER_GET(register_id, function) \
    .mad = { MELLANOX_GET(ACCESS_REGISTER), .fill = register_fill, .obsolete = register_is_obsolete, \
             .done = (function) }, \
    .id = (register_id)
void register_fill(const struct mad_request *request, uint8_t *mad, uint8_t *data);
bool register_is_obsolete(const struct mad_request *request);

/* Creates them on first use. */
struct node_registers *node_registers(struct node *node);
struct switch_registers *switch_registers(struct node *node);

/* False if the node is known not to answer registers, or must not be asked. */
bool register_access_is_possible(const struct fabric *fabric, const struct node *node);
bool register_is_missing(const struct node *node, unsigned id);
/* The MADs that have to be sent before the node's first register. */
unsigned register_access_cost(const struct node *node);
/* Why a key keeps rdmatop from reading registers, as a clause; NULL if none does. */
const char *register_access_denial(const struct fabric *fabric);

/* The request's subject is the node, and its LID is that of `port`. */
void register_submit(struct fabric *fabric, const struct register_kind *kind, struct mad_request request);
/* Notes what a reply says about the node. Returns the register's first block, or NULL if there is none. */
const uint8_t *register_accept(struct fabric *fabric, const struct mad_request *request, const struct mad_reply *reply);
