#include "serve/http_server.h"

#include "base/fatal.h"
#include "base/text.h"
#include "serve/health_page.h"
#include "serve/metrics_page.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#if MHD_VERSION < 0x00097002 /* as on RHEL 8 */
typedef int mhd_result;
#else
typedef enum MHD_Result mhd_result;
#endif

/* The last two are what Kubernetes and Prometheus's own programs use. */
#define HEALTH_PATHS "/health /healthz /-/healthy"

/* One thread serves all through epoll, so a slow client costs only its connection, and loses that when idle. */
enum { MAX_CONNECTIONS = 4096, IDLE_SECONDS = 10, CONNECTION_BYTES = 16 << 10, RESERVED_FILES = 256 };
enum { SEND_BYTES = 32 << 10 };

struct http_server {
    struct http_server_plan plan;
    struct metrics_pages *pages;
};

/* Takes over the response, which is NULL if memory ran out. `headers` has names and values in turn, and then NULL. */
static mhd_result respond(struct MHD_Connection *connection, unsigned status, struct MHD_Response *response,
                          const char *const *headers)
{
    for (; *headers; headers += 2)
        if (!response || !MHD_add_response_header(response, headers[0], headers[1]))
            fatal_out_of_memory();
    mhd_result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static mhd_result send_text(struct MHD_Connection *connection, unsigned status, const char *text)
{
    return respond(connection, status,
                   MHD_create_response_from_buffer(strlen(text), (char *)text, MHD_RESPMEM_MUST_COPY),
                   (const char *[]){ MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; charset=utf-8", MHD_HTTP_HEADER_ALLOW,
                                     "GET, HEAD", "X-Content-Type-Options", "nosniff", NULL });
}

/* The header is a list such as `br, gzip;q=0.5, *;q=0`, where a weight of 0 refuses. */
static bool accepts_gzip(const char *header)
{
    char copy[1024], *rest = FORMAT(copy, "%s", header ? header : "");
    bool accepts_any = false;

    while (rest) {
        char *parameter = strsep(&rest, ","), *coding = text_trim(strsep(&parameter, ";"));
        const char *weight = parameter ? strcasestr(parameter, "q=") : NULL;
        bool accepted = !weight || strpbrk(weight, "123456789");
        if (strcasecmp(coding, "gzip") == 0 || strcasecmp(coding, "x-gzip") == 0)
            return accepted;
        accepts_any |= accepted && strcmp(coding, "*") == 0;
    }
    return accepts_any;
}

static ssize_t read_download(void *download, uint64_t position, char *out, size_t room)
{
    ssize_t size = metrics_download_read(download, position, out, room);
    return size > 0 ? size : size ? MHD_CONTENT_READER_END_WITH_ERROR : MHD_CONTENT_READER_END_OF_STREAM;
}

static void close_download(void *download)
{
    metrics_download_close(download);
}

static mhd_result send_metrics(const struct http_server *server, struct MHD_Connection *connection, bool is_head)
{
    bool gzip = accepts_gzip(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT_ENCODING));
    struct snapshot snapshot = { 0 };

    server->plan.feed->latest(server->plan.feed, &snapshot);
    struct metrics_download *download = metrics_download_open(server->pages, &snapshot, gzip);
    snapshot_release(&snapshot);
    struct MHD_Response *response = MHD_create_response_from_callback(
        gzip ? MHD_SIZE_UNKNOWN : metrics_download_size(download), SEND_BYTES, read_download, download, close_download);
    /* libmicrohttpd ends a chunked reply even to HEAD, and the client would take that for the start of the next. */
    if (response && gzip && is_head)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    return respond(connection, MHD_HTTP_OK, response,
                   (const char *[]){ MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8",
                                     MHD_HTTP_HEADER_VARY, MHD_HTTP_HEADER_ACCEPT_ENCODING,
                                     gzip ? MHD_HTTP_HEADER_CONTENT_ENCODING : NULL, "gzip", NULL });
}

static mhd_result send_health(const struct http_server *server, struct MHD_Connection *connection)
{
    const struct http_server_plan *plan = &server->plan;
    struct snapshot snapshot = { 0 };
    struct byte_buffer text = { 0 };

    plan->feed->latest(plan->feed, &snapshot);
    bool healthy = health_page_write(&snapshot, plan->selection.tables, plan->required, &text);
    snapshot_release(&snapshot);
    byte_buffer_add(&text, "", 1);
    mhd_result result =
        send_text(connection, healthy ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE, (const char *)text.items);
    free(text.items);
    return result;
}

static mhd_result handle_request(void *context, struct MHD_Connection *connection, const char *url, const char *method,
                                 const char *version, const char *upload, size_t *upload_size, void **request)
{
    struct http_server *server = context;

    if (!words_have("GET HEAD", method))
        return send_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "rdmatop: only GET and HEAD are allowed\n");
    /* An answer before the request is complete would close the connection, which Prometheus likes to keep. */
    if (!*request || *upload_size) {
        *request = server;
        *upload_size = 0;
        return MHD_YES;
    }
    if (strcmp(url, "/metrics") == 0)
        return send_metrics(server, connection, strcmp(method, "HEAD") == 0);
    if (!strchr(url, ' ') && words_have(HEALTH_PATHS, url))
        return send_health(server, connection);
    return send_text(connection, strcmp(url, "/") == 0 ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND,
                     "rdmatop: the metrics are at /metrics, and the health of this server at /health\n");
}

/* Clients must never take the descriptors that the sources need. */
static unsigned connection_limit(void)
{
    struct rlimit files = { 0 };

    getrlimit(RLIMIT_NOFILE, &files);
    return (unsigned)MIN(MAX_CONNECTIONS, files.rlim_cur - MIN(RESERVED_FILES, files.rlim_cur / 2));
}

bool http_server_start(int socket_fd, const struct http_server_plan *plan, char error[ERROR_SIZE])
{
    struct http_server *server = NEW(struct http_server);

    server->plan = *plan;
    server->pages = metrics_pages_create(&plan->selection, plan->interval_ns);
    if (MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL, handle_request, server, MHD_OPTION_LISTEN_SOCKET,
                         socket_fd, MHD_OPTION_CONNECTION_LIMIT, connection_limit(), MHD_OPTION_CONNECTION_TIMEOUT,
                         (unsigned)IDLE_SECONDS, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
                         MHD_OPTION_END))
        return true;
    format_into(error, ERROR_SIZE, "cannot start the HTTP server: %s", strerror(errno));
    return false;
}
