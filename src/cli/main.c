/* Sets the process up, parses the command line and runs the command. */
#include "backend/io/nvml_helper.h"
#include "base/fatal.h"
#include "cli/commands/commands.h"

#include <jansson.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct options options;

/* Standard output is not flushed, since another thread may be writing to it. */
static void exit_on_fatal_error(const char *message)
{
    cli_warn("%s", message);
    _exit(options.command && options.command->status_is_answer ? options.command->usage_exit : EXIT_FAILURE);
}

/* If malloc returned NULL, jansson would leave a value out, or call a sound file malformed. */
static void *allocate_for_jansson(size_t size)
{
    return reallocate(NULL, size, 1);
}

int main(int argc, char **argv)
{
    if (argc && strcmp(argv[0], NVML_HELPER_NAME) == 0)
        nvml_helper_main(argv + 1);
    fatal_set_handler(exit_on_fatal_error);
    json_set_alloc_funcs(allocate_for_jansson, free);
    /* Large sections come and go every second. Left to itself, malloc would keep each thread's peak for good. */
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
    /* A write past the file size limit then fails with an error, and does not kill us with half a file written. */
    signal(SIGXFSZ, SIG_IGN);
    options.commands = commands;
    options_parse(&options, argc, argv);
    cli_exit(options.command->run(&options));
}
