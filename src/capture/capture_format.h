/* What the writer and the reader of a capture agree on. docs/capture.md describes the file. */
#pragma once

#include "backend/settings.h"

enum { CAPTURE_VERSION = 1, CAPTURE_MAX_SAMPLES = 60 };

/* These are sizes after decompression. The reader skips snapshots, so they count only toward the whole text. */
#define CAPTURE_MAX_LINE_BYTES ((size_t)128 << 20)
#define CAPTURE_MAX_ANSWER_BYTES ((size_t)2 << 30)
#define CAPTURE_MAX_TEXT_BYTES ((uint64_t)8 << 30)
#define CAPTURE_LIMITS "2 GiB of answers, or 8 GiB with the snapshots"

#define CAPTURE_FIRST_BYTES "{\"capture\":"
#define CAPTURE_LAST_LINE "{\"end\":true}"
#define CAPTURE_SNAPSHOT_START "{\"schema\":"
#define CAPTURE_BYTE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? "little" : "big")

/* The first line. */
struct capture_header {
    const char *version;      /* of the rdmatop that wrote it */
    struct settings settings; /* only those that decide what is read */
    bool simulated;
    unsigned samples;           /* there is one more round of polls, for the first rates to start from */
    uint64_t start_ns, wall_ns; /* the same moment on the monotonic clock and on the wall clock */
};

/* What one request got. */
struct io_answer {
    uint64_t at_ns;
    uint64_t waited_ns;   /* since the request was sent; only MADs have this */
    uint64_t previous_ns; /* of the answer before it in the file; only the reader sets this */
    int error;            /* 0 or a negative errno */
    const uint8_t *bytes;
    size_t length;
};
