/* Polls sources directly, on a clock that only the test moves, over the simulator or over files that it writes. */
#pragma once

#include "backend/source.h"
#include "sim_faults.h"

#include <setjmp.h>

#include <cmocka.h>

enum { RIG_MAX_SOURCES = 20 };

struct rig_file {
    char path[256], text[512];
    int error;
    unsigned reads;
};

struct rig {
    struct io io; /* what the sources call; a test may replace any function */
    struct io *inner;
    struct sim *sim;
    bool bare; /* only the test's own files exist */
    pthread_mutex_t lock;
    LIST(struct rig_file) files;
    const char *forbidden;    /* text that no path or device name may hold */
    uint32_t forbidden_index; /* and the netlink index that no request may name, if that text is set */
    unsigned trespasses;

    struct settings settings;
    struct backend backend;
    struct demand demand; /* focus and flags for the next polls */
    void *states[RIG_MAX_SOURCES];
    struct snapshot snapshot; /* after the last poll */
};

/* The simulator's I/O backend, for a function that a test has replaced. */
static inline struct io *inner_of(struct io *io)
{
    return ((struct rig *)io)->inner;
}

/* `spec` as for --demo, or NULL for a host with nothing but the files given below. */
struct rig *rig_open(const char *spec);
void rig_close(struct rig *rig);

/* A file, which hides the simulator's. A path that does not start with / is under /sys/class/infiniband. */
PRINTF_LIKE(3) struct rig_file *rig_write(struct rig *rig, const char *path, const char *text, ...);
/* An active port 1 of a device with that link layer and rate. */
void rig_add_port(struct rig *rig, const char *device, const char *link_layer, const char *rate);

/* One poll of each source that serves these tables: as the dashboard would ask, or as an export would. */
void rig_poll(struct rig *rig, table_set wanted);
void rig_export(struct rig *rig, table_set wanted);
/* Moves the clock on, then polls. */
void rig_step(struct rig *rig, table_set wanted, double seconds);

size_t rig_count(const struct rig *rig, enum table_id table, const char *filter);
/* The first row that matches; the test fails if there is none. */
const void *rig_row(const struct rig *rig, enum table_id table, const char *filter);
struct value rig_value(const struct rig *rig, enum table_id table, const char *filter, const char *key);

#define assert_rows(rig, table, filter, count) assert_int_equal(rig_count(rig, TABLE_##table, filter), count)
#define assert_absent(rig, table, filter, key) \
    assert_int_equal(rig_value(rig, TABLE_##table, filter, key).type, VALUE_ABSENT)
#define assert_text(rig, table, filter, key, expected) \
    assert_string_equal(rig_text(rig_value(rig, TABLE_##table, filter, key)), expected)
/* To one part in a million. */
#define assert_number(rig, table, filter, key, expected) \
    assert_true(rig_is_near(rig_value(rig, TABLE_##table, filter, key), expected, 1e-6))
const char *rig_text(struct value value);
bool rig_is_near(struct value value, double expected, double tolerance);
