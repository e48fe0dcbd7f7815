#include "model/finding_titles.h"

#include <ctype.h>
#include <string.h>

const char *finding_title(char out[FINDING_TITLE_SIZE], enum finding_kind kind)
{
    /* Only where the kind's own name is not plain enough. */
    static const char *const titles[FINDING_KIND_END] = {
        [FINDING_SM_MISSING] = "No subnet manager",
        [FINDING_SM_CONFLICT] = "Two subnet managers",
        [FINDING_SM_NO_STANDBY] = "No standby manager",
        [FINDING_PORT_INIT] = "Port not activated",
        [FINDING_MODULE_HOT] = "Hot module",
        [FINDING_OPTICS_POWER] = "Light level",
        [FINDING_LINK_BER] = "High bit error rate",
        [FINDING_CONGESTION_ROOT] = "Congestion",
        [FINDING_PORT_STALLED] = "High wait",
        [FINDING_PCIE_SLOW] = "Slow PCIe link",
        [FINDING_GPUDIRECT_BLOCKED] = "GPUDirect blocked",
        [FINDING_GPUDIRECT_TUNING] = "GPUDirect tuning",
        [FINDING_GPU_FAR_ADAPTER] = "Adapter far from GPU",
        [FINDING_QP_STUCK] = "Stuck QP",
        [FINDING_JOB_HUNG] = "Job not moving",
        [FINDING_JOB_STRAGGLER] = "Straggler",
        [FINDING_QP_ERROR] = "QPs in error",
        [FINDING_LINK_DISCARDS] = "Dropped packets",
        [FINDING_PAUSE_SOURCE] = "Sending pauses",
        [FINDING_ROCE_LOSSY] = "Lossy RoCE",
        [FINDING_RAIL_SLOW] = "Slow rail",
        [FINDING_MIXED_MTU] = "Mixed MTU",
        [FINDING_COUNTERS_SATURATED] = "Counters overflowed",
    };

    if (!kind || kind >= FINDING_KIND_END)
        return "Finding";
    format_into(out, FINDING_TITLE_SIZE, "%s", titles[kind] ? titles[kind] : finding_kind_names[kind]);
    for (char *underscore = out; (underscore = strchr(underscore, '_'));)
        *underscore = ' ';
    *out = (char)toupper((unsigned char)*out);
    return out;
}
