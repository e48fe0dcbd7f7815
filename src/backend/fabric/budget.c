#include "backend/fabric/budget.h"

#include "base/pace.h"

#include <stdlib.h>

struct mad_budget {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    unsigned in_flight[2], waiters;
    uint8_t at_node[UINT16_MAX + 1]; /* subnets share it, which errs on the gentle side */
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

enum mad_grant mad_budget_take(struct mad_budget *budget, bool smp, uint16_t lid, bool holds_some)
{
    enum mad_grant grant = MAD_GRANTED;

    pthread_mutex_lock(&budget->lock);
    unsigned reserved = holds_some && budget->waiters;
    if (budget->in_flight[smp] + reserved >= (smp ? MAX_SMPS_IN_FLIGHT : MAX_GMPS_IN_FLIGHT)) {
        grant = MAD_ALL_BUSY;
    } else if (lid && budget->at_node[lid] + reserved >= MAX_AT_ONE_NODE) {
        grant = MAD_NODE_BUSY;
    } else {
        budget->in_flight[smp]++;
        budget->at_node[lid]++;
    }
    pthread_mutex_unlock(&budget->lock);
    return grant;
}

void mad_budget_return(struct mad_budget *budget, bool smp, uint16_t lid)
{
    pthread_mutex_lock(&budget->lock);
    budget->in_flight[smp]--;
    budget->at_node[lid]--;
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
