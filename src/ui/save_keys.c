#include "ui/save_keys.h"

#include "base/thread.h"
#include "export/json_write.h"
#include "export/output_file.h"
#include "recording/live_rewind.h"

#include <ctype.h>
#include <errno.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

enum { NAME_SIZE = 160, MAX_NAME_TRIES = 100 };
#define QUIT_PATIENCE (1500 * MILLISECOND)

static struct {
    pthread_mutex_t lock; /* held while a file is written, so that quitting waits for that */
    pthread_cond_t done;
    struct sample_stream *stream;
    struct demand demand;
    atomic_bool pending, reportable;
    int fd, error;
    char name[NAME_SIZE];
} saving = { .lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1 };

static const char *file_name(char *out, const struct snapshot *snapshot, unsigned attempt, const char *extension)
{
    char host[64], time[32], suffix[16];
    struct tm parts;

    /* The host's name may come from a file or another machine. */
    for (char *letter = FORMAT(host, "%s", snapshot->host ? snapshot->host : "host"); *letter; letter++)
        *letter = (char)(isascii(*letter) && isalnum(*letter) ? *letter : '-');
    strftime(time, sizeof(time), "%Y%m%d-%H%M%S",
             localtime_r(&(time_t){ (time_t)(snapshot->wall_ns / SECOND) }, &parts));
    return format_into(out, NAME_SIZE, "rdmatop-%s-%s%s.%s", host, time,
                       attempt ? FORMAT(suffix, "-%u", attempt + 1) : "", extension);
}

/* Writes the selection as JSON, or else the text. Returns 0 or a negative errno. */
static int write_new_file(char name[NAME_SIZE], const struct snapshot *snapshot, const char *extension,
                          const struct selection *selection, const char *text)
{
    struct output output;
    int error = -EEXIST;

    for (unsigned attempt = 0; error == -EEXIST && attempt < MAX_NAME_TRIES; attempt++) {
        error = output_prepare(&output, file_name(name, snapshot, attempt, extension), true);
        error = error ? error : output_begin(&output);
        if (error)
            continue;
        if (selection)
            json_write(output.stream, snapshot, selection);
        else
            fputs(text, output.stream);
        error = output_end(&output);
        output_close(&output);
    }
    return error;
}

void saving_text(struct ui *ui, const char *text, const char *extension)
{
    char name[NAME_SIZE];
    int error = write_new_file(name, &ui->snapshot, extension, NULL, text);

    if (error)
        ui_say(ui, ROLE_CRITICAL, "Cannot write a file in this folder: %s", output_error_text(error));
    else
        ui_say(ui, ROLE_GOOD, "Wrote %s", name);
}

/* With the lock held. */
static void write_snapshot(const struct snapshot *snapshot)
{
    struct selection selection = { .tables = (saving.demand.live | TABLE(SOURCES)) & ~tables_flagged(TABLE_INTERNAL) };

    saving.error = write_new_file(saving.name, snapshot, "json", &selection, NULL);
    saving.reportable = true;
    saving.pending = false;
    pthread_cond_signal(&saving.done);
    eventfd_write(saving.fd, 1);
}

static void *sample_and_write(void *unused)
{
    struct snapshot snapshot = { 0 };

    saving.stream->next(saving.stream, &saving.demand, false, &snapshot);
    pthread_mutex_lock(&saving.lock);
    if (saving.pending)
        write_snapshot(&snapshot);
    pthread_mutex_unlock(&saving.lock);
    snapshot_release(&snapshot);
    return NULL;
}

/* Not what the screen holds: a baseline or an average must not pass for the counters themselves. */
static void write_latest(struct feed *feed)
{
    struct snapshot snapshot = { 0 };

    feed->latest(feed, &snapshot);
    write_snapshot(&snapshot);
    snapshot_release(&snapshot);
}

void saving_snapshot(struct ui *ui, int key)
{
    bool is_now = ui->input.live && (!ui->input.timeline || ui->timeline.live);
    pthread_t thread;

    if (saving.pending) {
        ui_say(ui, ROLE_TEXT, "Still collecting the last snapshot");
        return;
    }
    pthread_mutex_lock(&saving.lock);
    if (saving.fd < 0) {
        saving.fd = ui->wake_fd;
        thread_condition_init(&saving.done);
    }
    saving.demand =
        (struct demand){ .live = tables_flagged(TABLE_DEFAULT) & ~(ui->sweeping ? 0 : tables_flagged(TABLE_FABRIC)) };
    saving.demand.live |= is_now ? ui->demand.live : ~(table_set)0;
    saving.pending = true;
    if (is_now) {
        saving.stream = live_host_stream(ui->input.live);
        thread_start(&thread, sample_and_write, NULL);
        pthread_detach(thread);
        ui_say(ui, ROLE_TEXT, "Collecting a complete snapshot...");
    } else {
        write_latest(ui->input.feed);
    }
    pthread_mutex_unlock(&saving.lock);
}

void saving_toggle_recording(struct ui *ui, int key)
{
    struct rewind_recording recording;
    char name[NAME_SIZE], error[ERROR_SIZE];
    unsigned attempt = 0;

    if (!ui->rewind) {
        ui_say(ui, ROLE_CRITICAL, "Cannot record: only this host, live, can be recorded");
        return;
    }
    live_rewind_record_state(ui->rewind, &recording);
    if (recording.active) {
        live_rewind_record_stop(ui->rewind);
        ui_say(ui, ROLE_GOOD, "Recording stopped after %ju samples", (uintmax_t)recording.samples);
        return;
    }
    while (attempt < MAX_NAME_TRIES && access(file_name(name, &ui->snapshot, attempt, "rec"), F_OK) == 0)
        attempt++;
    if (live_rewind_record_start(ui->rewind, name, error))
        ui_say(ui, ROLE_GOOD, "Recording to %s", name);
    else
        ui_say(ui, ROLE_CRITICAL, "Cannot record: %s", error);
}

void saving_report(struct ui *ui)
{
    if (!atomic_exchange(&saving.reportable, false))
        return;
    if (saving.error)
        ui_say(ui, ROLE_CRITICAL, "Cannot write a snapshot in this folder: %s", output_error_text(saving.error));
    else
        ui_say(ui, ROLE_GOOD, "Wrote %s", saving.name);
}

void saving_finish(struct ui *ui)
{
    if (ui->rewind)
        live_rewind_record_stop(ui->rewind);
    pthread_mutex_lock(&saving.lock);
    if (saving.pending)
        thread_wait(&saving.done, &saving.lock, 0, QUIT_PATIENCE);
    if (saving.pending)
        write_latest(ui->input.feed);
    pthread_mutex_unlock(&saving.lock);
}
