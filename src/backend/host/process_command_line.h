/* A process's command line with secrets masked, since people share their screens during an incident. */
#pragma once

#include <stddef.h>

/* `raw` is as in /proc/PID/cmdline, with a NUL after it. What is plainly a secret becomes ***. */
void process_command_line(char *out, size_t size, const char *raw, size_t length);
