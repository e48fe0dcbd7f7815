/* The keys that write files: a JSON snapshot, a recording and a ticket. None ever overwrites one. */
#pragma once

#include "ui/ui.h"

void saving_snapshot(struct ui *ui, int key);
void saving_toggle_recording(struct ui *ui, int key);
/* Writes text to a new file whose name ends in `extension`, and says how that went. */
void saving_text(struct ui *ui, const char *text, const char *extension);

void saving_report(struct ui *ui);
/* On quitting: a snapshot that is still waiting for its sample is written with what there is. */
void saving_finish(struct ui *ui);
