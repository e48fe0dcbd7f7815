#include "backend/mad/omnipath_counters.h"

#include <errno.h>

enum { PORT_STATUS = 0x40, ERROR_PORT_COUNTERS = 0x43, ONE_PORT = 1 << 24, VL_MASK = 0x80ff, FLIT_SHIFT = 3 };
enum { STATUS_VL_MASK_AT = 4, STATUS_VLS_AT = 216, STATUS_VL_BYTES = 112 };
enum { VL_TX_AT = 0, VL_RX_AT = 8, VL_WAIT_AT = 32, VL_DISCARDS_AT = 104 };
enum { ERRORS_LOW_PORTS_AT = 24, ERRORS_VL_MASK_AT = 32, ERRORS_VLS_AT = 136, ERRORS_VL_BYTES = 8 };

/* Offsets in PortStatus and in ErrorPortCounters; 0 where a counter is not there. hfi1 does not count relay errors. */
static const struct {
    uint8_t status_at, errors_at, bytes;
} layouts[LINK_COUNTER_COUNT] = {
    [TX_BYTES] = { .status_at = 8, .bytes = 8 },
    [RX_BYTES] = { .status_at = 16, .bytes = 8 },
    [TX_PACKETS] = { .status_at = 24, .bytes = 8 },
    [RX_PACKETS] = { .status_at = 32, .bytes = 8 },
    [XMIT_WAIT] = { .status_at = 56, .bytes = 8 },
    [RCV_CONSTRAINT_ERRORS] = { .status_at = 128, .errors_at = 48, .bytes = 8 },
    [XMIT_DISCARDS] = { .status_at = 144, .errors_at = 64, .bytes = 8 },
    [XMIT_CONSTRAINT_ERRORS] = { .status_at = 152, .errors_at = 72, .bytes = 8 },
    [RCV_REMOTE_ERRORS] = { .status_at = 160, .errors_at = 80, .bytes = 8 },
    [LINK_INTEGRITY_ERRORS] = { .status_at = 168, .errors_at = 88, .bytes = 8 },
    [RCV_ERRORS] = { .status_at = 176, .errors_at = 96, .bytes = 8 },
    [BUFFER_OVERRUNS] = { .status_at = 184, .errors_at = 104, .bytes = 8 },
    [LINK_RECOVERIES] = { .status_at = 200, .errors_at = 120, .bytes = 4 },
    [LINK_DOWNED] = { .status_at = 204, .errors_at = 124, .bytes = 4 },
};

struct reading {
    struct omnipath_counters *counters;
    const uint8_t *data;
    uint64_t elapsed_ns;
    int error;
};

static void take(const struct reading *reading, struct counter *counter, size_t at, unsigned bytes, bool flits)
{
    counter_advance(counter, bytes_get(reading->data, at, bytes), 8 * bytes, reading->elapsed_ns);
    counter->shift = flits ? FLIT_SHIFT : 0;
}

static void take_reply(void *context, const struct mad_request *request, const struct mad_reply *reply)
{
    struct reading *reading = request->subject;
    struct omnipath_counters *counters = reading->counters;
    bool status = request->kind->attribute == PORT_STATUS;
    size_t vls_at = status ? STATUS_VLS_AT : ERRORS_VLS_AT, vl_bytes = status ? STATUS_VL_BYTES : ERRORS_VL_BYTES;

    reading->error = reply->error ? reply->error : reply->data_length < vls_at + OMNIPATH_VLS * vl_bytes ? -EBADMSG : 0;
    if (reading->error)
        return;
    reading->data = reply->data;
    reading->elapsed_ns = reply->at_ns - counters->read_ns;
    counters->read_ns = reply->at_ns;
    for (enum link_counter which = 0; which < LINK_COUNTER_COUNT; which++) {
        size_t at = status ? layouts[which].status_at : layouts[which].errors_at;
        if (at)
            take(reading, &counters->port[which], at, layouts[which].bytes, which <= RX_BYTES);
        else
            counters->port[which] = (struct counter){ 0 };
    }
    for (size_t i = 0, at = vls_at; i < OMNIPATH_VLS; i++, at += vl_bytes) {
        struct omnipath_vl_counters *vl = &counters->vls[i];
        take(reading, &vl->xmit_discards, at + (status ? VL_DISCARDS_AT : 0), 8, false);
        if (status) {
            take(reading, &vl->tx_bytes, at + VL_TX_AT, 8, true);
            take(reading, &vl->rx_bytes, at + VL_RX_AT, 8, true);
            take(reading, &vl->xmit_wait, at + VL_WAIT_AT, 8, false);
        } else {
            *vl = (struct omnipath_vl_counters){ .xmit_discards = vl->xmit_discards };
        }
    }
}

static void fill_status(const struct mad_request *request, uint8_t *mad, uint8_t *data)
{
    data[0] = request->port;
    bytes_put(data, STATUS_VL_MASK_AT, 4, VL_MASK);
}

static void fill_errors(const struct mad_request *request, uint8_t *mad, uint8_t *data)
{
    bytes_put(data, ERRORS_LOW_PORTS_AT, 8, UINT64_C(1) << request->port % 64);
    bytes_put(data, ERRORS_VL_MASK_AT, 4, VL_MASK);
}

int omnipath_counters_read(struct mad_engine *engine, const struct port_status *port,
                           struct omnipath_counters *counters)
{
    static const struct mad_kind kinds[] = {
        { PMA_GET(PORT_STATUS), .omnipath = true, .fill = fill_status, .done = take_reply },
        { PMA_GET(ERROR_PORT_COUNTERS), .omnipath = true, .fill = fill_errors, .done = take_reply },
    };
    struct reading reading = { .counters = counters, .error = -EREMOTEIO };

    for (size_t i = 0; i < ARRAY_LEN(kinds) && reading.error == -EREMOTEIO; i++) {
        MAD_SUBMIT(engine, .kind = &kinds[i], .subject = &reading, .modifier = ONE_PORT, .lid = port->lid,
                   .port = (uint8_t)port->number);
        mad_run(engine, (struct mad_limits){ 0 });
    }
    return reading.error;
}
