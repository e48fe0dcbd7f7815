/* Ends an export or a recording cleanly on SIGINT, SIGTERM or SIGHUP. */
#include "cli/output/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

static const int stopping_signals[] = { SIGINT, SIGTERM, SIGHUP };
static atomic_int ending_fd = -1;
static const void *_Atomic ending;
static atomic_size_t ending_size;
static atomic_int terminal_fd = -1;
static bool survives_hangup;

static void end(int signal)
{
    _exit(ending_fd >= 0 && write(ending_fd, ending, ending_size) == (ssize_t)ending_size ? EXIT_SUCCESS
                                                                                          : 128 + signal);
}

static void end_if_terminal_is_gone(int signal)
{
    int error = errno;

    if (tcgetattr(terminal_fd, &(struct termios){ 0 }) != 0)
        end(signal);
    errno = error;
}

/* A signal that was ignored, as under nohup, stays so. */
static void handle(int number, void (*handler)(int))
{
    struct sigaction before;

    if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        signal(number, handler);
}

void signals_survive_hangup(void)
{
    terminal_fd = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    survives_hangup = true;
    handle(SIGHUP, terminal_fd < 0 ? SIG_IGN : end_if_terminal_is_gone);
}

static void mask_stopping_signals(int how)
{
    sigset_t stopping;

    sigemptyset(&stopping);
    for (size_t i = 0; i < ARRAY_LEN(stopping_signals); i++)
        sigaddset(&stopping, stopping_signals[i]);
    pthread_sigmask(how, &stopping, NULL);
}

void signals_defer(const struct output *output)
{
    /* A write to a pipe can block for good, and must stay open to Ctrl-C. */
    if (output->is_file)
        mask_stopping_signals(SIG_BLOCK);
    ending_fd = -1;
}

void signals_resume(int fd, const void *bytes, size_t size)
{
    for (size_t i = 0; !ending && i < ARRAY_LEN(stopping_signals); i++)
        if (stopping_signals[i] != SIGHUP || !survives_hangup)
            handle(stopping_signals[i], end);
    ending = bytes;
    ending_size = size;
    ending_fd = fd;
    mask_stopping_signals(SIG_UNBLOCK);
}
