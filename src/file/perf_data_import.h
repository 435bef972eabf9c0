/* Runs a perf.data recording through the model, as the collector does with what the rings give. */
#pragma once

#include "src/profile/loaded_profile.h"

struct perf_data_import_config {
	const char *name;
	struct workers *workers; /* must be destroyed before the profile is */
	const struct search_paths *search;
	size_t memory_budget;
	uint32_t unasked_keys;
	uint64_t interval_ns; /* its slices divide this, or are multiples of it */
	size_t most_slices;
	id_vector parts; /* as recording_open takes them */
};

/* Whether it is a directory, or starts as perf.data does. It takes nothing from the descriptor. */
bool perf_data_import_suits(int fd);

/* Takes over the descriptor. It shows its progress if standard error is a terminal. */
struct loaded_profile *perf_data_import_run(int fd, const struct perf_data_import_config *config, struct error *error);

/* Makes of a recording a profile that needs no workers and has all its lines, to compare others with. */
struct loaded_profile *perf_data_import_settle(struct loaded_profile *recorded, struct workers *workers);
