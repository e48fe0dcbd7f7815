/* Starting threads, and waiting on a condition with a time limit. */
#pragma once

#include "base/base.h"

#include <pthread.h>

/* Starts a thread with all asynchronous signals blocked. If that fails, the program ends with a message. */
void thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
/* A condition for thread_wait must be made by this. It then has a clock that setting the time does not move. */
void thread_condition_init(pthread_cond_t *condition);
/* Waits until `condition` is signalled, for at most `until_ns - now_ns`. `until_ns` may be NEVER. */
void thread_wait(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t now_ns, uint64_t until_ns);
