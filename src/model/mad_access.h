/* Which MADs a local port is permitted to send, and why not. Zero means not known yet. */
#pragma once

#include "base/base.h"

/* Membership of the default partition, in which management packets travel. */
enum membership { MEMBERSHIP_FULL = 1, MEMBERSHIP_LIMITED, MEMBERSHIP_NONE, MEMBERSHIP_END };
enum smp_access { SMPS_OPEN = 1, SMPS_PROTECTED, SMPS_NO_QUEUE, SMPS_OFF, SMPS_END };
enum sa_access { SA_TABLES_GIVEN = 1, SA_TABLES_REFUSED, SA_TABLES_CANNOT_ASK, SA_TABLES_END };

struct access {
    uint8_t membership, smps, sa_tables;
};

extern const char *const membership_names[MEMBERSHIP_END], *const smp_access_names[SMPS_END],
                                                               *const sa_access_names[SA_TABLES_END];

/* Why SMPs may not be sent, as a clause. */
const char *access_why_no_smps(const struct access *access);
/* Why the SA's tables may not be read, as a clause; NULL if they may, or if the SA is merely silent. */
const char *access_why_no_tables(const struct access *access);
