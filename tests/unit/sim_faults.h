/*
 * Faults that tests inject into the simulator. A node is named by its description, such as "leaf-01" or "gpu-017
 * mlx5_0". Each gives 0, or -ENOENT if there is no such node, port, cable or subnet manager.
 */
#pragma once

#include "sim/sim.h"

/* A cut raises LinkDowned at both ends. Routes follow at once. */
int sim_cut_cable(struct sim *sim, const char *node, unsigned port);
int sim_restore_cable(struct sim *sim, const char *node, unsigned port);
/* To 1, 2 or 4 lanes (else -EINVAL). Both ends keep the widths that they enable. */
int sim_narrow_link(struct sim *sim, const char *node, unsigned port, unsigned lanes);
/* A silent node answers no MAD, but still forwards. */
int sim_silence_node(struct sim *sim, const char *node, bool silent);
int sim_raise_error(struct sim *sim, const char *node, unsigned port, enum sim_error error, uint64_t amount);

/* The SA is silent for this long after the master's death, until the best standby takes over. */
#define SIM_TAKEOVER_NS (6 * SECOND)
int sim_kill_sm(struct sim *sim, const char *node);
int sim_plant_cable_fault(struct sim *sim, const char *node, unsigned port, enum sim_cable_fault fault);
/* From now on, this end's receiver has these bit error rates on top of its healthy raw errors. */
int sim_set_ber(struct sim *sim, const char *node, unsigned port, double raw, double effective, double symbol);
