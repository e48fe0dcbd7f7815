#include "base/base.h"
#include "docgen/docgen.h"

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*print)(void);
    } parts[] = { { "fields", describe_fields }, { "schema", describe_schema }, { "manual", describe_manual },
                  { "bash", describe_bash },     { "zsh", describe_zsh },       { "fish", describe_fish } };

    for (size_t i = 0; argc == 2 && i < ARRAY_LEN(parts); i++) {
        if (strcmp(argv[1], parts[i].name) == 0) {
            parts[i].print();
            return fflush(stdout) != 0;
        }
    }
    fputs("usage: describe fields|schema|manual|bash|zsh|fish\n", stderr);
    return 2;
}
