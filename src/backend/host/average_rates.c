#include "backend/host/average_rates.h"

#include "backend/last_run.h"
#include "base/text.h"

static void follow(const struct device_task *task, const char *name, uint64_t index, struct counter *counter)
{
    const struct backend *backend = task->poll.backend;

    if (backend->settings->last_run && name)
        last_run_follow_counter(backend->settings->last_run, hash_mix(text_hash(name) + task->device->row.guid) + index,
                                counter, task->poll.demand.continues_last_run, io_wall(backend->io));
}

void average_rates_of_traffic(const struct device_task *task, struct port_row *row, enum counter_origin origin)
{
    static const unsigned traffic[] = { TX_BYTES,    RX_BYTES,     TX_PACKETS,   RX_PACKETS,        XMIT_WAIT,
                                        RETRANSMITS, CNP_RECEIVED, PAUSE_FRAMES, UNRESPONSIVE_PEERS };

    for (size_t i = 0; i < ARRAY_LEN(traffic) && (origin == FROM_KERNEL || traffic[i] <= XMIT_WAIT); i++)
        follow(task, row->device, row->port << 16 | origin << 8 | traffic[i], port_counter(row, traffic[i]));
}

void average_rates_of_pauses(const struct device_task *task, struct ethernet *ethernet)
{
    static const unsigned pauses[] = { PAUSED_US, PAUSING_US, PAUSES_RECEIVED };

    LIST_EACH (member, ethernet->members)
        for (unsigned priority = 0; priority <= WHOLE_LINK; priority++)
            for (size_t i = 0; i < ARRAY_LEN(pauses); i++)
                follow(task, member->name, priority << 8 | pauses[i],
                       &member->priorities[priority].counters[pauses[i]]);
}
