/* The limits on MADs in flight, shared by every thread so that they hold for the program as a whole. */
#pragma once

#include "backend/mad/packet.h"

/* SMPs travel without flow control, and an excess crowds out the subnet manager's own. */
enum { MAX_SMPS_IN_FLIGHT = 4, MAX_GMPS_IN_FLIGHT = 64, MAX_AT_ONE_NODE = 2 };

struct mad_budget *mad_budget_create(void);
void mad_budget_destroy(struct mad_budget *budget);

enum mad_grant { MAD_GRANTED, MAD_NODE_BUSY, MAD_ALL_BUSY };
/* A caller that `holds_some` leaves the last slot to any that has none. */
enum mad_grant mad_budget_take(struct mad_budget *budget, const struct mad_request *request, bool holds_some);
void mad_budget_return(struct mad_budget *budget, const struct mad_request *request);
/* Waits briefly for another thread to return a slot. */
void mad_budget_wait(struct mad_budget *budget);
