/* What is wrong with a command line, and what was probably meant. */
#pragma once

#include "cli/parser/parser.h"

/* These two only describe the mistake and do not exit, since the status to exit with depends on a command that may come
 * later. */
void describe_unknown_option(command_list commands, char mistake[ERROR_SIZE], const char *word);
/* `-demo` would be read as `-d emo`. Leaves `mistake` alone if no word is like that. */
void describe_missing_dash(command_list commands, char mistake[ERROR_SIZE], char **words);

_Noreturn void refuse_unknown_command(command_list commands, const char *word, const given_list *given);
_Noreturn void refuse_foreign_option(command_list commands, const struct command *command, const char *name);
/* Refuses `-o --json`, where a value was left out. */
void refuse_option_as_value(command_list commands, const struct given_option *option);
/* Refuses any option on the command line that the limits of its group say would do nothing. */
void refuse_ineffective_options(const struct options *options);
