/* rdmatop serve. */
#include "cli/commands/commands.h"
#include "export/prometheus.h"
#include "feed/continuous_demand.h"
#include "serve/http_server.h"
#include "serve/listen_socket.h"

#include <stdlib.h>

#define DEFAULT_ADDRESS "127.0.0.1:9879"
#define DEFAULT_INTERVAL (15 * SECOND)

static const char *address = DEFAULT_ADDRESS;

static const struct option_spec specs[] = {
    { "listen", 0, "ADDRESS:PORT", "Where to listen (" DEFAULT_ADDRESS ")", .text = &address },
    { "tables", 0, "A,B", "Serve only these tables, in full; default stands for the usual series",
      .take = take_tables },
    { "filter", 0, "EXPR", "Serve only matching rows", .take = take_filter },
};
static const struct option_group serve_options = { "Serving", OPTIONS(specs) };

/* Logs what cannot be read, since a missing series does not say why it is missing. */
static void log_missing_data_until(const sigset_t *stopping, struct feed *feed, struct missing_data *missing)
{
    struct snapshot snapshot = { 0 };

    while (sigtimedwait(stopping, NULL, &(struct timespec){ .tv_sec = 2 }) < 0) {
        feed->latest(feed, &snapshot);
        warn_of_missing_data(missing, &snapshot);
        snapshot_release(&snapshot);
    }
    map_clear(&missing->warned);
}

static int run(struct options *options)
{
    table_set named = options->selection.tables;
    char where[ERROR_SIZE], error[ERROR_SIZE];
    sigset_t stopping;

    if (!options->interval_given)
        options->settings.interval_ns = DEFAULT_INTERVAL;
    if (!options->settings.interval_ns)
        cli_refuse("--interval 0 is for exports only");
    if (named & TABLE(EPISODES))
        cli_refuse("episodes are not served, since each would add series for good; serve findings");
    choose_tables(options, prometheus_usual_tables());
    struct demand demand = continuous_demand(demand_of_selection(options, named), options->fabric);
    /* Without the health of the sources, a missing series could not be told from a quiet one. */
    options->selection.tables |= TABLE(SOURCES);
    options->selection.unfiltered = TABLE(SOURCES) & ~named;
    struct feed *feed = live_host_feed(options_open_live(options));
    int socket_fd = listen_socket_open(address, where);
    if (socket_fd < 0)
        cli_refuse("%s", where);

    sigemptyset(&stopping);
    sigaddset(&stopping, SIGINT);
    sigaddset(&stopping, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stopping, NULL);
    allow_many_files();
    feed->demand(feed, &demand);
    table_set required = named | TABLE(PORTS) | (options->fabric ? TABLE(FABRIC_PORTS) : 0);
    struct http_server_plan plan = { feed, options->selection, required, options->settings.interval_ns };
    if (!http_server_start(socket_fd, &plan, error))
        cli_fail(EXIT_FAILURE, "%s", error);
    cli_warn("serving http://%s/metrics", where);
    log_missing_data_until(&stopping, feed, &(struct missing_data){ .options = options, .named = named });
    return EXIT_SUCCESS;
}

const struct command serve_command = {
    .name = "serve",
    .arguments = "",
    .summary = "Serve Prometheus metrics, on loopback by default",
    .examples = EXAMPLE("serve                        # on 127.0.0.1:9879")
        EXAMPLE("serve --listen 0.0.0.0:9879  # for a remote Prometheus"),
    .usage_exit = EXIT_USAGE,
    .groups = { &collection_options, &serve_options, &threshold_options, &general_options },
    .run = run,
};
