/* What the sources of files and of folders share. In both, source.profile is that of a struct loaded_profile. */
#pragma once

#include "src/profile/loaded_profile.h"
#include "src/source/source.h"

static inline struct loaded_profile *loaded_source_profile(const struct source *source)
{
	_Static_assert(!offsetof(struct loaded_profile, profile), "the profile comes first");
	return (struct loaded_profile *)source->profile;
}

/* Narrows the times of day that a profile covers to --from and --to. Fails if nothing is left. */
MUST_CHECK bool loaded_source_find_range(const struct options *options, const char *name, struct span covered,
                                         struct span *range, struct error *error);

/* Sets where the source begins, its interval, and the screen's first window. `range` is in run time. */
void loaded_source_set_range(struct source *source, struct span range, uint64_t own_interval_ns);

/* Completes the source's query, and checks that the profile has what the options ask for. */
MUST_CHECK bool loaded_source_apply_options(struct source *source, struct error *error);

/* Adds the metrics that the user has defined or requested to the file's own, and binds all of them to its events. */
MUST_CHECK bool loaded_source_choose_metrics(struct loaded_profile *loaded, const struct options *options,
                                             struct error *error);

/* Operations of struct source_ops. `end_ns` is where the last snapshot of batch mode ends. */
bool loaded_source_edit(struct source *source, const struct edit *edit, struct error *error);
struct choices *loaded_source_list_choices(struct source *source);
bool loaded_source_advance(struct source *source, const struct query *query, bool jobs_have_finished);
void loaded_source_describe(struct source *source, struct snapshot *snapshot, uint64_t end_ns);
void loaded_source_wait(struct source *source, uint64_t deadline_ns);
