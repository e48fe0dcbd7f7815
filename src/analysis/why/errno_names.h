/* The names of error numbers. glibc has them only from 2.32. */
#pragma once

/* Such as "ENOMEM", or NULL if Linux has no such error. */
const char *errno_name(unsigned number);
