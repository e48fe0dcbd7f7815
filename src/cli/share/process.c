/* The state of this process: how it ends on a signal, and how many files it may hold. */
#include "cli/share/share.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static const int stopping_signals[] = { SIGINT, SIGTERM, SIGHUP };
static atomic_int ending_fd = -1;
static const void *_Atomic ending;
static atomic_size_t ending_size;

static void end(int signal)
{
    _exit(ending_fd >= 0 && write(ending_fd, ending, ending_size) == (ssize_t)ending_size ? EXIT_SUCCESS
                                                                                          : 128 + signal);
}

static void mask_stopping_signals(int how)
{
    sigset_t stopping;

    sigemptyset(&stopping);
    for (size_t i = 0; i < ARRAY_LEN(stopping_signals); i++)
        sigaddset(&stopping, stopping_signals[i]);
    pthread_sigmask(how, &stopping, NULL);
}

void ending_hold(const struct output *output)
{
    /* A write to a pipe can block for good, and must stay open to Ctrl-C. */
    if (output->is_file)
        mask_stopping_signals(SIG_BLOCK);
    ending_fd = -1;
}

void ending_offer(const struct output *output, const void *bytes, size_t size)
{
    /* A signal that was ignored, as under nohup, stays so. */
    for (size_t i = 0; !ending && i < ARRAY_LEN(stopping_signals); i++) {
        struct sigaction before;
        if (sigaction(stopping_signals[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            signal(stopping_signals[i], end);
    }
    ending = bytes;
    ending_size = size;
    ending_fd = fileno(output->stream);
    mask_stopping_signals(SIG_UNBLOCK);
}

void allow_many_files(void)
{
    enum { ENOUGH = 16384 };
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < ENOUGH) {
        files.rlim_cur = MIN(files.rlim_max, ENOUGH);
        setrlimit(RLIMIT_NOFILE, &files);
    }
}
