#include "remote/connection.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { GREETING_MAX_BYTES = 64 << 10 };

bool connection_host_is_safe(const char *host)
{
    for (const char *at = host; *at; at++)
        if (!isascii(*at) || (!isalnum(*at) && *at != '_' && (at == host || at[-1] == '@' || !strchr(".-@:", *at))))
            return false;
    return *host;
}

int connection_open(struct connection *connection, int launcher_fd, size_t host)
{
    int out[2] = { -1, -1 }, errors[2] = { -1, -1 };
    int error = pipe2(out, O_CLOEXEC) == 0 && pipe2(errors, O_CLOEXEC) == 0 ? 0 : -errno;

    if (!error && !launcher_start(launcher_fd, host, out[1], errors[1]))
        error = -EAGAIN;
    close(out[1]);
    close(errors[1]);
    if (error) {
        close(out[0]);
        close(errors[0]);
        return error;
    }
    fcntl(out[0], F_SETFL, O_NONBLOCK);
    fcntl(errors[0], F_SETFL, O_NONBLOCK);
    *connection =
        (struct connection){ .out_fd = out[0], .error_fd = errors[0], .decoder.noise_bytes = GREETING_MAX_BYTES };
    return 0;
}

/*
 * Keeps a warning that an --exclude pattern matched nothing. The samples cannot show that, as they lack excluded
 * devices.
 */
static void keep_exclude_warning(struct connection *connection, size_t length)
{
    static const char program[] = "rdmatop: ";
    char line[CONNECTION_REASON_SIZE];
    size_t used = strlen(connection->exclude_warnings);

    text_clean(line, sizeof(line), connection->last_line, length);
    if (text_starts(line, program) && text_starts(line + strlen(program), "--exclude '"))
        format_into(connection->exclude_warnings + used, sizeof(connection->exclude_warnings) - used, "%s%s",
                    used ? "; " : "", line + strlen(program));
}

bool connection_read_stderr(struct connection *connection)
{
    char text[16 << 10];
    ssize_t got = read(connection->error_fd, text, sizeof(text));
    size_t used = strlen(connection->last_line);

    for (ssize_t i = 0; i < got; i++) {
        bool ends_line = text[i] == '\n' || text[i] == '\r' || !text[i];
        if (connection->last_line_ended && !ends_line)
            used = 0;
        if (!ends_line && used + 1 < sizeof(connection->last_line))
            connection->last_line[used++] = text[i];
        if (ends_line && !connection->last_line_ended)
            keep_exclude_warning(connection, used);
        connection->last_line_ended = ends_line;
    }
    connection->last_line[used] = '\0';
    return got > 0 || (got < 0 && errno == EAGAIN);
}

void connection_close(struct connection *connection)
{
    connection_read_stderr(connection);
    close(connection->out_fd);
    close(connection->error_fd);
    decoder_free(&connection->decoder);
}

char *connection_exit_reason(const struct connection *connection, const struct shell_exit *end,
                             char reason[CONNECTION_REASON_SIZE])
{
    if (end->error)
        return format_into(reason, CONNECTION_REASON_SIZE, "cannot start the remote shell: %s", strerror(end->error));
    if (*connection->last_line)
        return text_clean(reason, CONNECTION_REASON_SIZE, connection->last_line, sizeof(connection->last_line));
    if (end->status)
        return format_into(reason, CONNECTION_REASON_SIZE, "the remote shell ended with status %d", end->status);
    return format_into(reason, CONNECTION_REASON_SIZE, "the connection closed");
}
