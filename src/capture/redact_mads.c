/* The bytes of MADs that a capture may hold. Every key field lies outside them. */
#include "backend/io/mad_gate.h"
#include "backend/mad/packet.h"
#include "capture/redact.h"
#include "capture/request_names.h"

#include <string.h>

enum { OMNIPATH_VERSION = 0x80, STATUS_REDIRECT = 2, DIRECTION_BIT = 0x8000, SA_AFTER_KEY_AT = 44 };
enum layout { SMP, PMA, OMNIPATH_PMA, SA, MELLANOX, UNLISTED };

static const size_t data_offsets[] = { [SMP] = IB_SMP_DATA_OFFS,
                                       [PMA] = IB_PC_DATA_OFFS,
                                       [OMNIPATH_PMA] = MAD_HEADER_BYTES,
                                       [SA] = IB_SA_DATA_OFFS,
                                       [MELLANOX] = MAD_HEADER_BYTES };

/* The first `length` bytes of an attribute are kept, but for a key of 8 bytes among them. */
static const struct attribute {
    enum layout layout;
    uint16_t id, length;
    bool has_key;
    uint16_t key_at;
    uint16_t text_end; /* of a node's description, after whose NUL the bytes are undefined */
} attributes[] = {
#define KEY_AT(offset) .has_key = true, .key_at = (offset)
    { SMP, IB_ATTR_NODE_DESC, .length = DESCRIPTION_BYTES, .text_end = DESCRIPTION_BYTES },
    { SMP, IB_ATTR_NODE_INFO, .length = 40 },
    { SMP, IB_ATTR_PORT_INFO, .length = 64, KEY_AT(0) },
    { SMP, IB_ATTR_PKEY_TBL, .length = 64 },
    { SMP, IB_ATTR_LINEARFORWTBL, .length = 64 },
    { SMP, IB_ATTR_SMINFO, .length = 21, KEY_AT(8) },
    { SMP, 0x33, .length = 64 }, /* PortInfoExtended */
    { SMP, IB_ATTR_MLNX_EXT_PORT_INFO, .length = 64 },
    { PMA, IB_GSI_PORT_SAMPLES_CONTROL, .length = 192 },
    { PMA, IB_GSI_PORT_COUNTERS, .length = 44 },
    { PMA, IB_GSI_PORT_XMIT_DISCARD_DETAILS, .length = 12 },
    { PMA, IB_GSI_PORT_PORT_VL_XMIT_WAIT_COUNTERS, .length = 36 },
    { PMA, IB_GSI_PORT_COUNTERS_EXT, .length = 192 },
    { PMA, IB_GSI_PORT_EXT_SPEEDS_COUNTERS, .length = 192 },
    { OMNIPATH_PMA, 0x40, .length = 2024 }, /* PortStatus */
    { OMNIPATH_PMA, 0x43, .length = 2024 }, /* ErrorPortCounters */
    { SA, IB_SA_ATTR_NODERECORD, .length = SA_NODE_RECORD_BYTES, .text_end = SA_NODE_RECORD_BYTES },
    { SA, IB_SA_ATTR_PORTINFORECORD, .length = SA_PORT_RECORD_BYTES, KEY_AT(SA_PORT_INFO_AT) },
    { SA, IB_SA_ATTR_LFTRECORD, .length = 72 },
    { SA, IB_SA_ATTR_SMINFORECORD, .length = 25, KEY_AT(12) },
    { SA, IB_SA_ATTR_LINKRECORD, .length = 6 },
    { SA, IB_SA_ATTR_PATHRECORD, .length = 58 },
    /* The gate lets through only registers that hold no key. */
    { MELLANOX, GENERAL_INFO, .length = 232, KEY_AT(0) },
    { MELLANOX, CONFIG_SPACE_ACCESS, .length = 232, KEY_AT(0) },
    { MELLANOX, ACCESS_REGISTER, .length = 232, KEY_AT(0) },
#undef KEY_AT
};
/* The Q_Keys for redirection and for traps come after these bytes. */
static const struct attribute class_port_info = { .id = CLASS_PORT_INFO, .length = 36 };

static enum layout layout_of(const uint8_t *mad)
{
    unsigned class = field_of(mad, IB_MAD_MGMTCLASS_F);

    if (field_of(mad, IB_MAD_BASEVER_F) == OMNIPATH_VERSION)
        return class == IB_PERFORMANCE_CLASS ? OMNIPATH_PMA : UNLISTED;
    return class == IB_SMI_CLASS || class == IB_SMI_DIRECT_CLASS ? SMP
           : class == IB_PERFORMANCE_CLASS                       ? PMA
           : class == IB_SA_CLASS                                ? SA
           : class == MELLANOX_CLASS                             ? MELLANOX
                                                                 : UNLISTED;
}

static const struct attribute *attribute_of(enum layout layout, unsigned id)
{
    for (const struct attribute *listed = attributes; listed < attributes + ARRAY_LEN(attributes); listed++)
        if (listed->layout == layout && listed->id == id)
            return listed;
    return id == CLASS_PORT_INFO && layout != SMP && layout != MELLANOX ? &class_port_info : NULL;
}

static void copy_attribute(uint8_t *to, const uint8_t *from, size_t room, const struct attribute *attribute)
{
    enum { KEY_BYTES = 8 };
    size_t length = MIN(attribute->length, room);

    if (attribute->text_end && length == attribute->text_end) {
        size_t text_at = length - DESCRIPTION_BYTES;
        length = text_at + strnlen((const char *)from + text_at, DESCRIPTION_BYTES);
    }
    memcpy(to, from, length);
    if (attribute->has_key && attribute->key_at < length)
        memset(to + attribute->key_at, 0, MIN(KEY_BYTES, length - attribute->key_at));
}

bool redact_mad(struct byte_buffer *out, const uint8_t *mad, size_t length)
{
    enum layout layout = length >= MAD_HEADER_BYTES ? layout_of(mad) : UNLISTED;

    if (layout == UNLISTED)
        return false;
    unsigned status = field_of(mad, IB_MAD_STATUS_F) & ~DIRECTION_BIT;
    /* A refusal has no data, and a redirect has ClassPortInfo. */
    const struct attribute *attribute = !status ? attribute_of(layout, field_of(mad, IB_MAD_ATTRID_F))
                                        : status == STATUS_REDIRECT ? attribute_of(layout, CLASS_PORT_INFO)
                                                                    : NULL;
    if (!status && !attribute)
        return false;
    uint8_t *kept = memset(byte_buffer_room(out, length), 0, length);
    size_t first = data_offsets[layout], stride = length;

    out->count += length;
    memcpy(kept, mad, MAD_HEADER_BYTES);
    memset(kept + MAD_TRANSACTION_AT, 0, MAD_TRANSACTION_BYTES);
    if (layout == SA && length >= first) {
        memcpy(kept + SA_AFTER_KEY_AT, mad + SA_AFTER_KEY_AT, first - SA_AFTER_KEY_AT);
        if (!status && field_of(mad, IB_MAD_METHOD_F) == IB_MAD_METHOD_GET_TABLE)
            stride = (size_t)field_of(mad, IB_SA_ATTROFFS_F) * 8;
    }
    /* Records that overlap would put one's key among another's kept bytes. */
    for (size_t at = first; attribute && at < length && (stride == length || stride >= attribute->length); at += stride)
        copy_attribute(kept + at, mad + at, length - at, attribute);
    return true;
}
