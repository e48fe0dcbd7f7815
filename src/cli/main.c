#include "cli/cli.h"

#include <malloc.h>
#include <signal.h>

int main(int argc, char **argv)
{
    static struct options options;

    /* Large sections come and go every second. Left to itself, malloc would keep each thread's peak for good. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    /* Then a full quota is an error to report, not a death that leaves half a file. */
    signal(SIGXFSZ, SIG_IGN);
    options_parse(&options, argc, argv);
    cli_exit(options.command->run(&options));
}
