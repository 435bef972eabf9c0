/* The CSV format: snapshots as comma-separated values, under one header row. */
#pragma once

#include "src/profile/query/snapshot.h"

/* Writes the header row too for the first snapshot of a run, whose query has the serial number 0. */
void report_write_csv(FILE *out, const struct snapshot *snapshot);
