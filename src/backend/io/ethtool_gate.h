/*
 * The check on every ethtool request before it reaches the kernel. It refuses, with -EPERM, any command that is not on
 * a short list of reads, and any read of module flags that clear when they are read. Firmware relies on those flags.
 */
#pragma once

#include "backend/io/io.h"

/* The memory maps of pluggable modules. */
enum module_layout { LAYOUT_UNKNOWN, LAYOUT_SFF_8472, LAYOUT_SFF_8636, LAYOUT_CMIS };
/* An SFP has its diagnostics at a second I2C address. Bytes from 128 on belong to the chosen page. */
enum { I2C_MODULE = 0x50, I2C_SFP_DIAGNOSTICS = 0x51, MODULE_HALF_PAGE = 128, MODULE_PAGE = 256 };

/* From the identifier in a module's byte 0. */
enum module_layout module_layout_of(uint8_t identifier);

/* These pass an allowed request on to `kernel`. They may first read the module's identifier from it. */
int ethtool_gate_ioctl(struct io *kernel, const char *netdev, void *request);
/* For a NETLINK_GENERIC channel. It takes one message at a time. */
int ethtool_gate_send(struct io *kernel, void *channel, const void *message, size_t length);
