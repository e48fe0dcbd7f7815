/*
 * An Ethernet interface, nic0, that carries no traffic but has a module, FEC statistics and DCB. Above it run the
 * kernel's own ethtool and DCB code. For Linux 6.12.
 *
 * Writing /proc/lab_nic plugs in a module: its lower 128 bytes, then the upper 128 of each page. An SFP has its second
 * address from byte 256 on. Reading that file gives a byte for each of those, which is 1 if it has been read since.
 */
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <net/dcbnl.h>

enum { MEMORY_BYTES = 128 * 20, SFP = 3 };

static u8 memory[MEMORY_BYTES], was_read[MEMORY_BYTES];
static struct ieee_pfc pfc = { .pfc_cap = 8 };
static struct net_device *nic;

static ssize_t plug_in(struct file *file, const char __user *bytes, size_t size, loff_t *position)
{
    memset(was_read, 0, sizeof(was_read));
    return simple_write_to_buffer(memory, sizeof(memory), position, bytes, size);
}

static ssize_t list_reads(struct file *file, char __user *bytes, size_t size, loff_t *position)
{
    return simple_read_from_buffer(bytes, size, position, was_read, sizeof(was_read));
}

static int read_memory(u32 offset, u32 length, u8 *bytes)
{
    if (offset + length > MEMORY_BYTES)
        return -EINVAL;
    memcpy(bytes, memory + offset, length);
    memset(was_read + offset, 1, length);
    return 0;
}

static int get_module_page(struct net_device *dev, const struct ethtool_module_eeprom *page,
                           struct netlink_ext_ack *extack)
{
    u32 start = page->i2c_address == 0x51 ? 256 : 128 * page->page;
    return read_memory(start + page->offset, page->length, page->data) ?: page->length;
}

static int get_module_info(struct net_device *dev, struct ethtool_modinfo *info)
{
    info->type = memory[0] == SFP ? ETH_MODULE_SFF_8472 : ETH_MODULE_SFF_8636;
    info->eeprom_len = memory[0] == SFP ? ETH_MODULE_SFF_8472_LEN : ETH_MODULE_SFF_8636_MAX_LEN;
    return 0;
}

static int get_flat(struct net_device *dev, struct ethtool_eeprom *eeprom, u8 *bytes)
{
    return read_memory(eeprom->offset, eeprom->len, bytes);
}

static int get_link_ksettings(struct net_device *dev, struct ethtool_link_ksettings *settings)
{
    settings->base.speed = SPEED_100000;
    settings->base.duplex = DUPLEX_FULL;
    return 0;
}

static int get_fecparam(struct net_device *dev, struct ethtool_fecparam *fec)
{
    fec->fec = fec->active_fec = ETHTOOL_FEC_RS;
    return 0;
}

static void get_fec_stats(struct net_device *dev, struct ethtool_fec_stats *statistics)
{
    statistics->corrected_blocks.total = 4000;
    statistics->uncorrectable_blocks.total = 7;
    for (int lane = 0; lane < 4; lane++)
        statistics->corrected_bits.lanes[lane] = 5000000000ULL + 111 * lane;
}

static int get_link_ext_state(struct net_device *dev, struct ethtool_link_ext_state_info *info)
{
    info->link_ext_state = ETHTOOL_LINK_EXT_STATE_LINK_LOGICAL_MISMATCH;
    info->link_logical_mismatch = ETHTOOL_LINK_EXT_SUBSTATE_LLM_RS_FEC_IS_NOT_LOCKED;
    return 0;
}

static int get_pfc(struct net_device *dev, struct ieee_pfc *out)
{
    *out = pfc;
    return 0;
}

static int set_pfc(struct net_device *dev, struct ieee_pfc *wanted)
{
    pfc = *wanted;
    return 0;
}

static netdev_tx_t drop(struct sk_buff *packet, struct net_device *dev)
{
    dev_kfree_skb(packet);
    return NETDEV_TX_OK;
}

static int change_carrier(struct net_device *dev, bool is_on)
{
    (is_on ? netif_carrier_on : netif_carrier_off)(dev);
    return 0;
}

static const struct proc_ops file_ops = { .proc_read = list_reads, .proc_write = plug_in };
static const struct net_device_ops netdev_ops = { .ndo_start_xmit = drop, .ndo_change_carrier = change_carrier };
static const struct dcbnl_rtnl_ops dcb_ops = { .ieee_getpfc = get_pfc, .ieee_setpfc = set_pfc };
static const struct ethtool_ops ethtool_ops = {
    .get_link = ethtool_op_get_link,
    .get_link_ext_state = get_link_ext_state,
    .get_link_ksettings = get_link_ksettings,
    .get_fecparam = get_fecparam,
    .get_fec_stats = get_fec_stats,
    .get_module_info = get_module_info,
    .get_module_eeprom = get_flat,
    .get_module_eeprom_by_page = get_module_page,
};

static int __init start(void)
{
    nic = alloc_netdev(0, "nic%d", NET_NAME_ENUM, ether_setup);
    if (!nic)
        return -ENOMEM;
    nic->netdev_ops = &netdev_ops;
    nic->ethtool_ops = &ethtool_ops;
    nic->dcbnl_ops = &dcb_ops;
    eth_hw_addr_random(nic);
    int error = register_netdev(nic);
    if (error)
        free_netdev(nic);
    else
        proc_create("lab_nic", 0600, NULL, &file_ops);
    return error;
}

static void __exit stop(void)
{
    remove_proc_entry("lab_nic", NULL);
    unregister_netdev(nic);
    free_netdev(nic);
}

module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("An Ethernet interface with a module, FEC and DCB, for rdmatop's tests");
MODULE_LICENSE("Dual BSD/GPL");
