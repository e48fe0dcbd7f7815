/* Every command, in the order in which --help lists them. */
#include "cli/commands/commands.h"

const struct command *const commands[] = {
    &dashboard_command,
    &check_command,
    &job_command,
    &why_command,
    &cable_command,
    &route_command,
    &diff_command,
    &record_command,
    &replay_command,
    &report_command,
    &serve_command,
    &capture_command,
    NULL,
};
