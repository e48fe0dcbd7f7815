#include "backend/device/netdev.h"

#include "base/text.h"

#include <fnmatch.h>
#include <net/if.h>
#include <string.h>

#define NETDEV "%s/class/net/%s"

uint64_t netdev_rate_bps(const struct backend *backend, const char *netdev)
{
    /* A link that is down reads -1, or fails. */
    double megabits = file_leading_number(backend->io, NETDEV "/speed", backend->sysfs, netdev);
    return megabits < UINT32_MAX ? (uint64_t)megabits * 1000000 : 0;
}

/* Whether the interface is the device's own, or a bond or VLAN stacked on that. 0 if no symlink tells. */
static enum answer belongs_to(const struct device *device, const char *netdev)
{
    enum { MAX_STACKED = 32 };
    const struct backend *backend = device->backend;
    const char *stack[MAX_STACKED] = { netdev };
    enum answer answer = 0;
    char target[PATH_SIZE], path[PATH_SIZE];

    for (size_t next = 0, count = 1; next < count; next++) {
        const char *owner = file_link_name(backend->io, NETDEV "/device", backend->sysfs, stack[next]);
        name_list files;
        if (owner == device->bus_name)
            return ANSWER_YES;
        file_names(backend->io, &files, NETDEV, backend->sysfs, stack[next]);
        LIST_EACH (file, files)
            if (text_starts(*file, "lower_") && count < MAX_STACKED)
                stack[count++] = name_of(*file + strlen("lower_"));
        name_list_free(&files);
        FORMAT(path, NETDEV, backend->sysfs, stack[next]);
        if (owner ||
            (!backend->io->file_link(backend->io, path, target, sizeof(target)) && strstr(target, "/virtual/")))
            answer = ANSWER_NO;
    }
    return answer;
}

/* A GID names its interface even in another namespace, and ours may have one of the same name, as a pod's eth0. */
static bool is_ours(const struct device *device, const struct port_status *port, const char *netdev)
{
    const struct backend *backend = device->backend;

    /* Software devices sit on any interface. */
    if (!device->bus_name || device->driver->is_software)
        return true;
    enum answer answer = belongs_to(device, netdev);
    if (answer)
        return answer == ANSWER_YES;
    /* A copy of sysfs may lack symlinks. Then accept a bond, or an interface whose speed fits the port's. */
    uint64_t rate_bps = netdev_rate_bps(backend, netdev);
    return !rate_bps || file_name(backend->io, NETDEV "/bonding/slaves", backend->sysfs, netdev) ||
           (double)rate_bps == 1e9 * file_leading_number(backend->io, "%s/ports/%u/rate", device->path, port->number);
}

const char *netdev_of_function(const struct device *device, const struct port_status *port)
{
    const struct backend *backend = device->backend;
    const char *found = NULL;
    name_list names;

    file_names(backend->io, &names, "%s/device/net", device->path);
    LIST_EACH (name, names)
        if (!found && netdev_is_representor(backend, *name) != ANSWER_YES &&
            file_leading_number(backend->io, NETDEV "/dev_port", backend->sysfs, *name) + 1 == port->number)
            found = name_of(*name);
    name_list_free(&names);
    return found;
}

static bool is_missing(const struct backend *backend, const char *netdev)
{
    name_list names;
    bool missing = !file_names(backend->io, &names, "%s/class/net", backend->sysfs);

    LIST_EACH (name, names)
        missing &= strcmp(*name, netdev) != 0;
    name_list_free(&names);
    return missing;
}

void netdev_find(const struct device *device, struct port_status *port, const char *named)
{
    const struct backend *backend = device->backend;
    /* With --sysfs, files may show the host's interfaces while netlink and ethtool see a container's. */
    bool same_namespace = !backend->settings->sysfs;
    const char *netdev = named;

    port->netdev_is_elsewhere = false;
    if (!named || !(same_namespace || is_ours(device, port, named))) {
        netdev = file_name(backend->io, "%s/ports/%u/gid_attrs/ndevs/0", device->path, port->number);
        port->netdev_is_elsewhere = netdev && (!is_ours(device, port, netdev) || is_missing(backend, netdev));
        if (!netdev || port->netdev_is_elsewhere)
            netdev = netdev_of_function(device, port);
    }
    port->netdev = netdev;
    port->netdev_is_elsewhere &= !netdev;
    port->netdev_takes_ioctls = device->is_live && netdev && (same_namespace || netdev == named);
}

/* Some kernels name the bond's active member, so look for its bond. Ignore a bond of separate RDMA devices. */
static const char *outer_netdev(const struct device *device, const struct port_status *port)
{
    const struct backend *backend = device->backend;
    const char *master = file_link_name(backend->io, "%s/class/net/%s/master", backend->sysfs, port->netdev);

    if (master && (strstr(device->name, "bond") ||
                   master == file_name(backend->io, "%s/ports/%u/gid_attrs/ndevs/0", device->path, port->number)))
        return master;
    return port->netdev;
}

void netdev_list_members(const struct device *device, const struct port_status *port, struct netdev_members *members)
{
    const struct backend *backend = device->backend;
    char names[256], *rest = names;

    *members = (struct netdev_members){ .outer = port->netdev ? outer_netdev(device, port) : NULL };
    if (!members->outer)
        return;
    members->is_bond =
        file_text(backend->io, names, sizeof(names), NETDEV "/bonding/slaves", backend->sysfs, members->outer) > 0;
    if (!members->is_bond)
        FORMAT(names, "%s", members->outer);
    for (const char *name; members->count < MAX_BOND_MEMBERS && (name = name_of(strsep(&rest, " ")));)
        members->names[members->count++] = name;
}

enum answer netdev_is_representor(const struct backend *backend, const char *netdev)
{
    char name[32];

    /* An uplink is p0; a representor is pf0vf3, pf0sf1, pf0hpf or c1pf0. */
    file_text(backend->io, name, sizeof(name), NETDEV "/phys_port_name", backend->sysfs, netdev);
    return fnmatch("*pf[0-9]*", name, 0) == 0 ? ANSWER_YES : fnmatch("p[0-9]*", name, 0) == 0 ? ANSWER_NO : 0;
}

enum answer netdev_has_carrier(const struct backend *backend, const char *netdev)
{
    uint64_t carrier;

    if (!file_number(backend->io, &carrier, NETDEV "/carrier", backend->sysfs, netdev))
        return carrier ? ANSWER_YES : ANSWER_NO;
    /* The kernel refuses that read while the interface is set down. */
    const char *state = file_name(backend->io, NETDEV "/operstate", backend->sysfs, netdev);
    return words_have("up", state) ? ANSWER_YES : words_have("down lowerlayerdown", state) ? ANSWER_NO : 0;
}

enum netdev_state netdev_state_of(const struct backend *backend, const struct port_status *port)
{
    uint64_t flags;

    if (!port->netdev)
        return port->netdev_is_elsewhere ? NETDEV_ELSEWHERE : 0;
    if (file_number(backend->io, &flags, NETDEV "/flags", backend->sysfs, port->netdev))
        return 0;
    return flags & IFF_UP ? NETDEV_ENABLED : NETDEV_DISABLED;
}
