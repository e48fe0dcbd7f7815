/* Every source. On a manual clock they are polled in this order. */
#include "backend/source.h"

const struct source *const all_sources[] = { &devices_source,      &ports_source,
                                             &resources_source,    &objects_source,
                                             &qp_watch_source,     &sms_source,
                                             &switches_source,     &fabric_source,
                                             &phy_source,          &traffic_source,
                                             &lldp_source,         &gpus_source,
                                             &gpu_activity_source, NULL };
