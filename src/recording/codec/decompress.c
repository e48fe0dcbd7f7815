#include "recording/codec/decompress.h"

#include "base/fatal.h"

#include <pthread.h>
#include <zstd.h>
#include <zstd_errors.h>

/* A context for each thread, since one for each of thousands of hosts would take too much memory. */
static pthread_key_t contexts;

static void free_context(void *context)
{
    ZSTD_freeDCtx(context);
}

static void create_key(void)
{
    if (pthread_key_create(&contexts, free_context))
        fatal_out_of_memory();
}

size_t decompress(void *out, size_t size, const void *frame, size_t frame_bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, create_key);
    if (!pthread_getspecific(contexts))
        pthread_setspecific(contexts, ZSTD_createDCtx());
    ZSTD_DCtx *context = pthread_getspecific(contexts);
    size_t result = context ? ZSTD_decompressDCtx(context, out, size, frame, frame_bytes) : 0;
    /* Running out of memory must not be reported as a damaged recording. */
    if (!context || ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        fatal_out_of_memory();
    return result;
}
