#include "backend/source.h"

const struct source *const sources[] = { &devices_source,  &ports_source, &resources_source, &objects_source,
                                         &qp_watch_source, &sms_source,   &switches_source,  &fabric_source };
const size_t source_count = ARRAY_LEN(sources);
