/*
 * The folded format: one line "comm;outermost;...;innermost WEIGHT" for each stack, sorted by text. With a baseline,
 * the baseline's weight comes before the snapshot's, as differential flame graphs expect.
 */
#pragma once

#include "src/profile/query/snapshot.h"

void report_write_folded(FILE *out, const struct snapshot *snapshot);
