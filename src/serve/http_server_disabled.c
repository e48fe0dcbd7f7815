/* Takes the place of http_server.c in a build without libmicrohttpd. */
#include "serve/http_server.h"

bool http_server_start(int socket_fd, const struct http_server_plan *plan, char error[ERROR_SIZE])
{
    format_into(error, ERROR_SIZE,
                "serve needs libmicrohttpd, and this rdmatop was built with -Dserve=disabled; "
                "use --prometheus -o FILE, or build it again");
    return false;
}
