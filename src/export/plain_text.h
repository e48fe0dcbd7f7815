/* Writes a snapshot as aligned tables for people to read. */
#pragma once

#include "export/table_selection.h"

#include <stdio.h>

/* The caller checks the FILE for errors. */
void plain_text_write(FILE *out, const struct snapshot *snapshot, const struct selection *selection);
/* Writes the section's rows that `order` lists, under the table's name. */
void plain_text_write_table(FILE *out, const struct section *section, const row_order *order, const struct moment *at,
                            const struct selection *selection);
/* Writes "Label:" and beside it the text, wrapped at 120 columns. Nothing for NULL or empty text. */
void plain_text_write_labelled(FILE *out, const char *label, const char *text);
