/* Rows, values, and the field descriptors that drive columns, sorting, filters and exports. */
#pragma once

#include "model/counter.h"

/* The first member of every row, always named `head`. */
struct row {
    uint64_t read_ns;
    uint64_t stale_ns; /* when it becomes stale, set ahead since a hung source cannot say so; 0 if it is already */
    uint64_t known;    /* which uint32_t, uint64_t and float members are set: a bit for each 4 bytes that follow */
};

#define ROW_BIT_AT(offset) (UINT64_C(1) << (((offset) - sizeof(struct row)) / 4))
#define ROW_BIT(row, member) ROW_BIT_AT(offsetof(__typeof__(*(row)), member))
#define ROW_SET(row, member, value) ((row)->member = (value), (row)->head.known |= ROW_BIT(row, member))
#define ROW_HAS(row, member) (((row)->head.known & ROW_BIT(row, member)) != 0)
#define ROW_FORGET(row, member) ((row)->member = 0, (row)->head.known &= ~ROW_BIT(row, member))
#define ROW_SET_IF(row, member, is_known, value) ((is_known) ? ROW_SET(row, member, value) : ROW_FORGET(row, member))
#define ROW_COPY(to, member, from, source) (ROW_HAS(from, source) ? ROW_SET(to, member, (from)->source) : 0)

/* Marks a row as read now, and as due again after `period_ns`. */
void row_stamp(struct row *row, uint64_t now_ns, uint64_t period_ns);

/*
 * The time at which rows are tested for staleness. An export sets `since_ns` to when it asked for its sample: a row
 * read after that is fresh, however long the export then waited for other tables.
 */
struct moment {
    uint64_t now_ns, since_ns;
};

static inline bool row_is_stale(const void *row, const struct moment *at)
{
    const struct row *head = row;
    return at->since_ns ? head->read_ns < at->since_ns || !head->stale_ns : head->stale_ns <= at->now_ns;
}

struct value {
    enum value_type { VALUE_ABSENT, VALUE_WHOLE, VALUE_REAL, VALUE_TEXT, VALUE_BOOL } type : 8;
    bool saturated : 1, reset : 1, estimate : 1;
    union {
        uint64_t whole; /* also for VALUE_BOOL */
        double real;
        const char *text;
    };
};

#define ABSENT ((struct value){ .type = VALUE_ABSENT })
#define WHOLE(number) ((struct value){ .type = VALUE_WHOLE, .whole = (number) })
#define REAL(number) ((struct value){ .type = VALUE_REAL, .real = (number) })
#define BOOLEAN(truth) ((struct value){ .type = VALUE_BOOL, .whole = (truth) })

static inline struct value value_of_text(const char *text)
{
    return text && *text ? (struct value){ .type = VALUE_TEXT, .text = text } : ABSENT;
}

/* 0 for what is not a number. */
static inline double value_number(struct value value)
{
    return value.type == VALUE_REAL ? value.real : value.type == VALUE_WHOLE ? (double)value.whole : 0;
}

struct value counter_total_value(const struct counter *counter);
struct value counter_rate_value(const struct counter *counter);

/* Units from UNIT_COUNT on are amounts, which sort largest first. */
enum unit {
    UNIT_PLAIN,
    UNIT_GUID,
    UNIT_HEX,
    UNIT_TIME, /* nanoseconds since the epoch */
    UNIT_COUNT,
    UNIT_PER_SECOND,
    UNIT_BYTES,
    UNIT_BIT_RATE,
    UNIT_RATIO,
    UNIT_SECONDS,
    UNIT_BER,     /* an estimate is an upper bound */
    UNIT_FACTOR,  /* a multiple, such as 12 times */
    UNIT_CELSIUS, /* units from here on can be negative */
    UNIT_DBM,     /* sorts smallest first, since weak light is the fault */
};

/* Text that few rows have and that changes too often to intern. The row's section owns it. NULL is absent. */
struct owned_text {
    const char *text;
};

/* How a member is stored, which decides how it shows that it is absent. */
enum storage {
    STORE_U8, /* 0 is absent */
    STORE_U16,
    STORE_U32, /* absent until ROW_SET */
    STORE_U64,
    STORE_SET_U8, /* likewise, for a byte that may be 0; only one in each aligned 4 bytes, which share a bit */
    STORE_REAL,
    STORE_BOOL,
    STORE_NAME,  /* NULL is absent */
    STORE_CHARS, /* empty is absent */
    STORE_OWNED_TEXT,
    STORE_TOTAL,
    STORE_RATE,
    STORE_DERIVED,
};
#define NEEDS_KNOWN_BIT(storage) ((storage) >= STORE_U32 && (storage) <= STORE_REAL)

enum field_flags {
    FIELD_KEY = 1 << 0,         /* part of the row's identity */
    FIELD_LIVE = 1 << 1,        /* absent once the row is stale; rates always are */
    FIELD_SCREEN_ONLY = 1 << 2, /* shown on screen, but left out of JSON, CSV and metrics */
    FIELD_TEXT = 1 << 3,        /* `derive` returns text */
    FIELD_ALARM = 1 << 4,       /* anything but zero deserves attention */
    FIELD_PRIVATE = 1 << 5,     /* may hold a secret, so never leaves the dashboard */
    FIELD_CLOCK = 1 << 6,       /* derived from a monotonic timestamp, on the same clock as `read_ns` */
    FIELD_REQUIRED = 1 << 7,    /* never absent, so a file that lacks it is refused */
    FIELD_RANKED = 1 << 8,      /* sorts and compares by position in `names`, not alphabetically */
    FIELD_HOST = 1 << 9,        /* names the snapshot's host, which CSV and Prometheus already tell in their own way */
    FIELD_ESTIMATE = 1 << 15,   /* a float that is never measured, so the screen marks it with ~ */
};

struct field {
    const char *key; /* the name in sorts, filters and exports; never renamed */
    const char *title, *help;
    uint8_t width; /* of its column; 0 hides the column by default */
    uint8_t drop;  /* a narrow screen drops the column with the highest number first; 0 never drops */
    enum unit unit;
    unsigned flags;
    enum storage storage;
    size_t offset, size;
    const char *const *names; /* for an enum: the name of each value */
    size_t name_count;
    struct value (*derive)(const void *member, const struct moment *at);
    const char *fallback; /* the key of a field that is shown in brackets when this one is absent */

    /*
     * A derived field that cannot be computed from the row's other fields needs one or both of these to be read back
     * from a recording or JSON. `kept` is the member behind it, absent when zero. `restore` inverts `derive`.
     */
    struct kept_member {
        size_t offset, size;
        enum storage storage;
    } kept;
    void (*restore)(void *member, struct value value, const struct moment *at);
    const char *follows; /* the key of an earlier counter that predicts this field, to make recordings smaller */
    const char *metric;  /* its name in Prometheus, where the key breaks that system's conventions */
    double metric_scale; /* the factor to Prometheus's base unit; 0 for none */
};

struct value field_value(const struct field *field, const void *row, const struct moment *at);
bool field_is_text(const struct field *field);
bool field_is_boolean(const struct field *field);
/* For a FIELD_RANKED field, the position of the value in `names`, or absent. Otherwise the value itself. */
struct value field_rank(const struct field *field, struct value value);

/*
 * The macros below make tables of fields. Each table defines ROW as the type of its rows. An entry names its member,
 * then gives a title and help, then whatever else applies:
 *
 *     { MEMBER(entries), "ENTRIES", "Capacity of the CQ", WIDTH(9), DROP(2), UNIT(COUNT) }
 */
/* clang-format off */
#define STORAGE_OF(member) \
    _Generic(((ROW *)0)->member, uint8_t: STORE_U8, uint16_t: STORE_U16, uint32_t: STORE_U32, uint64_t: STORE_U64, \
             float: STORE_REAL, bool: STORE_BOOL, const char *: STORE_NAME, char *: STORE_CHARS, \
             struct owned_text: STORE_OWNED_TEXT, struct counter: STORE_TOTAL)
#define STORED(member) \
    .offset = offsetof(ROW, member), .storage = STORAGE_OF(member), .size = sizeof(((ROW *)0)->member)
#define KEPT_IN(member) .kept = { STORED(member) }
/* Always 0. It stops the build if a member needs a bit in `known` but lies too far into its row to have one. */
#define REQUIRE_KNOWN_BIT(member) (0 * sizeof(struct { \
    _Static_assert(!NEEDS_KNOWN_BIT(STORAGE_OF(member)) || offsetof(ROW, member) < sizeof(struct row) + 256, \
                   "move " #member " into the first 256 bytes of its row"); char unused; }))
/* clang-format on */
#define MEMBER_AS(name, member) STORED(member) + REQUIRE_KNOWN_BIT(member), .key = (name)
#define MEMBER(member) MEMBER_AS(#member, member)
#define SET_BYTE(member) .offset = offsetof(ROW, member), .size = 1, .storage = STORE_SET_U8, .key = #member
#define RATE_OF(name, member) .offset = offsetof(ROW, member), .storage = STORE_RATE, .key = (name)
#define DERIVED(name, member, function) \
    .offset = offsetof(ROW, member), .storage = STORE_DERIVED, .derive = (function), .key = (name)
#define WIDTH(columns) .width = (columns)
#define DROP(order) .drop = (order)
#define UNIT(name) .unit = UNIT_##name
#define NAMES(array) .names = (array), .name_count = ARRAY_LEN(array)
#define RANKS(array) NAMES(array), .flags = FIELD_RANKED

/* For a member that is a struct name_id. */
struct value name_id_value(const void *member, const struct moment *at);
void name_id_restore(void *member, struct value name, const struct moment *at);
#define NAME_ID(member) .restore = name_id_restore, .flags = FIELD_TEXT, DERIVED(#member, member, name_id_value)

struct value row_stale_value(const void *row, const struct moment *at);
struct value row_age_value(const void *row, const struct moment *at);
void row_restore_stale(void *row, struct value stale, const struct moment *at);
void row_restore_age(void *row, struct value age, const struct moment *at);
/* The time `age` seconds before `at`; 0 if the age is absent or out of range. */
uint64_t moment_before(const struct moment *at, struct value age);
#define STALE_FIELD \
    .restore = row_restore_stale, DERIVED("stale", head, row_stale_value), "STALE", \
    "Whether the row has missed its refresh"
