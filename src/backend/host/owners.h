/* Says who owns each object, and adds up what each process and each job holds. */
#pragma once

#include "backend/source.h"

/* Completes the object tables, and makes those of processes and jobs if they are wanted. */
void owners_resolve(const struct poll *poll, struct section *joined[TABLE_COUNT]);
