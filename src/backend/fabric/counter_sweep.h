/* Reads the performance counters of a fabric's ports. These functions only queue requests; mad_run sends them. */
#pragma once

#include "backend/fabric/topology.h"

/* Asks each new node's performance agent which counters it supports. */
void sweep_identify(struct fabric *fabric);
/* Reads the counters of every port in scope, and tries a few silent nodes again. */
void sweep_counters(struct fabric *fabric, uint64_t now_ns);
/* Reads the counters of one port. */
void sweep_port(struct fabric *fabric, struct node *node, unsigned number);
/* Reads one port's optional counters: XmitWait for each VL if `vls`, or else the reasons for its discards. */
void sweep_details(struct fabric *fabric, struct node *node, unsigned number, bool vls);
/* When all of a port's counters were last read; 0 if never. */
uint64_t sweep_read_time(const struct node *node, const struct port *port);

/* The LID at which a port's counters can be read now, or 0. */
uint16_t sweep_address(const struct fabric *fabric, const struct node *node, unsigned number);
/* The LID of the node's first port whose counters can be read, or 0. Sets `*number` to that port. */
uint16_t sweep_node_address(const struct fabric *fabric, const struct node *node, uint8_t *number);
/* Makes a request obsolete once its node has stopped answering. */
bool sweep_node_is_silent(const struct mad_request *request);
