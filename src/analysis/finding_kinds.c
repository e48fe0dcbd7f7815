#include "analysis/finding_kinds.h"

const struct finding_kind_spec finding_kinds[FINDING_KIND_END] = {
    [FINDING_DEVICE_MISSING] = { AT_ONCE, "Look for its address in dmesg to see why the driver failed. A power cycle "
                                          "may revive it." },
    [FINDING_BOND_DEGRADED] = { AT_ONCE, "Check that member's cable and switch port; see /proc/net/bonding." },
    [FINDING_PEERS_UNRESPONSIVE] = { HOLD,
                                     "Look for a rank or an instance that has died, and check the security group." },
    [FINDING_ERROR_TOTALS] = { AT_ONCE, "Run check with --state FILE, which counts what happens between runs." },
    [FINDING_LINK_DOWN] = { SETTLE, "Check the cable, both transceivers, and that the far end has power." },
    [FINDING_NODE_UNREACHABLE] = { SETTLE, "Check that the node has power and that its cables are seated." },
    [FINDING_SM_MISSING] = { AT_ONCE, "Start a subnet manager. Until then no port comes up and no route is repaired." },
    [FINDING_SM_CONFLICT] = { AT_ONCE, "Stop one, or give both the same SM_Key and different priorities." },
    [FINDING_PORT_INIT] = { AT_ONCE, "Check that a subnet manager runs (sminfo), and look for this port in its log." },
    [FINDING_EXPECTATION_UNMET] = { AT_ONCE, "Fix the link or the device, or update the --expect options or file." },
    [FINDING_MISCABLED] = { SETTLE, "Move the cable, or correct the plan." },
    [FINDING_SWITCH_HARDWARE] = { HOLD, "Check the switch's status LEDs, its air inlet and its fans." },
    [FINDING_MODULE_HOT] = { HOLD, "Check the airflow and the fans at that end. If its neighbours are cool, replace "
                                   "the module." },
    [FINDING_OPTICS_POWER] = { HOLD, "Clean and reseat the fibre at both ends. If that does not help, replace it." },
    [FINDING_LINK_BER] = { HOLD, "Clean and reseat both ends. If the BER stays high, replace the cable or its "
                                 "transceivers." },
    [FINDING_CONGESTION_ROOT] = { HOLD, "Look at the ports of the switch where the congestion starts." },
    [FINDING_LINK_FLAPPING] = { AT_ONCE, "Unless its host was restarted, reseat or replace the cable." },
    [FINDING_LINK_DEGRADED] = { SETTLE, "Reseat the cable and reset the port. If it trains low again, replace the "
                                        "cable; check what both ends enable with ibportstate." },
    [FINDING_LINK_ERRORS] = { AT_ONCE, "CRC and symbol errors mean a high bit error rate (BER). Clean and reseat the "
                                       "cable. If errors go on, replace it or its transceivers." },
    [FINDING_GPUDIRECT_BLOCKED] = { AT_ONCE, "See what blocks it: rdmatop --tables gpus,affinity" },
    [FINDING_GPUDIRECT_TUNING] = { AT_ONCE, "See the adapters' settings: rdmatop --json --tables pcie_tree" },
    [FINDING_GPU_FAR_ADAPTER] = { HOLD, "Unless the nearer adapter is on another network, give it to the job: see "
                                        "NCCL_IB_HCA, UCX_NET_DEVICES, or the pod's devices." },
    [FINDING_PCIE_SLOW] = { AT_ONCE, "Reseat the card, and check the slot's lanes and generation with lspci -vv." },
    [FINDING_RESOURCE_NEAR_LIMIT] = { HOLD, "Find the owners: rdmatop --tables processes" },
    [FINDING_RESOURCE_GROWING] = { HOLD, "Look for a leak: rdmatop --tables processes" },
    [FINDING_PORT_STALLED] = { HOLD, "The cause is downstream. Find it with rdmatop check --fabric." },
    [FINDING_PAUSE_STORM] = { HOLD,
                              "In a PFC storm, one receiver that cannot keep up pauses many senders. Find it with "
                              "rdmatop check --hosts, which names it as pause_source. Check ECN and the PFC "
                              "watchdog." },
    [FINDING_PAUSE_SOURCE] = { HOLD, "This host takes data more slowly than it arrives, so its switch pauses other "
                                     "senders. Check its PCIe link, memory load and the job's NUMA placement." },
    [FINDING_ROCE_LOSSY] = { HOLD,
                             "Give it the traffic class, trust mode and PFC of its siblings, with mlnx_qos or dcb. "
                             "These settings are lost when the driver is reloaded." },
    [FINDING_SETTINGS_DIFFER] = { AT_ONCE, "Unless that is by design, give it the settings of the other hosts. "
                                           "rdmatop diff lists all differences between two hosts' snapshots." },
    [FINDING_RETRANSMITS] = { HOLD, "Packets are being lost, and jobs may fail with retry exceeded errors. Check that "
                                    "PFC, ECN and DSCP agree between hosts and switches." },
    [FINDING_QP_STUCK] = { AT_ONCE, "Packets or their acknowledgements are lost between the two ports. Check the route "
                                    "both ways, the MTU and any ACL. The job may fail with retry exceeded." },
    [FINDING_JOB_HUNG] = { AT_ONCE,
                           "Look at that rank's log and stack (py-spy dump, gdb -p), and at dmesg on its host." },
    [FINDING_JOB_STRAGGLER] = { HOLD, "Look at that rank's GPU clocks, data loading and CPU affinity, and at what else "
                                      "runs on its host." },
    [FINDING_QP_ERROR] = { AT_ONCE, "Look in the program's log for the first failed completion. A retry exceeded error "
                                    "there means that the peer died or could not be reached." },
    [FINDING_LINK_DISCARDS] = { AT_ONCE, "Look for congestion at the far end, and check that both ends' MTUs agree." },
    [FINDING_RAIL_SLOW] = { HOLD, "Check this rail's GPU and NUMA affinity, and its route: rdmatop route" },
    [FINDING_HOST_SLOW] = { HOLD, "If it runs the same job as the others, check its ranks, GPUs and rails. Otherwise "
                                  "leave it out of --hosts, or name it in --silence." },
    [FINDING_SM_NO_STANDBY] = { AT_ONCE, "Run a second subnet manager, with a lower priority, on another node." },
    [FINDING_FEWER_UPLINKS] = { SETTLE, "Unless that is by design, look for a cable that is unplugged or dead." },
    [FINDING_FEWER_RAILS] = { SETTLE, "Unless that is by design, run rdmatop check on that host." },
    [FINDING_MIXED_MTU] = { SETTLE, "Set one MTU throughout: a path uses the smallest on its way." },
    [FINDING_MIXED_FIRMWARE] = { AT_ONCE, "Install the same firmware version on all cards of one model." },
    [FINDING_COUNTERS_SATURATED] = { AT_ONCE, "" },
};
