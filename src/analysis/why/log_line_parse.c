/*
 * The libraries have changed their wording many times, and launchers put their own prefixes before it. So a line is not
 * matched as a whole: each field is found by the words that come before it.
 */
#include "analysis/why/log_line_parse.h"

#include "analysis/why/error_codes.h"
#include "analysis/why/log_parser.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define WORD LETTERS DIGITS "_"
#define HOST_NAME WORD ".-"
#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })

enum { LONGEST_NAME = 100, LARGEST_QPN = 0xffffff, LAST_UNICAST_LID = 0xbfff, LARGEST_ERRNO = 4095 };

const char *address_at(const char *text)
{
    char plain[INET6_ADDRSTRLEN] = "", usual[INET6_ADDRSTRLEN];
    struct in6_addr address;
    size_t length = 0;

    /* EFA puts an address in brackets, and so does a chat that makes a link of it. */
    for (; *text && strchr(DIGITS "abcdefABCDEF:.[", *text) && length < sizeof(plain) - 1; text++)
        if (*text != '[')
            plain[length++] = *text;
    if (length > 1 && plain[length - 1] == '.')
        plain[length - 1] = '\0';
    if (inet_pton(AF_INET6, plain, &address) == 1) {
        if (IN6_IS_ADDR_UNSPECIFIED(&address))
            return NULL;
        return name_of(IN6_IS_ADDR_V4MAPPED(&address) ? inet_ntop(AF_INET, &address.s6_addr[12], usual, sizeof(usual))
                                                      : inet_ntop(AF_INET6, &address, usual, sizeof(usual)));
    }
    plain[strcspn(plain, ":")] = '\0';
    return inet_pton(AF_INET, plain, &address) == 1 ? name_of(plain) : NULL;
}

/* What follows the next use of the label that starts a word, from `*from` on. */
static const char *next_after(const char *line, const char **from, const char *label)
{
    for (const char *found; (found = strcasestr(*from, label));) {
        *from = found + 1;
        if (found == line || !isalnum((unsigned char)*label) || !strchr(WORD, found[-1]))
            return found + strlen(label) + strspn(found + strlen(label), " ");
    }
    return NULL;
}

/* The number may follow a constant's name, as in IBV_WC_RETRY_EXC_ERR(12). */
static bool number_at(const char *text, uint64_t most, uint32_t *number)
{
    const char *name_end = text + strspn(text, WORD);
    char *end;

    text = *name_end == '(' && isalpha((unsigned char)*text) ? name_end + 1 : text;
    if (!isdigit((unsigned char)*text))
        return false;
    uint64_t value = strtoull(text, &end, text_starts(text, "0x") ? 16 : 10);
    *number = (uint32_t)value;
    return value <= most && !isalpha((unsigned char)*end);
}

static bool number_after(const char *line, const char *const *labels, uint64_t most, uint32_t *number)
{
    for (; *labels; labels++)
        for (const char *from = line, *text; (text = next_after(line, &from, *labels));)
            if (number_at(text, most, number))
                return true;
    return false;
}

#define READ_NUMBER(error, member, most, ...) \
    (number_after(line, LABELS(__VA_ARGS__), most, &number) ? ROW_SET(error, member, number), true : false)

static const char *address_after(const char *line, const char *const *labels)
{
    for (; *labels; labels++)
        for (const char *from = line, *text, *address; (text = next_after(line, &from, *labels));)
            if ((address = address_at(text)))
                return address;
    return NULL;
}

static const char *name_at(const char *text, const char *letters)
{
    size_t length = text ? strspn(text, letters) : 0;
    return length && length <= LONGEST_NAME && isalnum((unsigned char)*text) ? name_from_bytes(text, length) : NULL;
}

static const char *name_after(const char *line, const char *label, const char *letters)
{
    return name_at(next_after(line, &(const char *){ line }, label), letters);
}

/* Such as "mlx5_0" or "mlx5_0:1". Words such as "on" come before other things too, so it must have a digit. */
static void read_device(const char *line, const char *const *labels, struct log_error_row *error)
{
    uint32_t port;

    for (; *labels; labels++) {
        for (const char *from = line, *text; (text = next_after(line, &from, *labels));) {
            size_t length = strspn(text, WORD "-");
            if (!isalpha((unsigned char)*text) || strcspn(text, DIGITS) >= length ||
                !(error->device = name_at(text, WORD "-")))
                continue;
            if (text[length] == ':' && number_at(text + length + 1, UINT8_MAX, &port))
                ROW_SET(error, port, port);
            return;
        }
    }
}

/* NCCL starts with "HOST:PID:TID [GPU]", and UCX with "[HOST:PID:THREAD:TID]" or "[HOST:PID :THREAD]". */
static void read_writer(const char *line, struct log_error_row *error)
{
    for (const char *colon = line; (colon = strchr(colon, ':')); colon++) {
        const char *host = colon, *after_pid = colon + 1 + strspn(colon + 1, DIGITS);
        const char *thread = after_pid + (*after_pid == ' '), *end = thread + strspn(thread, DIGITS ":a");
        uint32_t pid;
        while (host > line && strchr(HOST_NAME, host[-1]))
            host--;
        bool has_ids = *thread == ':' && end > thread + 1 && (*end == ']' || text_starts(end, " ["));
        /* A time of day has the same shape. */
        if (!has_ids || host + strspn(host, DIGITS "-T") == colon || !number_at(colon + 1, UINT32_MAX, &pid))
            continue;
        error->host = name_at(host, HOST_NAME);
        ROW_SET(error, pid, pid);
        return;
    }
}

static void set_status(struct log_error_row *error, int status)
{
    if (status != NO_STATUS)
        ROW_SET(error, status, (uint32_t)status);
}

/* Keeps the words of an error that has no number, up to the first character that is not a letter. */
static bool set_words(struct log_error_row *error, const char *kind, const char *text)
{
    static const char *const endings[] = { " My EFA", " on ", " was not", " for ep" };
    size_t length = text ? strspn(text, LETTERS " ") : 0;

    for (size_t i = 0; length && i < ARRAY_LEN(endings); i++)
        length = strstr(text, endings[i]) ? MIN(length, (size_t)(strstr(text, endings[i]) - text)) : length;
    if (length)
        text_trim(FORMAT(error->name, "%s%.*s", kind, (int)length, text));
    return length;
}

/* "Call to ibv_reg_mr failed with error ...", or UCX's "ibv_reg_mr(...) failed: ...". */
static bool read_failed_call(const char *line, struct log_error_row *error)
{
    const char *failed = strstr(line, " failed"), *call = NULL;
    uint32_t number;

    for (const char *const *prefix = LABELS("ibv_", "rdma_", "mlx5dv_", "fi_"); failed && *prefix && !call; prefix++)
        if ((call = strstr(line, *prefix)) && (call > failed || (call > line && strchr(WORD, call[-1]))))
            call = NULL;
    if (!call)
        return false;
    error->call = name_at(call, WORD);
    if (!READ_NUMBER(error, error_number, LARGEST_ERRNO, "errno", "errno:", "errno=", "failed with") &&
        (number = error_number_named_in(failed)))
        ROW_SET(error, error_number, number);
    return error->error_number;
}

static bool read_event(const char *line, struct log_error_row *error)
{
    const char *event = strcasestr(line, "async"),
               *colon = event && strcasestr(event, "event") ? strchr(event, ':') : NULL;

    /* Newer NCCL has "async fatal event on QP (0x...): ...". */
    return colon && set_words(error, "asynchronous event: ", colon + 1 + strspn(colon + 1, " "));
}

static enum line_kind read_nccl(const char *line, struct log_error_row *error)
{
    uint32_t number;

    error->peer_address = address_after(line, LABELS("from peer", "remote peer"));
    error->local_gid = address_after(line, LABELS("localGid", "local GID"));
    error->peer_gid = address_after(line, LABELS("remoteGids", "remoteGid", "remote GID"));
    READ_NUMBER(error, gid_index, UINT16_MAX, "GID index");
    READ_NUMBER(error, qpn, LARGEST_QPN, "qp_num=");
    read_device(line, LABELS("hca ", "on dev ", "NET/IB :", "NET/IB:"), error);
    if (strstr(line, "Got completion")) {
        READ_NUMBER(error, vendor_error, UINT32_MAX, "vendor err", "vendor_err=");
        if (!READ_NUMBER(error, status, UINT8_MAX, "status=", "with error"))
            set_status(error, status_named_in(line));
        return ROW_HAS(error, status) ? LINE_ERROR : LINE_OTHER;
    }
    const char *closed = strstr(line, "closed by remote peer");
    if (closed && !error->peer_address)
        error->peer_host = name_after(line, "remote peer", HOST_NAME);
    return read_event(line, error) || read_failed_call(line, error) || set_words(error, "socket ", closed) ? LINE_ERROR
                                                                                                           : LINE_OTHER;
}

static enum line_kind read_ucx(const char *line, struct log_error_row *error)
{
    uint32_t number;

    READ_NUMBER(error, qpn, LARGEST_QPN, "QP ");
    READ_NUMBER(error, peer_qpn, LARGEST_QPN, "rqpn");
    READ_NUMBER(error, peer_lid, LAST_UNICAST_LID, "rlid", "dlid=", "dlid");
    READ_NUMBER(error, gid_index, UINT16_MAX, "sgix", "sgid_index=");
    READ_NUMBER(error, traffic_class, UINT8_MAX, "tc ", "traffic_class=");
    READ_NUMBER(error, vendor_error, UINT32_MAX, "vend ", "syndrome", "vendor_err");
    error->peer_gid = address_after(line, LABELS("dgid=", "dgid"));
    read_device(line, LABELS("on "), error);
    /* On RoCE that field holds the UDP source port, or 0. */
    if (!error->peer_lid || strstr(line, "rmac"))
        ROW_FORGET(error, peer_lid);
    if (number_after(line, LABELS("(synd"), UINT8_MAX, &number))
        set_status(error, status_of_syndrome(number));
    else if (strstr(line, "completion"))
        set_status(error, status_named_in(line));
    if (ROW_HAS(error, status) || read_event(line, error) || read_failed_call(line, error) ||
        set_words(error, "", strstr(line, "Endpoint timeout")))
        return LINE_ERROR;
    return strstr(line, "wqe[") ? LINE_DETAILS : LINE_OTHER;
}

static enum line_kind read_open_mpi(const char *line, struct log_error_row *error)
{
    uint32_t number;

    if (strstr(line, "retry count between two MPI")) {
        set_status(error, STATUS_RETRY_EXCEEDED);
        return LINE_ERROR;
    }
    if (!strstr(line, "error polling")) {
        error->host = name_after(line, "Local host:", HOST_NAME);
        error->peer_host = name_after(line, "Peer host:", HOST_NAME);
        read_device(line, LABELS("Local device:"), error);
        return LINE_DETAILS;
    }
    error->host = name_after(line, "from ", HOST_NAME);
    error->peer_host = name_after(line, "to: ", HOST_NAME);
    READ_NUMBER(error, vendor_error, UINT32_MAX, "vendor error");
    return strstr(line, "CQ with status") && READ_NUMBER(error, status, UINT8_MAX, "status number") ? LINE_ERROR
                                                                                                    : LINE_OTHER;
}

/* Also the lines of aws-ofi-nccl, which passes on libfabric's words. */
static enum line_kind read_libfabric(const char *line, struct log_error_row *error)
{
    const char *words = NULL;
    uint32_t number;

    error->local_gid = address_after(line, LABELS("My EFA addr: fi_addr_efa://"));
    error->peer_gid = address_after(line, LABELS("Peer EFA addr: fi_addr_efa://"));
    if (!strcasestr(line, "efa")) {
        set_status(error, status_named_in(line));
        if (ROW_HAS(error, status) || READ_NUMBER(error, status, UINT8_MAX, "prov_errno", "prov_errno:", "prov_errno="))
            return LINE_ERROR;
    }
    for (const char *const *label = LABELS("message:", "Error:", "prov_err:", "prov_errno:"); *label && !words; label++)
        words = next_after(line, &(const char *){ line }, *label);
    /* Newer versions of the plugin write "Error: 13 (Unresponsive receiver". */
    words = words ? words + strspn(words, DIGITS " (") : NULL;
    if (strrchr(line, '(') && number_at(strrchr(line, '(') + 1, UINT32_MAX, &number))
        ROW_SET(error, vendor_error, number);
    bool is_completion = error->peer_gid || strstr(line, "completed with error") || strstr(line, ":cq:");
    return (is_completion && set_words(error, "", words)) || read_failed_call(line, error) ? LINE_ERROR : LINE_OTHER;
}

/* A program of its own that prints libibverbs' words for a status. */
static enum line_kind read_other(const char *line, struct log_error_row *error)
{
    uint32_t number;

    if (!strstr(line, "IBV_WC_") && !strcasestr(line, "retry count") && !strcasestr(line, "completion") &&
        !strstr(line, "CQE"))
        return read_failed_call(line, error) ? LINE_ERROR : LINE_OTHER;
    set_status(error, status_named_in(line));
    READ_NUMBER(error, vendor_error, UINT32_MAX, "vendor_err=", "vendor err");
    READ_NUMBER(error, qpn, LARGEST_QPN, "qp_num=");
    return ROW_HAS(error, status) ? LINE_ERROR : LINE_OTHER;
}

enum line_kind log_line_read(const char *line, struct log_error_row *error)
{
    static const struct {
        enum log_library library;
        enum line_kind (*read)(const char *line, struct log_error_row *error);
        const char *signs[6];
    } libraries[] = {
        { LIBRARY_LIBFABRIC, read_libfabric, { "libfabric:", "NET/OFI", "EFA addr", "fi_cq_readerr", "prov_err" } },
        { LIBRARY_NCCL,
          read_nccl,
          { "NCCL WARN", "Got completion", "Call to ibv_", "NET/IB", "closed by remote peer" } },
        { LIBRARY_UCX, read_ucx, { "ib_mlx5_log", "UCX ERROR", "UCX WARN", "UCX DIAG", "(synd 0x", " wqe[" } },
        { LIBRARY_OPEN_MPI,
          read_open_mpi,
          { "error polling", "retry count between two MPI", "Local host:", "Local device:", "Peer host:" } },
        { LIBRARY_OTHER, read_other, { "IBV_WC_", "etry count", "ompletion", "CQE", "ibv_" } },
    };

    /* Most of a long log is NCCL's INFO lines. */
    for (size_t i = 0; i < ARRAY_LEN(libraries) && !strstr(line, "NCCL INFO"); i++) {
        for (size_t sign = 0; sign < ARRAY_LEN(libraries[i].signs) && libraries[i].signs[sign]; sign++) {
            if (!strstr(line, libraries[i].signs[sign]))
                continue;
            error->library = (uint8_t)libraries[i].library;
            read_writer(line, error);
            return libraries[i].read(line, error);
        }
    }
    return LINE_OTHER;
}

#define COMPLETE(member) (ROW_HAS(error, member) ? 0 : ROW_COPY(error, member, details, member))

void log_error_complete(struct log_error_row *error, const struct log_error_row *details)
{
    const char **names[] = { &error->host, &error->device, &error->peer_host, &error->peer_gid };
    const char *more[] = { details->host, details->device, details->peer_host, details->peer_gid };

    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        *names[i] = *names[i] ? *names[i] : more[i];
    COMPLETE(port);
    COMPLETE(qpn);
    COMPLETE(peer_qpn);
    COMPLETE(peer_lid);
    COMPLETE(gid_index);
    COMPLETE(traffic_class);
}
