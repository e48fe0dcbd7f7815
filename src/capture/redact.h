/*
 * What a capture may hold. Each function appends to `out` only the parts of an answer that are on its list, so a new
 * kind of answer stays out of the file until someone has listed it. Those that return a bool give false for such a one.
 */
#pragma once

#include "backend/settings.h"
#include "base/byte_buffer.h"

#include <linux/netlink.h>

bool redact_file(struct byte_buffer *out, const struct settings *settings, const char *path, const char *text,
                 size_t length);
void redact_lldp(struct byte_buffer *out, const char *reply, size_t length);

bool redact_netlink(struct byte_buffer *out, int protocol, const struct nlmsghdr *request,
                    const struct nlmsghdr *message);
/* The first `length` bytes of the structure that the ioctl filled. */
void redact_ethtool(struct byte_buffer *out, const void *request, size_t length);

/* Keeps the reply's length, with zeros for what is removed. */
bool redact_mad(struct byte_buffer *out, const uint8_t *mad, size_t length);
