/* Starting threads, and waiting on a condition with a time limit. */
#pragma once

#include "base/base.h"

#include <pthread.h>

/* Starts a thread with all asynchronous signals blocked. If that fails, the program ends with a message. */
void thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
/* Every condition must be made by this, so that setting the time of day does not change the length of a wait. */
void thread_condition_init(pthread_cond_t *condition);
/* Waits until `condition` is signalled, for at most `until_ns - now_ns`. `until_ns` may be NEVER. */
void thread_wait(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t now_ns, uint64_t until_ns);
