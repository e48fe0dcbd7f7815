#include "ui/terminal.h"

#include "base/fatal.h"
#include "model/time_parse.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <term.h>

/* These ask the terminal to mark the start and the end of pasted text. */
#define MARK_PASTES "\033[?2004h"
#define STOP_MARKING_PASTES "\033[?2004l"
enum { KEY_PASTE_START = KEY_MAX + 1000, KEY_PASTE_END };
/* A paste whose end was lost must not disable the keyboard for good. */
#define LONGEST_PAUSE_IN_PASTE (3 * SECOND)
/* How long a terminal may take nothing, once we have been told to stop. */
enum { STALL_SECONDS = 2 };

static int screen_fd = -1, keyboard_fd, error_fd, nowhere_fd;
static struct termios shell_modes;
static char restore_sequence[256];
static bool marks_pastes;
static struct sigaction suspend_in_curses;
static sigset_t waiting_mask, stop_signals;
static volatile sig_atomic_t stop_signal, disturbed;

static void on_stop(int signal_number)
{
    if (!stop_signal)
        alarm(STALL_SECONDS);
    stop_signal = signal_number;
}

/*
 * A terminal that has stopped reading holds up a write for good. The write restarts after this, finds /dev/null in
 * its page, and we then end in the usual way, with any recording closed.
 */
static void on_late_stop(int signal_number)
{
    struct pollfd screen = { screen_fd, POLLOUT, 0 };
    int saved_errno = errno, unsent = 0;

    ioctl(screen_fd, TIOCOUTQ, &unsent);
    if (poll(&screen, 1, 0) == 1 && !unsent) {
        alarm(STALL_SECONDS);
    } else {
        tcsetattr(screen_fd, TCSANOW, &shell_modes);
        dup2(nowhere_fd, screen_fd);
    }
    errno = saved_errno;
}

static void write_text(int fd, const char *text)
{
    ssize_t unused = write(fd, text, strlen(text));
    (void)unused;
}

void terminal_write(const char *bytes, size_t length)
{
    while (length) {
        ssize_t written = write(screen_fd, bytes, length);
        if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){ .fd = screen_fd, .events = POLLOUT }, 1, -1);
        else if (written < 0 && errno != EINTR)
            return;
        bytes += MAX(written, 0);
        length -= (size_t)MAX(written, 0);
    }
}

bool terminal_was_disturbed(void)
{
    if (!disturbed)
        return false;
    disturbed = false;
    /* curses must do its own clearing now, and not later over what we draw. */
    refresh();
    return true;
}

static void mark_pastes(bool on)
{
    if (marks_pastes)
        write_text(screen_fd, on ? MARK_PASTES : STOP_MARKING_PASTES);
}

/* curses gives the terminal back for Ctrl-Z, but knows nothing of pastes. */
static void on_suspend(int signal_number)
{
    mark_pastes(false);
    suspend_in_curses.sa_handler(signal_number);
    mark_pastes(true);
    disturbed = true;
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
    sigset_t resize;

    /* This is taken only while waiting, so that none slips in between a check and the sleep. */
    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    pthread_sigmask(SIG_BLOCK, &resize, &waiting_mask);
    sigemptyset(&stop_signals);
    for (const int *each = (const int[]){ SIGINT, SIGTERM, SIGHUP, SIGQUIT, 0 }; *each; each++) {
        sigaction(*each, &(struct sigaction){ .sa_handler = on_stop, .sa_flags = SA_RESTART }, NULL);
        sigaddset(&stop_signals, *each);
    }
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_late_stop, .sa_flags = SA_RESTART }, NULL);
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

/* Few terminfo entries tell of this mode. A terminal that speaks ANSI and lacks it ignores the request. */
static void watch_pastes(void)
{
    marks_pastes = strncmp(capability("cup"), "\033[", 2) == 0;
    define_key("\033[200~", KEY_PASTE_START);
    define_key("\033[201~", KEY_PASTE_END);
    mark_pastes(true);
    sigaction(SIGTSTP, NULL, &suspend_in_curses);
    if (suspend_in_curses.sa_handler != SIG_IGN && suspend_in_curses.sa_handler != SIG_DFL)
        sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = on_suspend, .sa_flags = SA_RESTART }, NULL);
}

bool terminal_open(bool mouse, char error[ERROR_SIZE])
{
    if (!check_terminal(error))
        return false;
    screen_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    error_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
    nowhere_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    tcgetattr(screen_fd, &shell_modes);
    catch_signals();
    FILE *screen = fdopen(screen_fd, "w"), *keyboard = keyboard_fd == STDIN_FILENO ? stdin : fdopen(keyboard_fd, "r");
    if (!screen || !keyboard || !newterm(NULL, screen, keyboard)) {
        format_into(error, ERROR_SIZE, "cannot set up the terminal");
        return false;
    }
    /* libibumad and libibverbs print warnings that cannot be turned off. */
    dup2(nowhere_fd, STDOUT_FILENO);
    dup2(nowhere_fd, STDERR_FILENO);
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    leaveok(stdscr, TRUE);
    set_escdelay(25);
    curs_set(0);
    start_color();
    use_default_colors();
    watch_pastes();
    mouseinterval(0);
    mouse = mouse && mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    FORMAT(restore_sequence, "%s%s%s%s%s%s", marks_pastes ? STOP_MARKING_PASTES : "", mouse ? "\033[?1006;1000l" : "",
           capability("sgr0"), capability("cnorm"), capability("rmkx"), capability("rmcup"));
    fatal_set_cleanup(abandon_screen);
    disturbed = true;
    return true;
}

void terminal_close(void)
{
    mark_pastes(false);
    endwin();
    alarm(0);
    dup2(error_fd, STDERR_FILENO);
    if (stop_signal && stop_signal != SIGINT) {
        signal(stop_signal, SIG_DFL);
        raise(stop_signal);
    }
}

enum terminal_event terminal_wait(const int wake_fds[2], uint64_t timeout_ns)
{
    struct pollfd fds[] = { { keyboard_fd, POLLIN, 0 }, { wake_fds[0], POLLIN, 0 }, { wake_fds[1], POLLIN, 0 } };
    struct timespec timeout = { (time_t)(timeout_ns / SECOND), (long)(timeout_ns % SECOND) };
    eventfd_t count;

    /* Held back here, so that none slips in between the check and the sleep. */
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
    int ready = stop_signal ? 0 : ppoll(fds, ARRAY_LEN(fds), timeout_ns == NEVER ? NULL : &timeout, &waiting_mask);
    pthread_sigmask(SIG_UNBLOCK, &stop_signals, NULL);
    if (stop_signal || fds[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        return TERMINAL_STOP;
    /* An interruption is a resize, or the return from Ctrl-Z. */
    if (ready < 0)
        disturbed = true;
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
    if (ppoll(NULL, 0, &(struct timespec){ 0 }, &others) < 0)
        disturbed = true;
    doupdate();
}

static int next_key(void)
{
    enum { CONTROL_H = 8, DELETE = 127 };
    wint_t key;

    int kind = get_wch(&key);
    while (kind == OK && key == KEY_ESCAPE && skip_unknown_sequence())
        kind = get_wch(&key);
    if (kind == ERR)
        return ERR;
    if (kind == KEY_CODE_YES && key == KEY_RESIZE)
        disturbed = true;
    if (kind == KEY_CODE_YES)
        return key == KEY_ENTER ? KEY_RETURN : (int)key;
    return key == CONTROL_H || key == DELETE ? KEY_BACKSPACE : key > DELETE ? KEY_CHARACTER + (int)key : (int)key;
}

int terminal_key(void)
{
    static uint64_t pasting_until_ns;
    static bool after_line_end;

    notice_resize();
    for (int key; !stop_signal && (key = next_key()) != ERR;) {
        uint64_t now_ns = time_monotonic_ns();
        if (key == KEY_RESIZE || (key != KEY_PASTE_START && key != KEY_PASTE_END && now_ns >= pasting_until_ns))
            return key;
        pasting_until_ns = key == KEY_PASTE_END ? 0 : now_ns + LONGEST_PAUSE_IN_PASTE;
        /* A line end parts two words, and is dropped at the end of the paste. */
        if ((key >= ' ' && key <= '~') || key >= KEY_CHARACTER) {
            if (!after_line_end)
                return KEY_PASTED | key;
            after_line_end = false;
            unget_wch((wchar_t)(key >= KEY_CHARACTER ? key - KEY_CHARACTER : key));
            return KEY_PASTED | ' ';
        }
        after_line_end = key == KEY_RETURN || key == '\t';
    }
    return ERR;
}
