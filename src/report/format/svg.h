/*
 * The SVG format: a flame graph in one file. The picture is complete without the embedded script, which adds zoom and
 * search.
 */
#pragma once

#include "src/profile/query/snapshot.h"

void report_write_svg(FILE *out, const struct snapshot *snapshot);
