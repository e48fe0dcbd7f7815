/* Refuses an --output that would replace a file that the same command reads. */
#include "base/text.h"
#include "cli/parser/parser.h"
#include "recording/rotation.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void refuse_to_replace(const char *output, const char *input)
{
    struct stat written, read;
    bool is_there = (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &read) : stat(input, &read)) == 0;

    if (strcmp(output, "-") == 0)
        return;
    if (stat(output, &written) == 0
            ? S_ISREG(written.st_mode) && is_there && read.st_dev == written.st_dev && read.st_ino == written.st_ino
            : strcmp(output, input) == 0)
        cli_refuse("writing %s would replace a file that this command reads", output);
}

/* --from and --until may lead into these. A rotation leaves at most one number free. */
static void protect_rotated_files(const char *output, const char *input)
{
    char path[PATH_MAX];
    numbered_path name;

    if (!realpath(input, path))
        return;
    for (unsigned number = 1, free_numbers = 0; free_numbers < 2; number++) {
        enum file_kind kind = file_kind_of(rotation_name(name, path, number));
        free_numbers = kind == FILE_MISSING ? free_numbers + 1 : 0;
        if (kind == FILE_RECORDING)
            refuse_to_replace(output, name);
    }
}

void refuse_to_overwrite_inputs(const struct options *options)
{
    for (size_t i = 0; i < options->argument_count; i++) {
        refuse_to_replace(options->output, options->arguments[i]);
        protect_rotated_files(options->output, options->arguments[i]);
    }
    refuse_to_overwrite_option_files(options, options->output);
}

void refuse_to_overwrite_option_files(const struct options *options, const char *output)
{
    LIST_EACH (option, options->taken) {
        if (option->value && words_have("expect state config node-name-map from-capture", option->name))
            refuse_to_replace(output, option->value);
        if (option->value && *option->value == '@' && words_have("hosts", option->name))
            refuse_to_replace(output, option->value + 1);
    }
}
