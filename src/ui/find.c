/* The Find prompt: it offers matches as one types, and jumps to the chosen one. */
#include "ui/find_matches.h"
#include "ui/keys.h"
#include "ui/widgets/box.h"

#define EXAMPLES "leaf-08/8, lid 232, qp 8193, rqpn 77, pid 4120, a job, a GUID, a GID or an IP address"

static void jump(struct ui *ui, const struct match *match)
{
    bool is_in_fabric = match->kind == MATCH_NODE || match->kind == MATCH_CABLE;

    ui_switch_tab(ui, is_in_fabric                                               ? TAB_FABRIC
                      : match->kind == MATCH_JOB || match->kind == MATCH_PROCESS ? TAB_PROCESSES
                                                                                 : TAB_OVERVIEW);
    switch (match->kind) {
    case MATCH_HOST:
        open_host(ui, match->identity);
        break;
    case MATCH_DEVICE:
        open_device(ui, match->scope.device);
        break;
    case MATCH_PORT:
        open_port(ui, match->scope.device, match->scope.port);
        break;
    case MATCH_JOB:
    case MATCH_PROCESS:
        open_process(ui, match->scope);
        break;
    case MATCH_NODE:
        open_node(ui, match->scope.guid, match->name, 0);
        break;
    case MATCH_CABLE:
        open_link(
            ui, &(struct fabric_port_row){ .node = match->name, .guid = match->scope.guid, .port = match->scope.port });
        break;
    case MATCH_QP:
        open_device(ui, match->scope.device);
        open_objects(ui, match->scope, RESOURCE_QP);
        list_follow(&ui_page(ui)->list, match->identity);
        break;
    }
}

static void take_text(struct ui *ui, bool done)
{
    struct prompt *prompt = &ui->prompt;
    /* Typing clears the question, so one that is still there has been read and answered. */
    bool has_chosen = prompt->choice || *prompt->problem;
    struct matches matches;

    *prompt->problem = '\0';
    if (!done || !*prompt->text)
        return;
    find_matches(ui, prompt->text, &matches);
    if (!matches.count)
        FORMAT(prompt->problem, "%s",
               ui->sweeping ? "not found" : "not on this host; for nodes, start the sweep in the Fabric view");
    else if (matches.is_ambiguous && !has_chosen)
        FORMAT(prompt->problem, "which one? Choose with Up and Down, then Enter");
    else
        jump(ui, &matches.each[MIN(prompt->choice, matches.count - 1)]);
}

static void draw_matches(struct ui *ui, struct rect area)
{
    enum { WIDTH = 80, KIND_WIDTH = 9 };
    static const char *const kind_names[] = {
        [MATCH_HOST] = "host",       [MATCH_DEVICE] = "adapter", [MATCH_PORT] = "port",   [MATCH_JOB] = "job",
        [MATCH_PROCESS] = "process", [MATCH_NODE] = "node",      [MATCH_CABLE] = "cable", [MATCH_QP] = "QP",
    };
    struct matches matches;

    area = rect_take_left(&area, WIDTH);
    if (!*ui->prompt.text) {
        struct box box = box_draw_over(rect_take_bottom(&area, 4), "For example");
        pen_paragraph(&box.inside, ROLE_DIM, EXAMPLES);
        return;
    }
    find_matches(ui, ui->prompt.text, &matches);
    if (!matches.count)
        return;
    ui->prompt.choice = MIN(ui->prompt.choice, matches.count - 1);
    struct box box = box_draw_over(rect_take_bottom(&area, matches.count + 2), "Matches");
    int top = MAX(ui->prompt.choice + 1 - box.inside.height, 0);
    if (matches.has_more)
        pen_at_end(&box.bottom, ROLE_DIM, " there are more; keep typing ");
    for (int i = top; i < matches.count; i++) {
        struct pen pen = pen_at(box.inside, i - top);
        pen.selected = i == ui->prompt.choice;
        pen_left(&pen, ROLE_DIM, kind_names[matches.each[i].kind], KIND_WIDTH);
        pen_left(&pen, ROLE_TEXT, matches.each[i].description, pen_room(&pen));
    }
}

void search_start(struct ui *ui, int key)
{
    ui_ask(ui, "Find", "", take_text);
    ui->prompt.draw = draw_matches;
    ui->prompt.tables = TABLE(GIDS);
}
