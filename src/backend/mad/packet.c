#include "backend/mad/packet.h"

#include <string.h>

enum { OMNIPATH_VERSION = 0x80, RESPONSE_BIT = 0x80, DIRECTION_BIT = 0x8000 };

static size_t data_offset(const struct mad_kind *kind)
{
    if (kind->omnipath || kind->class == MELLANOX_CLASS)
        return MAD_HEADER_BYTES;
    return kind->class == IB_SA_CLASS ? IB_SA_DATA_OFFS : IB_SMP_DATA_OFFS;
}

static uint8_t wire_class(const struct mad_request *request)
{
    return request->route ? IB_SMI_DIRECT_CLASS : request->kind->class;
}

static uint8_t method(const struct mad_kind *kind)
{
    return kind->table ? IB_MAD_METHOD_GET_TABLE : IB_MAD_METHOD_GET;
}

static bool put_route(uint8_t *mad, const struct mad_request *request)
{
    uint8_t path[MAX_HOPS + 2] = { 0 };
    unsigned hops = request->route->hops;

    memcpy(path + 1, request->route->ports, hops);
    if (request->via)
        path[++hops] = request->via;
    mad_set_field(mad, 0, IB_DRSMP_HOPCNT_F, hops);
    mad_set_field(mad, 0, IB_DRSMP_DRSLID_F, PERMISSIVE_LID);
    mad_set_field(mad, 0, IB_DRSMP_DRDLID_F, PERMISSIVE_LID);
    mad_set_array(mad, 0, IB_DRSMP_PATH_F, path);
    return hops <= MAX_HOPS;
}

/* Every key field stays 0, because we hold no key. The engine sends nothing that would require one. */
bool packet_build(uint8_t mad[IB_MAD_SIZE], const struct mad_request *request, uint32_t transaction)
{
    const struct mad_kind *kind = request->kind;
    uint8_t *data = mad + data_offset(kind);

    memset(mad, 0, IB_MAD_SIZE);
    mad_set_field(mad, 0, IB_MAD_BASEVER_F, kind->omnipath ? OMNIPATH_VERSION : 1);
    mad_set_field(mad, 0, IB_MAD_MGMTCLASS_F, wire_class(request));
    mad_set_field(mad, 0, IB_MAD_CLASSVER_F, kind->omnipath ? OMNIPATH_VERSION : kind->class == IB_SA_CLASS ? 2 : 1);
    mad_set_field(mad, 0, IB_MAD_METHOD_F, method(kind));
    mad_set_field64(mad, 0, IB_MAD_TRID_F, transaction);
    mad_set_field(mad, 0, IB_MAD_ATTRID_F, kind->attribute);
    mad_set_field(mad, 0, IB_MAD_ATTRMOD_F, kind->class == IB_SA_CLASS ? 0 : request->modifier);
    if (kind->fill)
        kind->fill(request, mad, data);
    else if (kind->class == IB_PERFORMANCE_CLASS && kind->attribute != CLASS_PORT_INFO)
        mad_set_field(data, 0, IB_PC_PORT_SELECT_F, request->port);
    return !request->route || put_route(mad, request);
}

uint32_t packet_transaction(const uint8_t *mad)
{
    /* The kernel takes the upper half for itself. */
    return (uint32_t)wide_field_of(mad, IB_MAD_TRID_F);
}

bool packet_accept(const struct mad_request *request, const uint8_t *mad, size_t length, struct mad_reply *reply,
                   unsigned *status)
{
    const struct mad_kind *kind = request->kind;
    size_t offset = data_offset(kind);
    bool varies = kind->omnipath || kind->class == IB_SA_CLASS;

    if (length < (varies ? offset : IB_MAD_SIZE) || mad[1] != wire_class(request) ||
        mad[3] != (method(kind) | RESPONSE_BIT))
        return false;
    *status = field_of(mad, IB_MAD_STATUS_F) & ~(request->route ? DIRECTION_BIT : 0);
    reply->mad = mad;
    reply->data = mad + offset;
    reply->data_length = length - offset;
    /* A redirect carries ClassPortInfo, whatever was asked. */
    if (*status)
        return true;
    /* Only its modifier says which port or block an SMP is about. */
    return field_of(mad, IB_MAD_ATTRID_F) == kind->attribute &&
           (!mad_is_smp(kind) || field_of(mad, IB_MAD_ATTRMOD_F) == request->modifier);
}

uint64_t bytes_get(const uint8_t *data, size_t offset, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | data[offset + i];
    return value;
}

void bytes_put(uint8_t *data, size_t offset, size_t size, uint64_t value)
{
    for (; size--; value >>= 8)
        data[offset + size] = (uint8_t)value;
}

void sa_each_record(const struct mad_reply *reply, size_t size, void (*each)(void *context, const uint8_t *record),
                    void *context)
{
    size_t stride = reply->error ? 0 : field_of(reply->mad, IB_SA_ATTROFFS_F) * 8;

    for (size_t at = 0; stride >= size && at + size <= reply->data_length; at += stride)
        each(context, reply->data + at);
}

void sa_fill_lid(const struct mad_request *request, uint8_t *mad, uint8_t *data)
{
    mad_set_field64(mad, 0, IB_SA_COMPMASK_F, request->modifier != 0);
    bytes_put(data, 0, 2, request->modifier);
}
