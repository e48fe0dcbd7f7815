#include "remote/connection.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { GREETING_MAX_BYTES = 64 << 10 };

bool remote_name_is_safe(const char *host)
{
    for (const char *at = host; *at; at++)
        if (!isascii(*at) || (!isalnum(*at) && *at != '_' && (at == host || at[-1] == '@' || !strchr(".-@:", *at))))
            return false;
    return *host;
}

int remote_open(struct remote *remote, int launcher_fd, size_t host)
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
    *remote = (struct remote){ .out_fd = out[0], .error_fd = errors[0], .decoder.noise_bytes = GREETING_MAX_BYTES };
    return 0;
}

/* Samples cannot show this, since they lack the devices that were left out. */
static void keep_typo(struct remote *remote, size_t length)
{
    static const char program[] = "rdmatop: ";
    char line[REMOTE_REASON_SIZE];
    size_t used = strlen(remote->typos);

    text_clean(line, sizeof(line), remote->said, length);
    if (text_starts(line, program) && text_starts(line + strlen(program), "--exclude '"))
        format_into(remote->typos + used, sizeof(remote->typos) - used, "%s%s", used ? "; " : "",
                    line + strlen(program));
}

bool remote_hear(struct remote *remote)
{
    char text[16 << 10];
    ssize_t got = read(remote->error_fd, text, sizeof(text));
    size_t used = strlen(remote->said);

    for (ssize_t i = 0; i < got; i++) {
        bool ends_line = text[i] == '\n' || text[i] == '\r' || !text[i];
        if (remote->said_is_whole && !ends_line)
            used = 0;
        if (!ends_line && used + 1 < sizeof(remote->said))
            remote->said[used++] = text[i];
        if (ends_line && !remote->said_is_whole)
            keep_typo(remote, used);
        remote->said_is_whole = ends_line;
    }
    remote->said[used] = '\0';
    return got > 0 || (got < 0 && errno == EAGAIN);
}

void remote_close(struct remote *remote)
{
    remote_hear(remote);
    close(remote->out_fd);
    close(remote->error_fd);
    decoder_free(&remote->decoder);
}

char *remote_account(const struct remote *remote, const struct shell_end *end, char reason[REMOTE_REASON_SIZE])
{
    if (end->error)
        return format_into(reason, REMOTE_REASON_SIZE, "cannot start the remote shell: %s", strerror(end->error));
    if (*remote->said)
        return text_clean(reason, REMOTE_REASON_SIZE, remote->said, sizeof(remote->said));
    if (end->status)
        return format_into(reason, REMOTE_REASON_SIZE, "the remote shell ended with status %d", end->status);
    return format_into(reason, REMOTE_REASON_SIZE, "the connection closed");
}
