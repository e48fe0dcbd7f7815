/*
 * NVML runs in a helper process, which is this program started again, for one reading. A hung driver then holds up
 * only the helper, and between readings nothing is attached to a GPU that would stand in the way of its reset.
 */
#pragma once

#include "backend/io/io.h"

#define NVML_HELPER_NAME "rdmatop-nvml"

/* The helper's main function. Its arguments are PCI addresses; it writes a struct gpu_reading for each. */
_Noreturn void nvml_helper_main(char *const *addresses);
/* The I/O backend's nvml_query. */
int nvml_helper_query(struct io *io, const struct nvml_request *request, struct gpu_reading *readings);
