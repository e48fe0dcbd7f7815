/* Prints the part of the documentation that its first argument names. */
#include "base/base.h"
#include "docgen/docgen.h"

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*print)(void);
    } parts[] = { { "fields", print_fields }, { "schema", print_schema }, { "manual", print_manual },
                  { "bash", print_bash },     { "zsh", print_zsh },       { "fish", print_fish } };

    if (argc == 3 && !freopen(argv[2], "r", stdin)) {
        perror(argv[2]);
        return 1;
    }
    for (size_t i = 0; (argc == 2 || argc == 3) && i < ARRAY_LEN(parts); i++) {
        if (strcmp(argv[1], parts[i].name) == 0) {
            parts[i].print();
            return fflush(stdout) != 0;
        }
    }
    fputs("usage: docgen fields|schema|bash|zsh|fish, or docgen manual TEMPLATE\n", stderr);
    return 2;
}
