/* The per-QP files of mlx5 and hfi1 in debugfs. */
#include "sim/host/file_tree.h"

#include <errno.h>
#include <stdlib.h>

/* hfi1's lines are padded to one length, so that an offset leads straight to its QP. */
enum { HFI1_LINE_BYTES = 256, HFI1_LINES_PER_READ = 16 };
/* mlx5 names a folder by the hardware's number, which for QP 0 and 1 is not netlink's. */
enum { HARDWARE_QP0 = 0x40 };

/* Of the files that mlx5 has for each QP, only `mtu` is simulated. Before 2014 it held a code, and not bytes. */
static void describe_mlx5_qps(struct path_cursor qps, const struct device *device)
{
    struct sim *sim = qps.walk->sim;
    struct object object;
    char name[16];
    if (!qps.rest || !*qps.rest)
        return;
    uint32_t number = (uint32_t)strtoul(qps.rest, NULL, 16);
    uint32_t qpn = number - HARDWARE_QP0 <= QP_GSI ? number - HARDWARE_QP0 : number;
    if (!sim_qp_numbered(sim, device, qpn, &object) ||
        !sim_file(sim_folder(qps, FORMAT(name, "0x%x", qpn <= QP_GSI ? HARDWARE_QP0 + qpn : qpn)), "mtu"))
        return;
    unsigned mtu = sim->spec.debugfs == DEBUGFS_FAILING ? 0 : sim_qp_query(sim, device, &object).mtu_bytes;
    sim_charge_queries(sim, 1);
    sim_print(qps, "0x%x\n", mtu && sim->spec.debugfs == DEBUGFS_OLD ? (unsigned)__builtin_ctz(mtu) - 7 : mtu);
}

static void print_hfi1_qps(struct path_cursor at, const struct device *device)
{
    static const char *const types[] = { "SMI", "GSI", "RC", "UC", "UD" };
    const struct sim *sim = at.walk->sim;
    size_t first = at.walk->offset / HFI1_LINE_BYTES;
    at.walk->offset %= HFI1_LINE_BYTES;
    struct object object;
    for (size_t i = first; i < first + HFI1_LINES_PER_READ && sim_object_at(sim, device, KIND_QP, i, &object); i++) {
        struct qp qp = sim_qp_query(sim, device, &object);
        char line[HFI1_LINE_BYTES];
        FORMAT(line,
               "N %zu I QP %x R 1 %s %u 0 f=0 0 0 0 0 0 0 SPSN %x %x %x %x %x RPSN %x S(0 0 0 0 0 513 512) R(0 0 256) "
               "RQP %x LID %x SL 0 MTU %u 7 7 14 7 SDE 0000000000000000,0 SC 0000000000000000,0 SCQ 0 0 PID %u "
               "OS 0 0 E 0 0 0 RNR 0 RQ 0",
               i, object.id, types[qp.type], qp.state, qp.send_psn, qp.send_psn, qp.send_psn, qp.send_psn, qp.send_psn,
               qp.receive_psn, qp.remote_qpn, qp.peer_lid, qp.mtu_bytes, object.owner_id);
        sim_print(at, "%-*s\n", HFI1_LINE_BYTES - 1, line);
    }
}

void sim_debugfs_describe(struct path_cursor debug)
{
    struct sim *sim = debug.walk->sim;
    if (!debug.rest || sim->spec.debugfs == DEBUGFS_NONE)
        return;
    if (sim->spec.plain_user) {
        debug.walk->result = -EACCES;
        return;
    }
    LIST_EACH (device, sim->host.devices) {
        if (device->chip->driver == DRIVER_MLX5 && !device->is_smi)
            describe_mlx5_qps(sim_folder(sim_folder(sim_folder(debug, "mlx5"), device->pci), "QPs"), device);
        if (device->chip->driver == DRIVER_HFI1 &&
            sim_file(sim_folder(sim_folder(debug, "hfi1"), device->name), "qp_stats"))
            print_hfi1_qps(debug, device);
    }
}
