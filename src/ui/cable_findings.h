/* Looking up what the findings say about a cable. */
#pragma once

#include "model/fabric_rows.h"
#include "model/finding_rows.h"
#include "ui/heat_scale.h"

/* The mark that a finding puts on its port in a heatmap, or NO_MARK. */
enum heat_mark finding_mark(const struct finding_row *finding);
/* Whether a finding, which may be NULL, is about bit errors, light or heat. */
bool finding_is_physical(const struct finding_row *finding);
/* Whether there is such a finding about a port of this host. Port 0 means any of the device. */
bool has_physical_finding(const struct section *findings, const char *device, uint32_t port);
/* A bad link is marked whatever the metric, and a root of congestion only on a map of wait. */
bool mark_suits(enum heat_mark mark, enum metric metric);
/* The worst finding in force about either end of the port's cable; NULL if there is none. */
const struct finding_row *cable_finding(const struct section *findings, const struct fabric_port_row *port);
/* The mark of the worst finding about this very port that has one, or NO_MARK. */
enum heat_mark port_mark(const struct section *findings, uint64_t guid, uint32_t port);
