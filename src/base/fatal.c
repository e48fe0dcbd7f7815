#include "base/fatal.h"

#include <pthread.h>
#include <stdlib.h>

static void (*_Atomic fatal_handler)(const char *message);
static void (*_Atomic fatal_cleanup)(void);

void fatal_set_handler(void (*handler)(const char *message))
{
    fatal_handler = handler;
}

void fatal_set_cleanup(void (*cleanup)(void))
{
    fatal_cleanup = cleanup;
}

void fatal(const char *format, ...)
{
    static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
    char message[200];
    va_list values;

    /* Never unlocked: any other thread that fails waits here, so only one message is printed. */
    pthread_mutex_lock(&first);
    va_start(values, format);
    vformat_into(message, sizeof(message), format, values);
    va_end(values);
    if (fatal_cleanup)
        fatal_cleanup();
    if (fatal_handler)
        fatal_handler(message);
    abort();
}

void fatal_out_of_memory(void)
{
    fatal("out of memory");
}
