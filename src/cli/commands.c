#include "cli/cli.h"

const struct command *const commands[] = {
    &watch_command,  &check_command,  &route_command, &diff_command,
    &record_command, &replay_command, &serve_command, NULL,
};
