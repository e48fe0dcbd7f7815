/* What goes wrong only when sources run side by side. */
#include "backend/collector.h"
#include "backend/netlink/rdma_nldev.h"
#include "rig.h"

#include <semaphore.h>
#include <string.h>
#include <unistd.h>

static struct collector *collector;
static sem_t reached;

/* The rig is never closed, since a collector's threads last as long as the process. */
static struct rig *rig_in_real_time(void)
{
    struct rig *rig = rig_open("ndr,hosts=2,qps=16,limits=absent");

    *LIST_PUSH(rig->settings.include) = "mlx5_0";
    rig->settings.interval_ns = 3600 * SECOND;
    rig->io.now_ns = io_system()->now_ns;
    rig->io.clock_is_manual = false;
    sem_init(&reached, 0, 0);
    collector = collector_create(&rig->backend, all_sources);
    return rig;
}

static void sample(struct rig *rig, table_set tables_wanted)
{
    collector_next(collector, &(struct sample_cursor){ 0 }, &(struct demand){ .live = tables_wanted }, false,
                   &rig->snapshot);
}

static int list_and_leave_the_view(struct io *io, const char *path, io_entry_fn *each, void *context)
{
    if (strstr(path, "/pkeys")) {
        collector_demand(collector, &(struct demand){ .live = TABLE(GIDS) });
        sem_post(&reached);
    }
    return inner_of(io)->file_list(inner_of(io), path, each, context);
}

static void a_table_given_up_in_mid_poll_does_not_come_back(void **state)
{
    struct rig *rig = rig_in_real_time();
    struct store *store = rig->backend.store;
    const struct section *gids;

    rig->io.file_list = list_and_leave_the_view;
    collector_demand(collector, &(struct demand){ .live = TABLE(GIDS) | TABLE(PKEYS) });
    sem_wait(&reached);
    while (!(gids = store_await(store, TABLE_GIDS, 1, SECOND)))
        ;
    section_release(gids);
    /* A source's polls do not overlap, so after this sample the first is over. */
    sample(rig, TABLE(GIDS));
    assert_rows(rig, GIDS, "index=0", 1);
    assert_null(rig->snapshot.sections[TABLE_PKEYS]);
}

static atomic_bool context_is_open;
static atomic_uint dumps, dumps_that_saw_it;

/* Stays open long enough for a dump that does not wait for it to be made meanwhile. */
static int slow_verbs_query(struct io *io, const char *device, struct verbs_limits *limits)
{
    context_is_open = true;
    sem_post(&reached);
    usleep(300000);
    context_is_open = false;
    return inner_of(io)->verbs_query(inner_of(io), device, limits);
}

static int watch_dumps(struct io *io, void *channel, const void *messages, size_t length)
{
    if (((const struct nlmsghdr *)messages)->nlmsg_type ==
        RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_RES_CTX_GET)) {
        dumps++;
        dumps_that_saw_it += context_is_open;
    }
    return inner_of(io)->netlink_send(inner_of(io), channel, messages, length);
}

static void contexts_are_not_listed_while_our_own_is_open(void **state)
{
    struct rig *rig = rig_in_real_time();

    rig->io.verbs_query = slow_verbs_query;
    rig->io.netlink_send = watch_dumps;
    collector_demand(collector, &(struct demand){ .live = TABLE(RESOURCES) });
    sem_wait(&reached);
    sample(rig, TABLE(CTXS));
    assert_true(rig_count(rig, TABLE_CTXS, "") > 0);
    assert_int_equal(dumps, 1);
    assert_int_equal(dumps_that_saw_it, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_given_up_in_mid_poll_does_not_come_back),
        cmocka_unit_test(contexts_are_not_listed_while_our_own_is_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
