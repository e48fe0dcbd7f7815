#include "analysis/why/error_codes.h"

#include "analysis/message_parts.h"
#include "analysis/why/errno_names.h"

#include <errno.h>
#include <string.h>

#define BAD_REQUEST "The program posted a work request that does not fit its QP or its memory regions."
#define RARE "Adapters seldom report this. The kernel's log of that time may say more."

/* By enum ibv_wc_status. The syndromes are mlx5's MLX5_CQE_SYNDROME_ constants. */
static const struct status_code {
    const char *constant, *name, *other_name;
    uint8_t syndrome;
    enum error_class error_class;
    const char *meaning;
} statuses[] = {
    [1] = { "LOC_LEN_ERR", "local length error", NULL, 0x01, ERROR_LOCAL_PROGRAM,
            "A message was longer than the receive buffer, or than the port allows." },
    [2] = { "LOC_QP_OP_ERR", "local QP operation error", "local QP operation", 0x02, ERROR_LOCAL_PROGRAM, BAD_REQUEST },
    [3] = { "LOC_EEC_OP_ERR", "local EE context operation error", NULL, 0, ERROR_LOCAL_PROGRAM, BAD_REQUEST },
    [4] = { "LOC_PROT_ERR", "local protection error", "local protection", 0x04, ERROR_LOCAL_SETUP,
            "The adapter could not use a buffer on its own host. Either the buffer is not registered as the request "
            "says, or, for GPU memory, ACS or the IOMMU blocks GPUDirect." },
    [5] = { "WR_FLUSH_ERR", "work request flushed", "WR flushed", 0x05, ERROR_CONSEQUENCE,
            "The QP was in ERR already, so this request was thrown away. An earlier error is the cause, on this host "
            "or "
            "on the peer." },
    [6] = { "MW_BIND_ERR", "memory window bind error", "memory management operation error", 0x06, ERROR_LOCAL_PROGRAM,
            BAD_REQUEST },
    [7] = { "BAD_RESP_ERR", "bad response error", "bad response", 0x10, ERROR_REMOTE_PROGRAM,
            "The peer's answer did not fit the request." },
    [8] = { "LOC_ACCESS_ERR", "local access error", NULL, 0x11, ERROR_LOCAL_PROGRAM,
            "An incoming write was for memory that this process has not registered for it." },
    [9] = { "REM_INV_REQ_ERR", "remote invalid request error", "remote invalid request", 0x12, ERROR_REMOTE_PROGRAM,
            "The peer's adapter got the request and refused it. Its receive buffer was too small, its QP does not "
            "allow "
            "the operation, or the two QPs have different MTUs." },
    [10] = { "REM_ACCESS_ERR", "remote access error", "remote access", 0x13, ERROR_REMOTE_PROGRAM,
             "The peer's adapter got the request and refused its memory key or address. Usually the peer had freed "
             "that memory, or was exiting." },
    [11] = { "REM_OP_ERR", "remote operation error", "remote QP error", 0x14, ERROR_REMOTE_PROGRAM,
             "The peer's adapter got the request and could not complete it. The peer's log should have an error of its "
             "own." },
    [12] = { "RETRY_EXC_ERR", "transport retry counter exceeded", "transport retry count exceeded", 0x15,
             ERROR_NO_ANSWER,
             "The sender resent a packet until it gave up, and got no acknowledgement. Packets are lost on the way "
             "there or back, or the peer's QP is gone because its process died." },
    [13] = { "RNR_RETRY_EXC_ERR", "RNR retry counter exceeded", "receive-no-ready retry count exceeded", 0x16,
             ERROR_REMOTE_PROGRAM,
             "The peer answered each time that it had no receive buffer. The network works, but the peer's process is "
             "stopped, stuck or too slow." },
    [14] = { "LOC_RDD_VIOL_ERR", "local RDD violation error", NULL, 0, ERROR_LOCAL_PROGRAM, BAD_REQUEST },
    [15] = { "REM_INV_RD_REQ_ERR", "remote invalid RD request", NULL, 0, ERROR_REMOTE_PROGRAM, RARE },
    [16] = { "REM_ABORT_ERR", "aborted error", "remote side aborted", 0x22, ERROR_REMOTE_PROGRAM,
             "The peer gave up the operation part of the way through." },
    [17] = { "INV_EECN_ERR", "invalid EE context number", NULL, 0, ERROR_LOCAL_PROGRAM, BAD_REQUEST },
    [18] = { "INV_EEC_STATE_ERR", "invalid EE context state", NULL, 0, ERROR_LOCAL_PROGRAM, BAD_REQUEST },
    [19] = { "FATAL_ERR", NULL, NULL, 0, ERROR_LOCAL_PORT, "The adapter or its firmware failed." },
    [20] = { "RESP_TIMEOUT_ERR", "response timeout error", NULL, 0, ERROR_NO_ANSWER,
             "The peer did not answer in time." },
    [21] = { "GENERAL_ERR", NULL, NULL, 0, ERROR_UNKNOWN, RARE },
};

/* NVIDIA publishes no list. These are the syndromes that come with these statuses in public reports. */
static const struct {
    uint8_t status, syndrome;
    const char *meaning;
} syndromes[] = {
    { 12, 0x81, "mlx5's code for the same time-out, and adds nothing" },
    { 5, 0xf9, "mlx5's code for the same flush, and adds nothing" },
    { 10, 0x88, "mlx5's code for the same refusal, and adds nothing" },
    { 9, 0x8a, "mlx5's code for the same refusal, and adds nothing" },
    { 4, 0x51, "the one that mlx5 usually gives when it cannot reach GPU memory" },
};

/* The first that fits counts. No `call` fits any. */
static const struct call_error {
    const char *call;
    unsigned number;
    enum error_class error_class;
    const char *meaning;
} call_errors[] = {
    { "modify_qp", ETIMEDOUT, ERROR_NO_ANSWER,
      "Nothing answered ARP or neighbour discovery for the peer's GID. The two rails cannot reach each other, the GID "
      "index is wrong, or the peer's port is down." },
    { "modify_qp", EINVAL, ERROR_LOCAL_SETUP,
      "The adapter refused the QP's settings. Usually the GID index does not exist, or the two ends have different "
      "link layers or address families." },
    { "modify_qp", ENODEV, ERROR_LOCAL_SETUP,
      "The source GID has no network interface that this process can use, as in a container that lacks it." },
    { "modify_qp", ENODATA, ERROR_LOCAL_SETUP, "The GID index names an empty entry." },
    { "reg_", ENOMEM, ERROR_LOCAL_SETUP,
      "The memory could not be pinned. Usually the limit on locked memory (ulimit -l) is too low." },
    { "reg_", EFAULT, ERROR_LOCAL_SETUP,
      "The kernel could not pin that address. For GPU memory, neither nvidia-peermem nor dma-buf is available." },
    { NULL, ENOMEM, ERROR_LOCAL_SETUP,
      "A limit was reached: that on locked memory (ulimit -l), the RDMA cgroup's, or the device's own." },
    { NULL, ENETUNREACH, ERROR_LOCAL_SETUP,
      "The host has no route from the source GID to the peer's. Usually the GID index is wrong, or the rails are in "
      "different subnets." },
    { NULL, EHOSTUNREACH, ERROR_NO_ANSWER, "The peer's address does not answer." },
    { NULL, ETIMEDOUT, ERROR_NO_ANSWER, "The peer did not answer in time." },
    { NULL, ECONNREFUSED, ERROR_REMOTE_PROGRAM, "The peer's host answered, but its process is not listening." },
    { NULL, ECONNRESET, ERROR_REMOTE_PROGRAM, "The peer closed the connection, usually because its process ended." },
    { NULL, EACCES, ERROR_LOCAL_SETUP, "The process may not use the device." },
    { NULL, EPERM, ERROR_LOCAL_SETUP, "The process may not use the device, or may not lock memory." },
};

/* Errors that have words and no number: asynchronous events, and those of EFA and UCX. The first that fits counts. */
static const struct worded_error {
    const char *words;
    enum error_class error_class;
    const char *meaning;
} worded_errors[] = {
    { "port error", ERROR_LOCAL_PORT, "The port's link went down. QPs on it fail if it stays down for some seconds." },
    { "port active", ERROR_CONSEQUENCE, "The port's link came back after it had gone down." },
    { "work queue catastrophic", ERROR_LOCAL_PROGRAM,
      "The adapter could not carry out a request, and stopped the QP." },
    { "catastrophic", ERROR_LOCAL_PORT, "The adapter or its firmware failed." },
    { "client reregistration", ERROR_CONSEQUENCE, "A subnet manager started or took over. That alone breaks no QP." },
    { "GID table change", ERROR_LOCAL_SETUP, "An address of the port came or went, which can shift the GID indexes." },
    { "access", ERROR_REMOTE_PROGRAM, "The peer asked for memory that this process has not registered for it." },
    { "invalid request", ERROR_REMOTE_PROGRAM, "The peer sent a request that this QP does not allow." },
    { "unresponsive", ERROR_NO_ANSWER,
      "The peer did not answer. Its process or host died, or on EFA its security group does not allow all traffic." },
    { "unreachable", ERROR_NO_ANSWER, "The peer cannot be reached from this port." },
    { "invalid address", ERROR_REMOTE_PROGRAM, "The peer refused the memory key or address." },
    { "receiver not ready", ERROR_REMOTE_PROGRAM, "The peer had no receive buffer." },
    { "endpoint timeout", ERROR_NO_ANSWER, "UCX gave up on a peer that did not acknowledge its packets." },
    { "closed by remote peer", ERROR_REMOTE_PROGRAM, "The peer closed its socket, usually because its process ended." },
};

/* A longer name wins, since one may hold another. */
int status_named_in(const char *text)
{
    int found =
        strcasestr(text, "RETRY EXCEEDED") && !strcasestr(text, "READY RETRY") ? STATUS_RETRY_EXCEEDED : NO_STATUS;
    size_t longest = 0;

    for (int status = 1; status < (int)ARRAY_LEN(statuses); status++) {
        const char *names[] = { statuses[status].constant, statuses[status].name, statuses[status].other_name };
        for (size_t i = 0; i < ARRAY_LEN(names); i++) {
            if (names[i] && strlen(names[i]) > longest && strcasestr(text, names[i])) {
                longest = strlen(names[i]);
                found = status;
            }
        }
    }
    return found;
}

int status_of_syndrome(uint64_t syndrome)
{
    for (int status = 1; syndrome && status < (int)ARRAY_LEN(statuses); status++)
        if (statuses[status].syndrome == syndrome)
            return status;
    return NO_STATUS;
}

/* In English, because rdmatop never sets LC_MESSAGES. */
static const char *errno_words(unsigned number)
{
    return errno_name(number) ? strerror((int)number) : NULL;
}

unsigned error_number_named_in(const char *text)
{
    unsigned found = 0;

    for (unsigned number = 1; number <= EHWPOISON; number++) {
        const char *words = errno_words(number);
        if (words && strstr(text, words) && (!found || strlen(words) > strlen(strerror((int)found))))
            found = number;
    }
    return found;
}

static void explain_status(struct log_error_row *error)
{
    if (!error->status || error->status >= ARRAY_LEN(statuses)) {
        FORMAT(error->name, "completion status %u", error->status);
        FORMAT(error->meaning, "rdmatop does not know this status.");
        return;
    }
    const struct status_code *code = &statuses[error->status];
    FORMAT(error->name, "status %u, %s", error->status, code->name ? code->name : code->constant);
    FORMAT(error->meaning, "%s", code->meaning);
    error->error_class = (uint8_t)code->error_class;
    if (!error->vendor_error)
        return;
    const char *meaning = "specific to the adapter, and only its vendor can decode it";
    for (size_t i = 0; i < ARRAY_LEN(syndromes); i++)
        meaning = syndromes[i].status == error->status && syndromes[i].syndrome == error->vendor_error
                      ? syndromes[i].meaning
                      : meaning;
    words_append(error->meaning, sizeof(error->meaning), " ", "Vendor error %u (0x%x) is %s.", error->vendor_error,
                 error->vendor_error, meaning);
}

static void explain_call(struct log_error_row *error)
{
    const char *constant = errno_name(error->error_number), *words = errno_words(error->error_number);

    FORMAT(error->name, "%.30s failed with errno %u%s%s", error->call ? error->call : "a call", error->error_number,
           constant ? ", " : "", constant ? constant : "");
    FORMAT(error->meaning, "%s.", words ? words : "That is not an error number of Linux");
    for (const struct call_error *each = call_errors; each < call_errors + ARRAY_LEN(call_errors); each++) {
        if (each->number == error->error_number && (!each->call || (error->call && strstr(error->call, each->call)))) {
            words_append(error->meaning, sizeof(error->meaning), " ", "%s", each->meaning);
            error->error_class = (uint8_t)each->error_class;
            return;
        }
    }
}

void error_explain(struct log_error_row *error)
{
    error->error_class = ERROR_UNKNOWN;
    if (ROW_HAS(error, status)) {
        explain_status(error);
    } else if (!*error->name) {
        explain_call(error);
    } else {
        const struct worded_error *each = worded_errors;
        while (each < worded_errors + ARRAY_LEN(worded_errors) && !strcasestr(error->name, each->words))
            each++;
        bool is_known = each < worded_errors + ARRAY_LEN(worded_errors);
        error->error_class = (uint8_t)(is_known ? each->error_class : ERROR_UNKNOWN);
        FORMAT(error->meaning, "%s", is_known ? each->meaning : "rdmatop does not know this error.");
    }
}

const char *error_advice(const struct log_error_row *error)
{
    if (error->error_class == ERROR_REMOTE_PROGRAM)
        return "Read the peer's log from just before this error, and its kernel log for an OOM kill or a GPU error.";
    if (error->error_class == ERROR_LOCAL_PROGRAM)
        return "Report it to the authors of the program or of its communication library.";
    if (error->error_class == ERROR_LOCAL_PORT)
        return "Run rdmatop check and rdmatop cable on that host, and read its kernel log.";
    if (ROW_HAS(error, status))
        return "If the buffer is GPU memory, check ACS and the IOMMU on that host. NCCL_NET_GDR_LEVEL=LOC tests for "
               "that.";
    if (error->error_number == ENOMEM)
        return "Compare ulimit -l inside the job with the memory that it registers; rdmatop --tables "
               "processes,resources shows the limits.";
    if (error->call && strstr(error->call, "modify_qp"))
        return "Compare NCCL_IB_GID_INDEX or UCX_IB_GID_INDEX with rdmatop --tables gids, run where the job runs.";
    return "Run rdmatop check on that host, in the job's own container if it has one.";
}
