/*
 * The sample filter leaves samples out of the rows, for --comms, --dsos, --symbols, -K and -U. Shares remain relative
 * to all samples.
 */
#pragma once

#include "src/profile/store/slice.h"

struct sample_filter {
	string_vector comms, dsos, symbols; /* an empty list passes everything */
	bool hide_kernel, hide_user;
};

/* Both return true if the filter is NULL. `sym` is the cell's resolved offset. */
bool sample_filter_passes_task(const struct sample_filter *filter, const struct cell_key *cell);
bool sample_filter_passes_code(const struct sample_filter *filter, const struct cell_key *cell,
                               const struct sym_location *sym);
