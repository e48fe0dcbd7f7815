#include "backend/host/peer_sa_lookup.h"

#include "backend/host/peer_names.h"
#include "backend/mad/access_probe.h"
#include "backend/mad/request_engine.h"

#include <errno.h>
#include <stdlib.h>

/* Every host of a cluster may ask at the same moment, so each asks little, and remembers for long. */
enum { MAX_QUERIES_PER_DUMP = 32 };
#define NAME_LIFETIME (3600 * SECOND)

struct queries {
    struct peer_lookup *lookup;
    struct device_task *task;
    bool has_failed;
};

static uint64_t key_of(uint32_t port, uint16_t lid)
{
    return (uint64_t)port << 16 | lid;
}

static struct lid_name *name_with_key(const struct peer_lookup *lookup, uint64_t key)
{
    uint32_t at = map_get(&lookup->by_port_and_lid, key);
    return at < lookup->names.count ? &lookup->names.items[at] : NULL;
}

static void take_record(void *context, const uint8_t *record)
{
    struct lid_name *name = context;
    name->description = name_from_bytes((const char *)record + SA_DESCRIPTION_AT, DESCRIPTION_BYTES);
}

static void take_reply(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct queries *queries = context;
    struct lid_name *name = name_with_key(queries->lookup, key_of(request->port, (uint16_t)request->modifier));

    queries->has_failed |= reply->error != 0;
    *name = (struct lid_name){ .asked_ns = reply->error ? 0 : name->asked_ns };
    if (!reply->error)
        sa_each_record(reply, SA_NODE_RECORD_BYTES, take_record, name);
}

static bool follows_a_failure(const struct mad_request *request)
{
    return ((const struct queries *)request->subject)->has_failed;
}

static const struct mad_kind record_kind = { SA_TABLE_BY_LID(IB_SA_ATTR_NODERECORD), .obsolete = follows_a_failure,
                                             .done = take_reply };

static bool needs_query(const struct peer_lookup *lookup, const struct qp_row *qp, uint32_t port, uint64_t now_ns)
{
    const struct lid_name *name =
        qp->peer_lid && qp->port == port ? name_with_key(lookup, key_of(port, qp->peer_lid)) : NULL;
    return qp->peer_lid && qp->port == port && (!name || !name->asked_ns || now_ns - name->asked_ns >= NAME_LIFETIME);
}

static struct mad_engine *open_for_sa(struct queries *queries, const struct port_status *port)
{
    struct device_task *task = queries->task;
    int error;

    if (port->state != PORT_ACTIVE || !port->sm_lid || !mad_allowed(task->device, port))
        return NULL;
    access_probe_ports(&(struct local_port){ .device = task->device, .status = *port }, 1, true);
    struct mad_engine *engine = mad_open(task->device, port, queries, &error);
    queries->has_failed |= !engine;
    return engine;
}

static void ask_through_port(struct queries *queries, size_t position, const struct section *qps)
{
    struct peer_lookup *lookup = queries->lookup;
    struct port_status port = device_port_cached(queries->task->device, position);
    uint64_t now_ns = poll_now(&queries->task->poll);
    struct mad_engine *engine = NULL;
    unsigned asked = 0;

    SECTION_EACH (const struct qp_row, qp, port.protocol == PROTOCOL_IB ? qps : NULL) {
        if (!needs_query(lookup, qp, port.number, now_ns))
            continue;
        if (!engine && !(engine = open_for_sa(queries, &port)))
            return;
        uint64_t key = key_of(port.number, qp->peer_lid);
        if (!name_with_key(lookup, key)) {
            map_put(&lookup->by_port_and_lid, key, lookup->names.count);
            LIST_PUSH(lookup->names);
        }
        name_with_key(lookup, key)->asked_ns = now_ns;
        MAD_SUBMIT(engine, .kind = &record_kind, .subject = queries, .modifier = qp->peer_lid, .lid = port.sm_lid,
                   .port = (uint8_t)port.number);
        if (++asked == MAX_QUERIES_PER_DUMP)
            break;
    }
    if (engine)
        mad_run(engine, (struct mad_limits){ 0 });
    mad_close(engine);
}

void peer_lookup_run(struct peer_lookup *lookup, struct device_task *task, struct section *qps)
{
    struct queries queries = { .lookup = lookup, .task = task };

    if (backoff_allows(&lookup->backoff, task->poll.started_ns))
        for (size_t position = 0; position < task->device->ports.count; position++)
            ask_through_port(&queries, position, qps);
    if (queries.has_failed)
        backoff_fail(&lookup->backoff, task->poll.started_ns, NAME_LIFETIME);
    SECTION_EACH (struct qp_row, qp, lookup->names.count ? qps : NULL) {
        const struct lid_name *name = name_with_key(lookup, key_of(qp->port, qp->peer_lid));
        if (name)
            peer_name_from_description(qp, name->description);
    }
}

void peer_lookup_free(void *lookup)
{
    struct peer_lookup *freed = lookup;

    free(freed->names.items);
    map_clear(&freed->by_port_and_lid);
}
