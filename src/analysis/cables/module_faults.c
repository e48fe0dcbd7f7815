/* Whether a module is hot, or sends or receives the wrong amount of light. */
#include "analysis/cables/cable_diagnosis.h"

#include <math.h>

/* A lane that works cannot be this dark, so such a reading is that of an unused lane or of a missing monitor. */
#define DARK_DBM (-35.0)
#define DEFAULT_ALARM_DBM (-12.0)
/* Modules usually warn this far before their alarm. */
#define WARNING_MARGIN_DB 3.0
/* More than any fibre in a data centre may lose, and more than the lanes of one module may differ. */
#define LARGE_LOSS_DB 6.5
#define WARNING_MARGIN_CELSIUS 10.0

static bool may_have_light(const struct phy_row *end)
{
    return end && end->cable_type != CABLE_PASSIVE_COPPER && end->cable_type != CABLE_ACTIVE_COPPER &&
           end->cable_type != CABLE_UNPLUGGED;
}

bool has_rx_light(const struct phy_row *end)
{
    return may_have_light(end) && ROW_HAS(end, rx_power_dbm) && end->rx_power_dbm > DARK_DBM;
}

static bool has_tx_light(const struct phy_row *end)
{
    return may_have_light(end) && ROW_HAS(end, tx_power_dbm) && end->tx_power_dbm > DARK_DBM;
}

/* Long-haul modules, at 1550 nm, work with far less light than the default. */
static double low_alarm(const struct phy_row *end, bool has_alarm, float alarm)
{
    return has_alarm && alarm > DARK_DBM ? alarm : end->wavelength_nm < 1500 ? DEFAULT_ALARM_DBM : DARK_DBM;
}

double module_rx_alarm(const struct phy_row *end)
{
    return low_alarm(end, ROW_HAS(end, rx_limits.low), end->rx_limits.low);
}

double module_tx_alarm(const struct phy_row *end)
{
    return low_alarm(end, ROW_HAS(end, tx_limits.low), end->tx_limits.low);
}

static struct words dbm_words(double dbm)
{
    return words_amount(dbm, UNIT_DBM);
}

/* The light in one direction at one module. */
struct light {
    double weakest, strongest, alarm;
    uint32_t lane;
    bool is_one_lane;
};

static struct light light_of(const struct phy_row *row, bool is_sent)
{
    struct light light = { .weakest = is_sent ? row->tx_power_dbm : row->rx_power_dbm,
                           .strongest = is_sent ? row->tx_power_max_dbm : row->rx_power_max_dbm,
                           .alarm = is_sent ? module_tx_alarm(row) : module_rx_alarm(row),
                           .lane = is_sent ? row->tx_lane : row->rx_lane };

    if (!(is_sent ? ROW_HAS(row, tx_power_max_dbm) : ROW_HAS(row, rx_power_max_dbm)))
        light.strongest = light.weakest;
    light.is_one_lane = light.strongest - light.weakest > WARNING_MARGIN_DB;
    return light;
}

/* Being near the alarm is not enough, as some modules always are. The light must also be far below `expected_dbm`. */
static bool is_weak(struct light light, double expected_dbm)
{
    return light.weakest < light.alarm || light.strongest - light.weakest >= LARGE_LOSS_DB ||
           (light.weakest < light.alarm + WARNING_MARGIN_DB && expected_dbm - light.weakest >= LARGE_LOSS_DB);
}

static void describe_weak_light(struct cable_symptom *symptom, const char *claim, struct light light, bool has_alarm)
{
    symptom_begin(symptom, SEVERITY_WARNING);
    FORMAT(symptom->claim, "%s: %s%s", claim, dbm_words(light.weakest).text,
           light.is_one_lane ? words_of(" on lane %u", light.lane).text : "");
    FORMAT(symptom->evidence,
           has_alarm ? "the module's low alarm is %s" : "the module gives no alarm level, so %s is assumed",
           dbm_words(light.alarm).text);
    if (light.is_one_lane)
        ADD_CLAUSE(symptom->evidence, "its best lane has %s", dbm_words(light.strongest).text);
}

static bool receives_weak_light(const struct phy_row *row, const struct phy_row *far)
{
    /* Both ends have the same kind of module, so what this one sends stands in for what it should get. */
    double expected =
        fmax(has_tx_light(far) ? far->tx_power_dbm : DARK_DBM, has_tx_light(row) ? row->tx_power_dbm : DARK_DBM);

    return has_rx_light(row) && is_weak(light_of(row, false), expected);
}

static void check_transmitter(const struct phy_row *row, const struct phy_row *far, struct cable_symptom *symptom)
{
    if (!has_tx_light(row))
        return;
    struct light light = light_of(row, true);
    double expected = has_tx_light(far) ? far->tx_power_dbm : has_rx_light(row) ? row->rx_power_dbm : DARK_DBM;
    /* If the far end gets too little although the fibre loses little, too little was sent. */
    bool starves_far_end =
        far && receives_weak_light(far, row) && light.weakest - far->rx_power_dbm < WARNING_MARGIN_DB;

    if (is_weak(light, expected) || starves_far_end) {
        describe_weak_light(symptom, "has a weak transmitter", light, ROW_HAS(row, tx_limits.low));
    } else if (ROW_HAS(row, bias_limits.high) && row->bias_limits.high > 0 && row->bias_ma > row->bias_limits.high) {
        symptom_begin(symptom, SEVERITY_WARNING);
        FORMAT(symptom->claim, "has a worn laser: its bias current is %.1f mA", row->bias_ma);
        FORMAT(symptom->evidence, "the module's high alarm is %.1f mA", row->bias_limits.high);
    }
}

static void check_receiver(const struct phy_row *row, const struct phy_row *far,
                           struct cable_symptom faults[CABLE_FAULT_COUNT])
{
    if (receives_weak_light(row, far)) {
        struct cable_symptom *symptom = &faults[CABLE_WEAK_LIGHT];
        describe_weak_light(symptom, "receives too little light", light_of(row, false), ROW_HAS(row, rx_limits.low));
        if (has_tx_light(far))
            ADD_CLAUSE(symptom->evidence, "the far end sends %s, so %.1f dB are lost on the way",
                       dbm_words(far->tx_power_dbm).text, far->tx_power_dbm - row->rx_power_dbm);
    } else if (has_rx_light(row) && ROW_HAS(row, rx_limits.high) && row->rx_limits.high > module_rx_alarm(row) &&
               light_of(row, false).strongest > row->rx_limits.high) {
        struct cable_symptom *symptom = symptom_begin(&faults[CABLE_STRONG_LIGHT], SEVERITY_WARNING);
        FORMAT(symptom->claim, "receives too much light: %s", dbm_words(light_of(row, false).strongest).text);
        FORMAT(symptom->evidence, "the module's high alarm is %s", dbm_words(row->rx_limits.high).text);
    }
}

/* No module is built to raise its alarm at a lower temperature, so such a limit was not filled in. */
static bool has_heat_alarm(const struct phy_row *end)
{
    return ROW_HAS(end, temperature_limits.high) && end->temperature_limits.high >= 50;
}

double module_heat_limit(const struct phy_row *end, const struct thresholds *thresholds)
{
    double limit = thresholds_get(thresholds, THRESHOLD_MODULE_CELSIUS);

    if (!has_heat_alarm(end))
        return limit;
    if (!thresholds_is_set(thresholds, THRESHOLD_MODULE_CELSIUS))
        limit = fmax(limit, end->temperature_limits.high - WARNING_MARGIN_CELSIUS);
    return fmin(limit, end->temperature_limits.high);
}

static void check_heat(const struct phy_row *row, const struct thresholds *thresholds, struct cable_symptom *symptom)
{
    double limit = module_heat_limit(row, thresholds);

    if (!ROW_HAS(row, temperature_celsius) || row->temperature_celsius <= limit ||
        row->cable_type == CABLE_PASSIVE_COPPER)
        return;
    symptom_begin(symptom, SEVERITY_WARNING);
    FORMAT(symptom->claim, "has a hot module: %s", words_amount(row->temperature_celsius, UNIT_CELSIUS).text);
    FORMAT(symptom->evidence, "it should stay below %s", words_amount(limit, UNIT_CELSIUS).text);
    if (has_heat_alarm(row))
        ADD_ITEM(symptom->evidence, "and its own alarm is at %s",
                 words_amount(row->temperature_limits.high, UNIT_CELSIUS).text);
}

void find_module_faults(const struct cable_end *end, const struct cable_end *far, const struct thresholds *thresholds,
                        struct cable_symptom faults[CABLE_FAULT_COUNT])
{
    check_transmitter(end->row, far->row, &faults[CABLE_WEAK_TRANSMITTER]);
    check_receiver(end->row, far->row, faults);
    check_heat(end->row, thresholds, &faults[CABLE_HOT_MODULE]);
}
