/* The per-QP files of mlx5 and hfi1 in debugfs. */
#include "sim/host/file_tree.h"

#include <errno.h>
#include <stdlib.h>

/* hfi1's lines are padded to one length, so that an offset leads straight to its QP. */
enum { HFI1_LINE_BYTES = 256, HFI1_LINES_PER_READ = 16 };
/* mlx5 names a folder by the hardware's number, which for QP 0 and 1 is not netlink's. */
enum { HARDWARE_QP0 = 0x40 };

/* A value as today's kernels print it, and its code from before 2014. */
struct word {
    const char *text;
    unsigned code;
};

static struct word transport_of(const struct object *object)
{
    static const struct word words[] = {
        [QP_SMI] = { "QP0", 7 }, [QP_GSI] = { "QP1", 8 }, [QP_RC] = { "RC", 0 },
        [QP_UC] = { "C", 1 },    [QP_UD] = { "UD", 2 },
    };
    if (object->group->qp_type != QP_DRIVER)
        return words[object->group->qp_type];
    return object->owner_id ? (struct word){ "Invalid transport type", 5 } : (struct word){ "REG_UMR", 0xc };
}

static void describe_mlx5_qp(struct path_cursor at, const struct device *device, const struct object *object)
{
    static const char *const states[] = { "RST", "INIT", "RTR", "RTS", [QP_ERR] = "ERR" };
    struct sim *sim = at.walk->sim;
    struct qp qp = sim_qp_query(sim, device, object);
    unsigned style = sim->spec.debugfs, mtu_code = qp.mtu_bytes ? (unsigned)__builtin_ctz(qp.mtu_bytes) - 7 : 0;
    const struct {
        const char *name;
        struct word word;
    } files[] = {
        { "state", { states[qp.state], qp.state } },
        { "transport", transport_of(object) },
        { "mtu", { NULL, style == DEBUGFS_OLD ? mtu_code : qp.mtu_bytes } },
        { "pid", { NULL, object->owner_id ? object->owner_id : 412 } },
        { "remote_qpn", { NULL, qp.remote_qpn } },
        { "num_send", { NULL, 512 } },
        { "num_recv", { NULL, 256 } },
        { "rcv_wqe_sz", { NULL, 16 } },
        { "log2_page_sz", { NULL, 12 } },
    };
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        if (!sim_file(at, files[i].name))
            continue;
        sim_charge_queries(sim, 1);
        if (style == DEBUGFS_TODAY && files[i].word.text)
            sim_print(at, "%s\n", files[i].word.text);
        else
            sim_print(at, "0x%x\n", style == DEBUGFS_FAILING ? 0 : files[i].word.code);
    }
}

static struct path_cursor qp_folder(struct path_cursor qps, const struct object *object)
{
    char name[16];
    return sim_folder(qps, FORMAT(name, "0x%x", object->id <= QP_GSI ? HARDWARE_QP0 + object->id : object->id));
}

static void describe_mlx5_qps(struct path_cursor qps, const struct device *device)
{
    const struct sim *sim = qps.walk->sim;
    struct object object;
    for (size_t i = 0; is_being_listed(qps) && sim_object_at(sim, device, KIND_QP, i, &object); i++)
        qp_folder(qps, &object);
    if (!qps.rest || !*qps.rest)
        return;
    uint32_t qpn = (uint32_t)strtoul(qps.rest, NULL, 16);
    if (sim_qp_numbered(sim, device, qpn - HARDWARE_QP0 <= QP_GSI ? qpn - HARDWARE_QP0 : qpn, &object))
        describe_mlx5_qp(qp_folder(qps, &object), device, &object);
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
               "RQP %x LID 1 SL 0 MTU %u 7 7 14 7 SDE 0000000000000000,0 SC 0000000000000000,0 SCQ 0 0 PID %u "
               "OS 0 0 E 0 0 0 RNR 0 RQ 0",
               i, object.id, types[qp.type], qp.state, qp.send_psn, qp.send_psn, qp.send_psn, qp.send_psn, qp.send_psn,
               qp.receive_psn, qp.remote_qpn, qp.mtu_bytes, object.owner_id);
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
