#include "serve/metrics_page.h"

#include "base/byte_buffer.h"
#include "base/fatal.h"
#include "export/prometheus.h"
#include "model/snapshot.h"

#include <stdlib.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

/* These small tables hold ages, which change between polls, so they are written separately as a footer. */
#define FOOTER_TABLES (TABLE(SOURCES) | TABLE(SMS))
#define FOOTER_LIFETIME (500 * MILLISECOND)
/* While a large page is being read, new scrapers share it for up to an interval, even if there are newer rows. */
#define LARGE_PAGE_BYTES ((size_t)16 << 20)
#define LONGEST_SHARING (15 * SECOND)
/* Older pages that are still being read may take this much, or else the size of two pages. */
#define OLD_PAGES_BYTES ((size_t)64 << 20)

enum { GZIP_WINDOW_BITS = 15 + 16, GZIP_MEMORY_LEVEL = 8, GZIP_STEP_BYTES = 256 << 10 };

struct page {
    struct byte_buffer text;
    /* It is compressed in steps as the first scraper reads it, so that other requests are answered meanwhile. */
    z_stream deflater;
    struct byte_buffer compressed;
    size_t deflated_bytes; /* of the text */
    size_t readers;
    bool dropped;
};

struct metrics_pages {
    struct selection body_selection, footer_selection;
    uint64_t sharing_ns;
    LIST(struct page *) kept; /* oldest first; all but the last are kept only for their readers */
    struct snapshot shown;    /* what the last page shows */
    uint64_t expires_ns;      /* when the first row of that page goes stale */
    struct byte_buffer footer;
    uint64_t footer_ns;
};

struct metrics_download {
    struct page *page;
    struct byte_buffer footer;
    bool gzip, footer_is_compressed;
};

struct metrics_pages *metrics_pages_create(const struct selection *selection, uint64_t interval_ns)
{
    struct metrics_pages *pages = NEW(struct metrics_pages);

    pages->body_selection = pages->footer_selection = *selection;
    pages->body_selection.tables &= ~FOOTER_TABLES;
    pages->footer_selection.tables &= FOOTER_TABLES;
    pages->sharing_ns = MIN(interval_ns, LONGEST_SHARING);
    return pages;
}

static ssize_t add_to_text(void *text, const char *more, size_t size)
{
    byte_buffer_add(text, more, size);
    return (ssize_t)size;
}

/* open_memstream would copy and clear the text each time that it doubles. */
static FILE *open_text(struct byte_buffer *text)
{
    FILE *out = fopencookie(text, "w", (cookie_io_functions_t){ .write = add_to_text });

    if (!out)
        fatal_out_of_memory();
    return out;
}

static bool body_is_current(const struct metrics_pages *pages, const struct snapshot *latest)
{
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (pages->body_selection.tables & TABLE_BIT(table) && latest->sections[table] != pages->shown.sections[table])
            return false;
    return true;
}

/* A source that hangs publishes nothing, so only the time tells that its rows must leave the page. */
static uint64_t next_staleness_ns(const struct snapshot *snapshot, table_set shown)
{
    uint64_t first_ns = NEVER;

    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        for (size_t i = 0; shown & TABLE_BIT(table) && i < section_count(snapshot->sections[table]); i++) {
            const struct row *row = section_row(snapshot->sections[table], i);
            first_ns = row->stale_ns > snapshot->at.now_ns ? MIN(first_ns, row->stale_ns) : first_ns;
        }
    }
    return first_ns;
}

/* Any readers get an error at their next read, and the last of them frees the page. */
static void drop_page(struct page *page)
{
    deflateEnd(&page->deflater);
    free(page->text.items);
    free(page->compressed.items);
    *page = (struct page){ .readers = page->readers, .dropped = true };
    if (!page->readers)
        free(page);
}

static void drop_old_pages(struct metrics_pages *pages)
{
    size_t room = OLD_PAGES_BYTES, total = 0, kept = 0;

    LIST_EACH (page, pages->kept) {
        room = MAX(room, 2 * (*page)->text.count);
        total += (*page)->readers ? (*page)->text.count : 0;
    }
    LIST_EACH (page, pages->kept) {
        if ((*page)->readers && total <= room) {
            pages->kept.items[kept++] = *page;
        } else {
            total -= (*page)->readers ? (*page)->text.count : 0;
            drop_page(*page);
        }
    }
    pages->kept.count = kept;
}

static struct page *write_page(struct metrics_pages *pages, const struct snapshot *latest)
{
    drop_old_pages(pages);
    struct page *page = *LIST_PUSH(pages->kept) = NEW(struct page);
    FILE *out = open_text(&page->text);

    prometheus_write(out, latest, &pages->body_selection);
    fclose(out);
    snapshot_copy(&pages->shown, latest);
    pages->expires_ns = next_staleness_ns(latest, pages->body_selection.tables);
    pages->footer_ns = 0;
    return page;
}

static struct page *choose_page(struct metrics_pages *pages, const struct snapshot *latest)
{
    struct page *page = pages->kept.count ? pages->kept.items[pages->kept.count - 1] : NULL;
    uint64_t now_ns = latest->at.now_ns;

    if (!page || now_ns >= pages->expires_ns)
        return write_page(pages, latest);
    bool is_worth_sharing =
        page->readers && page->text.count >= LARGE_PAGE_BYTES && now_ns < pages->shown.at.now_ns + pages->sharing_ns;
    return is_worth_sharing || body_is_current(pages, latest) ? page : write_page(pages, latest);
}

/* If the body is older than the latest snapshot, the footer gives the ages of the body's rows. */
static void refresh_footer(struct metrics_pages *pages, const struct snapshot *latest)
{
    struct snapshot described = body_is_current(pages, latest) ? *latest : pages->shown;

    if (pages->footer_ns && latest->at.now_ns < pages->footer_ns + FOOTER_LIFETIME)
        return;
    described.at = latest->at;
    pages->footer.count = 0;
    FILE *out = open_text(&pages->footer);
    prometheus_write_tables(out, &described, &pages->footer_selection);
    fclose(out);
    pages->footer_ns = latest->at.now_ns;
}

struct metrics_download *metrics_download_open(struct metrics_pages *pages, const struct snapshot *latest, bool gzip)
{
    struct metrics_download *download = NEW(struct metrics_download);

    *download = (struct metrics_download){ .page = choose_page(pages, latest), .gzip = gzip };
    download->page->readers++;
    refresh_footer(pages, latest);
    byte_buffer_add(&download->footer, pages->footer.items, pages->footer.count);
    return download;
}

size_t metrics_download_size(const struct metrics_download *download)
{
    return download->page->text.count + download->footer.count;
}

static void deflate_into(struct byte_buffer *out, z_stream *deflater, const uint8_t *text, size_t size, int flush)
{
    enum { ROOM = 16 << 10 };

    deflater->next_in = text;
    deflater->avail_in = (uInt)size;
    do {
        deflater->next_out = byte_buffer_room(out, ROOM);
        deflater->avail_out = ROOM;
        deflate(deflater, flush);
        out->count += ROOM - deflater->avail_out;
    } while (!deflater->avail_out);
}

static void compress_beyond(struct page *page, size_t position)
{
    if (!page->deflated_bytes && deflateInit2(&page->deflater, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
                                              GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        fatal_out_of_memory();
    while (page->compressed.count <= position && page->deflated_bytes < page->text.count) {
        size_t size = MIN(GZIP_STEP_BYTES, page->text.count - page->deflated_bytes);
        deflate_into(&page->compressed, &page->deflater, page->text.items + page->deflated_bytes, size, Z_NO_FLUSH);
        page->deflated_bytes += size;
    }
}

/* A copy of the page's compressor takes the footer and ends the stream, so the client gets a single gzip member. */
static void compress_footer(struct metrics_download *download)
{
    struct byte_buffer compressed = { 0 };
    z_stream deflater;

    if (deflateCopy(&deflater, &download->page->deflater) != Z_OK)
        fatal_out_of_memory();
    deflate_into(&compressed, &deflater, download->footer.items, download->footer.count, Z_FINISH);
    deflateEnd(&deflater);
    free(download->footer.items);
    download->footer = compressed;
    download->footer_is_compressed = true;
}

ssize_t metrics_download_read(struct metrics_download *download, size_t position, char *out, size_t room)
{
    struct page *page = download->page;
    const struct byte_buffer *part = download->gzip ? &page->compressed : &page->text;

    if (page->dropped)
        return -1;
    if (download->gzip)
        compress_beyond(page, position);
    if (position >= part->count) {
        if (download->gzip && !download->footer_is_compressed)
            compress_footer(download);
        position -= part->count;
        part = &download->footer;
    }
    if (position >= part->count)
        return 0;
    size_t size = MIN(room, part->count - position);
    memcpy(out, part->items + position, size);
    return (ssize_t)size;
}

void metrics_download_close(struct metrics_download *download)
{
    if (!--download->page->readers && download->page->dropped)
        free(download->page);
    free(download->footer.items);
    free(download);
}
