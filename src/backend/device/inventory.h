/* The list of RDMA devices that the user chose, in natural order with virtual functions after their parent. */
#pragma once

#include "backend/device/device.h"
#include "backend/source.h"

struct device_list {
    LIST(struct device *) devices;
    size_t unchosen; /* left out by --device or --exclude */
    int error;       /* why neither netlink nor sysfs could be read */
};

/* Whether --device and --exclude select this name. */
bool device_is_chosen(const struct settings *settings, const char *name);
/* The same for a card that may have lost its device, and so can also be selected by its PCI address. */
bool card_is_chosen(const struct settings *settings, const char *name, const char *pci_address);

struct inventory *inventory_create(void);
void inventory_destroy(struct inventory *inventory);

/* The devices as of this poll, which may not be described yet. Free the list afterwards. */
void inventory_for_poll(const struct source_poll *poll, struct device_list *list);
void device_list_free(struct device_list *list);
/* For a virtual or a sub-function, its parent's name, or PCI address if the parent is not listed; else NULL. */
const char *device_list_parent(const struct device_list *list, const struct device *function);
