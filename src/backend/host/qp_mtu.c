/* A QP's own MTU. Netlink does not carry it; two drivers show it in debugfs. */
#include "backend/host/qp_dump.h"
#include "base/hash_map.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { HFI1_CHUNK_BYTES = 16 << 20, HFI1_MAX_BYTES = 256 << 20, LARGEST_MTU = 10240 };

/* Before RTR there is no path. Datagram QPs hold a fixed value, whatever the path. */
static bool lacks_mtu(const struct qp_row *qp)
{
    return !qp->mtu && qp->state >= QP_RTR && qp->type != QP_UD && qp->type != QP_SMI && qp->type != QP_GSI &&
           !words_have("REG_UMR", name_by_id(qp->subtype));
}

static void set_mtu(struct qp_row *qp, uint64_t bytes)
{
    if (bytes >= 256 && bytes <= LARGEST_MTU) {
        qp->mtu = (uint16_t)bytes;
        qp->mtu_source = MTU_DEBUGFS;
    }
}

static int read_mlx5(const struct device *device, struct qp_row *qps, size_t count)
{
    struct io *io = device->backend->io;
    char folder[PATH_SIZE], unused[1];
    uint64_t value;

    FORMAT(folder, "%s/kernel/debug/mlx5/%s/QPs", device->backend->sysfs, device->bus_name);
    /* Test access without a firmware command: reading an accessible folder fails with EISDIR. */
    int error = (int)io->file_read(io, folder, 0, unused, sizeof(unused));
    if (error == -EACCES)
        return error;
    for (struct qp_row *qp = qps; qp < qps + count; qp++) {
        if (!lacks_mtu(qp) || file_number(io, &value, "%s/0x%x/mtu", folder, qp->id))
            continue;
        /* Bytes since Linux 3.14, and before that a code. 0 means that the firmware did not answer. */
        set_mtu(qp, value <= 5 ? mtu_from_code((unsigned)value) : value);
        error = 0;
    }
    return error == -ENOENT ? error : 0;
}

static uint64_t number_after(const char *line, const char *word, int base)
{
    const char *at = strstr(line, word);
    return at ? strtoull(at + strlen(word), NULL, base) : 0;
}

/*
 * The debugfs folder has the driver's unit name, such as "hfi1_0". The device may have been renamed, but its interrupts
 * keep that name: "hfi1_0", "hfi1_0 sdma3" and so on.
 */
static void find_hfi1_file(char *path, const struct device *device)
{
    const struct backend *backend = device->backend;
    char unit[DEVICE_NAME_SIZE] = "";
    name_list interrupts;

    file_names(backend->io, &interrupts, "%s/device/msi_irqs", device->path);
    for (size_t i = 0; i < interrupts.count && !text_starts(unit, "hfi1_"); i++)
        file_text(backend->io, unit, sizeof(unit), "%s/kernel/irq/%s/actions", backend->sysfs, interrupts.items[i]);
    name_list_free(&interrupts);
    unit[strcspn(unit, " ")] = '\0';
    format_into(path, PATH_SIZE, "%s/kernel/debug/hfi1/%s/qp_stats", backend->sysfs,
                text_starts(unit, "hfi1_") ? unit : device->listing.name);
}

/* The remote QP number shows that the line is about the same connection. Omni-Path's LIDs may exceed 16 bits. */
static void take_hfi1_line(struct qp_row *qp, const char *line)
{
    uint64_t lid = number_after(line, " LID ", 16);

    set_mtu(qp, number_after(line, " MTU ", 10));
    if (qp_is_connected(qp) && number_after(line, " RQP ", 16) == qp->remote_qpn && lid && lid <= UINT16_MAX) {
        qp->peer_lid = (uint16_t)lid;
        qp->peer_source = PEER_DEBUGFS;
    }
}

static int read_hfi1(const struct device *device, struct qp_row *qps, size_t count)
{
    struct io *io = device->backend->io;
    char path[PATH_SIZE], *text = NULL;
    struct map wanted = { 0 };
    size_t length = 0;
    ssize_t got = 0;

    for (size_t i = 0; i < count; i++)
        if (lacks_mtu(&qps[i]))
            map_put(&wanted, qps[i].id, i);
    find_hfi1_file(path, device);
    /* The kernel prints every QP. If none needs an MTU, read one byte only, to test access. */
    size_t chunk = wanted.count ? HFI1_CHUNK_BYTES : 1;
    do {
        length += (size_t)got;
        text = reallocate(text, length + chunk + 1, 1);
        got = io->file_read(io, path, length, text + length, chunk);
    } while (got > 0 && wanted.count && length < HFI1_MAX_BYTES);
    text[length] = '\0';
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        uint32_t at = strstr(line, " QP ") ? map_get(&wanted, number_after(line, " QP ", 16)) : MAP_MISSING;
        if (at != MAP_MISSING)
            take_hfi1_line(&qps[at], line);
    }
    free(text);
    map_clear(&wanted);
    return (int)MIN(got, 0);
}

int qp_mtus_read(const struct device *device, struct qp_row *qps, size_t count)
{
    if (words_have("mlx5", device->driver->name) && device->bus_name)
        return read_mlx5(device, qps, count);
    return words_have("hfi1", device->driver->name) ? read_hfi1(device, qps, count) : -EOPNOTSUPP;
}

const char *qp_mtus_advice(int error)
{
    if (error == -EOPNOTSUPP)
        return "only mlx5 and hfi1 tell a QP's own MTU, so the port's is shown";
    if (error == -EACCES)
        return "a QP's own MTU is in debugfs, which needs root";
    return error ? "a QP's own MTU needs debugfs mounted on /sys/kernel/debug" : "";
}
