/* The field reference and the JSON Schema. */
#include "docgen/docgen.h"
#include "export/json_write.h"

#include <jansson.h>

static const struct type_names {
    const char *json_type, *words;
} units[] = {
    [UNIT_PLAIN] = { "number", "number" },
    [UNIT_GUID] = { "string", "GUID" },
    [UNIT_HEX] = { "integer", "number" },
    [UNIT_TIME] = { "string", "time" },
    [UNIT_COUNT] = { "number", "count" },
    [UNIT_PER_SECOND] = { "number", "per second" },
    [UNIT_BYTES] = { "number", "bytes" },
    [UNIT_BIT_RATE] = { "number", "bits per second" },
    [UNIT_RATIO] = { "number", "ratio" },
    [UNIT_SECONDS] = { "number", "seconds" },
    [UNIT_BER] = { "number", "errors per bit" },
    [UNIT_FACTOR] = { "number", "multiple" },
    [UNIT_CELSIUS] = { "number", "degrees Celsius" },
    [UNIT_DBM] = { "number", "dBm" },
};

static struct type_names type_names_of(const struct field *field)
{
    if (field_is_boolean(field))
        return (struct type_names){ "boolean", "true or false" };
    return field_is_text(field) ? (struct type_names){ "string", "text" } : units[field->unit];
}

#define EACH_EXPORTED(field, table) \
    for (const struct field *(field) = (table)->fields; (field) < (table)->fields + (table)->field_count; (field)++) \
        if (!((field)->flags & FIELD_SCREEN_ONLY))

static void print_field_table(const struct table *table)
{
    puts("| Field | Holds | Meaning |\n|---|---|---|");
    EACH_EXPORTED (field, table) {
        printf("| `%s` |", field->key);
        for (size_t i = 0; i < field->name_count; i++)
            if (field->names[i])
                printf(" `%s`", field->names[i]);
        printf("%s%s | %s |\n", field->names ? "" : " ", field->names ? "" : type_names_of(field).words, field->help);
    }
}

void print_fields(void)
{
    puts("# Tables and fields\n\n"
         "These names are used in JSON and CSV, and by `--filter`, `--sort` and `--columns`.\n"
         "[exports.md](exports.md) explains units and missing values. [schema.json](schema.json) describes the same\n"
         "fields as a JSON Schema. `scripts/docs` generates this page.");
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        const struct table *table = tables[id];
        enum table_id same = 0;
        if (table->flags & TABLE_INTERNAL)
            continue;
        printf("\n## %s\n\n%s.%s%s\n\n", table->name, table->help,
               table->flags & TABLE_FABRIC ? " Needs `--fabric`." : "",
               table->flags & TABLE_DEFAULT ? "" : " Exported only when `--tables` names it.");
        while (tables[same]->fields != table->fields)
            same++;
        if (same == id)
            print_field_table(table);
        else
            printf("Its fields are those of [%s](#%s).\n", tables[same]->name, tables[same]->name);
    }
}

static json_t *field_schema(const struct field *field)
{
    json_t *schema = json_pack("{s:[s,s]}", "type", type_names_of(field).json_type, "null");

    if (field->names) {
        json_t *names = json_array();
        for (size_t i = 0; i < field->name_count; i++)
            if (field->names[i])
                json_array_append_new(names, json_string(field->names[i]));
        json_array_append_new(names, json_null());
        json_object_set_new(schema, "enum", names);
    } else if (field->unit == UNIT_GUID) {
        json_object_set_new(schema, "pattern", json_string("^0x[0-9a-f]{16}$"));
    } else if (field->unit == UNIT_TIME) {
        json_object_set_new(schema, "format", json_string("date-time"));
    } else if (field->unit >= UNIT_COUNT && field->unit < UNIT_CELSIUS) {
        json_object_set_new(schema, "minimum", json_integer(0));
    }
    return schema;
}

/* Later releases may add tables and fields, so the schema leaves room for more. */
static json_t *table_schema(const struct table *table)
{
    json_t *properties = json_object(), *required = json_array();

    EACH_EXPORTED (field, table) {
        json_object_set_new(properties, field->key, field_schema(field));
        json_array_append_new(required, json_string(field->key));
    }
    for (int reset = 0; table->flags & TABLE_COUNTED && reset < 2; reset++) {
        json_object_set_new(properties, reset ? "reset" : "saturated",
                            json_pack("{s:s,s:{s:s}}", "type", "array", "items", "type", "string"));
        json_array_append_new(required, json_string(reset ? "reset" : "saturated"));
    }
    return json_pack("{s:s,s:s,s:{s:s,s:o,s:o}}", "description", table->help, "type", "array", "items", "type",
                     "object", "required", required, "properties", properties);
}

void print_schema(void)
{
    printf("{\"$schema\": \"https://json-schema.org/draft/2020-12/schema\",\n"
           "\"title\": \"An rdmatop snapshot\", \"type\": \"object\", \"required\": [\"schema\", \"time\", \"host\", "
           "\"simulated\"],\n"
           "\"properties\": {\n"
           "\"schema\": {\"const\": %d}, \"time\": {\"type\": \"string\", \"format\": \"date-time\"},\n"
           "\"host\": {\"type\": \"string\"}, \"simulated\": {\"type\": \"boolean\"},\n"
           "\"captured\": {\"const\": true}",
           JSON_SCHEMA);
    for (enum table_id id = 0; id < TABLE_COUNT; id++) {
        if (tables[id]->flags & TABLE_INTERNAL)
            continue;
        json_t *schema = table_schema(tables[id]);
        printf(",\n\"%s\": ", tables[id]->name);
        json_dumpf(schema, stdout, JSON_PRESERVE_ORDER);
        json_decref(schema);
    }
    puts("\n}}");
}
