#include "base/thread.h"

#include "base/fatal.h"

#include <signal.h>
#include <string.h>
#include <time.h>

void thread_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void thread_wait(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t now_ns, uint64_t until_ns)
{
    struct timespec at;

    if (until_ns == NEVER) {
        pthread_cond_wait(condition, lock);
    } else if (until_ns > now_ns) {
        clock_gettime(CLOCK_MONOTONIC, &at);
        uint64_t ns = (uint64_t)at.tv_nsec + until_ns - now_ns;
        at = (struct timespec){ at.tv_sec + (time_t)(ns / SECOND), (long)(ns % SECOND) };
        pthread_cond_timedwait(condition, lock, &at);
    }
}

void thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT };
    sigset_t blocked, before;

    sigfillset(&blocked);
    for (size_t i = 0; i < ARRAY_LEN(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        fatal("cannot start a thread: %s; check the limits on processes and memory", strerror(error));
}
