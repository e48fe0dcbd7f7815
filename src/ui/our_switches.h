/* A recording of the whole fabric has no table of our own switches, but has their ports among the rest. */
#pragma once

#include "model/snapshot.h"

/* Adds that table if it is missing and can be made. */
void our_switches_derive(struct snapshot *snapshot);
