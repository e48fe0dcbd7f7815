/* Text files that people write: configuration, themes, host lists and name maps. */
#pragma once

#include "base/base.h"

enum { USER_FILE_MAX_BYTES = 16 << 20, ERROR_SIZE = 400 };

/* Returns the text with \n line ends and no byte order mark, for the caller to free; or NULL with `error` set. */
char *user_file_read(const char *path, char error[ERROR_SIZE]);

/* `$XDG_CONFIG_HOME/rdmatop`, else `~/.config/rdmatop`; NULL if there is no home. */
const char *user_config_folder(void);
#define SYSTEM_CONFIG_FOLDER "/etc/rdmatop"
