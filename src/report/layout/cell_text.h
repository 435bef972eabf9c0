/* What each kind of column says of a row: escaped text to free. */
#pragma once

#include "src/report/layout/columns.h"

char *cell_of_share(const struct layout *layout, const struct column *column, const struct row *row);
char *cell_of_inclusive(const struct layout *layout, const struct column *column, const struct row *row);
char *cell_of_before(const struct layout *layout, const struct column *column, const struct row *row);
char *cell_of_cost(const struct layout *layout, const struct column *column, const struct row *row);
char *cell_of_relative(const struct layout *layout, const struct column *column, const struct row *row);
char *cell_of_delta(const struct layout *layout, const struct column *column, const struct row *row);
char *cell_of_bar(const struct layout *layout, const struct column *column, const struct row *row);
char *cell_of_error(const struct layout *layout, const struct column *column, const struct row *row);
char *cell_of_cpu(const struct layout *layout, const struct column *column, const struct row *row);
char *cell_of_latency(const struct layout *layout, const struct column *column, const struct row *row);
char *cell_of_levels(const struct layout *layout, const struct column *column, const struct row *row);
char *cell_of_mispredicted(const struct layout *layout, const struct column *column, const struct row *row);
char *cell_of_samples(const struct layout *layout, const struct column *column, const struct row *row);
char *cell_of_event(const struct layout *layout, const struct column *column, const struct row *row);
char *cell_of_metric(const struct layout *layout, const struct column *column, const struct row *row);
char *cell_of_trend(const struct layout *layout, const struct column *column, const struct row *row);
char *cell_of_field(const struct layout *layout, const struct column *column, const struct row *row);
