/* Converts the samples of a pprof file to an archive's task labels, stacks and cells. */
#pragma once

#include "src/file/pprof/import.h"

/* Where an event's figures are among the values of a pprof sample. */
struct value_indexes {
	int32_t total;
	int32_t samples; /* -1 if the file has no sample counts for the event */
};

/*
 * `locations` comes from import_code, and `values` has one element for each event of the archive. Negative values are
 * skipped, and `negative_events` is set to the mask of the events that have any. Fails if a limit is exceeded; damage
 * is recorded in the import instead.
 */
MUST_CHECK bool import_samples(struct import *import, const struct map *locations, const struct value_indexes *values,
                               uint64_t *negative_events, struct error *error);
