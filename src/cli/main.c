#include "base/fatal.h"
#include "cli/cli.h"

#include <jansson.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static struct options options;

/* From check and diff, status 1 is an answer. Standard output is not flushed: another thread may be writing to it. */
static void end_with(const char *message)
{
    bool gives_answer = options.command == &check_command || options.command == &diff_command;

    cli_warn("%s", message);
    _exit(gives_answer ? options.command->usage_exit : EXIT_FAILURE);
}

/* Given NULL, jansson would leave a value out, or call a sound file malformed. */
static void *allocate_for_jansson(size_t size)
{
    return reallocate(NULL, size, 1);
}

int main(int argc, char **argv)
{
    fatal_set_handler(end_with);
    json_set_alloc_funcs(allocate_for_jansson, free);
    /* Large sections come and go every second. Left to itself, malloc would keep each thread's peak for good. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    /* Then a full quota is an error to report, not a death that leaves half a file. */
    signal(SIGXFSZ, SIG_IGN);
    options_parse(&options, argc, argv);
    cli_exit(options.command->run(&options));
}
