/* Samples that are pulled one after another, from this host, other hosts, a file or the simulator. */
#pragma once

#include "backend/demand.h"

struct sample_stream {
    void *owner; /* for `next` */
    /*
     * Waits for the next sample of the demanded tables, which replaces the snapshot. `more` says that another call
     * will follow. Returns false at the end. Only one thread may call it at a time.
     */
    bool (*next)(struct sample_stream *stream, const struct demand *demand, bool more, struct snapshot *snapshot);
    const char *title; /* what messages call it */
    const char *error; /* why it ended, if that was a failure */
    const char *note;  /* a warning for the user, such as that a recording was cut short */
};
