#include "cli/cli.h"

#pragma weak check_command
#pragma weak diff_command
#pragma weak route_command
#pragma weak record_command
#pragma weak replay_command
#pragma weak serve_command
const struct command *commands[8];
__attribute__((constructor)) static void list_commands(void)
{
    const struct command *all[] = { &watch_command,  &check_command,  &route_command, &diff_command,
                                    &record_command, &replay_command, &serve_command };
    for (size_t i = 0, count = 0; i < ARRAY_LEN(all); i++)
        if (all[i])
            commands[count++] = all[i];
}
