/* Reads a capture into memory, and finds its answers by request. The file is not trusted. */
#pragma once

#include "base/user_file.h"
#include "capture/capture_format.h"

struct capture;

/* Reads the descriptor to its end. Returns NULL if it is no whole capture; `error` then says why, without its name. */
struct capture *capture_read(int fd, char error[ERROR_SIZE]);
void capture_free(struct capture *capture);
const struct capture_header *capture_header(const struct capture *capture);

/* Chooses the poll that later look-ups are for, and returns its start. For an unknown source it is the round's. */
uint64_t capture_choose_poll(struct capture *capture, unsigned round, const char *source);
/* The time of the round's last answer. */
uint64_t capture_round_end(const struct capture *capture, unsigned round);

/*
 * Gives the poll's answers to a request in turn, and then the last one again. If that poll did not ask, it is the
 * nearest answer in the round, and `*in_poll` is false. Another round's answer serves only if no other round asked, as
 * with things that are read once: a counter from the wrong round would give a rate of 0. The error is -ENODATA if
 * there is none. One thread at a time may call it.
 */
struct io_answer capture_find(struct capture *capture, const char *name, bool *in_poll);
