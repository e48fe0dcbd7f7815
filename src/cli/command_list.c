#include "cli/options/answer_output.h"

const struct command *const commands[] = {
    &watch_command,  &check_command,  &route_command, &diff_command, &record_command,
    &replay_command, &report_command, &serve_command, NULL,
};
