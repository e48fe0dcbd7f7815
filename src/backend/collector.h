/* Runs each source on its own thread, at the pace that the consumers' demand calls for. */
#pragma once

#include "backend/backend.h"

enum consumer { CONSUMER_SCREEN, CONSUMER_ANALYSIS, CONSUMER_EXPORT, CONSUMER_RECORDER, CONSUMER_COUNT };

struct collector;

/*
 * A source's thread starts when one of its tables is first asked for. Nothing is ever stopped or freed, since a thread
 * can be stuck in a driver: the collector and both arguments must last until the process exits.
 */
struct collector *collector_create(struct io *io, const struct settings *settings);
struct backend *collector_backend(struct collector *collector);

/* Replaces one consumer's standing demand. Sources serve the union. */
void collector_demand(struct collector *collector, enum consumer consumer, const struct demand *demand);
void collector_set_interval(struct collector *collector, uint64_t interval_ns);
/* The latest of everything, replacing what the snapshot held. */
void collector_snapshot(struct collector *collector, struct snapshot *snapshot);

/*
 * Asks for one fresh, complete sample of `demand->live`, an interval after the one before; tables with rates
 * get a sample before that if they have none. Only one request may be open at a time.
 */
void collector_request(struct collector *collector, const struct demand *demand);
/* Waits for that sample until the time-out. What is late is stale in the snapshot. */
void collector_await(struct collector *collector, struct snapshot *snapshot);
