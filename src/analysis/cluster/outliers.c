#include "analysis/cluster/outliers.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_TO_COMPARE = 3 };

static int compare_rates(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

double median_of_rates(double *rates, size_t count)
{
    size_t known = 0;

    for (size_t i = 0; i < count; i++)
        if (!isnan(rates[i]))
            rates[known++] = rates[i];
    qsort(rates, known, sizeof(*rates), compare_rates);
    return known >= FEWEST_TO_COMPARE ? rates[known / 2] : NAN;
}
