#include "ui/terminal.h"

#include "base/fatal.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <termios.h>
#include <unistd.h>

#include <term.h>

static int screen_fd = -1, keyboard_fd, error_fd;
static struct termios shell_modes;
static char restore_sequence[256];
static sigset_t waiting_mask;
static volatile sig_atomic_t stop_signal;

static void on_stop(int signal_number)
{
    stop_signal = signal_number;
}

static void write_text(int fd, const char *text)
{
    ssize_t unused = write(fd, text, strlen(text));
    (void)unused;
}

/* curses is not safe to call here, so the sequences were looked up beforehand. */
static void abandon_screen(void)
{
    write_text(screen_fd, restore_sequence);
    tcsetattr(screen_fd, TCSANOW, &shell_modes);
    /* Another thread may still be drawing. Standard output leads nowhere. */
    dup2(STDOUT_FILENO, screen_fd);
    dup2(error_fd, STDERR_FILENO);
}

static void on_crash(int signal_number)
{
    abandon_screen();
    write_text(error_fd, "rdmatop: crashed; this is a bug, please report it\n");
    raise(signal_number);
}

static const char *capability(const char *name)
{
    const char *sequence = tigetstr(name);
    return sequence && (intptr_t)sequence != -1 ? sequence : "";
}

static void catch_signals(void)
{
    sigset_t deferred;

    /* These are taken only while waiting, so that none slips in between a check and the sleep. */
    sigemptyset(&deferred);
    sigaddset(&deferred, SIGWINCH);
    for (const int *each = (const int[]){ SIGINT, SIGTERM, SIGHUP, SIGQUIT, 0 }; *each; each++) {
        sigaction(*each, &(struct sigaction){ .sa_handler = on_stop }, NULL);
        sigaddset(&deferred, *each);
    }
    pthread_sigmask(SIG_BLOCK, &deferred, &waiting_mask);
    for (const int *each = (const int[]){ SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, 0 }; *each; each++)
        sigaction(*each, &(struct sigaction){ .sa_handler = on_crash, .sa_flags = SA_RESETHAND | SA_NODEFER }, NULL);
}

static bool check_terminal(char error[ERROR_SIZE])
{
    const char *name = getenv("TERM");
    int status;

    keyboard_fd = isatty(STDIN_FILENO) ? STDIN_FILENO : open("/dev/tty", O_RDONLY | O_CLOEXEC);
    if (keyboard_fd < 0) {
        format_into(error, ERROR_SIZE, "the dashboard needs a keyboard, and standard input is not a terminal");
        return false;
    }
    if (!name || !*name || setupterm(name, STDOUT_FILENO, &status) != OK || !*capability("cup"))
        return !format_into(error, ERROR_SIZE,
                            "TERM='%s' is unknown or cannot move the cursor; try TERM=xterm-256color, or --json",
                            name ? name : "");
    del_curterm(cur_term);
    return true;
}

bool terminal_open(bool mouse, char error[ERROR_SIZE])
{
    if (!check_terminal(error))
        return false;
    screen_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    error_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
    tcgetattr(screen_fd, &shell_modes);
    catch_signals();
    FILE *screen = fdopen(screen_fd, "w"), *keyboard = keyboard_fd == STDIN_FILENO ? stdin : fdopen(keyboard_fd, "r");
    if (!screen || !keyboard || !newterm(NULL, screen, keyboard)) {
        format_into(error, ERROR_SIZE, "cannot set up the terminal");
        return false;
    }
    /* libibumad and libibverbs print warnings that cannot be turned off. */
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    close(nowhere);
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    leaveok(stdscr, TRUE);
    set_escdelay(25);
    curs_set(0);
    start_color();
    use_default_colors();
    mouseinterval(0);
    mouse = mouse && mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    FORMAT(restore_sequence, "%s%s%s%s%s", mouse ? "\033[?1006;1000l" : "", capability("sgr0"), capability("cnorm"),
           capability("rmkx"), capability("rmcup"));
    fatal_set_cleanup(abandon_screen);
    return true;
}

void terminal_close(void)
{
    endwin();
    dup2(error_fd, STDERR_FILENO);
    if (stop_signal && stop_signal != SIGINT) {
        signal(stop_signal, SIG_DFL);
        pthread_sigmask(SIG_SETMASK, &waiting_mask, NULL);
        raise(stop_signal);
    }
}

enum terminal_event terminal_wait(const int wake_fds[2], uint64_t timeout_ns)
{
    struct pollfd fds[] = { { keyboard_fd, POLLIN, 0 }, { wake_fds[0], POLLIN, 0 }, { wake_fds[1], POLLIN, 0 } };
    struct timespec timeout = { (time_t)(timeout_ns / SECOND), (long)(timeout_ns % SECOND) };
    int ready = ppoll(fds, ARRAY_LEN(fds), timeout_ns == NEVER ? NULL : &timeout, &waiting_mask);
    eventfd_t count;

    if (stop_signal || fds[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        return TERMINAL_STOP;
    /* An interruption is a resize, or the return from Ctrl-Z. */
    if (ready < 0 || fds[0].revents)
        return TERMINAL_INPUT;
    for (size_t i = 1; i < ARRAY_LEN(fds); i++)
        if (fds[i].revents)
            eventfd_read(fds[i].fd, &count);
    return ready ? TERMINAL_WOKEN : TERMINAL_TIMED_OUT;
}

/* The letters in a sequence that terminfo does not know must not act as commands. */
static bool skip_unknown_sequence(void)
{
    wint_t next;
    int kind = get_wch(&next);

    if (kind == OK && next == '[') {
        while (get_wch(&next) == OK && next < '@')
            continue;
        return true;
    }
    if (kind == OK)
        unget_wch((wchar_t)next);
    else if (kind == KEY_CODE_YES)
        ungetch((int)next);
    return false;
}

/* ppoll and get_wch both put a waiting key before a resize, so it would act on a size that is gone. */
static void notice_resize(void)
{
    sigset_t others;

    sigfillset(&others);
    sigdelset(&others, SIGWINCH);
    ppoll(NULL, 0, &(struct timespec){ 0 }, &others);
    doupdate();
}

int terminal_key(void)
{
    enum { CONTROL_H = 8, DELETE = 127 };
    wint_t key;

    notice_resize();
    int kind = get_wch(&key);
    while (kind == OK && key == KEY_ESCAPE && skip_unknown_sequence())
        kind = get_wch(&key);
    if (kind == ERR)
        return ERR;
    if (kind == KEY_CODE_YES)
        return key == KEY_ENTER ? KEY_RETURN : (int)key;
    return key == CONTROL_H || key == DELETE ? KEY_BACKSPACE : key > DELETE ? KEY_CHARACTER + (int)key : (int)key;
}
