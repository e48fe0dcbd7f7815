/* What surrounds every view: the header, tabs and breadcrumbs above; the status line and keys below. */
#pragma once

#include "ui/ui.h"

/* Lays out the whole screen, without sending it. */
void frame_compose(struct ui *ui);
void frame_draw(struct ui *ui);

const struct source_row *source_named(const struct snapshot *snapshot, const char *name);
/* The first finding that is in force, which is the worst; NULL if there is none. */
const struct finding_row *top_finding(const struct snapshot *snapshot);
enum role severity_role(unsigned severity);
/* A mark that tells severities apart without colour. */
const char *severity_mark(unsigned severity);
