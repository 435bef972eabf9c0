/* A profile that has been read from a file. One that was saved answers queries as it did then. */
#pragma once

#include "src/profile/archive/archive.h"
#include "src/profile/profile.h"

/* It must not move. */
struct loaded_profile {
	struct profile profile;
	struct archive *archive; /* keeps only its facts, events and metrics */
	struct task_filter filter;
	char *name; /* of its file */
};

/* Takes over the archive. Without workers it cannot be annotated. */
struct loaded_profile *loaded_profile_create(struct archive *archive, const char *name, struct workers *workers,
                                             const struct search_paths *search);

/* Destroy the workers first. */
void loaded_profile_destroy(struct loaded_profile *saved);

static inline uint64_t loaded_profile_from_ns(const struct loaded_profile *saved)
{
	return saved->profile.timeline.slices.count ? saved->profile.timeline.slices.items->from_ns : 0;
}

static inline bool loaded_profile_is_recording(const struct loaded_profile *saved)
{
	return profile_is_recorded(&saved->profile);
}
