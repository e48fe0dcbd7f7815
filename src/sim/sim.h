/*
 * A simulated host and fabric behind the doors. It answers with netlink messages, file contents and
 * MAD bytes under /sys and /proc, so the real decoders run. Everything follows from the seed and the clock.
 */
#pragma once

#include "backend/io/io.h"

struct sim;

struct sim_scenario {
    const char *name, *summary;
};
/* The first is the default; the list ends with a NULL name. */
extern const struct sim_scenario sim_scenarios[];

/* `spec` is "[SCENARIO][,KEY=VALUE]...". Returns NULL, with one line in `error`, if it is wrong. */
struct sim *sim_create(const char *spec, char *error, size_t error_size);
void sim_destroy(struct sim *sim);
struct io *sim_io(struct sim *sim);
const char *sim_host_name(const struct sim *sim);

/* Moves the clock of a simulator made with clock=manual. */
void sim_advance(struct sim *sim, uint64_t ns);
