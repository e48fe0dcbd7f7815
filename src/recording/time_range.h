/* Selects the samples of a recording between two times, even if its clock was set back. */
#pragma once

#include "recording/sample_index.h"

struct time_range {
    uint64_t from_ns, until_ns; /* 0 and NEVER for no limit */
    bool from_the_end;          /* `from_ns` was counted back from the last sample */
    bool until_the_start;       /* `until_ns` was counted forward from the first */
};

/* Offsets in a file. Samples are decoded from `begin`, and wanted from `first` up to `end`. */
struct byte_range {
    uint64_t begin, first, end;
    bool is_last; /* a closing mark is expected at its end */
};
typedef LIST(struct byte_range) byte_range_list;

/*
 * Adds the byte ranges that hold the time range, in the order of play, starting with the last sample at or before
 * `from_ns`. With only one limit, it selects all that was recorded after or before that moment, whatever the clock
 * showed.
 */
void time_range_find(const struct time_range *times, const struct sample_index *index, byte_range_list *ranges);
