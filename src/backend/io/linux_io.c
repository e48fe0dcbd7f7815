/* The I/O backend for Linux. Its MAD calls are in umad_io.c. */
#include "backend/io/ethtool_gate.h"
#include "backend/io/lldpcli.h"
#include "backend/io/nvml_helper.h"
#include "backend/io/sysfs_read.h"
#include "backend/io/umad_io.h"
#include "base/clock.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <libmnl/libmnl.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static uint64_t now_ns(struct io *io)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

static uint64_t wall_ns(struct io *io)
{
    return clock_read_ns(CLOCK_REALTIME);
}

static void sleep_until(struct io *io, uint64_t until_ns)
{
    struct timespec until = { .tv_sec = (time_t)(until_ns / SECOND), .tv_nsec = (long)(until_ns % SECOND) };
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static ssize_t or_errno(ssize_t result)
{
    return result < 0 ? -errno : result;
}

/* A file in sysfs holds at most a page, and this is the largest page. */
enum { LONGEST_ATTRIBUTE = 65536 };

static ssize_t file_read(struct io *io, const char *path, uint64_t offset, char *buffer, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return -errno;
    ssize_t length = or_errno(offset ? pread(fd, buffer, size, (off_t)offset) : read(fd, buffer, size));
    /* A long debugfs file comes a page at a time. Reopening it for each would make the kernel start again. */
    for (ssize_t more = length; size > LONGEST_ATTRIBUTE && more > 0 && (size_t)length < size;) {
        more = pread(fd, buffer + length, size - (size_t)length, (off_t)offset + length);
        length += MAX(more, 0);
    }
    close(fd);
    return length;
}

static int file_list(struct io *io, const char *path, io_entry_fn *each, void *context)
{
    DIR *folder = opendir(path);
    if (!folder)
        return -errno;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            each(context, entry->d_name);
    closedir(folder);
    return 0;
}

static int file_link(struct io *io, const char *path, char *target, size_t size)
{
    ssize_t length = readlink(path, target, size - 1);
    if (length < 0)
        return -errno;
    target[length] = '\0';
    return 0;
}

static int user_name(struct io *io, uint32_t uid, char *name, size_t size)
{
    char text[4096];
    struct passwd entry, *found;

    if (getpwuid_r(uid, &entry, text, sizeof(text), &found) || !found)
        return -ENOENT;
    format_into(name, size, "%s", entry.pw_name);
    return 0;
}

struct netlink_channel {
    struct mnl_socket *socket;
    int protocol;
};

static int netlink_open(struct io *io, int protocol, void **channel)
{
    /* The kernel answers inside send and receive, so there is never anything to wait for. */
    struct mnl_socket *socket = mnl_socket_open2(protocol, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (!socket)
        return -errno;
    struct netlink_channel *self = *channel = NEW(struct netlink_channel);
    *self = (struct netlink_channel){ .socket = socket, .protocol = protocol };
    return 0;
}

static int netlink_send_unchecked(struct io *io, void *channel, const void *messages, size_t length)
{
    const struct netlink_channel *self = channel;
    return mnl_socket_sendto(self->socket, messages, length) < 0 ? -errno : 0;
}

static ssize_t netlink_receive(struct io *io, void *channel, void *buffer, size_t size)
{
    const struct netlink_channel *self = channel;
    return or_errno(mnl_socket_recvfrom(self->socket, buffer, size));
}

static void netlink_close(struct io *io, void *channel)
{
    struct netlink_channel *self = channel;

    mnl_socket_close(self->socket);
    free(self);
}

static int query_limits(struct ibv_device *device, struct verbs_limits *limits)
{
    struct ibv_context *context = ibv_open_device(device);
    struct ibv_device_attr found;
    struct ibv_port_attr port;

    if (!context)
        return errno ? -errno : -EIO;
    int error = ibv_query_device(context, &found);
    if (!error) {
        unsigned ports = limits->skip_ports ? 0 : MIN(found.phys_port_cnt, VERBS_MAX_PORTS);
        *limits = (struct verbs_limits){ .max_qp = found.max_qp,
                                         .max_cq = found.max_cq,
                                         .max_mr = found.max_mr,
                                         .max_pd = found.max_pd,
                                         .max_srq = found.max_srq };
        for (unsigned number = 1; number <= ports; number++)
            if (ibv_query_port(context, (uint8_t)number, &port) == 0 && port.active_mtu)
                limits->port_mtu_bytes[number] = 128U << port.active_mtu;
    }
    /* An open context would block the device's removal. */
    ibv_close_device(context);
    return -error;
}

/* libibverbs keeps the name that it first saw, even after a rename. */
static bool is_named(struct io *io, struct ibv_device *device, const char *name)
{
    char path[IBV_SYSFS_PATH_MAX + 8], current[IBV_SYSFS_NAME_MAX + 1] = "";

    if (file_read(io, FORMAT(path, "%s/ibdev", device->dev_path), 0, current, sizeof(current) - 1) <= 0)
        return strcmp(ibv_get_device_name(device), name) == 0;
    current[strcspn(current, "\n")] = '\0';
    return strcmp(current, name) == 0;
}

/* For each device that has no character device, libibverbs' listing makes the kernel run modprobe. */
static bool lacks_uverbs(struct io *io, const char *name)
{
    name_list entries;
    bool lacks = true;

    file_names(io, &entries, "/sys/class/infiniband_verbs");
    LIST_EACH (entry, entries)
        lacks = lacks && file_name(io, "/sys/class/infiniband_verbs/%s/ibdev", *entry) != name_of(name);
    /* Where the folder is hidden, libibverbs may still find the device by netlink. */
    lacks = lacks && entries.count;
    name_list_free(&entries);
    return lacks;
}

static int verbs_query(struct io *io, const char *name, struct verbs_limits *limits)
{
    if (lacks_uverbs(io, name))
        return -ENODEV;
    struct ibv_device **devices = ibv_get_device_list(NULL);
    int result = -ENODEV;

    if (!devices)
        return errno ? -errno : -ENODEV;
    for (struct ibv_device **device = devices; *device; device++)
        if (is_named(io, *device, name))
            result = query_limits(*device, limits);
    ibv_free_device_list(devices);
    return result;
}

static int ethtool_query_unchecked(struct io *io, const char *netdev, void *request)
{
    struct ifreq interface = { .ifr_data = request };

    FORMAT(interface.ifr_name, "%s", netdev);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    int result = (int)or_errno(ioctl(fd, SIOCETHTOOL, &interface));
    close(fd);
    return result;
}

static struct io behind_gate = { .netlink_send = netlink_send_unchecked,
                                 .netlink_receive = netlink_receive,
                                 .ethtool_query = ethtool_query_unchecked };

static int netlink_send(struct io *io, void *channel, const void *messages, size_t length)
{
    const struct netlink_channel *self = channel;
    return self->protocol == NETLINK_GENERIC ? ethtool_gate_send(&behind_gate, channel, messages, length)
                                             : netlink_send_unchecked(io, channel, messages, length);
}

static int ethtool_query(struct io *io, const char *netdev, void *request)
{
    return ethtool_gate_ioctl(&behind_gate, netdev, request);
}

struct io *io_system(void)
{
    static struct io system = {
        .now_ns = now_ns,
        .wall_ns = wall_ns,
        .sleep_until = sleep_until,
        .file_read = file_read,
        .file_list = file_list,
        .file_link = file_link,
        .user_name = user_name,
        .netlink_open = netlink_open,
        .netlink_send = netlink_send,
        .netlink_receive = netlink_receive,
        .netlink_close = netlink_close,
        .verbs_query = verbs_query,
        .ethtool_query = ethtool_query,
        .lldp_neighbors = lldpcli_neighbors,
        .nvml_query = nvml_helper_query,
        .mad_open = umad_io_open,
        .mad_send = umad_io_send,
        .mad_receive = umad_io_receive,
        .mad_close = umad_io_close,
    };
    return &system;
}
