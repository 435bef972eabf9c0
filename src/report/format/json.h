/*
 * The JSON format: a snapshot as one object on one line. Rows are written one at a time, so that no tree of all rows is
 * ever in memory.
 */
#pragma once

#include "src/profile/query/snapshot.h"

void report_write_json(FILE *out, const struct snapshot *snapshot);
