/* Pausing, rewinding and replaying. */
#include "model/time_parse.h"
#include "ui/keys.h"
#include "ui/save_keys.h"

enum { SAMPLES_A_LEAP = 30 };

static bool has_timeline(const struct ui *ui)
{
    return ui->input.timeline;
}

static bool is_in_the_past(const struct ui *ui)
{
    return has_timeline(ui) && !ui->timeline.live;
}

static bool can_record(const struct ui *ui)
{
    return has_timeline(ui) && !ui->input.replay;
}

/* From a pause of a live feed, people expect the present back. Playing on from there has its own key. */
static void pause_or_resume(struct ui *ui, int key)
{
    if (!has_timeline(ui))
        ui->paused = !ui->paused;
    else if (ui->paused && !ui->input.replay && key == ' ')
        timeline_go_live(ui->input.timeline);
    else
        timeline_pause(ui->input.timeline, !ui->paused);
}

static void step(struct ui *ui, int key)
{
    timeline_step(ui->input.timeline, key == ',' ? -1 : key == '.' ? 1 : key == '<' ? -SAMPLES_A_LEAP : SAMPLES_A_LEAP);
}

static void leap(struct ui *ui, int key)
{
    time_bar_leap(ui, key == ']');
}

static void change_speed(struct ui *ui, int key)
{
    timeline_set_speed(ui->input.timeline, ui->timeline.speed * (key == '}' ? 2 : 0.5));
}

static void go_live(struct ui *ui, int key)
{
    timeline_go_live(ui->input.timeline);
}

static void take_time(struct ui *ui, bool done)
{
    const struct timeline_state *state = &ui->timeline;
    uint64_t wall_ns;

    *ui->prompt.problem = '\0';
    if (done && time_parse_within(ui->prompt.text, state->first_ns, state->last_ns, &wall_ns))
        timeline_seek(ui->input.timeline, wall_ns);
    else if (done)
        FORMAT(ui->prompt.problem, "try " TIME_EXAMPLES);
}

static void ask_time(struct ui *ui, int key)
{
    ui_ask(ui, "Go to time", "", take_time);
}

const struct binding time_bindings[] = {
    { { ' ' }, "Space", "Pause", "Pause, or go on", pause_or_resume, NULL },
    { { ',', '.' }, ", .", "Step", "Step back or forward by one sample", step, has_timeline },
    { { '<', '>' }, "< >", NULL, "Step by 30 samples", step, has_timeline },
    { { '[', ']' }, "[ ]", "Event", "Go to the previous or next episode or event", leap, has_timeline },
    { { '@' }, "@", NULL, "Go to a time", ask_time, has_timeline },
    { { 'p' }, "p", NULL, "Play from here, or stop", pause_or_resume, is_in_the_past },
    { { '{', '}' }, "{ }", NULL, "Play slower or faster", change_speed, is_in_the_past },
    { { 'L' }, "L", NULL, "Go to the present, or the end", go_live, is_in_the_past },
    { { 'R' }, "R", NULL, "Start or stop recording to a new file here", saving_toggle_recording, can_record },
    { .name = NULL },
};
