#include "backend/mad/local_ports.h"

#include "backend/mad/access_probe.h"
#include "backend/mad/request_engine.h"
#include "base/text.h"

#include <stdlib.h>

const char *local_port_name(const struct device *device, uint32_t port)
{
    char name[4 * DEVICE_NAME_SIZE + 16];
    return name_of(FORMAT(name, "%s/%u", device->name, port));
}

static const char *why_none(const struct source_poll *poll, const struct local_ports *list, unsigned protocols)
{
    const struct settings *settings = poll->backend->settings;

    if (list->ports.count)
        return "no InfiniBand port is up";
    if (protocols & 1 << PROTOCOL_IB)
        return settings->fabric_device || settings->fabric_port ? "-C and -P match no InfiniBand port"
                                                                : "a copy of sysfs cannot send MADs";
    if (protocols & 1 << PROTOCOL_OPA)
        return "Omni-Path's fabric manager and switches use a protocol that rdmatop does not speak";
    if (protocols & 1 << PROTOCOL_ROCE)
        return "RoCE has no subnet manager, and its switches answer no MADs";
    return list->devices.devices.count ? "only InfiniBand has a subnet manager" : "no RDMA device";
}

void local_ports_list(struct source_poll *poll, uint64_t max_age_ns, struct local_ports *list)
{
    unsigned protocols = 0;
    bool any_up = false, has_physical = false;

    *list = (struct local_ports){ 0 };
    inventory_for_poll(poll, &list->devices);
    LIST_EACH (each, list->devices.devices) {
        struct device *device = *each;
        bool is_named = poll->backend->settings->fabric_device;
        /* Virtual functions are listed after their parent, and see the same subnet with fewer rights. */
        if ((device->parent_address && has_physical && !is_named) || !device_describe_with_timeout(device))
            continue;
        /* The NVLink switches are a subnet of their own, which NVIDIA's fabric manager runs. */
        if (device->row.role == PORT_NVLINK_MANAGEMENT && !is_named)
            continue;
        has_physical |= !device->parent_address && device->row.protocol == PROTOCOL_IB;
        for (size_t position = 0; position < device->ports.count; position++) {
            struct port_status status = device_port_cached(device, position);
            protocols |= 1U << status.protocol;
            if (status.protocol != PROTOCOL_IB || !status.number || !mad_allowed(device, &status))
                continue;
            status = device_port(device, position, max_age_ns);
            any_up |= status.state > PORT_DOWN;
            *LIST_PUSH(list->ports) = (struct local_port){ device, status };
        }
    }
    access_probe_ports(list->ports.items, list->ports.count, true);
    if (poll->backend->settings->mads == MADS_NONE && protocols & 1 << PROTOCOL_IB)
        source_say(&poll->report, SOURCE_DENIED, MADS_ARE_OFF);
    else if (!any_up)
        source_say(&poll->report, SOURCE_UNAVAILABLE, "%s", why_none(poll, list, protocols));
}

const struct local_port *local_ports_find(const struct local_ports *list, const struct device *device, uint32_t number)
{
    LIST_EACH (port, list->ports)
        if (port->device == device && port->status.number == number)
            return port;
    return NULL;
}

void local_ports_free(struct local_ports *list)
{
    free(list->ports.items);
    device_list_free(&list->devices);
}
