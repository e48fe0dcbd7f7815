#include "serve/http_server.h"

#include "base/fatal.h"
#include "base/text.h"
#include "serve/health_page.h"
#include "serve/metrics_page.h"

#include <dlfcn.h>
#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define LIBRARY "libmicrohttpd.so.12"
#define LOOPBACK "127.0.0.1"
/* The last two are what Kubernetes and Prometheus's own programs use. */
#define HEALTH_PATHS "/health /healthz /-/healthy"

/* One thread serves all through epoll, so a slow client costs only its connection, and loses that when idle. */
enum { MOST_CONNECTIONS = 4096, IDLE_SECONDS = 10, CONNECTION_BYTES = 16 << 10, OTHER_FILES = 256 };
enum { SEND_BYTES = 32 << 10 };

/* The library is loaded only here, since the TLS libraries behind it would slow the start of every other command. */
#define LIBRARY_CALLS(CALL) \
    CALL(start_daemon) \
    CALL(lookup_connection_value) \
    CALL(create_response_from_callback) \
    CALL(create_response_from_buffer) CALL(add_response_header) CALL(queue_response) CALL(destroy_response)
#define DECLARE_CALL(name) __typeof__(MHD_##name) *(name);
#define FIND_CALL(name) found = found && (endpoint->name = dlsym(library, "MHD_" #name));

struct endpoint {
    LIBRARY_CALLS(DECLARE_CALL)
    struct endpoint_plan plan;
    struct pages *pages;
};

static int listen_at(const struct addrinfo *at)
{
    int fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0 || (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
                   bind(fd, at->ai_addr, at->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0))
        return fd < 0 ? -errno : fd;
    int error = -errno;
    close(fd);
    return error;
}

static void describe(int fd, char text[ERROR_SIZE])
{
    struct sockaddr_storage bound = { 0 };
    socklen_t size = sizeof(bound);
    char host[128] = "", port[8] = "";

    getsockname(fd, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof(host), port, sizeof(port),
                NI_NUMERICHOST | NI_NUMERICSERV);
    format_into(text, ERROR_SIZE, bound.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

int endpoint_listen(const char *address, char text[ERROR_SIZE])
{
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    bool bracketed = colon && *address == '[' && colon[-1] == ']';
    struct addrinfo *found;
    uint64_t number;
    char host[256];

    FORMAT(host, "%.*s", colon ? (int)(colon - address) - 2 * bracketed : 0, address + bracketed);
    if (!text_to_number(port, &number) || number > UINT16_MAX || (colon && !*host) ||
        (!bracketed && strchr(host, ':'))) {
        format_into(text, ERROR_SIZE, "'%s' is not ADDRESS:PORT, [ADDRESS]:PORT or PORT; 0.0.0.0 is every address",
                    address);
        return -1;
    }
    int error = getaddrinfo(colon ? host : LOOPBACK, port,
                            &(struct addrinfo){ .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV }, &found);
    int fd = error ? -1 : listen_at(found);
    if (!error)
        freeaddrinfo(found);
    if (fd < 0)
        format_into(text, ERROR_SIZE, "cannot listen on %s: %s", address, error ? gai_strerror(error) : strerror(-fd));
    else
        describe(fd, text);
    return MAX(fd, -1);
}

/* Takes over the response, which is NULL if memory ran out. `headers` has names and values in turn, and then NULL. */
static enum MHD_Result respond(const struct endpoint *endpoint, struct MHD_Connection *connection, unsigned status,
                               struct MHD_Response *response, const char *const *headers)
{
    for (; *headers; headers += 2)
        if (!response || !endpoint->add_response_header(response, headers[0], headers[1]))
            fatal_out_of_memory();
    enum MHD_Result result = endpoint->queue_response(connection, status, response);
    endpoint->destroy_response(response);
    return result;
}

static enum MHD_Result send_text(const struct endpoint *endpoint, struct MHD_Connection *connection, unsigned status,
                                 const char *text)
{
    return respond(endpoint, connection, status,
                   endpoint->create_response_from_buffer(strlen(text), (char *)text, MHD_RESPMEM_MUST_COPY),
                   (const char *[]){ MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; charset=utf-8", MHD_HTTP_HEADER_ALLOW,
                                     "GET, HEAD", MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff", NULL });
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
    ssize_t size = download_read(download, position, out, room);
    return size > 0 ? size : size ? MHD_CONTENT_READER_END_WITH_ERROR : MHD_CONTENT_READER_END_OF_STREAM;
}

static void close_download(void *download)
{
    download_close(download);
}

static enum MHD_Result send_metrics(const struct endpoint *endpoint, struct MHD_Connection *connection, bool is_head)
{
    bool gzip =
        accepts_gzip(endpoint->lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT_ENCODING));
    struct snapshot snapshot = { 0 };

    endpoint->plan.feed->latest(endpoint->plan.feed, &snapshot);
    struct download *download = download_open(endpoint->pages, &snapshot, gzip);
    snapshot_release(&snapshot);
    struct MHD_Response *response = endpoint->create_response_from_callback(
        gzip ? MHD_SIZE_UNKNOWN : download_size(download), SEND_BYTES, read_download, download, close_download);
    /* libmicrohttpd ends a chunked reply even to HEAD, and the client would take that for the start of the next. */
    if (response && gzip && is_head)
        endpoint->add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    return respond(endpoint, connection, MHD_HTTP_OK, response,
                   (const char *[]){ MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8",
                                     MHD_HTTP_HEADER_VARY, MHD_HTTP_HEADER_ACCEPT_ENCODING,
                                     gzip ? MHD_HTTP_HEADER_CONTENT_ENCODING : NULL, "gzip", NULL });
}

static enum MHD_Result send_health(const struct endpoint *endpoint, struct MHD_Connection *connection)
{
    const struct endpoint_plan *plan = &endpoint->plan;
    struct snapshot snapshot = { 0 };
    struct byte_buffer text = { 0 };

    plan->feed->latest(plan->feed, &snapshot);
    bool healthy = serve_is_healthy(&snapshot, plan->selection.tables, plan->required, &text);
    snapshot_release(&snapshot);
    byte_buffer_add(&text, "", 1);
    enum MHD_Result result =
        send_text(endpoint, connection, healthy ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE, (const char *)text.items);
    free(text.items);
    return result;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *url, const char *method,
                              const char *version, const char *upload, size_t *upload_size, void **request)
{
    struct endpoint *endpoint = context;

    if (!words_have("GET HEAD", method))
        return send_text(endpoint, connection, MHD_HTTP_METHOD_NOT_ALLOWED, "rdmatop: only GET and HEAD are allowed\n");
    /* An answer before the request is complete would close the connection, which Prometheus likes to keep. */
    if (!*request || *upload_size) {
        *request = endpoint;
        *upload_size = 0;
        return MHD_YES;
    }
    if (strcmp(url, "/metrics") == 0)
        return send_metrics(endpoint, connection, strcmp(method, "HEAD") == 0);
    if (!strchr(url, ' ') && words_have(HEALTH_PATHS, url))
        return send_health(endpoint, connection);
    return send_text(endpoint, connection, strcmp(url, "/") == 0 ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND,
                     "rdmatop: the metrics are at /metrics, and the health of this server at /health\n");
}

/* Clients must never take the descriptors that the sources need. */
static unsigned connection_limit(void)
{
    struct rlimit files = { 0 };

    getrlimit(RLIMIT_NOFILE, &files);
    return (unsigned)MIN(MOST_CONNECTIONS, files.rlim_cur - MIN(OTHER_FILES, files.rlim_cur / 2));
}

bool endpoint_start(int socket_fd, const struct endpoint_plan *plan, char error[ERROR_SIZE])
{
    struct endpoint *endpoint = NEW(struct endpoint);
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    bool found = library;

    LIBRARY_CALLS(FIND_CALL)
    if (!found) {
        format_into(error, ERROR_SIZE, "serve needs libmicrohttpd: %s", dlerror());
        free(endpoint);
        return false;
    }
    endpoint->plan = *plan;
    endpoint->pages = pages_create(&plan->selection, plan->interval_ns);
    if (endpoint->start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL, answer, endpoint, MHD_OPTION_LISTEN_SOCKET,
                               socket_fd, MHD_OPTION_CONNECTION_LIMIT, connection_limit(),
                               MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                               MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES, MHD_OPTION_END))
        return true;
    format_into(error, ERROR_SIZE, "cannot start the HTTP server: %s", strerror(errno));
    return false;
}
