/* Takes the collector's place for a profile from a file: the one thread that owns it, and answers queries. */
#pragma once

#include "src/cli/options.h"
#include "src/profile/archive/load.h"
#include "src/source/mailbox.h"

/* Fails if the rows are of data or branches, and it has none. */
MUST_CHECK bool file_source_check_keys(const struct loaded_profile *saved, const struct query *query,
                                       struct error *error);

/* Adds the metrics that the user has defined or asked for to those that were saved, and binds them all. */
MUST_CHECK bool file_source_choose_metrics(struct loaded_profile *saved, const struct options *options,
                                           struct error *error);

struct file_source;

/* All of it must outlive the replay, and is the replay's alone from now on, but for the mailbox. */
struct file_source_config {
	struct mailbox *mailbox;
	struct workers *workers;
	struct loaded_profile *saved;
	const struct pmus *pmus;
	struct query query; /* the first */
	bool is_interactive;
};

struct file_source *file_source_start(const struct file_source_config *config, struct error *error);
void file_source_destroy(struct file_source *replay);
