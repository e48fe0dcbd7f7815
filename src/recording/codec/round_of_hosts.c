#include "recording/codec/round_of_hosts.h"

#include <stdlib.h>

void round_clear(struct round *round)
{
    while (round->count)
        snapshot_release(&round->items[--round->count]);
}

void round_free(struct round *round)
{
    round_clear(round);
    free(round->items);
    *round = (struct round){ 0 };
}

void round_copy(struct round *to, const struct round *from)
{
    round_clear(to);
    LIST_EACH (snapshot, *from)
        snapshot_copy(LIST_PUSH(*to), snapshot);
}

struct snapshot *round_find(const struct round *round, const char *host, size_t hint)
{
    for (size_t i = 0; i < round->count; i++)
        if (round->items[(hint + i) % round->count].host == host)
            return &round->items[(hint + i) % round->count];
    return NULL;
}
