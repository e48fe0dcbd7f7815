/* PCIe links that hold a card back: by a fault, or because that is how the machine was built. */
#include "analysis/rules/rules.h"

#include <string.h>

/* Files from before the path was read have only the card's own link. */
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

    for (EACH_END(end, &analysis->host))
        if (end->is_judged && end->vertex->card && end_is_up(end) && slot_key(end->vertex->card) == slot)
            needed += (double)end->link->rate_bps;
    return needed;
}

/*
 * Where the slot is out of view, as in a guest, like cards show what it can do. With no like card, a lower generation
 * is no fault.
 */
static bool seems_trained_low(const struct analysis *analysis, const struct end *end, const struct pcie_link *link)
{
    enum { OLDEST_SLOT_GTS = 8 };
    const struct device_row *card = end->vertex->card;
    bool has_like = false;

    if (link->width >= card->pcie_max_width && link->gts >= card->pcie_max_gts)
        return false;
    for (EACH_END(other, &analysis->host)) {
        if (!ports_are_alike(end, other) || slot_key(other->vertex->card) == slot_key(card))
            continue;
        if (pcie_rate_bps(other->vertex->card->pcie_gts, other->vertex->card->pcie_width) > rate_of(link))
            return true;
        has_like = true;
    }
    return link->gts < OLDEST_SLOT_GTS || 4 * link->width <= card->pcie_max_width ||
           (!has_like && link->width < card->pcie_max_width);
}

static struct finding_row *raise_pcie_slow(struct analysis *analysis, const struct end *end, enum severity severity,
                                           const char *verdict)
{
    const struct device_row *card = end->vertex->card;
    struct pcie_link link = worst_link(card);
    struct finding_row *finding =
        RAISE(analysis, PCIE_SLOW, severity, vertex_subject(end->vertex), slot_key(card), "%s", verdict);

    FORMAT(finding->evidence, "the link of %s%s runs x%u at %g GT/s", link.address ? link.address : "the card",
           link.address == card->pci_address ? "" : ", a PCIe switch above the card,", link.width, link.gts);
    if (link.max_width)
        ADD_CLAUSE(finding->evidence, "both its ends support x%u at %g GT/s", link.max_width, link.max_gts);
    ADD_CLAUSE(finding->evidence, "the card supports x%u at %g GT/s", MAX(card->pcie_width, card->pcie_max_width),
               MAX(card->pcie_gts, card->pcie_max_gts));
    return finding;
}

bool judge_pcie(struct analysis *analysis, const struct end *end)
{
    const struct device_row *card = end->vertex->card;
    struct pcie_link link = card ? worst_link(card) : (struct pcie_link){ 0 };
    struct finding_row *finding;

    if (!link.width || link.gts <= 0)
        return false;
    struct words has = words_amount(rate_of(&link), UNIT_BIT_RATE);
    if (link.max_width ? pcie_link_trained_low(&link) : seems_trained_low(analysis, end, &link)) {
        double needed = needed_bps(analysis, card);
        bool limits = rate_of(&link) < needed;
        struct words verdict = limits ? words_of("PCIe trained low, and limits %s to %s of %s", card->name, has.text,
                                                 words_amount(needed, UNIT_BIT_RATE).text)
                                      : words_of("PCIe trained low for %s, to %s", card->name, has.text);
        finding = raise_pcie_slow(analysis, end, limits ? SEVERITY_WARNING : SEVERITY_INFO, verdict.text);
        blame_port(finding, end,
                   limits ? "adapters are limited by PCIe links that trained low"
                          : "adapters have PCIe links that trained low");
        return limits;
    }
    /* A card whose own best is less than its port has a second link, or was meant to be so. */
    double port_bps = (double)end->link->rate_bps / MAX(end_local_row(end)->bond_members, 1);
    if (rate_of(&link) >= MIN(port_bps, pcie_rate_bps(card->pcie_max_gts, card->pcie_max_width)))
        return false;
    finding = raise_pcie_slow(analysis, end, SEVERITY_INFO,
                              words_of("Its PCIe slot limits %s to %s of %s", card->name, has.text,
                                       words_amount(port_bps, UNIT_BIT_RATE).text)
                                  .text);
    FORMAT(finding->advice, "This is how the machine was built. Only a faster slot would give the port its full rate.");
    finding->plural = "adapters are limited by their PCIe slots";
    return true;
}
