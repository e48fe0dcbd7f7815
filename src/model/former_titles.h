/* Titles that columns once had. People's commands and configuration files may still name a column by one. */
#pragma once

#include "model/field.h"

/* The present title if it never had another. */
const char *field_former_title(const struct field *field);
