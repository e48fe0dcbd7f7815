#include "model/mad_access.h"

const char *const membership_names[] = { NULL, "full", "limited", "none" };
const char *const smp_access_names[] = { NULL, "open", "not-permitted", "unavailable", "off" };
const char *const sa_access_names[] = { NULL, "open", "not-permitted", "unavailable" };

const char *access_why_no_smps(const struct access *access)
{
    switch (access->smps) {
    case SMPS_PROTECTED:
        return "SMPs are barred by an M_Key";
    case SMPS_NO_QUEUE:
        return "this adapter cannot send SMPs";
    case SMPS_OFF:
        return "SMPs are barred by --mads";
    default:
        return "SMPs get no answer";
    }
}

const char *access_why_no_tables(const struct access *access)
{
    if (access->membership == MEMBERSHIP_NONE)
        return "the port is not in the default partition; the fabric's owner can add it";
    if (access->sa_tables == SA_TABLES_CANNOT_ASK)
        return "the port may not send management packets, as in some virtual machines";
    return access->sa_tables == SA_TABLES_REFUSED
               ? "the SA gives its tables only to holders of its key, which rdmatop never uses"
               : NULL;
}
