/* The limits on MADs in flight, shared by every thread so that they hold for the program as a whole. */
#pragma once

#include "backend/mad/packet.h"

/* SMPs have no flow control, so too many of ours would cause the subnet manager's to be dropped. */
enum { MAX_SMPS_IN_FLIGHT = 4, MAX_GMPS_IN_FLIGHT = 64, MAX_AT_ONE_NODE = 2 };

struct in_flight_limits *in_flight_limits_create(void);
void in_flight_limits_destroy(struct in_flight_limits *limits);

enum mad_grant { MAD_GRANTED, MAD_NODE_BUSY, MAD_ALL_BUSY };
/* A caller that already `holds_slots` leaves the last free one to a thread that is waiting. */
enum mad_grant in_flight_limits_acquire(struct in_flight_limits *limits, const struct mad_request *request,
                                        bool holds_slots);
void in_flight_limits_release(struct in_flight_limits *limits, const struct mad_request *request);
/* Waits briefly for another thread to return a slot. */
void in_flight_limits_wait(struct in_flight_limits *limits);
