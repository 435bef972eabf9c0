/* The text format: a snapshot as a plain table, under header lines that start with #. */
#pragma once

#include "src/profile/query/snapshot.h"

void report_write_text(FILE *out, const struct snapshot *snapshot);
