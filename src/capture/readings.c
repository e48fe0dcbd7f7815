#include "capture/readings.h"

#include "base/text.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

struct member {
    const char *key;
    size_t offset;
};
#define MEMBER_OF(type, name) #name, offsetof(struct type, name)

static const struct member limit_members[] = {
    { MEMBER_OF(verbs_limits, max_qp) }, { MEMBER_OF(verbs_limits, max_cq) },  { MEMBER_OF(verbs_limits, max_mr) },
    { MEMBER_OF(verbs_limits, max_pd) }, { MEMBER_OF(verbs_limits, max_srq) },
};
static const struct member gpu_members[] = { { MEMBER_OF(gpu_reading, read_ns) },
                                             { MEMBER_OF(gpu_reading, busy_percent) },
                                             { MEMBER_OF(gpu_reading, errors) } };
static const struct member link_members[] = {
    { MEMBER_OF(gpu_link_reading, number) },   { MEMBER_OF(gpu_link_reading, state) },
    { MEMBER_OF(gpu_link_reading, rate_bps) }, { MEMBER_OF(gpu_link_reading, tx_bytes) },
    { MEMBER_OF(gpu_link_reading, rx_bytes) }, { MEMBER_OF(gpu_link_reading, errors) },
    { MEMBER_OF(gpu_link_reading, replays) },  { MEMBER_OF(gpu_link_reading, recoveries) },
};

static void add_json(struct byte_buffer *out, json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII);

    byte_buffer_add(out, text, text ? strlen(text) : 0);
    free(text);
    json_decref(value);
}

static json_t *array_of(const uint32_t *numbers, size_t count)
{
    json_t *array = json_array();

    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_integer(numbers[i]));
    return array;
}

static uint32_t take_array(uint32_t *numbers, size_t room, const json_t *array)
{
    size_t count = MIN(json_array_size(array), room);

    for (size_t i = 0; i < count; i++)
        numbers[i] = (uint32_t)json_integer_value(json_array_get(array, i));
    return (uint32_t)count;
}

void verbs_limits_encode(struct byte_buffer *out, const struct verbs_limits *limits)
{
    json_t *object = json_object();
    size_t ports = ARRAY_LEN(limits->port_mtu_bytes);

    for (const struct member *member = limit_members; member < limit_members + ARRAY_LEN(limit_members); member++)
        json_object_set_new(object, member->key,
                            json_integer(*(const uint32_t *)((const char *)limits + member->offset)));
    while (ports && !limits->port_mtu_bytes[ports - 1])
        ports--;
    json_object_set_new(object, "port_mtu_bytes", array_of(limits->port_mtu_bytes, ports));
    add_json(out, object);
}

bool verbs_limits_decode(struct verbs_limits *limits, const uint8_t *text, size_t length)
{
    json_t *object = json_loadb((const char *)text, length, 0, NULL);
    bool is_good = json_is_object(object);

    *limits = (struct verbs_limits){ 0 };
    for (const struct member *member = limit_members; member < limit_members + ARRAY_LEN(limit_members); member++)
        *(uint32_t *)((char *)limits + member->offset) =
            (uint32_t)json_integer_value(json_object_get(object, member->key));
    take_array(limits->port_mtu_bytes, ARRAY_LEN(limits->port_mtu_bytes), json_object_get(object, "port_mtu_bytes"));
    json_decref(object);
    return is_good;
}

static json_t *object_of(const void *reading, const struct member *members, size_t count)
{
    json_t *object = json_object();

    for (const struct member *member = members; member < members + count; member++) {
        uint64_t number = *(const uint64_t *)((const char *)reading + member->offset);
        if (number != GPU_UNKNOWN)
            json_object_set_new(object, member->key, json_integer((json_int_t)number));
    }
    return object;
}

static void take_members(void *reading, const struct member *members, size_t count, const json_t *object)
{
    for (const struct member *member = members; member < members + count; member++) {
        const json_t *number = json_object_get(object, member->key);
        *(uint64_t *)((char *)reading + member->offset) =
            json_is_integer(number) ? (uint64_t)json_integer_value(number) : GPU_UNKNOWN;
    }
}

static void take_text(char *out, size_t size, const json_t *text)
{
    text_clean(out, size, json_is_string(text) ? json_string_value(text) : "", json_string_length(text));
}

void gpu_reading_encode(struct byte_buffer *out, const struct gpu_reading *reading)
{
    json_t *object = object_of(reading, gpu_members, ARRAY_LEN(gpu_members)), *links = json_array();

    for (size_t i = 0; i < MIN(reading->link_count, GPU_MAX_LINKS); i++) {
        json_t *link = object_of(&reading->links[i], link_members, ARRAY_LEN(link_members));
        json_object_set_new(link, "peer", json_string(reading->links[i].peer));
        json_array_append_new(links, link);
    }
    json_object_set_new(object, "links", links);
    json_object_set_new(object, "pids", array_of(reading->pids, MIN(reading->process_count, GPU_MAX_PROCESSES)));
    json_object_set_new(object, "problem", json_string(reading->problem));
    add_json(out, object);
}

bool gpu_reading_decode(struct gpu_reading *reading, const uint8_t *text, size_t length, uint64_t read_ns)
{
    json_t *object = json_loadb((const char *)text, length, 0, NULL), *links = json_object_get(object, "links");
    bool is_good = json_is_object(object);

    take_members(reading, gpu_members, ARRAY_LEN(gpu_members), object);
    reading->read_ns = reading->read_ns == GPU_UNKNOWN ? 0 : MIN(reading->read_ns, read_ns);
    reading->link_count = (uint32_t)MIN(json_array_size(links), GPU_MAX_LINKS);
    for (size_t i = 0; i < reading->link_count; i++) {
        struct gpu_link_reading *link = &reading->links[i];
        take_members(link, link_members, ARRAY_LEN(link_members), json_array_get(links, i));
        take_text(link->peer, sizeof(link->peer), json_object_get(json_array_get(links, i), "peer"));
    }
    reading->process_count = take_array(reading->pids, GPU_MAX_PROCESSES, json_object_get(object, "pids"));
    take_text(reading->problem, sizeof(reading->problem), json_object_get(object, "problem"));
    json_decref(object);
    return is_good;
}
