/* What check, route and diff share. */
#pragma once

#include "cli/cli.h"

extern const struct option_group threshold_options;
