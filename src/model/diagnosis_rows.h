/* The rows of `rdmatop why`: the errors that a log holds, and what was found out about the chosen one. */
#pragma once

#include "model/finding_rows.h"

enum log_library { LIBRARY_NCCL = 1, LIBRARY_UCX, LIBRARY_OPEN_MPI, LIBRARY_LIBFABRIC, LIBRARY_OTHER, LIBRARY_END };

/* What an error code says of its cause. */
enum error_class {
    ERROR_NO_ANSWER = 1, /* packets or their acknowledgements did not arrive */
    ERROR_LOCAL_PROGRAM,
    ERROR_REMOTE_PROGRAM,
    ERROR_LOCAL_SETUP,
    ERROR_LOCAL_PORT,
    ERROR_CONSEQUENCE, /* of an earlier error */
    ERROR_UNKNOWN,
    ERROR_CLASS_END
};

/* Alike lines share a row. It never holds the line itself, in which UCX prints memory keys. */
struct log_error_row {
    struct row head;
    const char *host, *device, *call, *peer_host;
    const char *local_gid, *peer_gid; /* as addresses; an IPv4-mapped GID is its IPv4 address */
    const char *peer_address;         /* of NCCL's socket, which is seldom on the rail that failed */
    uint32_t line, count, pid, port, qpn, peer_qpn, peer_lid, gid_index, traffic_class;
    uint32_t status, vendor_error, error_number;
    uint8_t library, error_class;
    bool is_chosen;
    char name[80], meaning[400];
};

/* In the order in which they are listed. */
enum diagnosis_result { RESULT_SUSPECT = 1, RESULT_LEAD, RESULT_RULED_OUT, RESULT_UNSEEN, RESULT_NOTE, RESULT_END };

struct diagnosis_row {
    struct row head;
    struct subject subject;
    uint32_t rank;
    uint8_t result;
    char message[320], advice[280];
};

extern const char *const log_library_titles[LIBRARY_END];
