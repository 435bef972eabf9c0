/* Takes the collector's place for a profile from a file: the one thread that owns it, and answers queries. */
#pragma once

#include "src/mailbox.h"
#include "src/options.h"
#include "src/profile/saved.h"

/* Fails if the rows are of data or branches, and it has none. */
MUST_CHECK bool replay_check_keys(const struct saved *saved, const struct query *query, struct error *error);

/* Adds the metrics that the user has defined or asked for to those that were saved, and binds them all. */
MUST_CHECK bool replay_choose_metrics(struct saved *saved, const struct options *options, struct error *error);

struct replay;

/* All of it must outlive the replay, and is the replay's alone from now on, but for the mailbox. */
struct replay_config {
	struct mailbox *mailbox;
	struct workers *workers;
	struct saved *saved;
	const struct pmus *pmus;
	struct query query; /* the first */
	bool is_live;
};

struct replay *replay_start(const struct replay_config *config, struct error *error);
void replay_destroy(struct replay *replay);
