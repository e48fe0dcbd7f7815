#include "ui/widgets/labelled_values.h"

#include "base/text.h"
#include "ui/ui.h"

#include <string.h>

enum role value_role(const struct field *field, struct value value)
{
    if (value.saturated || value.reset)
        return ROLE_WARNING;
    if (value.type == VALUE_TEXT && field->names) {
        if (words_have("ERR SQE DOWN silent cut-off unrouted denied critical", value.text))
            return ROLE_CRITICAL;
        if (words_have("ARMED stale unavailable implausible warning discovering", value.text))
            return ROLE_WARNING;
        return words_have("ACTIVE RTS master active ok on", value.text) ? ROLE_GOOD
               : words_have("idle RESET off info", value.text)          ? ROLE_DIM
                                                                        : ROLE_TEXT;
    }
    if (!value.type || (field->unit >= UNIT_COUNT && value_number(value) == 0))
        return ROLE_DIM;
    if (field->flags & FIELD_ALARM)
        return ROLE_WARNING;
    if (field->unit == UNIT_RATIO && words_have("stall_ratio pause_ratio", field->key) && value.real >= 0.05)
        return heat_text_role((struct heat){ HEAT_STALL, (float)value.real });
    return field->unit == UNIT_BIT_RATE && words_have("tx_bps rx_bps", field->key) ? ROLE_TX + (*field->key == 'r')
                                                                                   : ROLE_TEXT;
}

/* "rx_packets_per_s" reads as "rx packets/s"; a unit that the value shows is left off. */
static const char *label_of(char out[64], const char *key)
{
    static const char *const endings[][2] = {
        { "_per_s", "/s" }, { "_bps", "" }, { "_seconds", "" }, { "_ratio", "" }, { "_limit_bytes", " limit" }
    };
    static const char *const renamed[][2] = {
        { "stall_ratio", "wait" },
        { "stall_basis", "wait measured by" },
        { "pcie_gts", "PCIe GT/s" },
        { "pcie_width", "PCIe lanes" },
        { "pcie_max_width", "PCIe max lanes" },
        { "pci_address", "PCI address" },
        { "numa_node", "NUMA node" },
        { "smi_device", "managed through" },
        { "pinned_bytes", "pinned" },
        { "sm_lid", "SM's LID" },
        { "lid", "LID" },
        { "mtu", "MTU" },
        { "guid", "GUID" },
        { "psid", "PSID" },
        { "smps", "SMPs" },
        { "sa_tables", "SA tables" },
        { "bytes_source", "bytes read from" },
        { "board_id", "board" },
    };
    size_t length = strlen(format_into(out, 64, "%s", key));

    for (size_t i = 0; i < ARRAY_LEN(renamed); i++)
        if (strcmp(key, renamed[i][0]) == 0)
            return format_into(out, 64, "%s", renamed[i][1]);
    for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
        size_t stem = length - MIN(strlen(endings[i][0]), length);
        if (strcmp(key + stem, endings[i][0]) == 0)
            format_into(out + stem, 64 - stem, "%s", endings[i][1]);
    }
    for (char *underscore = out; (underscore = strchr(underscore, '_'));)
        *underscore = ' ';
    return out;
}

int facts_draw(const struct ui *ui, struct rect area, enum table_id table, const void *row, const char *keys)
{
    char key[64], label[64], buffer[VALUE_TEXT_SIZE];
    int line = 0, used = 0;

    for (size_t length; row && (length = strcspn(keys, " ")); keys += length + (keys[length] == ' ')) {
        const struct field *field = table_field(tables[table], FORMAT(key, "%.*s", (int)length, keys));
        struct value value = field_value(field, row, &ui->snapshot.at);
        if (!value.type && !value.saturated)
            continue;
        const char *text = ui_format(ui, buffer, value, field->unit);
        int width = (int)(strlen(label_of(label, key)) + 1 + text_width(text));
        if (used && used + width > area.width) {
            line++;
            used = 0;
        }
        struct pen pen = pen_at(area, line);
        pen_space(&pen, used);
        pen_format(&pen, ROLE_DIM, "%s ", label);
        pen_text(&pen, value_role(field, value) == ROLE_DIM ? ROLE_TEXT : value_role(field, value), text);
        used += width + 3;
    }
    return line + (used > 0);
}

void facts_take(const struct ui *ui, struct rect *area, enum table_id table, const void *row, const char *keys)
{
    rect_take_top(area, facts_draw(ui, *area, table, row, keys));
}
