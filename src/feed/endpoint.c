#include "feed/endpoint.h"

#include "base/text.h"
#include "export/packer.h"
#include "export/prometheus.h"
#include "export/snapshots.h"
#include "export/times.h"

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

/* One thread serves all through epoll, so a slow client costs only its connection, and loses that when idle. */
enum { MOST_CONNECTIONS = 4096, IDLE_SECONDS = 10, CONNECTION_BYTES = 16 << 10, OTHER_FILES = 256 };
/* Clients that come this close together share one page, unless there is a new sample. */
#define PAGE_LIFETIME (500 * MILLISECOND)

/* The library is loaded only here, since the TLS libraries behind it would slow the start of every other command. */
#define LIBRARY_CALLS(CALL) \
    CALL(start_daemon) \
    CALL(create_response_from_buffer) CALL(add_response_header) CALL(queue_response) CALL(destroy_response)
#define DECLARE_CALL(name) __typeof__(MHD_##name) *(name);
#define FIND_CALL(name) found = found && (endpoint->name = dlsym(library, "MHD_" #name));

struct endpoint {
    LIBRARY_CALLS(DECLARE_CALL)
    struct feed *feed;
    const struct selection *selection;
    struct MHD_Response *page, *home, *barred;
    struct snapshot paged;
    uint64_t paged_ns;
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

/* Takes over the text. */
static struct MHD_Response *make_response(const struct endpoint *endpoint, char *text, size_t size, const char *type)
{
    struct MHD_Response *response = endpoint->create_response_from_buffer(size, text, MHD_RESPMEM_MUST_FREE);

    if (!response || !endpoint->add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type))
        abort();
    return response;
}

static struct MHD_Response *make_notice(const struct endpoint *endpoint, const char *text)
{
    size_t size = strlen(text);
    return make_response(endpoint, memcpy(allocate(size, 1), text, size), size, "text/plain");
}

static ssize_t add_to_page(void *page, const char *text, size_t size)
{
    bytes_add(page, text, size);
    return (ssize_t)size;
}

/* A fabric's page has hundreds of megabytes, which open_memstream would copy and clear each time that it doubles. */
static struct MHD_Response *make_page(const struct endpoint *endpoint, const struct snapshot *snapshot)
{
    struct bytes page = { 0 };
    FILE *out = fopencookie(&page, "w", (cookie_io_functions_t){ .write = add_to_page });

    if (!out)
        abort();
    prometheus_write(out, snapshot, endpoint->selection);
    fclose(out);
    return make_response(endpoint, (char *)page.items, page.count, "text/plain; version=0.0.4; charset=utf-8");
}

static struct MHD_Response *current_page(struct endpoint *endpoint)
{
    struct snapshot snapshot = { 0 };
    uint64_t now_ns = time_monotonic_ns();

    endpoint->feed->latest(endpoint->feed, &snapshot);
    if (!endpoint->page || now_ns - endpoint->paged_ns > PAGE_LIFETIME ||
        memcmp(snapshot.sections, endpoint->paged.sections, sizeof(snapshot.sections)) != 0) {
        if (endpoint->page)
            endpoint->destroy_response(endpoint->page);
        endpoint->page = make_page(endpoint, &snapshot);
        endpoint->paged_ns = now_ns;
        snapshot_copy(&endpoint->paged, &snapshot);
    }
    snapshot_release(&snapshot);
    return endpoint->page;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *url, const char *method,
                              const char *version, const char *upload, size_t *upload_size, void **request)
{
    struct endpoint *endpoint = context;

    if (!text_lists("GET HEAD", method))
        return endpoint->queue_response(connection, MHD_HTTP_METHOD_NOT_ALLOWED, endpoint->barred);
    /* An answer before the request is complete would close the connection, which Prometheus likes to keep. */
    if (!*request || *upload_size) {
        *request = endpoint;
        *upload_size = 0;
        return MHD_YES;
    }
    if (strcmp(url, "/metrics") == 0)
        return endpoint->queue_response(connection, MHD_HTTP_OK, current_page(endpoint));
    return endpoint->queue_response(connection, strcmp(url, "/") == 0 ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND,
                                    endpoint->home);
}

/* Clients must never take the descriptors that the sources need. */
static unsigned connection_limit(void)
{
    struct rlimit files = { 0 };

    getrlimit(RLIMIT_NOFILE, &files);
    return (unsigned)MIN(MOST_CONNECTIONS, files.rlim_cur - MIN(OTHER_FILES, files.rlim_cur / 2));
}

bool endpoint_start(int socket_fd, struct feed *feed, const struct selection *selection, char error[ERROR_SIZE])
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
    endpoint->feed = feed;
    endpoint->selection = selection;
    endpoint->home = make_notice(endpoint, "rdmatop: the metrics are at /metrics\n");
    endpoint->barred = make_notice(endpoint, "rdmatop: only GET and HEAD are allowed\n");
    endpoint->add_response_header(endpoint->barred, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    if (endpoint->start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL, answer, endpoint, MHD_OPTION_LISTEN_SOCKET,
                               socket_fd, MHD_OPTION_CONNECTION_LIMIT, connection_limit(),
                               MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                               MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES, MHD_OPTION_END))
        return true;
    format_into(error, ERROR_SIZE, "cannot start the HTTP server: %s", strerror(errno));
    return false;
}
