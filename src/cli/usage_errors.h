/* What is wrong with a command line, and what was probably meant. */
#pragma once

#include "cli/cli.h"

/* These two only describe it, since the status to exit with depends on a command that may come later. */
void describe_unknown_option(char mistake[ERROR_SIZE], const char *word);
/* `-demo` would be read as `-d emo`. Leaves `mistake` alone if no word is like that. */
void describe_missing_dash(char mistake[ERROR_SIZE], char **words);

_Noreturn void refuse_unknown_command(const char *word, const given_list *given);
_Noreturn void refuse_foreign_option(const struct command *command, const char *name);
/* Refuses `-o --json`, where a value was left out. */
void refuse_option_as_value(const struct given *option);
/* Refuses any option on the command line that the limits of its group say would do nothing. */
void refuse_idle_options(const struct options *options);
