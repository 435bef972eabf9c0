/* Sets up a live run from the options: checks the target, chooses the events, and opens the counters, disabled. */
#pragma once

#include "src/live/capture.h"
#include "src/live/target_exit.h"

/* A setup must not move, because its members point to each other. */
struct live_setup {
	struct target target;
	struct features features;
	struct capture capture;
	struct target_exit target_exit;
	notice_vector notices; /* notices that apply to the whole run */
};

/*
 * Does the setup that needs no command pid, and sets the query's sort event and order. Call live_setup_deinit whether
 * or not this succeeds.
 */
MUST_CHECK bool live_setup_init(struct live_setup *setup, const struct options *options, struct query *query,
                                struct error *error);

/* Opens the counters on the target. `command_pid` is 0 if there is no command. */
MUST_CHECK bool live_setup_attach(struct live_setup *setup, const struct options *options, int32_t command_pid,
                                  struct error *error);

void live_setup_deinit(struct live_setup *setup);
