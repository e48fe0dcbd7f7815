#include "export/decompress.h"

#include <pthread.h>
#include <zstd.h>

/* A context for each thread, since one for each of thousands of hosts would take too much memory. */
static pthread_key_t contexts;
static int key_error;

static void free_context(void *context)
{
    ZSTD_freeDCtx(context);
}

static void create_key(void)
{
    key_error = pthread_key_create(&contexts, free_context);
}

size_t decompress(void *out, size_t size, const void *frame, size_t frame_bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, create_key);
    if (!key_error && !pthread_getspecific(contexts))
        pthread_setspecific(contexts, ZSTD_createDCtx());
    ZSTD_DCtx *context = key_error ? NULL : pthread_getspecific(contexts);
    return context ? ZSTD_decompressDCtx(context, out, size, frame, frame_bytes)
                   : ZSTD_decompress(out, size, frame, frame_bytes);
}
