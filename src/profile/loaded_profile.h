/* A profile that has been read from a file. One that was saved answers queries as it did then. */
#pragma once

#include "src/profile/profile.h"

/* It must not move. */
struct loaded_profile {
	struct profile profile;
	struct archive *archive; /* keeps only its facts, events and metrics */
	struct task_filter filter;
	char *name; /* of its file */
};

struct load_config {
	const char *name;
	struct workers *workers; /* without any, it cannot be annotated */
	const struct search_paths *search;

	/* For a recording, whose samples are still to come. */
	const struct recorded_symbols *recorded;
	struct code_origin origin;
	size_t memory_budget;
	uint32_t unasked_keys;
};

/* Takes over the archive. */
struct loaded_profile *loaded_profile_create(struct archive *archive, const struct load_config *config);

/* Destroy the workers first. */
void loaded_profile_destroy(struct loaded_profile *loaded);

/* Gives a baseline the metrics of the profile that it is compared with, on its own events. */
void loaded_profile_adopt_metrics(struct loaded_profile *loaded, const struct profile_config *other);

static inline bool loaded_profile_is_recording(const struct loaded_profile *loaded)
{
	return loaded->profile.store.config.is_offline;
}
