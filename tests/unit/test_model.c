/* Text, units, filters and sorts; by example, and by seeded properties. */
#include "base/glob.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "model/columns.h"
#include "model/fabric_rows.h"
#include "model/finding_rows.h"
#include "model/object_rows.h"
#include "model/row_query.h"
#include "model/stored_field.h"
#include "model/typo_suggestions.h"
#include "rig.h"

#include <errno.h>
#include <fnmatch.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static uint64_t draw(void)
{
    static uint64_t seed;
    return hash_mix(seed++);
}

static void outside_text_becomes_printable_utf8(void **state)
{
    char raw[64], clean[300], twice[300];

    assert_string_equal(name_of("a\"b\x1b[2J\xff 宽\xe2\x80\xae\xe2\x80\xac"),
                        "a\"b\\x1b[2J\\xff 宽\\xe2\\x80\\xae\\xe2\\x80\\xac");
    assert_int_equal(text_width("a宽"), 3);
    for (int round = 0; round < 5000; round++) {
        for (size_t i = 0; i < sizeof(raw); i++)
            raw[i] = (char)(draw() % 255 + 1);
        text_clean(clean, 1 + draw() % sizeof(clean), raw, sizeof(raw));
        json_t *valid = json_string(clean);
        assert_non_null(valid);
        json_decref(valid);
        for (const char *byte = clean; *byte; byte++)
            assert_true((unsigned char)*byte >= ' ' && *byte != 0x7f);
        assert_string_equal(text_clean(twice, sizeof(twice), clean, sizeof(clean)), clean);
    }
    assert_string_equal(format_into(clean, 4, "%s", "a宽"), "a");
    assert_string_equal(format_into(clean, 9, "%s", "計算機"), "計算");
    assert_string_equal(format_into(clean, 7, "%s", "計算機"), "計算");
}

/* Widths and all-ones values are those of InfiniBand's PortCounters. */
static void a_rate_is_the_rise_over_the_time_or_is_absent(void **state)
{
    static const struct {
        unsigned bits;
        uint64_t first, second, milliseconds;
        const char *total, *rate;
    } readings[] = {
        { 4, 2, 14, 3000, "14", "4" },
        { 4, 14, 15, 1000, "15+", "overflow" },
        { 8, 14, 15, 500, "15", "2" },
        { 8, 254, 255, 1000, "255+", "overflow" },
        { 16, 255, 65534, 1000, "65534", "65279" },
        { 16, 65535, 65535, 1000, "65535+", "overflow" },
        { 16, 65535, 3, 1000, "3", "reset" },
        { 32, 7, 7, 1000, "7", "0" },
        { 32, 7, 8, 0, "8", "-" },
        { 32, 0, 1, 100000, "1", "0.01" },
        { 32, 4294967000, 4294967295, 1000, "4294967295+", "overflow" },
        { 32, 4294967000, 200, 1000, "200", "reset" },
        { 32, 4294967000, 4294968000, 250, "4294968000", "4000" }, /* a file that proves to be 64 bits wide */
        { 64, 4294967290, 4294967295, 1000, "4294967295", "5" },
        { 64, 18446744073709551000U, 18446744073709551003U, 2000, "18446744073709551003", "1.5" },
        { 64, 1, 18446744073709551615U, 1000, "18446744073709551615+", "overflow" },
    };
    char text[VALUE_TEXT_SIZE];

    for (size_t i = 0; i < ARRAY_LEN(readings); i++) {
        struct counter counter = { 0 };
        counter_advance(&counter, readings[i].first, readings[i].bits, SECOND);
        assert_false(counter.has_rate || counter.reset);
        counter_advance(&counter, readings[i].second, readings[i].bits, readings[i].milliseconds * MILLISECOND);
        assert_string_equal(value_format(text, counter_total_value(&counter), UNIT_PLAIN), readings[i].total);
        assert_string_equal(value_format(text, counter_rate_value(&counter), UNIT_PLAIN), readings[i].rate);
    }
    /* A steady source that is sampled at uneven times always shows its own rate. */
    struct counter steady = { 0 };
    for (uint64_t round = 0, now_ms = 0; round < 20000; round++) {
        uint64_t step_ms = 1 + draw() % 100000;
        counter_advance(&steady, (now_ms += step_ms) * 12500000, 64, step_ms * MILLISECOND);
        assert_true(!round || rig_is_near(counter_rate_value(&steady), 12.5e9, 1e-6));
    }
    struct counter words = { .raw = UINT64_MAX / 2, .shift = 2, .known = true };
    assert_true(rig_is_near(counter_total_value(&words), 0x1p65, 1e-9));
}

static void values_read_as_people_write_them(void **state)
{
    static const struct {
        const char *text;
        double number;
        enum unit unit;
    } pairs[] = {
        { "331 Gb/s", 331e9, UNIT_BIT_RATE },
        { "1.00 Tb/s", 1e12, UNIT_BIT_RATE },
        { "95.0 GiB", 95 * 0x1p30, UNIT_BYTES },
        { "16.8M", 16.8e6, UNIT_COUNT },
        { "50%", 0.5, UNIT_RATIO },
        { "2.5%", 0.025, UNIT_RATIO },
        { "250ms", 0.25, UNIT_SECONDS },
        { "5min", 300, UNIT_SECONDS },
        { "0", 0, UNIT_PER_SECOND },
    };
    char text[VALUE_TEXT_SIZE];

    for (size_t i = 0; i < ARRAY_LEN(pairs); i++) {
        assert_string_equal(value_format(text, REAL(pairs[i].number), pairs[i].unit), pairs[i].text);
        assert_true(rig_is_near(value_parse(pairs[i].text, pairs[i].unit), pairs[i].number, 1e-9));
    }
    assert_string_equal(value_format(text, REAL(999.6e9), UNIT_BIT_RATE), "1.00 Tb/s");
    assert_string_equal(value_format(text, WHOLE(41208), UNIT_COUNT), "41,208");
    assert_string_equal(value_format(text, REAL(1e-9), UNIT_RATIO), "<0.1%");
    assert_true(rig_is_near(value_parse("1GB/s", UNIT_BIT_RATE), 8e9, 1e-9));
    assert_int_equal(value_parse("10 bananas", UNIT_COUNT).type, VALUE_ABSENT);
    assert_int_equal(value_parse("nan", UNIT_COUNT).type, VALUE_ABSENT);
    assert_int_equal(value_parse("5m", UNIT_SECONDS).type, VALUE_ABSENT);
    assert_int_equal(value_parse("-5s", UNIT_SECONDS).type, VALUE_ABSENT);
}

static void malformed_filters_say_what_is_wrong(void **state)
{
    static const char *const mistakes[][2] = {
        { "state=", "needs a field and a value" },
        { "=ERR", "needs a field and a value" },
        { "qpn>many", "needs a number" },
        { "comm~'open", "not closed" },
        { "state=ERR and", "nothing follows" },
        { "colour=red", "no field 'colour'" },
        { "!", "must be followed" },
        { "state=ERR && comm~gmx", "not '&&'" },
        { "mtu>null", "only with = and !=" },
        { "stale=maybe", "needs yes or no" },
        { "state=ERROR", "did you mean 'ERR'?" },
        { "state=RTS,EER", "did you mean 'ERR'?" },
        { "state!=bad", "choose from RESET INIT" },
        { "state~ERRO", "did you mean 'ERR'?" },
        { "state=X*", "no state 'X*'" },
        { "stat=ERR", "did you mean 'state'?" },
        { "owner=python3", "OWNER is the field comm" },
        { "state:ERR", "write state=ERR" },
        { "state<>RTS", "write !=" },
        { "comm=~nccl", "write ~" },
        { "comm~a|b", "with commas" },
        { "comm~^nccl", "regular expression" },
        { "comm=a,state=ERR", "not a comma" },
        { "comm=a&&state=ERR", "write 'and'" },
        { "comm='a','b'", "whole list" },
        { "comm=“a”", "typographic" },
        { "(state=ERR or gmx) and qpn>1", "no parentheses" },
        { "or gmx", "between two terms" },
        { "gmx and not", "nothing follows 'not'" },
        { "qpn>1,2", "needs a number" },
        { "packets_per_s=1,000", "one number or a list" },
    };
    struct filter filter;
    char longest[FILTER_MAX_BYTES + 1] = { 0 };

    for (size_t i = 0; i < ARRAY_LEN(mistakes); i++) {
        assert_int_not_equal(filter_parse(&filter, &qps_table, mistakes[i][0]), 0);
        assert_non_null(strstr(filter.error, mistakes[i][1]));
    }
    assert_int_equal(filter_parse(&filter, &qps_table, memset(longest, 'a', FILTER_MAX_BYTES)), -EINVAL);
}

static void marks_stay_on_their_letters_and_hidden_characters_do_not(void **state)
{
    static const char *const names[] = { "Zu\u0308rich", "हिन्दी", "น้ำ", "\u1112\u1161\u11ab", "e\u0323\u0302" };

    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        assert_string_equal(name_of(names[i]), names[i]);
    assert_int_equal(text_width(names[0]), 6);
    assert_string_equal(name_of("\u0308a"), "\\xcc\\x88a");
    assert_string_equal(name_of("\x1b\u0308"), "\\x1b\\xcc\\x88");
    assert_string_equal(name_of("a\u0308\u0308\u0308\u0308\u0308"), "a\u0308\u0308\u0308\u0308\\xcc\\x88");
    assert_string_equal(name_of("a\u200b\ufe0f"), "a\\xe2\\x80\\x8b\\xef\\xb8\\x8f");
}

static void each_way_to_write_a_filter_chooses_the_same_rows(void **state)
{
    static const struct {
        enum table_id table;
        const char *typed, *spelled_out;
    } pairs[] = {
        { TABLE_QPS, "state=ERR,INIT", "state=ERR or state=INIT" },
        { TABLE_QPS, "state = err, init And gmx", "state=ERR gmx or state=INIT gmx" },
        { TABLE_QPS, "state!=ERR,RTS", "state!=ERR and state!=RTS" },
        { TABLE_QPS, "not mtu=4096", "mtu!=4096 or mtu=null" },
        { TABLE_QPS, "gmx !state=ERR", "gmx state!=ERR" },
        { TABLE_QPS, "comm!~gmx,daos", "comm!~gmx comm!~daos" },
        { TABLE_QPS, "state=E*", "state=ERR" },
        { TABLE_QPS, "comm~x_m?i", "comm=gmx_mpi" },
        { TABLE_QPS, "OWNER=gmx_mpi", "comm=gmx_mpi" },
        { TABLE_QPS, "OWNER=kernel", "owner=kernel" },
        { TABLE_QPS, "'SQ PSN'>5000", "sq_psn>5000" },
        { TABLE_QPS, "qpn=0,1", "qpn<2" },
        { TABLE_PORTS, "device=mlx5_[6-11]", "device=mlx5_6 or device=mlx5_7" },
        { TABLE_PORTS, "mlx5_0,mlx5_1", "mlx5_0 or mlx5_1" },
        { TABLE_PORTS, "LINK~NDR lid<40", "speed=NDR lid<40" },
        { TABLE_PORTS, "rate>=400 Gb/s device=mlx5_1", "rate_bps>=400G device=mlx5_1" },
        { TABLE_PROCESSES, "qps>1,000", "qps>1000" },
    };
    struct rig *rig = rig_open("ndr");

    rig_export(rig, TABLE(QPS) | TABLE(PORTS) | TABLE(PROCESSES));
    for (size_t i = 0; i < ARRAY_LEN(pairs); i++) {
        size_t count = rig_count(rig, pairs[i].table, pairs[i].spelled_out);
        assert_in_range(count, 1, rig_count(rig, pairs[i].table, "") - 1);
        if (rig_count(rig, pairs[i].table, pairs[i].typed) != count)
            fail_msg("%s differs from %s", pairs[i].typed, pairs[i].spelled_out);
    }
    rig_close(rig);
}

static void names_that_look_like_syntax_can_still_be_matched(void **state)
{
    static const char *const pairs[][2] = { { "a,b", "comm=a,b" },      { "pool[3]", "comm=pool[3]" },
                                            { "(sd-pam)", "(sd-pam)" }, { "a|b", "comm='a|b'" },
                                            { "not", "'not'" },         { "job:7", "'job:7'" },
                                            { "slurm:7", "slurm:7" },   { "=cmd()", "comm='=cmd()'" } };
    struct filter filter;

    for (size_t i = 0; i < ARRAY_LEN(pairs); i++) {
        struct qp_row row = { 0 };
        stored_put((struct stored_field[]){ stored_field_of(table_field(&qps_table, "comm")) }, NULL, &row,
                   value_of_text(pairs[i][0]));
        assert_int_equal(filter_parse(&filter, &qps_table, pairs[i][1]), 0);
        assert_true(filter_matches(&filter, &row, &(struct moment){ 0 }));
    }
}

static void every_title_and_every_word_of_a_closed_set_is_accepted(void **state)
{
    struct filter filter;
    char text[200];

    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        const struct table *table = tables[id];
        for (const struct field *field = table->fields; field < table->fields + table->field_count; field++) {
            assert_ptr_equal(field_as_typed(table, 0, field->key), field);
            if (field->width && field_as_typed(table, 0, field->title) != field)
                fail_msg("%s has two columns titled %s", table->name, field->title);
            for (size_t i = 0; i < field->name_count; i++)
                if (field->names[i])
                    assert_int_equal(filter_parse(&filter, table, FORMAT(text, "%s='%s'", field->key, field->names[i])),
                                     0);
        }
    }
}

static void ranges_in_globs_match_what_host_lists_expand_to(void **state)
{
    static const char *const plain[] = { "mlx5_[0-3]", "mlx5_[02]", "mlx5_[0-35-7]", "mlx5_[!1]", "*_1?", "mlx5_[" };
    char glob[64], name[64];

    for (int round = 0; round < 200; round++) {
        unsigned first = (unsigned)(draw() % 30), last = MAX(first, 10) + (unsigned)(draw() % 30);
        struct hostlist list;
        size_t matched = 0;
        FORMAT(glob, "r%s[%u-%u,99]n[10-11]", round % 2 ? "1" : "", first, last);
        assert_int_equal(hostlist_parse(&list, glob), 0);
        LIST_EACH (host, list.names)
            assert_true(glob_matches(glob, *host, 0));
        for (unsigned number = 0; number < 400; number++)
            matched +=
                glob_matches(glob, FORMAT(name, "r%s%un%u", round % 2 ? "1" : "", number / 4, 9 + number % 4), 0);
        assert_int_equal(matched, list.names.count);
        hostlist_free(&list);
    }
    for (size_t i = 0; i < 20 * ARRAY_LEN(plain); i++) {
        FORMAT(name, "mlx5_%zu", i % 20);
        assert_int_equal(glob_matches(plain[i / 20], name, 0), fnmatch(plain[i / 20], name, 0) == 0);
    }
}

static void a_filter_refuses_a_value_in_the_wrong_unit(void **state)
{
    struct filter filter;

    assert_int_equal(filter_parse(&filter, &node_details_table, "uptime_seconds<5m"), -EINVAL);
    assert_string_equal(filter.error, "uptime_seconds needs a time such as 30 or 5min, not '5m'");
    assert_int_equal(filter_parse(&filter, &ports_table, "tx_bps>50%"), -EINVAL);
    assert_int_equal(filter_parse(&filter, &ports_table, "tx_bps>10GB"), -EINVAL);
    assert_int_equal(filter_parse(&filter, &ports_table, "tx_bytes>1GB/s"), -EINVAL);
    assert_int_equal(filter_parse(&filter, &ports_table, "tx_ratio>10G"), -EINVAL);
    assert_int_equal(filter_parse(&filter, &ports_table, "tx_bps>1GB/s tx_bytes>1GB tx_ratio>50% mtu=4KiB"), 0);
}

static void speeds_and_severities_go_by_rank(void **state)
{
    const struct field *severity = table_field(&findings_table, "severity");
    struct rig *rig = rig_open("is3");
    struct section *findings = section_create(TABLE_FINDINGS, 0);
    struct filter filter;
    row_order order = { 0 };

    rig_export(rig, TABLE(FABRIC_PORTS));
    assert_true(rig_count(rig, TABLE_FABRIC_PORTS, "speed=SDR") > 0);
    assert_rows(rig, FABRIC_PORTS, "speed<qdr", rig_count(rig, TABLE_FABRIC_PORTS, "speed=SDR or speed=DDR"));
    assert_int_equal(filter_parse(&filter, &ports_table, "speed<fast"), -EINVAL);

    for (int level = SEVERITY_INFO; level <= SEVERITY_CRITICAL; level++)
        ((struct finding_row *)section_add(findings))->severity = (uint8_t)level;
    assert_int_equal(filter_parse(&filter, &findings_table, "severity>=warning"), 0);
    query_run(&(struct query){ &filter, .sort = severity, .descending = field_sorts_descending(severity) }, findings,
              &rig->snapshot.at, &order);
    assert_int_equal(order.count, 2);
    assert_memory_equal(order.items, ((uint32_t[]){ 2, 1 }), 2 * sizeof(uint32_t));
    free(order.items);
    section_release(findings);
    rig_close(rig);
}

static void a_missing_number_is_not_zero(void **state)
{
    struct priority_row whole_link = { .device = "mlx5_0" }, first = whole_link;
    struct resource_row uncounted = { 0 };

    ROW_SET(&first, priority, 0);
    assert_int_not_equal(table_identity(&priorities_table, &whole_link), table_identity(&priorities_table, &first));
    ROW_SET(&uncounted, max, 100);
    assert_int_equal(field_value(table_field(&resources_table, "ratio"), &uncounted, &(struct moment){ 0 }).type,
                     VALUE_ABSENT);
}

/* Otherwise a new column would silently borrow another's mark of presence, or be left off the screen. */
static void every_field_is_within_the_limits_of_a_table(void **state)
{
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        const struct table *table = tables[id];
        assert_in_range(table->field_count, 1, MAX_COLUMNS);
        for (const struct field *field = table->fields; field < table->fields + table->field_count; field++) {
            bool is_wide = field->storage == STORE_U32 || field->storage == STORE_U64 || field->storage == STORE_REAL;
            if (is_wide && field->offset - sizeof(struct row) >= 256)
                fail_msg("move %s.%s into the first 256 bytes of its row", table->name, field->key);
            assert_ptr_equal(table_field(table, field->key), field);
            TABLE_EACH_FIELD (other, table)
                assert_true(other == field || !(stored_field_of(other).known_bit & stored_field_of(field).known_bit));
        }
    }
}

/* Enough rows for several blocks of text. A sanitizer also catches a copy that points into the released original. */
static void a_copied_row_keeps_its_text_when_the_original_is_released(void **state)
{
    const struct field *peer = table_field(&qps_table, "remote_address");
    struct section *original = section_create(TABLE_QPS, 0), *whole = section_create(TABLE_QPS, 0),
                   *part = section_create(TABLE_QPS, 0);
    char address[100];

    for (unsigned i = 0; i < 1000; i++)
        ((struct qp_row *)section_add(original))->remote_address =
            section_own_text(original, i % 2 ? FORMAT(address, "192.0.2.1:%u", i) : "");
    section_append(whole, original);
    const struct qp_row *last = section_row(original, 999), *copy = section_add_copy(part, last);
    assert_ptr_not_equal(copy->remote_address.text, last->remote_address.text);
    SECTION_EACH (struct qp_row, qp, original)
        if (qp->remote_address.text)
            *(char *)qp->remote_address.text = '?';
    section_release(original);

    assert_string_equal(copy->remote_address.text, "192.0.2.1:999");
    for (unsigned i = 0; i < 1000; i++) {
        struct value value = field_value(peer, section_row(whole, i), &(struct moment){ 0 });
        assert_string_equal(value.type ? value.text : "none", i % 2 ? FORMAT(address, "192.0.2.1:%u", i) : "none");
    }
    assert_int_equal(strlen(section_own_text(part, FORMAT(address, "%090d", 0)).text), OWNED_TEXT_SIZE - 1);
    section_release(whole);
    section_release(part);
}

static void filters_partition_the_rows(void **state)
{
    struct rig *rig = rig_open("ndr");
    char filter[100];

    rig_export(rig, TABLE(QPS) | TABLE(PKEYS));
    size_t all = rig_count(rig, TABLE_QPS, "");
    for (int round = 0; round < 40; round++) {
        const char *key = (const char *[]){ "qpn", "mtu", "pid", "remote_qpn" }[draw() % 4];
        unsigned pivot = (unsigned)(draw() % 50000);
        size_t below = rig_count(rig, TABLE_QPS, FORMAT(filter, "%s<%u", key, pivot));
        size_t rest = rig_count(rig, TABLE_QPS, FORMAT(filter, "%s >= %u or %s=null", key, pivot, key));
        assert_int_equal(below + rest, all);
    }
    assert_rows(rig, QPS, "state=err and comm~GMX", 5);
    assert_rows(rig, QPS, "gmx state=ERR", 5);
    assert_rows(rig, QPS, "41200", rig_count(rig, TABLE_QPS, "pid=41200"));
    assert_rows(rig, PKEYS, "0x8012", 8);
    rig_close(rig);
}

static void every_field_sorts_both_ways_with_absent_values_last(void **state)
{
    struct rig *rig = rig_open("ndr,hosts=32,odd=1");
    const struct moment *at = &rig->snapshot.at;
    row_order order = { 0 };

    rig_export(rig, ~(table_set)0);
    rig_step(rig, ~(table_set)0, 1);
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct section *section = rig->snapshot.sections[table];
        for (size_t i = 0; section && i < 2 * tables[table]->field_count; i++) {
            struct query query = { .sort = &tables[table]->fields[i / 2], .descending = i % 2 };
            query_run(&query, section, at, &order);
            assert_int_equal(order.count, section->count);
            for (size_t row = 1; row < order.count; row++) {
                struct value a = field_value(query.sort, section_row(section, order.items[row - 1]), at);
                struct value b = field_value(query.sort, section_row(section, order.items[row]), at);
                a = field_rank(query.sort, a);
                b = field_rank(query.sort, b);
                assert_true(!b.type || (a.type && value_compare(a, b) != (query.descending ? -1 : 1)));
            }
        }
    }
    free(order.items);
    rig_close(rig);
}

static void columns_fit_any_width_without_cutting_a_number(void **state)
{
    struct rig *rig = rig_open("ndr");
    struct columns columns;

    rig_poll(rig, TABLE(PORTS));
    rig_step(rig, TABLE(PORTS), 1);
    columns_init(&columns, &ports_table);
    SECTION_EACH (const struct port_row, port, rig->snapshot.sections[TABLE_PORTS])
        columns_measure(&columns, port, &rig->snapshot.at);
    for (int width = 10; width < 300; width++) {
        int used = 0;
        columns_fit(&columns, width);
        for (const struct column *column = columns.each; column < columns.each + columns.count; column++) {
            used += column->width ? column->width + column->gap : 0;
            assert_true(!column->width || field_is_text(column->field) || column->width == column->wanted);
        }
        assert_in_range(used, 1, width);
    }
    rig_close(rig);
}

static void host_lists_expand_as_slurms_do(void **state)
{
    static const char *const bad[] = { "gpu[1-", "gpu]", "gpu[5-1]", "gpu[a]", "gpu[]", "n[0-999]x[0-999]" };
    struct hostlist list;

    assert_int_equal(hostlist_parse(&list, "gpu[008-010,20],r[1-2]n[1-2] login1\n"), 0);
    assert_int_equal(list.names.count, 9);
    assert_string_equal(list.names.items[2], "gpu010");
    assert_string_equal(list.names.items[3], "gpu20");
    assert_string_equal(list.names.items[6], "r2n1");
    hostlist_free(&list);
    for (size_t i = 0; i < ARRAY_LEN(bad); i++) {
        assert_int_equal(hostlist_parse(&list, bad[i]), -EINVAL);
        hostlist_free(&list);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outside_text_becomes_printable_utf8),
        cmocka_unit_test(a_rate_is_the_rise_over_the_time_or_is_absent),
        cmocka_unit_test(values_read_as_people_write_them),
        cmocka_unit_test(malformed_filters_say_what_is_wrong),
        cmocka_unit_test(marks_stay_on_their_letters_and_hidden_characters_do_not),
        cmocka_unit_test(each_way_to_write_a_filter_chooses_the_same_rows),
        cmocka_unit_test(names_that_look_like_syntax_can_still_be_matched),
        cmocka_unit_test(every_title_and_every_word_of_a_closed_set_is_accepted),
        cmocka_unit_test(ranges_in_globs_match_what_host_lists_expand_to),
        cmocka_unit_test(a_filter_refuses_a_value_in_the_wrong_unit),
        cmocka_unit_test(speeds_and_severities_go_by_rank),
        cmocka_unit_test(a_missing_number_is_not_zero),
        cmocka_unit_test(every_field_is_within_the_limits_of_a_table),
        cmocka_unit_test(a_copied_row_keeps_its_text_when_the_original_is_released),
        cmocka_unit_test(filters_partition_the_rows),
        cmocka_unit_test(every_field_sorts_both_ways_with_absent_values_last),
        cmocka_unit_test(columns_fit_any_width_without_cutting_a_number),
        cmocka_unit_test(host_lists_expand_as_slurms_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
