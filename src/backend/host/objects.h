/* Dumps of every kind of object but QPs. */
#pragma once

#include "backend/host/crew.h"
#include "model/object_rows.h"

/* Each fills the job's part of its table, and returns 0 or a negative errno. */
int objects_dump(struct job *job, enum resource_kind kind);
int counter_sets_dump(struct job *job);
