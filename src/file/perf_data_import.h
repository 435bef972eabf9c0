/* Imports a perf.data recording. Its records go through the same ingest as the records of a live run. */
#pragma once

#include "src/profile/loaded_profile.h"

struct perf_data_import_config {
	const char *name;
	struct workers *workers; /* must be destroyed before the profile is */
	const struct search_paths *search;
	size_t memory_budget;
	uint32_t unasked_keys;
	uint64_t interval_ns; /* the slice length is a fraction or a multiple of this */
	size_t max_slices;
	id_vector parts; /* the descriptors of a split recording's parts, as for recording_open */
};

/* Returns whether `fd` is a directory or starts with the perf.data magic. It consumes no input, even from a pipe. */
bool perf_data_import_accepts(int fd);

/* Takes ownership of `fd`. Shows progress if standard error is a terminal. Returns NULL on failure. */
struct loaded_profile *perf_data_import_run(int fd, const struct perf_data_import_config *config, struct error *error);

/* Returns a copy of an imported recording that has all its source lines and needs no workers, for use as a baseline. */
struct loaded_profile *perf_data_import_to_baseline(struct loaded_profile *recorded, struct workers *workers);
