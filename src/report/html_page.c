/* The page as a whole: its style, its summary, and the tables that follow the problems. */
#include "report/html_page.h"

enum { MAX_EVENTS_LISTED = 200, MAX_PORTS_LISTED = 64 };

/* The classes s0 to s11 are the values of enum shade. Lightness carries the heat, so it survives a grey printer. */
_Static_assert(SHADE_COUNT == 12, "the style has a colour for each shade");
static const char style[] =
    "body{font:15px/1.45 system-ui,sans-serif;color:#1c2430;background:#fff;max-width:1120px;margin:0 auto;"
    "padding:24px;overflow-wrap:anywhere;print-color-adjust:exact;-webkit-print-color-adjust:exact}\n"
    "h1{font-size:26px;margin:0}h2{font-size:19px;margin:32px 0 6px;break-after:avoid}h3{font-size:16px;margin:0}"
    "h4{font-size:13px;margin:8px 0 3px}p{margin:6px 0}a{color:#1b55a5;text-decoration:none}"
    "code{font-size:13px;font-weight:400}small,.dim,dt,th,.legend,.axis{color:#5b6675}\n"
    ".critical{--c:#c0262d;--t:#fdf0f0}.warning{--c:#b86500;--t:#fff7ea}.info{--c:#66758a;--t:#f2f5f8}"
    ".good{--c:#1d7a46;--t:#eef8f1}.event{--c:#1b55a5}\n"
    ".badge{font-size:11px;font-weight:700;text-transform:uppercase;color:#fff;background:var(--c);padding:2px 6px;"
    "border-radius:3px;white-space:nowrap;vertical-align:1px}\n"
    ".lead{background:var(--t);border-left:5px solid var(--c);padding:10px 16px;margin:16px 0}"
    ".lead strong{font-size:18px}\n"
    "table{border-collapse:collapse;width:100%;font-size:14px}th{text-align:left;font-size:12px;white-space:nowrap}"
    "td,th{padding:4px 12px 4px 0;border-bottom:1px solid #e3e7ec;vertical-align:top}"
    ".n{text-align:right}.n,.t,details td:not(:last-child){white-space:nowrap}td.symptom{padding-left:16px}"
    ".ports td{overflow-wrap:break-word}.wide{overflow-x:auto}\n"
    "article{border:1px solid #e3e7ec;border-left:5px solid var(--c);padding:12px 16px;margin:12px 0}"
    "article.symptom{margin:-4px 0 12px 32px}dl{display:grid;grid-template-columns:84px 1fr;gap:2px 8px;margin:8px 0 0}"
    "dd{margin:0}details{margin-top:8px;overflow-x:auto}summary{cursor:pointer;color:#1b55a5}small{font-size:12.5px}\n"
    ".chart{break-inside:avoid}.row{display:grid;grid-template-columns:min(260px,30%) 1fr 88px;gap:10px;font-size:13px;"
    "line-height:18px;margin-bottom:3px}.heat .row{margin-bottom:1px}"
    ".row>a,.row>span{white-space:nowrap;overflow:hidden;text-overflow:ellipsis}.row>div+span{text-align:right}"
    ".row>div{position:relative;height:18px}.root{font-weight:700}\n"
    "svg{display:block;width:100%;height:100%;background:#f2f5f8;shape-rendering:crispEdges}"
    "path{stroke:var(--c);fill:none}.traffic>div{height:44px}.traffic path{stroke:none;fill:#7fa3cf}\n"
    ".row i{position:absolute;top:4px;width:6px;height:6px;margin-left:-5px;border-radius:6px;background:#fff;"
    "border:2px solid #1c2430}\n"
    ".axis div span{position:absolute;transform:translateX(-50%);font-size:12px;line-height:13px;white-space:nowrap}"
    ".axis div span:after{content:'';display:block;width:1px;height:6px;margin:auto;background:#5b6675}\n"
    ".legend{font-size:13px}.legend span{margin-left:10px;white-space:nowrap}.legend b{display:inline-block;width:14px;"
    "height:12px;margin-right:4px;vertical-align:-1px;background:var(--c);outline:1px solid #cdd3db}\n"
    ".heat svg,.legend b.s0{background:repeating-linear-gradient(135deg,#fff 0 4px,#cdd3db 4px 5px)}"
    ".s1{--c:#c3c9d1}.s2{--c:#f4f6f8}.s3{--c:#f8f4e4}.s4{--c:#fbdf8e}.s5{--c:#f8b95a}.s6{--c:#ee8336}.s7{--c:#cf4527}"
    ".s8{--c:#7f1420}.s9{--c:#2f6fc4}.s10{--c:#b59be0}.s11{--c:#1c2430}\n"
    "@media(max-width:700px){body{padding:12px}.axis div span:nth-child(even),.overview .n{display:none}"
    ".t{white-space:normal;overflow-wrap:normal}}\n";

static void write_head(FILE *out, const struct report *report)
{
    html(out,
         "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
         "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
         "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n");
    html(out, "<title>RDMA network report: %s, %s</title>\n", report->last.host, phrase_period(report).text);
    fprintf(out, "<style>\n%s</style></head><body>\n", style);
    html(out, "<h1>RDMA network report: %s</h1>\n<p class=\"dim\">%s &middot; %s &middot; %s from %s%s</p>\n",
         report->last.host, phrase_period(report).text, phrase_duration(report->last_ns - report->first_ns).text,
         words_count((double)report->samples, "sample").text, report->file_name,
         report->last.simulated ? " · SIMULATED, not real hardware" : "");
}

static void write_summary(FILE *out, const struct report *report)
{
    const struct problem *first = report->problems.count ? report->problems.items : NULL;

    if (!first || first->rank.severity <= SEVERITY_INFO) {
        const char *verdict = report_saw_no_port(report) ? NOTHING_SEEN : "No fault was found";
        html(out, "<div class=\"lead %s\"><strong>%s</strong>", report->samples_without_ports ? "warning" : "good",
             first ? verdict : phrase_problem_count(report).text);
        if (first)
            html(out, "<p>%s.</p>", phrase_problem_count(report).text);
    } else {
        html(out, "<div class=\"lead %s\"><strong>%s</strong><p>%s. Worst at %s.</p>",
             severity_names[first->rank.severity], first->worst->message, phrase_recurrence(report, first).text,
             phrase_time(report, first->worst->worst_ns).text);
        if (*first->worst->advice)
            html(out, "<p><b>Next step:</b> %s</p>", first->worst->advice);
        html(out, "<p><b>In all:</b> %s. %s</p>", phrase_problem_count(report).text, phrase_blame(report).text);
    }
    html(out, "</div>\n");
    html_write_overview(out, report);
}

static void write_caveat(FILE *out, const char *sentence)
{
    html(out, "<p class=\"dim\"><b>Note:</b> %s</p>\n", sentence);
}

static void write_events(FILE *out, const struct report *report)
{
    if (!report->events.count)
        return;
    html(out, "<h2 id=\"events\">Events</h2><table><tr><th>Time<th style=\"width:100%%\">Event\n");
    for (size_t i = 0; i < MIN(report->events.count, MAX_EVENTS_LISTED); i++)
        html(out, "<tr><td class=\"t\">%s<td>%s\n", phrase_time(report, report->events.items[i].time_ns).text,
             report->events.items[i].message);
    html(out, "</table>\n");
    if (report->events.count > MAX_EVENTS_LISTED)
        html(out, "<p class=\"dim\">and %zu more</p>\n", report->events.count - MAX_EVENTS_LISTED);
}

static void write_field(FILE *out, const struct report *report, enum table_id table, const void *row, const char *key)
{
    const struct field *field = table_field(tables[table], key);
    char text[VALUE_TEXT_SIZE];

    html(out, "<td>%s", value_format(text, row ? field_value(field, row, &report->last.at) : ABSENT, field->unit));
}

static void write_increase(FILE *out, const struct counter_increase *increase)
{
    bool is_known = increase && increase->known;

    html(out, "<td class=\"n\">%s%s", is_known ? words_amount((double)increase->amount, UNIT_COUNT).text : "-",
         is_known && increase->saturated ? " or more" : "");
}

/* What a vendor asks for first. */
static void write_adapters(FILE *out, const struct report *report)
{
    const struct section *ports = report->last.sections[TABLE_PORTS];
    size_t listed = 0;

    if (!section_count(ports))
        return;
    html(out, "<h2>This host's adapters</h2><p class=\"dim\">As in the last sample. Errors and discards are those "
              "counted during the period; a dash is a value that was not available.</p>\n<div class=\"wide\">"
              "<table class=\"ports\"><tr><th>Port<th>Model<th>Firmware<th>Board<th>PCI<th>GUID<th>State<th>Link"
              "<th class=\"n\">Errors<th class=\"n\">Discards\n");
    SECTION_EACH (const struct port_row, port, ports) {
        static const char *const device_keys[] = { "model", "firmware", "board_id", "pci_address", "guid" };
        const struct device_row *device = device_find(report->last.sections[TABLE_DEVICES], port->device);
        const struct port_waits *port_waits = wait_history_find(&report->history, port->device, port->port);
        const char *link = port->link.state > PORT_DOWN ? port_link_name(port) : NULL;
        if (listed++ == MAX_PORTS_LISTED)
            break;
        html(out, "<tr><td>%s/%u", port->device ? port->device : "", port->port);
        for (size_t i = 0; i < ARRAY_LEN(device_keys); i++)
            write_field(out, report, TABLE_DEVICES, device, device_keys[i]);
        write_field(out, report, TABLE_PORTS, port, "state");
        html(out, "<td class=\"t\">%s", link ? link : "-");
        write_increase(out, port_waits ? &port_waits->errors : NULL);
        write_increase(out, port_waits ? &port_waits->discards : NULL);
        html(out, "\n");
    }
    html(out, "</table></div>\n");
    if (ports->count > MAX_PORTS_LISTED)
        html(out, "<p class=\"dim\">and %zu more ports</p>\n", ports->count - MAX_PORTS_LISTED);
}

void report_write_html(FILE *out, const struct report *report)
{
    write_head(out, report);
    write_summary(out, report);
    write_caveats(report, out, write_caveat);
    html_write_timeline(out, report);
    html_write_heatmap(out, report);
    html_write_problems(out, report);
    write_events(out, report);
    write_adapters(out, report);
    html(out, "<p class=\"dim\"><br>Written by rdmatop " RDMATOP_VERSION ".</p></body></html>\n");
}
