/*
 * A profile that is read from a file, to be shown or used as a baseline. A profile that ptop saved is restored whole
 * from its archive. For a recording (perf.data) the archive has only the events and facts, and the samples are ingested
 * afterwards.
 */
#pragma once

#include "src/profile/profile.h"

/* It must not move. */
struct loaded_profile {
	struct profile profile;
	struct archive *archive; /* only the facts, events and metrics remain in use */
	struct task_filter filter;
	char *name; /* the file's name */
};

struct load_config {
	const char *name;
	struct workers *workers; /* may be NULL, but then nothing can be annotated */
	const struct search_paths *search;
	bool spans_runs; /* as in struct profile_config */

	/* The remaining members are only for a recording. */
	const struct recorded_symbols *recorded;
	const struct trace_config *trace; /* may be NULL, and is used only while samples are ingested */
	struct code_origin origin;
	size_t memory_budget;
	uint32_t unasked_keys;
};

/* Takes ownership of the archive. */
struct loaded_profile *loaded_profile_create(struct archive *archive, const struct load_config *config);

/* Destroy the workers first. */
void loaded_profile_destroy(struct loaded_profile *loaded);

/* Replaces a baseline's metrics with those of the profile that it is compared with, bound to its own events. */
void loaded_profile_adopt_metrics(struct loaded_profile *loaded, const struct profile_config *other);

static inline bool loaded_profile_is_recording(const struct loaded_profile *loaded)
{
	return loaded->profile.store.config.is_offline;
}
