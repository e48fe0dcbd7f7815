#include "analysis/cables/cable_diagnosis.h"

#include "model/fabric_rows.h"
#include "model/units.h"

#include <string.h>

struct words phy_end_words(const struct phy_row *end, bool name_shared)
{
    if (end->subnet || !end->device)
        return words_of("%s/%u", node_label(end->node, end->guid, name_shared), end->port);
    if (end->netdev && strstr(end->device, "bond"))
        return words_of("%s/%u (%s)", end->device, end->port, end->netdev);
    return words_of("%s/%u", end->device, end->port);
}

struct words ber_words(struct ber ber)
{
    char text[VALUE_TEXT_SIZE];
    return words_of("%s", value_format(text, ber_value(&ber, NULL), UNIT_BER));
}

/* An end that was not read may still be known by name to the other. Otherwise this is empty. */
static struct words name_of_end(const struct cable_end ends[2], unsigned end)
{
    const struct phy_row *other = ends[1 - end].row;

    if (ends[end].row)
        return phy_end_words(ends[end].row, ends[end].name_shared);
    if (!other || !other->peer_port)
        return words_of("%s", "");
    return words_of("%s/%u", node_label(other->peer_node, other->peer_guid, ends[end].name_shared), other->peer_port);
}

struct words down_reason_words(const struct cable_end ends[2])
{
    /* The end whose receiver took the link down knows why. The other only saw it go. */
    unsigned first = ends[1].row && ends[1].row->down_reason &&
                     (!ends[0].row || !ends[0].row->down_reason || ends[0].row->down_side == DOWN_REMOTE ||
                      (ends[1].row->down_side == DOWN_LOCAL && ends[0].row->down_side != DOWN_LOCAL));
    const struct phy_row *row = ends[first].row;

    if (row && row->peer_down_reason && (row->down_side == DOWN_REMOTE || !row->down_reason))
        return words_of("%s, at the far end of %s", row->peer_down_reason, name_of_end(ends, first).text);
    return row && row->down_reason ? words_of("%s, at %s", row->down_reason, name_of_end(ends, first).text)
                                   : words_of("%s", "");
}

static bool has_fixed_modules(const struct phy_row *row)
{
    return row->cable_type && row->cable_type < CABLE_TRANSCEIVER;
}

static void advise(const struct cable_end ends[2], enum cable_fault fault, struct cable_diagnosis *diagnosis)
{
    const struct phy_row *row = ends[diagnosis->end].row, *far_row = ends[1 - diagnosis->end].row;
    struct words here = name_of_end(ends, diagnosis->end), far = name_of_end(ends, 1 - diagnosis->end);
    bool knows_far_light = far_row && ROW_HAS(far_row, tx_power_dbm);

    far = *far.text ? far : words_of("the far end");
    if (fault == CABLE_HOT_MODULE)
        FORMAT(diagnosis->advice,
               "Check the airflow and the fans at %s. If the modules beside it are cool, replace %s.", here.text,
               has_fixed_modules(row) ? "the cable" : "it");
    else if (fault == CABLE_STRONG_LIGHT)
        FORMAT(diagnosis->advice,
               "Check that the module at %s is of the same type. A long-reach one needs an attenuator.", far.text);
    else if (has_fixed_modules(row) && fault < CABLE_HIGH_BER)
        FORMAT(diagnosis->advice, "Replace the cable, since its modules are fixed to it. Look for a tight bend first.");
    else if (has_fixed_modules(row))
        FORMAT(diagnosis->advice, "Reseat the cable at %s and at %s. If the BER stays high, replace it.", here.text,
               far.text);
    else if (fault == CABLE_WEAK_TRANSMITTER)
        FORMAT(diagnosis->advice, "Replace the module in %s. Cleaning the fibre will not help.", here.text);
    else if (fault == CABLE_WEAK_LIGHT && knows_far_light)
        FORMAT(diagnosis->advice,
               "The fibre is dirty or damaged. Clean and reseat it at %s, then at %s. If the loss stays, replace the "
               "fibre.",
               here.text, far.text);
    else if (fault == CABLE_WEAK_LIGHT)
        FORMAT(diagnosis->advice,
               "Clean and reseat the fibre at both ends. If that does not help, check the light that %s sends.",
               far.text);
    else
        FORMAT(diagnosis->advice,
               "Clean and reseat both ends. If the BER stays high, replace the module in %s, then the one in %s.",
               here.text, far.text);
}

static enum cause cause_of(const struct cable_end ends[2], unsigned end, enum cable_fault fault)
{
    const struct phy_row *far = ends[1 - end].row;

    if (fault == CABLE_WEAK_LIGHT)
        return far && ROW_HAS(far, tx_power_dbm) && !has_fixed_modules(ends[end].row) ? CAUSE_DIRTY_FIBRE : 0;
    return fault == CABLE_WEAK_TRANSMITTER ? CAUSE_WEAK_TRANSMITTER
           : fault == CABLE_BAD_LANE       ? CAUSE_BAD_LANE
           : fault == CABLE_RISING_BER     ? CAUSE_RISING_BER
                                           : 0;
}

static void add_readings(struct cable_diagnosis *diagnosis, const struct phy_row *row)
{
    struct words bers = { "" };

    if (row->raw_ber.value > 0)
        ADD_ITEM(bers.text, "raw %s", ber_words(row->raw_ber).text);
    if (row->effective_ber.value > 0)
        ADD_ITEM(bers.text, "effective %s", ber_words(row->effective_ber).text);
    if (row->symbol_ber.value > 0)
        ADD_ITEM(bers.text, "symbol %s", ber_words(row->symbol_ber).text);
    if (*bers.text)
        ADD_CLAUSE(diagnosis->evidence, "%s BER: %s",
                   row->ber_basis == BER_SINCE_CLEAR ? "firmware's average"
                   : row->ber_basis == BER_ESTIMATED ? "estimated"
                                                     : "measured",
                   bers.text);
}

static void describe(const struct cable_end ends[2], struct cable_symptom faults[2][CABLE_FAULT_COUNT],
                     enum cable_fault cause, struct cable_diagnosis *diagnosis)
{
    const struct cable_symptom *symptom = &faults[diagnosis->end][cause];
    struct words far = name_of_end(ends, 1 - diagnosis->end);

    diagnosis->kind = cause >= CABLE_HIGH_BER     ? FINDING_LINK_BER
                      : cause == CABLE_HOT_MODULE ? FINDING_MODULE_HOT
                                                  : FINDING_OPTICS_POWER;
    diagnosis->cause = cause_of(ends, diagnosis->end, cause);
    FORMAT(diagnosis->message, "%s %s%s%s", name_of_end(ends, diagnosis->end).text, symptom->claim,
           *far.text ? "; its cable goes to " : "", far.text);
    FORMAT(diagnosis->evidence, "%s", symptom->evidence);
    for (enum cable_fault fault = 0; fault < CABLE_FAULT_COUNT; fault++) {
        for (unsigned end = 0; end < 2; end++) {
            const struct cable_symptom *other = &faults[end][fault];
            if (other->severity && other != symptom)
                ADD_CLAUSE(diagnosis->evidence, "%s %s", end == diagnosis->end ? "it also" : far.text, other->claim);
            diagnosis->harms_the_link |= other->severity == diagnosis->severity && !other->is_of_unknown_age &&
                                         (fault != CABLE_HOT_MODULE || !end);
        }
    }
    if (cause >= CABLE_HIGH_BER)
        add_readings(diagnosis, ends[diagnosis->end].row);
    advise(ends, cause, diagnosis);
}

bool cable_diagnose(const struct cable_end ends[2], const struct thresholds *thresholds,
                    struct cable_diagnosis *diagnosis)
{
    struct cable_symptom faults[2][CABLE_FAULT_COUNT];
    enum severity worst = 0;
    enum cable_fault cause = 0;
    unsigned at = 0;

    for (unsigned end = 0; end < 2; end++) {
        /* On a link that is down, the modules are dark and the counters are those of the past. */
        if (ends[end].row && ends[end].row->state == PORT_DOWN)
            return false;
        for (enum cable_fault fault = 0; fault < CABLE_FAULT_COUNT; fault++)
            faults[end][fault].severity = 0;
        if (ends[end].row) {
            find_module_faults(&ends[end], &ends[1 - end], thresholds, faults[end]);
            find_ber_faults(&ends[end], faults[end]);
        }
    }
    for (enum cable_fault fault = 0; fault < CABLE_FAULT_COUNT; fault++) {
        for (unsigned end = 0; end < 2; end++) {
            if (faults[end][fault].severity > worst) {
                worst = faults[end][fault].severity;
                cause = fault;
                at = end;
            }
        }
    }
    if (!worst)
        return false;
    *diagnosis = (struct cable_diagnosis){ .severity = worst, .end = at };
    describe(ends, faults, cause, diagnosis);
    return true;
}

struct finding_row *cable_diagnosis_raise(finding_list *findings, const struct cable_diagnosis *diagnosis,
                                          struct subject subject, uint64_t key)
{
    struct finding_row *finding =
        finding_add(findings, diagnosis->kind, diagnosis->severity, subject, key, "%s", diagnosis->message);

    finding->cause = (uint8_t)diagnosis->cause;
    FORMAT(finding->evidence, "%s", diagnosis->evidence);
    FORMAT(finding->advice, "%s", diagnosis->advice);
    return finding;
}
