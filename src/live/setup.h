/* Sets a live run up from the options: checks the target, chooses the events, and opens the counters, disabled. */
#pragma once

#include "src/live/capture.h"
#include "src/live/target_exit.h"

/* It must not move. */
struct live_setup {
	struct target target;
	struct features features;
	struct capture capture;
	struct target_exit target_exit;
	notice_vector notices; /* that hold for the whole run */
};

/* Does all that does not need the command's pid, and sets the query's sort event and order. It needs deinit in any
 * case. */
MUST_CHECK bool live_setup_init(struct live_setup *setup, const struct options *options, struct query *query,
                                struct error *error);

/* Does the rest. `command_pid` is 0 if there is no command. */
MUST_CHECK bool live_setup_attach(struct live_setup *setup, const struct options *options, int32_t command_pid,
                                  struct error *error);

void live_setup_deinit(struct live_setup *setup);
