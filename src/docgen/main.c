/* Prints the part of the documentation that its one argument names. */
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

    for (size_t i = 0; argc == 2 && i < ARRAY_LEN(parts); i++) {
        if (strcmp(argv[1], parts[i].name) == 0) {
            parts[i].print();
            return fflush(stdout) != 0;
        }
    }
    fputs("usage: docgen fields|schema|manual|bash|zsh|fish\n", stderr);
    return 2;
}
