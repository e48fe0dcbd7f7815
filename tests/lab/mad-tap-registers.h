/* What ibsim lacks of NVIDIA's firmware: the registers of healthy HDR links with optical modules. */
#pragma once

#include <stdint.h>

enum { NVIDIA_CLASS = 0x0a };

/* Makes a NodeInfo describe a Quantum switch or a ConnectX-6 adapter. */
void registers_brand_node(uint8_t *node_info);
/* Turns a request of NVIDIA_CLASS to that LID into its reply. */
void registers_answer(uint8_t mad[256], unsigned lid, int64_t now_ns);
