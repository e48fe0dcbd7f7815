/* Finds stragglers: hosts that send much less than the median host while that one is busy. */
#include "analysis/cluster/cluster_rules.h"
#include "analysis/message_parts.h"
#include "model/host_rows.h"

#include <math.h>
#include <stdlib.h>

/* A host below this share of the median is probably not running the job at all, as with a login node. */
#define IDLE_SHARE 0.01

static int compare_rates(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* Returns 0 if no host has a rate. `*count` is the number that have one. */
static double median_tx_bps(const struct cluster_analysis *cluster, size_t *count)
{
    double *rates = allocate(cluster->hosts.count, sizeof(*rates));

    *count = 0;
    LIST_EACH (host, cluster->hosts) {
        double tx_bps = host_tx_bps(host->snapshot);
        if (!isnan(tx_bps))
            rates[(*count)++] = tx_bps;
    }
    qsort(rates, *count, sizeof(*rates), compare_rates);
    double median = *count ? rates[*count / 2] : 0;
    free(rates);
    return median;
}

void rule_slow_hosts(struct cluster_analysis *cluster)
{
    const struct thresholds *thresholds = cluster->thresholds;
    size_t count;
    double median = median_tx_bps(cluster, &count);

    if ((double)count < thresholds_get(thresholds, THRESHOLD_HOST_COUNT) ||
        median <= thresholds_get(thresholds, THRESHOLD_HOST_BUSY))
        return;
    LIST_EACH (host, cluster->hosts) {
        double tx_bps = host_tx_bps(host->snapshot), share = tx_bps / median;
        if (isnan(tx_bps) || share >= thresholds_get(thresholds, THRESHOLD_HOST_SHARE))
            continue;
        struct finding_row *finding =
            share < IDLE_SHARE
                ? RAISE_ON_HOST(host, HOST_SLOW, SEVERITY_INFO, 0, "%s is idle while most hosts are busy", host->name)
                : RAISE_ON_HOST(host, HOST_SLOW, SEVERITY_WARNING, 0,
                                "%s may be a straggler: it sends %s of what the median host does", host->name,
                                words_amount(share, UNIT_RATIO).text);
        FORMAT(finding->evidence, "it sends %s; the median of %zu hosts is %s",
               words_amount(tx_bps, UNIT_BIT_RATE).text, count, words_amount(median, UNIT_BIT_RATE).text);
    }
}
