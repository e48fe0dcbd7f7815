/*
 * Runs the real sources on the simulator, and lets the input spoil what the I/O backend answers. The input is a byte
 * for the scenario, a byte for the manner of polling, and then edits.
 */
#pragma once

#include "fuzz.h"

struct edit {
    uint8_t kind;  /* of answer, numbered as they first appear, so that a rare one is as easy to hit as any */
    uint8_t which; /* of that kind */
    uint8_t how;   /* the target gives these three their meaning */
    uint8_t place[2];
    uint8_t value[3];
};

struct tamper_scenario {
    const char *spec;
    const char *devices; /* a glob */
    table_set left_out;
};

/* Listing an hfi1's QPs takes a buffer of many megabytes, which ASan is slow to give. */
#define QP_TABLES (TABLE(QPS) | TABLE(WATCHED_QPS) | TABLE(PROCESSES) | TABLE(JOBS))

struct tamper_plan {
    const struct tamper_scenario *scenarios;
    size_t scenario_count;
    table_set tables;
    void (*replace_doors)(struct io *io);
};

/* The target defines this, and tamper.c the entry points. */
extern const struct tamper_plan tamper_plan;

enum { MAX_EDITS_AT_ONCE = 8 };
/* The edits that fall on one answer; returns how many. Answers with equal keys are of one kind. */
size_t tamper_edits(uint64_t key, struct edit edits[MAX_EDITS_AT_ONCE]);

/* A position below `size`, which is not 0. */
size_t edit_place(const struct edit *edit, size_t size);
/* Often one at the edge of a type's range. */
uint64_t edit_number(const struct edit *edit);
int edit_error(const struct edit *edit);
/* Overwrites up to 8 of the bytes. */
void edit_bytes(const struct edit *edit, uint8_t *bytes, size_t size);
