/* The socket that --listen names. */
#pragma once

#include "base/user_file.h"

/*
 * Listens on ADDRESS:PORT, [ADDRESS]:PORT, or PORT on loopback. Returns the socket and writes its address to `text`,
 * or returns -1 and writes the reason.
 */
int listen_socket_open(const char *address, char text[ERROR_SIZE]);
