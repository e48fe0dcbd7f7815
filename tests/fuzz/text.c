/* What people type. The first byte chooses the parser, and the second a table or a threshold. */
#include "base/text.h"
#include "analysis/plan/cabling_plan.h"
#include "analysis/why/diagnosis.h"
#include "analysis/why/log_parser.h"
#include "backend/host/cgroup_job.h"
#include "base/hostfile.h"
#include "base/ini_file.h"
#include "export/table_selection.h"
#include "fuzz.h"
#include "model/time_parse.h"
#include "model/units.h"
#include "ui/theme.h"

#include <stdlib.h>
#include <string.h>

static const struct snapshot *sample(void)
{
    static struct rig *rig;

    if (!rig) {
        rig = rig_open("is3,hosts=2,radix=4,objects=2");
        for (int second = 0; second < 2; second++)
            rig_step(rig, EVERY_TABLE, 1);
    }
    return &rig->snapshot;
}

static void try_selection(struct selection selection, unsigned choice)
{
    char error[ERROR_SIZE];
    row_order order = { 0 };

    selection.tables = TABLE_BIT(choice % TABLE_COUNT);
    if (selection_check(&selection, error))
        selection_rows(&selection, sample(), choice % TABLE_COUNT, &order);
    free(order.items);
}

static void try_filter(const char *text, unsigned choice)
{
    try_selection((struct selection){ .filter = text }, choice);
}

static void try_sort(const char *text, unsigned choice)
{
    try_selection((struct selection){ .sort = text }, choice);
}

static void try_hostlist(const char *text, unsigned choice)
{
    struct hostlist list = { 0 };

    if (!hostlist_parse(&list, text))
        LIST_EACH (name, list.names)
            if (!**name || strlen(*name) > HOSTLIST_MAX_NAME)
                fuzz_fail("a list names the host '%s'", *name);
    hostlist_free(&list);
}

static void try_host_file(const char *text, unsigned choice)
{
    struct hostlist list;
    char *copy = strdup(text);

    if (!hostfile_parse(&list, copy))
        LIST_EACH (name, list.names)
            if (!**name || strlen(*name) > HOSTLIST_MAX_NAME)
                fuzz_fail("a file names the host '%s'", *name);
    free(copy);
    hostlist_free(&list);
}

static void try_name_map(const char *text, unsigned choice)
{
    struct name_map map = { 0 };
    const char *problem;

    char *copy = strdup(text);
    name_map_parse(&map, copy, &problem);
    free(copy);
    LIST_EACH (name, map.names)
        fuzz_require_clean("a node's name", *name ? *name : "");
    name_map_free(&map);
}

static bool take_entry(void *context, const struct ini_entry *entry, char problem[ERROR_SIZE])
{
    thresholds_silence(context, entry->value);
    return strcmp(entry->section, "thresholds") != 0 || thresholds_set(context, entry->key, entry->value, problem);
}

static void try_ini(const char *text, unsigned choice)
{
    struct thresholds *thresholds = NULL;
    char error[ERROR_SIZE];

    ini_file_parse("config", text, take_entry, &thresholds, error);
    thresholds_free(thresholds);
}

static void try_theme(const char *text, unsigned choice)
{
    struct themes themes = { 0 };
    char error[ERROR_SIZE];

    LIST_PUSH(themes.all)->name = "default";
    themes_choose(&themes, fuzz_as_file(text, strlen(text)), error);
    free(themes.all.items);
}

static void try_value(const char *text, unsigned choice)
{
    struct thresholds *thresholds = NULL;
    enum unit unit = choice % (UNIT_SECONDS + 1);
    char shown[VALUE_TEXT_SIZE], error[ERROR_SIZE];

    fuzz_require_clean("a value", value_format(shown, value_parse(text, unit), unit));
    thresholds_set(&thresholds, threshold_specs[choice % THRESHOLD_COUNT].name, text, error);
    thresholds_free(thresholds);
}

static void try_time(const char *text, unsigned choice)
{
    char shown[VALUE_TEXT_SIZE];
    uint64_t wall_ns, again_ns;

    if (time_parse(text, &wall_ns) &&
        (!time_parse(time_format(shown, wall_ns), &again_ns) || again_ns / MILLISECOND != wall_ns / MILLISECOND))
        fuzz_fail("%s does not come back from %s", text, shown);
    time_parse_within(text, sample()->wall_ns - 1000 * SECOND * choice, sample()->wall_ns, &wall_ns);
}

static void try_name(const char *text, unsigned choice)
{
    char clean[256];

    fuzz_require_clean("cleaned text", text_clean(clean, choice + 1, text, strlen(text)));
    text_width(clean);
    cgroup_job(text);
}

static void try_plan(const char *text, unsigned choice)
{
    struct cabling_plan plan = { .path = "plan" };
    char error[ERROR_SIZE] = "", *copy = strdup(text);
    finding_list findings = { 0 };

    if (plan_parse(&plan, copy, error))
        plan_compare(&plan, sample(), choice & 1, &findings, error);
    fuzz_require_clean("a plan's mistake", error);
    LIST_EACH (finding, findings)
        fuzz_require_clean("a finding", finding->message);
    free(findings.items);
    plan_free(&plan);
    free(copy);
}

static void try_log(const char *text, unsigned choice)
{
    struct log_parser *parser = NEW(struct log_parser);
    struct diagnosis diagnosis = { .hosts = sample(), .host_count = 1 };
    struct focus focus = { 0 };
    struct snapshot answer = { 0 };
    size_t first_piece = MIN(choice, strlen(text));

    log_parser_add(parser, text, first_piece);
    log_parser_add(parser, text + first_piece, strlen(text) - first_piece);
    struct section *errors = log_parser_finish(parser);
    SECTION_EACH (const struct log_error_row, error, errors) {
        fuzz_require_clean("an error", error->name);
        diagnosis.error = error->is_chosen ? *error : diagnosis.error;
    }
    diagnosis_find_ends(&diagnosis, &focus);
    diagnosis_conclude(&diagnosis, &focus, &answer);
    SECTION_EACH (const struct diagnosis_row, row, answer.sections[TABLE_DIAGNOSIS])
        fuzz_require_clean("a diagnosis", row->message);
    snapshot_release(&answer);
    diagnosis_free(&diagnosis);
    section_release(errors);
    free(parser);
}

static const struct {
    void (*parse)(const char *text, unsigned choice);
    const char *examples[3];
} parsers[] = {
    { try_filter, { "state=ACTIVE and tx_bps>10G or lid!=null", "comm~'a b' stale=no", "mlx guid>=0x1f speed<HDR" } },
    { try_sort, { "-tx_bps", "+name", "device" } },
    { try_hostlist, { "gpu[001-064,100],login1", "r[1-2]n[01-04] a@b\n# c" } },
    { try_host_file, { "a slots=2 user = b # c\n/* d */ e:4\n^a\n", "rank 0=fd00::1 slot=1:0 // f\n" } },
    { try_name_map, { "# switches\n0x0002c90300a1b2c3 \"leaf 1\"\n0x1 \"b\" # c\n" } },
    { try_plan,
      { "Node;Port;Peer node;peer_port\nleaf-01;1,0;\"gpu-017\";mlx4_0/1\nleaf-01;2;gpu-001;1\n0x2;3;spine-01;1\n",
        "Switch 8 \"S-0000000000200003\" # \"leaf-01\"\n[1][ext 2] \"H-0000000000100018\"[1](19) # \"gpu-001\"\n",
        "CA 22 1 0x1f 4x HDR - SW 6 4 0x23 ( 'gpu-001' - 'leaf-01' )\nSW 6 5 0x23 4x SDR 'leaf-01'\n" } },
    { try_log,
      { "gpu-017:1:2 [1] NCCL WARN NET/IB: Got completion from peer fe80::1%ib0<4> with status=A(12) vendor_err=129 "
        "localGid ::ffff:10.0.0.1 hca mlx4_0\nCall to ibv_reg_mr failed with 12\nNET/IB : Got async event : port error",
        "[a:1:0:1] ib_mlx5_log.c:1 on mlx4_0:1/IB (synd 0x15 vend 0x81)\n[a:1:0:1] QP 0xa wqe[0]: rlid 3 dgid ::1 tc "
        "0\n"
        "libfabric:1::efa:cq: message: Unresponsive Peer EFA addr: fi_addr_efa://[fe80::1]:0 (7)",
        "[btl_openib_component.c] from gpu-017 to: gpu-001 error polling L\nP CQ with status X status number 12 "
        "qp_idx\n"
        "Local device: mlx4_0\n" } },
    { try_ini, { "[thresholds]\nstall = 25% # high\n; a\n[check]\nsilence = \"leaf*/3\"\n" } },
    { try_theme, { "\xef\xbb\xbf[colors]\r\ntitle = #56b4e9 bold\r\nheat1 = 24\n[basic]\nrx = yellow, reverse\n" } },
    { try_value, { "2.5Gb/s", "64KiB", "500ms" } },
    { try_time, { "2026-03-01T03:00:00.250+01:00", "03:00:15", "-5min" } },
    { try_name,
      { "é\033[2J\xe2\x80\x8b", "/slurm/uid_1/job_42/step_0",
        "/kubepods.slice/kubepods-pod0a1b2c3d_0a1b_0a1b_0a1b_0a1b2c3d4e5f.slice" } },
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    char *text = memcpy(allocate(size - 1, 1), data + 2, size - 2);
    parsers[data[0] % ARRAY_LEN(parsers)].parse(text, data[1]);
    free(text);
    return 0;
}

void fuzz_make_seeds(void)
{
    char seed[256];

    for (size_t parser = 0; parser < ARRAY_LEN(parsers); parser++) {
        for (size_t i = 0; i < ARRAY_LEN(parsers->examples) && parsers[parser].examples[i]; i++) {
            seed[0] = (char)parser;
            seed[1] = i == 1 ? TABLE_QPS : TABLE_PORTS;
            fuzz_keep_seed(seed,
                           2 + strlen(format_into(seed + 2, sizeof(seed) - 2, "%s", parsers[parser].examples[i])));
        }
    }
}
