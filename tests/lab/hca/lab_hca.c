/*
 * An InfiniBand adapter with only QP0 and QP1, whose cable and firmware are a process that holds /dev/lab_hca open.
 * Above it runs the kernel's own ib_mad, RMPP, ib_umad, sysfs counters and netlink. For Linux 6.12.
 */
#include <linux/kfifo.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

#include "wire.h"

enum { DEPTH = 2048, PKEYS = 32 };

struct hca {
    struct ib_device ib;
    spinlock_t lock; /* every queue of this adapter */
    DECLARE_KFIFO_PTR(outgoing, struct wire_message);
    wait_queue_head_t readable;
    struct qp *qps[2];
    struct mutex one_local_call;
    struct completion answered;
    struct wire_message answer;
    struct work_struct plug;
    char name[IB_DEVICE_NAME_MAX];
    bool registered, unplugged;
};

struct cq {
    struct ib_cq ib;
    DECLARE_KFIFO_PTR(done, struct ib_wc);
    bool armed;
};

struct buffer {
    struct ib_cqe *cqe;
    u8 *bytes;
};

struct qp {
    struct ib_qp ib;
    DECLARE_KFIFO_PTR(posted, struct buffer);
    enum ib_qp_state state;
};

struct ah {
    struct ib_ah ib;
    struct rdma_ah_attr attr;
};

struct pd {
    struct ib_pd ib;
};

#define OURS(type, pointer) container_of(pointer, struct type, ib)

static void tell_bridge(struct hca *hca, const struct wire_message *message)
{
    kfifo_in_spinlocked(&hca->outgoing, message, 1, &hca->lock);
    wake_up(&hca->readable);
}

static int ask_firmware(struct hca *hca, const void *request, void *reply, bool needs_key)
{
    struct wire_message message = { .kind = WIRE_LOCAL, .needs_key = needs_key };

    guard(mutex)(&hca->one_local_call);
    memcpy(message.mad, request, sizeof(message.mad));
    reinit_completion(&hca->answered);
    if (hca->unplugged)
        return -ENODEV;
    tell_bridge(hca, &message);
    if (!wait_for_completion_timeout(&hca->answered, 5 * HZ) || hca->unplugged || !hca->answer.lid)
        return -EIO;
    memcpy(reply, hca->answer.mad, sizeof(hca->answer.mad));
    return 0;
}

static int get_attribute(struct ib_device *device, __be16 attribute, void *data)
{
    struct ib_smp smp = { .base_version = 1,
                          .mgmt_class = IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE,
                          .class_version = 1,
                          .method = IB_MGMT_METHOD_GET,
                          .attr_id = attribute,
                          .dr_slid = IB_LID_PERMISSIVE,
                          .dr_dlid = IB_LID_PERMISSIVE };
    int error = ask_firmware(OURS(hca, device), &smp, &smp, false);

    memcpy(data, smp.data, sizeof(smp.data));
    return error;
}

/* As on mlx5, the adapter answers for its SMA and PMA, and SMInfo is left to whoever holds issm. */
static int process_mad(struct ib_device *device, int flags, u32 port, const struct ib_wc *wc, const struct ib_grh *grh,
                       const struct ib_mad *in, struct ib_mad *out, size_t *size, u16 *pkey_index)
{
    const struct ib_mad_hdr *head = &in->mad_hdr;
    bool smp =
        head->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED || head->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;

    if ((head->method != IB_MGMT_METHOD_GET && head->method != IB_MGMT_METHOD_SET) ||
        (smp ? head->attr_id == IB_SMP_ATTR_SM_INFO : head->mgmt_class != IB_MGMT_CLASS_PERF_MGMT))
        return IB_MAD_RESULT_SUCCESS;
    if (ask_firmware(OURS(hca, device), in, out, !(flags & IB_MAD_IGNORE_MKEY)))
        return IB_MAD_RESULT_FAILURE;
    out->mad_hdr.tid = head->tid;
    return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static int query_device(struct ib_device *device, struct ib_device_attr *attr, struct ib_udata *udata)
{
    *attr = (struct ib_device_attr){ .sys_image_guid = device->node_guid,
                                     .max_qp = 2,
                                     .max_cq = 16,
                                     .max_pd = 16,
                                     .max_qp_wr = DEPTH,
                                     .max_cqe = DEPTH,
                                     .max_send_sge = 2,
                                     .max_recv_sge = 1,
                                     .max_pkeys = PKEYS,
                                     .kernel_cap_flags = IBK_LOCAL_DMA_LKEY };
    return 0;
}

static int query_port(struct ib_device *device, u32 port, struct ib_port_attr *attr)
{
    u8 info[IB_SMP_DATA_SIZE];
    int error = get_attribute(device, IB_SMP_ATTR_PORT_INFO, info);
    u8 extended_speed = info[62] >> 4;

    *attr = (struct ib_port_attr){
        .lid = be16_to_cpup((__be16 *)(info + 16)),
        .sm_lid = be16_to_cpup((__be16 *)(info + 18)),
        .port_cap_flags = be32_to_cpup((__be32 *)(info + 20)),
        .active_width = info[31],
        .state = info[32] & 15,
        .phys_state = info[33] >> 4,
        .lmc = info[34] & 7,
        .active_mtu = info[36] >> 4,
        .sm_sl = info[36] & 15,
        .active_speed = extended_speed ? extended_speed * IB_SPEED_FDR : info[35] >> 4,
        .max_mtu = info[41] & 15,
        .gid_tbl_len = 1,
        .pkey_tbl_len = PKEYS,
    };
    return error;
}

static int query_gid(struct ib_device *device, u32 port, int index, union ib_gid *gid)
{
    u8 node[IB_SMP_DATA_SIZE];
    int error = get_attribute(device, IB_SMP_ATTR_NODE_INFO, node);

    gid->global.subnet_prefix = cpu_to_be64(0xfe80ULL << 48);
    memcpy(&gid->global.interface_id, node + 20, 8);
    return error;
}

static int query_pkey(struct ib_device *device, u32 port, u16 index, u16 *pkey)
{
    __be16 table[PKEYS];
    int error = get_attribute(device, IB_SMP_ATTR_PKEY_TABLE, table);

    *pkey = be16_to_cpu(table[index % PKEYS]);
    return error;
}

static int get_port_immutable(struct ib_device *device, u32 port, struct ib_port_immutable *fixed)
{
    *fixed = (struct ib_port_immutable){ .pkey_tbl_len = PKEYS,
                                         .gid_tbl_len = 1,
                                         .core_cap_flags = RDMA_CORE_PORT_IBA_IB,
                                         .max_mad_size = IB_MGMT_MAD_SIZE };
    return 0;
}

static int modify_port(struct ib_device *device, u32 port, int mask, struct ib_port_modify *change)
{
    struct wire_message message = { .kind = WIRE_IS_SM, .mad = { !!(change->set_port_cap_mask & IB_PORT_SM) } };

    if ((change->set_port_cap_mask | change->clr_port_cap_mask) & IB_PORT_SM)
        tell_bridge(OURS(hca, device), &message);
    return 0;
}

static int create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr, struct uverbs_attr_bundle *unused)
{
    return kfifo_alloc(&OURS(cq, cq)->done, 2 * DEPTH, GFP_KERNEL);
}

static int destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
    kfifo_free(&OURS(cq, cq)->done);
    return 0;
}

static int poll_cq(struct ib_cq *cq, int most, struct ib_wc *wc)
{
    return kfifo_out_spinlocked(&OURS(cq, cq)->done, wc, most, &OURS(hca, cq->device)->lock);
}

static int req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
    guard(spinlock_irqsave)(&OURS(hca, cq->device)->lock);
    OURS(cq, cq)->armed = true;
    return flags & IB_CQ_REPORT_MISSED_EVENTS && !kfifo_is_empty(&OURS(cq, cq)->done);
}

/* With the adapter's lock held. The handler only queues work. */
static void complete_work(struct ib_cq *cq, const struct ib_wc *wc)
{
    kfifo_put(&OURS(cq, cq)->done, *wc);
    if (OURS(cq, cq)->armed) {
        OURS(cq, cq)->armed = false;
        cq->comp_handler(cq, cq->cq_context);
    }
}

static int create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
    if (attr->qp_type != IB_QPT_SMI && attr->qp_type != IB_QPT_GSI)
        return -EOPNOTSUPP;
    if (kfifo_alloc(&OURS(qp, qp)->posted, DEPTH, GFP_KERNEL))
        return -ENOMEM;
    qp->qp_num = attr->qp_type == IB_QPT_GSI;
    OURS(hca, qp->device)->qps[qp->qp_num] = OURS(qp, qp);
    return 0;
}

static int modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
    if (mask & IB_QP_STATE)
        OURS(qp, qp)->state = attr->qp_state;
    return 0;
}

static int query_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_qp_init_attr *init)
{
    *attr = (struct ib_qp_attr){ .qp_state = OURS(qp, qp)->state, .port_num = 1 };
    *init = (struct ib_qp_init_attr){ .qp_type = qp->qp_type };
    return 0;
}

static int destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
    scoped_guard(spinlock_irqsave, &OURS(hca, qp->device)->lock) OURS(hca, qp->device)->qps[qp->qp_num] = NULL;
    kfifo_free(&OURS(qp, qp)->posted);
    return 0;
}

static int post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
    struct hca *hca = OURS(hca, qp->device);

    for (; wr; wr = wr->next) {
        const struct rdma_ah_attr *to = &OURS(ah, ud_wr(wr)->ah)->attr;
        struct wire_message message = { WIRE_PACKET, qp->qp_num, to->sl, rdma_ah_get_dlid(to), ud_wr(wr)->pkey_index };
        size_t at = 0;

        for (const struct ib_sge *part = wr->sg_list; part < wr->sg_list + wr->num_sge; part++) {
            size_t size = min_t(size_t, part->length, sizeof(message.mad) - at);
            memcpy(message.mad + at, ib_virt_dma_to_ptr(part->addr), size);
            at += size;
        }
        /* The far QP1 would drop any other Q_Key. */
        if (!qp->qp_num || ud_wr(wr)->remote_qkey == IB_QP1_QKEY || ud_wr(wr)->remote_qkey & IB_QP_SET_QKEY)
            tell_bridge(hca, &message);
        scoped_guard(spinlock_irqsave, &hca->lock)
            complete_work(qp->send_cq, &(struct ib_wc){ .wr_cqe = wr->wr_cqe, .opcode = IB_WC_SEND, .qp = qp });
    }
    return 0;
}

static int post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
    guard(spinlock_irqsave)(&OURS(hca, qp->device)->lock);
    for (; wr; wr = wr->next)
        kfifo_put(&OURS(qp, qp)->posted, ((struct buffer){ wr->wr_cqe, ib_virt_dma_to_ptr(wr->sg_list->addr) }));
    return 0;
}

/* A packet that finds no buffer is dropped, as on hardware. */
static void receive(struct hca *hca, const struct wire_message *message)
{
    guard(spinlock_irqsave)(&hca->lock);
    struct qp *qp = hca->qps[message->qp & 1];
    struct buffer buffer;

    if (!qp || !kfifo_get(&qp->posted, &buffer))
        return;
    memcpy(buffer.bytes + sizeof(struct ib_grh), message->mad, sizeof(message->mad));
    complete_work(qp->ib.recv_cq, &(struct ib_wc){ .wr_cqe = buffer.cqe,
                                                   .opcode = IB_WC_RECV,
                                                   .qp = &qp->ib,
                                                   .src_qp = message->qp,
                                                   .byte_len = sizeof(struct ib_grh) + sizeof(message->mad),
                                                   .slid = message->lid,
                                                   .pkey_index = message->pkey_index,
                                                   .sl = message->sl,
                                                   .port_num = 1 });
}

static int create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
    OURS(ah, ah)->attr = *init->ah_attr;
    return 0;
}

static int query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
    *attr = OURS(ah, ah)->attr;
    attr->grh.sgid_attr = NULL;
    return 0;
}

/* Without this one a device cannot move to another network namespace. */
static void disassociate_ucontext(struct ib_ucontext *context)
{
}
static int destroy_ah(struct ib_ah *ah, u32 flags)
{
    return 0;
}
static int keep_pd(struct ib_pd *pd, struct ib_udata *udata)
{
    return 0;
}
static int dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
    return 0;
}
static struct ib_mr *get_dma_mr(struct ib_pd *pd, int access)
{
    return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 address, int access,
                                 struct ib_udata *udata)
{
    return ERR_PTR(-EOPNOTSUPP);
}

static const struct ib_device_ops operations = {
    .owner = THIS_MODULE,
    .process_mad = process_mad,
    .get_port_immutable = get_port_immutable,
    .modify_port = modify_port,
    .query_device = query_device,
    .query_port = query_port,
    .query_gid = query_gid,
    .query_pkey = query_pkey,
    .create_cq = create_cq,
    .destroy_cq = destroy_cq,
    .poll_cq = poll_cq,
    .req_notify_cq = req_notify_cq,
    .create_qp = create_qp,
    .modify_qp = modify_qp,
    .query_qp = query_qp,
    .destroy_qp = destroy_qp,
    .post_send = post_send,
    .post_recv = post_recv,
    .create_ah = create_ah,
    .create_user_ah = create_ah,
    .query_ah = query_ah,
    .destroy_ah = destroy_ah,
    .alloc_pd = keep_pd,
    .dealloc_pd = keep_pd,
    .disassociate_ucontext = disassociate_ucontext,
    .get_dma_mr = get_dma_mr,
    .reg_user_mr = reg_user_mr,
    .dereg_mr = dereg_mr,
    INIT_RDMA_OBJ_SIZE(ib_ah, ah, ib),
    INIT_RDMA_OBJ_SIZE(ib_cq, cq, ib),
    INIT_RDMA_OBJ_SIZE(ib_pd, pd, ib),
    INIT_RDMA_OBJ_SIZE(ib_qp, qp, ib),
};

/* Registering asks the bridge questions, so it cannot run in the bridge's own system call. */
static void plug(struct work_struct *work)
{
    struct hca *hca = container_of(work, struct hca, plug);
    u8 node[IB_SMP_DATA_SIZE];

    if (get_attribute(&hca->ib, IB_SMP_ATTR_NODE_INFO, node) ||
        get_attribute(&hca->ib, IB_SMP_ATTR_NODE_DESC, hca->ib.node_desc))
        return;
    memcpy(&hca->ib.node_guid, node + 12, 8);
    hca->ib.node_type = RDMA_NODE_IB_CA;
    hca->ib.phys_port_cnt = hca->ib.num_comp_vectors = 1;
    ib_set_device_ops(&hca->ib, &operations);
    hca->registered = !ib_register_device(&hca->ib, hca->name, NULL);
}

static int bridge_open(struct inode *inode, struct file *file)
{
    struct hca *hca = ib_alloc_device(hca, ib);

    if (!hca)
        return -ENOMEM;
    if (kfifo_alloc(&hca->outgoing, DEPTH, GFP_KERNEL)) {
        ib_dealloc_device(&hca->ib);
        return -ENOMEM;
    }
    spin_lock_init(&hca->lock);
    mutex_init(&hca->one_local_call);
    init_waitqueue_head(&hca->readable);
    init_completion(&hca->answered);
    INIT_WORK(&hca->plug, plug);
    file->private_data = hca;
    return 0;
}

static ssize_t bridge_read(struct file *file, char __user *to, size_t size, loff_t *offset)
{
    struct hca *hca = file->private_data;
    struct wire_message message;

    if (size != sizeof(message))
        return -EINVAL;
    if (!kfifo_out_spinlocked(&hca->outgoing, &message, 1, &hca->lock))
        return -EAGAIN;
    return copy_to_user(to, &message, size) ? -EFAULT : size;
}

static void announce(struct hca *hca, enum ib_event_type what)
{
    ib_dispatch_event(&(struct ib_event){ .device = &hca->ib, .element.port_num = 1, .event = what });
}

static ssize_t bridge_write(struct file *file, const char __user *from, size_t size, loff_t *offset)
{
    struct hca *hca = file->private_data;
    struct wire_message message;

    if (size != sizeof(message) || copy_from_user(&message, from, size))
        return -EINVAL;
    if (message.kind == WIRE_PACKET) {
        receive(hca, &message);
    } else if (message.kind == WIRE_LOCAL) {
        hca->answer = message;
        complete(&hca->answered);
    } else if (message.kind == WIRE_PLUG && !*hca->name) {
        strscpy(hca->name, (char *)message.mad);
        schedule_work(&hca->plug);
    } else if (message.kind == WIRE_CHANGE && hca->registered) {
        announce(hca, message.mad[0] == IB_PORT_ACTIVE ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
        announce(hca, IB_EVENT_PKEY_CHANGE);
    }
    return size;
}

static __poll_t bridge_poll(struct file *file, poll_table *wait)
{
    struct hca *hca = file->private_data;

    poll_wait(file, &hca->readable, wait);
    return kfifo_is_empty(&hca->outgoing) ? 0 : EPOLLIN;
}

/* The end of the bridge is a surprise removal. */
static int bridge_release(struct inode *inode, struct file *file)
{
    struct hca *hca = file->private_data;

    hca->unplugged = true;
    complete_all(&hca->answered);
    flush_work(&hca->plug);
    if (hca->registered)
        ib_unregister_device(&hca->ib);
    kfifo_free(&hca->outgoing);
    ib_dealloc_device(&hca->ib);
    return 0;
}

static const struct file_operations bridge_operations = {
    .owner = THIS_MODULE,
    .open = bridge_open,
    .read = bridge_read,
    .write = bridge_write,
    .poll = bridge_poll,
    .release = bridge_release,
};
static struct miscdevice door = { MISC_DYNAMIC_MINOR, "lab_hca", &bridge_operations };

module_misc_device(door);
MODULE_DESCRIPTION("A virtual InfiniBand adapter for management traffic");
MODULE_LICENSE("Dual BSD/GPL");
