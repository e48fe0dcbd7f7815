/* Ending the program when it lacks what it cannot work without, such as memory or a thread. */
#pragma once

#include "base/base.h"

/* Any thread may call it. It allocates nothing. */
PRINTF_LIKE(1) _Noreturn void fatal(const char *format, ...);
_Noreturn void fatal_out_of_memory(void);

/* The handler prints the message and exits. Without one, as in unit tests, `fatal` aborts. */
void fatal_set_handler(void (*handler)(const char *message));
/* Runs before the handler, to put the terminal back so that the message can be read. */
void fatal_set_cleanup(void (*cleanup)(void));
