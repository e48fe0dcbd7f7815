/* Tests how the text formats write unusual values, and how times are parsed. */
#include "base/text.h"
#include "export/csv.h"
#include "export/prometheus.h"
#include "export/prometheus_metrics.h"
#include "model/stored_field.h"
#include "model/time_parse.h"
#include "samples.h"

#include <string.h>
#include <time.h>

#define COUNTERS "mlx5_0/ports/1/counters/"
#define PORT "{device=\"mlx5_0\",port=\"1\""
#define assert_holds(text, piece) assert_non_null(strstr(text, piece))
#define assert_lacks(text, piece) assert_null(strstr(text, piece))

static void metrics_leave_out_what_is_unknown_saturated_or_stale(void **state)
{
    struct rig *rig = rig_open(NULL);

    rig_add_port(rig, "mlx5_0", "InfiniBand", "100 Gb/sec (4X EDR)");
    rig_write(rig, COUNTERS "port_xmit_data", "1000\n");
    rig_write(rig, COUNTERS "port_xmit_wait", "4294967295\n");
    rig_write(rig, COUNTERS "symbol_error", "N/A (no PMA)\n");
    struct snapshot *snapshot = next_sample(rig, TABLE(PORTS));
    char *text = text_of(prometheus_write, snapshot);
    assert_holds(text, "\nrdmatop_port_tx_bytes_total" PORT "} 4000\n");
    assert_holds(text, "\nrdmatop_port_rate_bytes_per_second" PORT "} 12500000000.0\n");
    assert_holds(text, "\nrdmatop_port_saturated" PORT ",field=\"xmit_wait\"} 1\n");
    assert_holds(text, "\nrdmatop_source_up{name=\"ports\"} 1\n");
    assert_lacks(text, "xmit_wait_total");
    assert_lacks(text, "symbol_errors");
    free(text);

    snapshot->at = (struct moment){ .now_ns = snapshot->at.now_ns + 60 * SECOND };
    text = text_of(prometheus_write, snapshot);
    assert_holds(text, "\nrdmatop_port_stale" PORT "} 1\n");
    assert_holds(text, "\nrdmatop_source_up{name=\"ports\"} 0\n");
    assert_lacks(text, "tx_bytes");
    assert_lacks(text, "rdmatop_port_state");
    free(text);
    rig_close(rig);
}

static void no_two_fields_share_a_metric(void **state)
{
    char name[METRIC_NAME_SIZE];
    struct map seen = { 0 };

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        for (size_t i = 0; i < tables[table]->field_count; i++) {
            if (metric_role_of(table, &tables[table]->fields[i]) < METRIC_STATE)
                continue;
            uint64_t hash = text_hash(metric_name(name, table, &tables[table]->fields[i]));
            if (map_get(&seen, hash) != MAP_MISSING)
                fail_msg("%s", name);
            map_put(&seen, hash, 0);
        }
    }
    map_clear(&seen);
}

static void a_field_follows_only_an_earlier_counter(void **state)
{
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        const struct table *table = tables[id];
        for (const struct field *field = table->fields; field < table->fields + table->field_count; field++) {
            const struct field *leader = field->follows ? table_field(table, field->follows) : NULL;
            assert_true(!field->follows ||
                        (leader && leader < field && stored_field_of(leader).kind == STORED_COUNTER));
        }
    }
}

static void csv_defuses_formulas(void **state)
{
    static const char *const cases[][2] = {
        { "=cmd()", ",'=cmd()," },
        { "+1", ",'+1," },
        { " -1", ",' -1," },
        { "@A1", ",'@A1," },
        { "a-b=c", ",a-b=c," },
        { "a;=b", ",\"a;'=b\"," },
        { "\"=b\"", ",\"'\"\"=b\"\"\"," },
        { "SwLinkUp,32", ",\"SwLinkUp,32\"," },
    };
    struct section *counters = section_create(TABLE_COUNTERS, 1);
    struct counter_row *row = section_add(counters);
    char text[400];

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        FILE *out = fmemopen(text, sizeof(text), "w");
        row->name = cases[i][0];
        csv_write(out, &(struct snapshot){ .host = "h", .sections[TABLE_COUNTERS] = counters },
                  &(struct selection){ .tables = TABLE(COUNTERS) });
        fclose(out);
        assert_holds(text, cases[i][1]);
    }
    section_release(counters);
}

/* The numbers are from date(1). */
static void times_as_people_type_them(void **state)
{
    const uint64_t first_s = 1772316000, last_s = 1772352000; /* from 23:00 to 09:00 on 1 March 2026, at UTC+1 */
    const struct {
        const char *text;
        uint64_t ms;
    } cases[] = {
        { "2026-03-01T02:00:00.250Z", 1772330400250 },
        { "2026-03-01T07:30:00+05:30", 1772330400000 },
        { "2026-03-01 03:00", 1772330400000 },
        { "03:00", 1772330400000 },
        { "23:30:15", 1772317815000 },
        { "+5min", 1772316300000 },
        { "-1.5", 1772351998500 },
        { "3 am", 0 },
        { "25:00", 0 },
        { "+5m", 0 },
        { "", 0 },
        { "01/03/2026", 0 },
        { "9999-01-01", 0 },
        { "2026-02-30", 0 },
    };

    setenv("TZ", "CET-1", true);
    tzset();
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        uint64_t wall_ns;
        bool read = time_parse_within(cases[i].text, first_s * SECOND, last_s * SECOND, &wall_ns);
        assert_int_equal(read ? wall_ns / MILLISECOND : 0, cases[i].ms);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(metrics_leave_out_what_is_unknown_saturated_or_stale),
        cmocka_unit_test(no_two_fields_share_a_metric),
        cmocka_unit_test(a_field_follows_only_an_earlier_counter),
        cmocka_unit_test(csv_defuses_formulas),
        cmocka_unit_test(times_as_people_type_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
