/* Keeps many MADs in flight through one local port, within the shared limits. One thread at a time uses it. */
#pragma once

#include "backend/device/device.h"
#include "backend/mad/access_cache.h"
#include "backend/mad/packet.h"

/* How long a request to a dead node stays in flight. */
#define MAD_TIMEOUT (500 * MILLISECOND)

#define MADS_ARE_OFF "not permitted by --mads none"

struct mad_engine;

/* `context` goes to each request's `done`. NULL, with `*error` set, if the port cannot be opened. */
struct mad_engine *mad_open(struct device *device, const struct port_status *port, void *context, int *error);
/* Drops what is outstanding, without calling back. Accepts NULL. */
void mad_close(struct mad_engine *engine);
/* Whether the user's choice of adapter and port, and the device itself, allow MADs from this port. */
bool mad_allowed(const struct device *device, const struct port_status *port);
/* Explains an error from mad_open, for the sources table. */
const char *mad_open_advice(int error);

/* What the port may send, according to the last probe. Any other request fails with -EPERM without being sent. */
struct permissions mad_permissions(struct mad_engine *engine);
/* A port that needs a global route header must know the GUID of each port that it sends to. */
void mad_learn_guid(struct mad_engine *engine, uint16_t lid, uint64_t port_guid);

/* Queues a request; its `done` is called exactly once, from mad_run. */
void mad_submit(struct mad_engine *engine, const struct mad_request *request);
#define MAD_SUBMIT(engine, ...) mad_submit(engine, &(struct mad_request){ __VA_ARGS__ })
bool mad_has_unsent(const struct mad_engine *engine);

/* With zeroed limits, mad_run returns when every request except the background ones is done. */
struct mad_limits {
    uint64_t return_ns;     /* if set: return by this time */
    uint64_t send_until_ns; /* if set: wait for background requests too, but send nothing after then */
    bool skip_stragglers;   /* return once only slow nodes are left */
    const atomic_bool *cancelled;
};
/* Returns whether every request except the background ones is done. */
bool mad_run(struct mad_engine *engine, struct mad_limits limits);
