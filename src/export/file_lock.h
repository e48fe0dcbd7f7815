/* Advisory locks that tell who is writing a file. The kernel drops them when the writer dies, however it dies. */
#pragma once

#include "base/base.h"

enum file_role { FILE_TEMPORARY, FILE_RECORDED };

/*
 * Locks a file that is open for writing, until the last copy of `fd` is closed. Returns false if another writer holds
 * the lock. Always succeeds on a file system with no locks.
 */
bool file_claim(int fd, enum file_role role);
bool file_is_claimed(const char *path, enum file_role role);
/* Detects a writer that takes no lock. Always false on NFS and SMB, and unless we are root or the file's owner. */
bool file_is_open_for_writing(const char *path);
/* Whether `path` is that open file itself, and not a symbolic link to it. */
bool file_is_at_path(int fd, const char *path);
/* Removes a temporary file, but only if its writer is known to be gone. */
void file_remove_abandoned(const char *path);
