/* Advisory locks that tell who is writing a file. The kernel drops them when the writer dies, however it dies. */
#pragma once

#include "base/base.h"

enum file_role { FILE_TEMPORARY, FILE_RECORDED };

/*
 * Claims a file that is open for writing, until the last copy of `fd` is closed. False if another writer has it.
 * On a file system with no locks, every claim succeeds.
 */
bool file_claim(int fd, enum file_role role);
bool file_is_claimed(const char *path, enum file_role role);
/* Finds a writer that takes no lock. Only the owner or root can tell, and not on NFS or SMB; otherwise it is false. */
bool file_is_open_for_writing(const char *path);
/* Whether the path, taken without following a last link, leads to that open file. */
bool file_is_at_path(int fd, const char *path);
/* Removes a temporary file, but only if its writer is known to be gone. */
void file_remove_abandoned(const char *path);
