#include "ui/views/problems_pane.h"

#include "ui/snapshot_status.h"

enum { MARK_WIDTH = 3, LINES_FOR_EVIDENCE = 4 };

void problems_pane_draw(struct ui *ui, struct rect area)
{
    struct box box = box_draw(area, "Health");
    int left = 0;

    ui_add_hotspot(ui, (struct hotspot){ .area = area, .key = '1' + TAB_HEALTH });
    SECTION_EACH (const struct finding_row, finding, UI_ROWS(ui, FINDINGS))
        left += !finding->silenced;
    if (!left)
        notice_draw_empty(ui, box.inside, TABLE_FINDINGS, "Nothing wrong found");
    struct rect margin = rect_take_left(&box.inside, MARK_WIDTH);
    SECTION_EACH (const struct finding_row, finding, UI_ROWS(ui, FINDINGS)) {
        if (finding->silenced || box.inside.height <= 0)
            continue;
        struct pen mark = pen_at(margin, box.inside.y - margin.y);
        pen_text(&mark, severity_role(finding->severity), severity_mark(finding->severity));
        pen_paragraph(&box.inside, finding->severity > SEVERITY_INFO ? ROLE_TEXT : ROLE_DIM, finding->message);
        if (box.inside.height >= LINES_FOR_EVIDENCE + left - 1) {
            pen_paragraph(&box.inside, ROLE_DIM, finding->evidence);
            pen_paragraph(&box.inside, ROLE_DIM, finding->advice);
            rect_take_top(&box.inside, 1);
        }
        left--;
    }
    if (left)
        pen_at_end(&box.bottom, ROLE_DIM, " %d more ", left);
}
