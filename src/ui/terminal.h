/* Taking over the terminal, and giving it back whatever happens. */
#pragma once

#include "base/user_file.h"

#include <curses.h>

/* False, and why, if the terminal cannot show a dashboard. From then on, what libraries print goes nowhere. */
bool terminal_open(bool mouse, char error[ERROR_SIZE]);
/* Dies of the signal that asked it to stop, if that was not Ctrl-C. */
void terminal_close(void);

void terminal_write(const char *bytes, size_t length);
/* Whether curses has wiped the screen since the last call, as it does after a resize and after Ctrl-Z. */
bool terminal_was_disturbed(void);

enum terminal_event { TERMINAL_TIMED_OUT, TERMINAL_INPUT, TERMINAL_WOKEN, TERMINAL_STOP };
/* Sleeps until a key, a signal, the time-out, or one of the eventfds (-1 for none), which it clears. */
enum terminal_event terminal_wait(const int wake_fds[2], uint64_t timeout_ns);

enum { KEY_ESCAPE = 27, KEY_RETURN = '\n', KEY_CHARACTER = 0x10000, KEY_PASTED = 0x1000000 };
/*
 * The next key, or ERR. A character beyond ASCII comes as KEY_CHARACTER plus its code point. A character that was
 * pasted also has KEY_PASTED set, and is never a control character.
 */
int terminal_key(void);
