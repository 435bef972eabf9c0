/*
 * The text of a table cell, with one function for each kind of column. Each returns escaped text that the caller frees.
 * The table of kinds in column_kinds.c refers to these functions.
 */
#pragma once

#include "src/profile/query/snapshot.h"
#include "src/report/layout/column.h"
#include "src/report/layout/glyphs.h"

struct table_cell {
	const struct snapshot *snapshot;
	const struct glyphs *glyphs;
	const struct column *column;
	const struct row *row;
};

char *cell_of_share(const struct table_cell *cell);
char *cell_of_inclusive(const struct table_cell *cell);
char *cell_of_before(const struct table_cell *cell);
char *cell_of_cost(const struct table_cell *cell);
char *cell_of_relative(const struct table_cell *cell);
char *cell_of_delta(const struct table_cell *cell);
char *cell_of_bar(const struct table_cell *cell);
char *cell_of_error(const struct table_cell *cell);
char *cell_of_cpu(const struct table_cell *cell);
char *cell_of_wait(const struct table_cell *cell);
char *cell_of_timing(const struct table_cell *cell);
char *cell_of_states(const struct table_cell *cell);
char *cell_of_latency(const struct table_cell *cell);
char *cell_of_levels(const struct table_cell *cell);
char *cell_of_mispredicted(const struct table_cell *cell);
char *cell_of_samples(const struct table_cell *cell);
char *cell_of_event(const struct table_cell *cell);
char *cell_of_metric(const struct table_cell *cell);
char *cell_of_topdown(const struct table_cell *cell);
char *cell_of_bottleneck(const struct table_cell *cell);
char *cell_of_trend(const struct table_cell *cell);
char *cell_of_field(const struct table_cell *cell);
