/* Rules for PCIe links that limit a card, either because they trained low or because the slot is slow. */
#include "analysis/rules/rules.h"

#include <string.h>

/* Older files have only the card's own link, and not the path to the CPU. */
static struct pcie_link worst_link(const struct device_row *card)
{
    if (card->pcie_path.width)
        return card->pcie_path;
    return (struct pcie_link){ .address = card->pci_address, .gts = card->pcie_gts, .width = card->pcie_width };
}

static double rate_of(const struct pcie_link *link)
{
    return pcie_rate_bps(link->gts, link->width);
}

/* The functions of one card differ only in the last digit of their addresses, and share its link. */
static uint64_t slot_key(const struct device_row *card)
{
    const char *address = worst_link(card).address;
    return address ? name_key(words_of("%.*s", (int)strcspn(address, "."), address).text) : name_key(card->name);
}

static double needed_bps(const struct analysis *analysis, const struct device_row *card)
{
    uint64_t slot = slot_key(card);
    double needed = 0;

    for (EACH_PORT(port, &analysis->host))
        if (port->is_checked && port->node->card && link_is_up(port) && slot_key(port->node->card) == slot)
            needed += (double)port->link->rate_bps;
    return needed;
}

/*
 * If the slot's capability cannot be read, as in a guest, compare with cards of the same model. With no such card, a
 * lower PCIe generation is not a fault.
 */
static bool seems_trained_low(const struct analysis *analysis, const struct graph_port *port,
                              const struct pcie_link *link)
{
    enum { OLDEST_SLOT_GTS = 8 };
    const struct device_row *card = port->node->card;
    bool has_same_model = false;

    if (link->width >= card->pcie_max_width && link->gts >= card->pcie_max_gts)
        return false;
    for (EACH_PORT(other, &analysis->host)) {
        if (!ports_are_alike(port, other) || slot_key(other->node->card) == slot_key(card))
            continue;
        if (pcie_rate_bps(other->node->card->pcie_gts, other->node->card->pcie_width) > rate_of(link))
            return true;
        has_same_model = true;
    }
    return link->gts < OLDEST_SLOT_GTS || 4 * link->width <= card->pcie_max_width ||
           (!has_same_model && link->width < card->pcie_max_width);
}

static struct finding_row *raise_pcie_slow(struct analysis *analysis, const struct graph_port *port,
                                           enum severity severity, const char *message)
{
    const struct device_row *card = port->node->card;
    struct pcie_link link = worst_link(card);
    struct finding_row *finding =
        RAISE(analysis, PCIE_SLOW, severity, node_subject(port->node), slot_key(card), "%s", message);

    FORMAT(finding->evidence, "the link of %s%s runs x%u at %g GT/s", link.address ? link.address : "the card",
           link.address == card->pci_address ? "" : ", a PCIe switch above the card,", link.width, link.gts);
    if (link.max_width)
        ADD_CLAUSE(finding->evidence, "both its ends support x%u at %g GT/s", link.max_width, link.max_gts);
    ADD_CLAUSE(finding->evidence, "the card supports x%u at %g GT/s", MAX(card->pcie_width, card->pcie_max_width),
               MAX(card->pcie_gts, card->pcie_max_gts));
    return finding;
}

bool check_pcie(struct analysis *analysis, const struct graph_port *port)
{
    const struct device_row *card = port->node->card;
    struct pcie_link link = card ? worst_link(card) : (struct pcie_link){ 0 };
    struct finding_row *finding;

    if (!link.width || link.gts <= 0)
        return false;
    struct words pcie_rate = words_amount(rate_of(&link), UNIT_BIT_RATE);
    if (link.max_width ? pcie_link_trained_low(&link) : seems_trained_low(analysis, port, &link)) {
        double needed = needed_bps(analysis, card);
        bool limits = rate_of(&link) < needed;
        struct words message = limits ? words_of("PCIe trained low, and limits %s to %s of %s", card->name,
                                                 pcie_rate.text, words_amount(needed, UNIT_BIT_RATE).text)
                                      : words_of("PCIe trained low for %s, to %s", card->name, pcie_rate.text);
        finding = raise_pcie_slow(analysis, port, limits ? SEVERITY_WARNING : SEVERITY_INFO, message.text);
        blame_port(finding, port,
                   limits ? "adapters are limited by PCIe links that trained low"
                          : "adapters have PCIe links that trained low");
        return limits;
    }
    /* A card whose best PCIe rate is below its port's has a second PCIe link, or was designed that way. */
    double port_bps = (double)port->link->rate_bps / MAX(local_row(port)->bond_members, 1);
    if (rate_of(&link) >= MIN(port_bps, pcie_rate_bps(card->pcie_max_gts, card->pcie_max_width)))
        return false;
    finding = raise_pcie_slow(analysis, port, SEVERITY_INFO,
                              words_of("Its PCIe slot limits %s to %s of %s", card->name, pcie_rate.text,
                                       words_amount(port_bps, UNIT_BIT_RATE).text)
                                  .text);
    FORMAT(finding->advice, "This is how the machine was built. Only a faster slot would give the port its full rate.");
    finding->plural = "adapters are limited by their PCIe slots";
    return true;
}
