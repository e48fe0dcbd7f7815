#include "model/diagnosis_rows.h"

const char *const log_library_titles[] = { NULL, "NCCL", "UCX", "Open MPI", "libfabric", "A program" };
static const char *const library_names[] = { NULL, "nccl", "ucx", "open_mpi", "libfabric", "other" };
static const char *const class_names[] = { NULL,          "no_answer",  "local_program", "remote_program",
                                           "local_setup", "local_port", "consequence",   "unknown" };
static const char *const result_names[] = { NULL, "suspect", "lead", "ruled_out", "unseen", "note" };

#define ROW struct log_error_row
static const struct field log_error_fields[] = {
    { MEMBER(line), "LINE", "The first line of the text that has this error, from 1", WIDTH(5), .flags = FIELD_KEY },
    { MEMBER(count), "COUNT", "Lines that have the same error between the same ends", WIDTH(5), UNIT(COUNT) },
    { MEMBER_AS("chosen", is_chosen), "CHOSEN", "Whether it is the error that was examined" },
    { MEMBER(library), "LIBRARY", "The library that wrote it", WIDTH(9), NAMES(library_names) },
    { MEMBER(host), "HOST", "The host that wrote it", WIDTH(10) },
    { MEMBER(pid), "PID", "The process that wrote it" },
    { MEMBER(device), "DEVICE", "The RDMA device that it names", WIDTH(8) },
    { MEMBER(port), "PORT", "That device's port" },
    { MEMBER(qpn), "QPN", "The QP that failed" },
    { MEMBER(local_gid), "GID", "The source GID; one that is IPv4-mapped is written as the IPv4 address" },
    { MEMBER(gid_index), "GIDINDEX", "The index of the source GID" },
    { MEMBER(traffic_class), "TCLASS", "The traffic class, whose upper six bits are the DSCP" },
    { MEMBER(peer_host), "PEER HOST", "The peer's host, if the text names it", WIDTH(10) },
    { MEMBER(peer_address), "PEER ADDRESS", "The address of the peer's socket, which may be on another network" },
    { MEMBER(peer_gid), "PEER GID", "The peer's GID, in the same form as the source GID" },
    { MEMBER(peer_lid), "PEER LID", "The peer's LID" },
    { MEMBER(peer_qpn), "PEER QPN", "The peer's QP" },
    { MEMBER(status), "STATUS", "The completion status, as in enum ibv_wc_status" },
    { MEMBER(vendor_error), "VENDOR", "The vendor's syndrome, or for EFA the provider's error" },
    { MEMBER(call), "CALL", "The function that failed" },
    { MEMBER_AS("errno", error_number), "ERRNO", "The error number with which it failed" },
    { MEMBER_AS("class", error_class), "CLASS", "What the code says of the cause", WIDTH(14), NAMES(class_names) },
    { MEMBER(name), "ERROR", "The error in a few words", WIDTH(30) },
    { MEMBER(meaning), "MEANING", "What the error means, and what usually causes it" },
};
const struct table log_errors_table = { "log_errors", "The errors that rdmatop why finds in its text", 0,
                                        FIELDS(log_error_fields) };
#undef ROW

#define ROW struct diagnosis_row
static const struct field diagnosis_fields[] = {
    { MEMBER(rank), "RANK", "Position in the answer, from 1", .flags = FIELD_KEY },
    { MEMBER(result), "RESULT", "The suspect, a weaker lead, what is ruled out, what could not be seen, or a note",
      WIDTH(9), RANKS(result_names) },
    { MEMBER_AS("host", subject.host), "HOST", "The host that it is about" },
    { MEMBER_AS("device", subject.device), "DEVICE", "That host's device" },
    { MEMBER_AS("pid", subject.pid), "PID", "That host's process" },
    { MEMBER_AS("node", subject.node), "NODE", "The node of the fabric that it is about" },
    { MEMBER_AS("guid", subject.guid), "GUID", "GUID of that node", UNIT(GUID) },
    { MEMBER_AS("port", subject.port), "PORT", "The port of that device or node" },
    { MEMBER_AS("peer_node", subject.peer_node), "PEER", "The node at the far end of the cable" },
    { MEMBER_AS("peer_port", subject.peer_port), "PEER PORT", "The port number at the far end of the cable" },
    { MEMBER(message), "MESSAGE", "What was found", WIDTH(40) },
    { MEMBER(advice), "ADVICE", "What to do next" },
};
const struct table diagnosis_table = { "diagnosis", "What rdmatop why concludes", 0, FIELDS(diagnosis_fields) };
