#include "backend/mad/in_flight_limits.h"

#include "base/pace.h"

#include <stdlib.h>

struct mad_budget {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    unsigned in_flight[2], waiters;
    /* By LID. Subnets share these, which errs on the gentle side. */
    uint8_t at_node[UINT16_MAX + 1], inquiries_at_node[UINT16_MAX + 1];
};

struct mad_budget *mad_budget_create(void)
{
    struct mad_budget *budget = NEW(struct mad_budget);
    pthread_mutex_init(&budget->lock, NULL);
    pthread_cond_init(&budget->returned, NULL);
    return budget;
}

void mad_budget_destroy(struct mad_budget *budget)
{
    pthread_mutex_destroy(&budget->lock);
    pthread_cond_destroy(&budget->returned);
    free(budget);
}

enum mad_grant mad_budget_take(struct mad_budget *budget, const struct mad_request *request, bool holds_some)
{
    bool smp = mad_is_smp(request->kind), is_inquiry = request->kind->is_inquiry;
    enum mad_grant grant = MAD_GRANTED;
    uint16_t lid = request->lid;

    pthread_mutex_lock(&budget->lock);
    unsigned reserved = holds_some && budget->waiters;
    /* Each of a host's ports sends an inquiry to the same SA, and they must not wait for each other's time-outs. */
    unsigned ahead = budget->at_node[lid] - (is_inquiry ? budget->inquiries_at_node[lid] : 0);
    if (budget->in_flight[smp] + reserved >= (smp ? MAX_SMPS_IN_FLIGHT : MAX_GMPS_IN_FLIGHT)) {
        grant = MAD_ALL_BUSY;
    } else if (lid && ahead + reserved >= MAX_AT_ONE_NODE) {
        grant = MAD_NODE_BUSY;
    } else {
        budget->in_flight[smp]++;
        budget->at_node[lid]++;
        budget->inquiries_at_node[lid] += is_inquiry;
    }
    pthread_mutex_unlock(&budget->lock);
    return grant;
}

void mad_budget_return(struct mad_budget *budget, const struct mad_request *request)
{
    pthread_mutex_lock(&budget->lock);
    budget->in_flight[mad_is_smp(request->kind)]--;
    budget->at_node[request->lid]--;
    budget->inquiries_at_node[request->lid] -= request->kind->is_inquiry;
    if (budget->waiters)
        pthread_cond_broadcast(&budget->returned);
    pthread_mutex_unlock(&budget->lock);
}

void mad_budget_wait(struct mad_budget *budget)
{
    pthread_mutex_lock(&budget->lock);
    budget->waiters++;
    pace_wait(&budget->returned, &budget->lock, 0, 2 * MILLISECOND);
    budget->waiters--;
    pthread_mutex_unlock(&budget->lock);
}
