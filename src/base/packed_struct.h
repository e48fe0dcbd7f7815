/* Keeps a large struct in little memory, by storing only the words in which it differs from a similar one. */
#pragma once

#include "base/base.h"

enum { PACKED_STRUCT_MAX_BYTES = 4096 };

struct packed_struct;

/*
 * Replaces `old`, which may be NULL; release the result with free. `like` must outlive it and never change. The size is
 * a multiple of 4.
 */
struct packed_struct *struct_pack(struct packed_struct *old, const void *object, const void *like, size_t size);
void struct_unpack(void *object, const struct packed_struct *packed, size_t size);
