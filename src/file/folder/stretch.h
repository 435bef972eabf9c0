/* Loads a stretch of time from the files of an index, as one profile. */
#pragma once

#include "src/file/folder/index.h"
#include "src/profile/loaded_profile.h"

struct stretch_request {
	struct span window; /* on CLOCK_REALTIME, as is `origin_ns` */
	uint64_t origin_ns; /* where the profile's run time starts */
	size_t memory_budget;
	bool is_exact; /* the edges of a long stretch are worth the time that it takes to read finer files */
	struct load_config load;
};

/* Returns a hash of what stretch_load would read now. */
uint64_t stretch_digest(const struct folder_index *index, const struct stretch_request *request);

/*
 * The profile's slices cover the window, and more where it begins or ends within a slice. It has the index's events
 * and metrics, and notices about gaps and damaged files.
 */
struct loaded_profile *stretch_load(struct folder_index *index, const struct stretch_request *request);
