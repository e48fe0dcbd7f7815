#include "serve/listen_socket.h"

#include "base/text.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#define LOOPBACK "127.0.0.1"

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

static void format_address(int fd, char text[ERROR_SIZE])
{
    struct sockaddr_storage bound = { 0 };
    socklen_t size = sizeof(bound);
    char host[128] = "", port[8] = "";

    getsockname(fd, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof(host), port, sizeof(port),
                NI_NUMERICHOST | NI_NUMERICSERV);
    format_into(text, ERROR_SIZE, bound.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

int listen_socket_open(const char *address, char text[ERROR_SIZE])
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
        format_address(fd, text);
    return MAX(fd, -1);
}
