#include "backend/mad/in_flight_limits.h"

#include "base/thread.h"

#include <stdlib.h>

struct in_flight_limits {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    unsigned in_flight[2], waiters;
    /* Indexed by LID. Separate subnets share these counts, which can only make the limit stricter. */
    uint8_t at_node[UINT16_MAX + 1], probes_at_node[UINT16_MAX + 1];
};

struct in_flight_limits *in_flight_limits_create(void)
{
    struct in_flight_limits *limits = NEW(struct in_flight_limits);
    pthread_mutex_init(&limits->lock, NULL);
    thread_condition_init(&limits->returned);
    return limits;
}

void in_flight_limits_destroy(struct in_flight_limits *limits)
{
    pthread_mutex_destroy(&limits->lock);
    pthread_cond_destroy(&limits->returned);
    free(limits);
}

enum mad_grant in_flight_limits_acquire(struct in_flight_limits *limits, const struct mad_request *request,
                                        bool holds_slots)
{
    bool smp = mad_is_smp(request->kind), is_access_probe = request->kind->is_access_probe;
    enum mad_grant grant = MAD_GRANTED;
    uint16_t lid = request->lid;

    pthread_mutex_lock(&limits->lock);
    unsigned reserved = holds_slots && limits->waiters;
    /* All of a host's ports probe the same SA, and one probe must not wait for another's timeout. */
    unsigned ahead = limits->at_node[lid] - (is_access_probe ? limits->probes_at_node[lid] : 0);
    if (limits->in_flight[smp] + reserved >= (smp ? MAX_SMPS_IN_FLIGHT : MAX_GMPS_IN_FLIGHT)) {
        grant = MAD_ALL_BUSY;
    } else if (lid && ahead + reserved >= MAX_AT_ONE_NODE) {
        grant = MAD_NODE_BUSY;
    } else {
        limits->in_flight[smp]++;
        limits->at_node[lid]++;
        limits->probes_at_node[lid] += is_access_probe;
    }
    pthread_mutex_unlock(&limits->lock);
    return grant;
}

void in_flight_limits_release(struct in_flight_limits *limits, const struct mad_request *request)
{
    pthread_mutex_lock(&limits->lock);
    limits->in_flight[mad_is_smp(request->kind)]--;
    limits->at_node[request->lid]--;
    limits->probes_at_node[request->lid] -= request->kind->is_access_probe;
    if (limits->waiters)
        pthread_cond_broadcast(&limits->returned);
    pthread_mutex_unlock(&limits->lock);
}

void in_flight_limits_wait(struct in_flight_limits *limits)
{
    pthread_mutex_lock(&limits->lock);
    limits->waiters++;
    thread_wait(&limits->returned, &limits->lock, 0, 2 * MILLISECOND);
    limits->waiters--;
    pthread_mutex_unlock(&limits->lock);
}
