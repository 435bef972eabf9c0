/* One run of ptop: wires the target, the counters and the collector together, for batch mode or the screen. */
#pragma once

#include <sys/signalfd.h>

#include "src/app/workload.h"
#include "src/file/file_source.h"
#include "src/live/collector.h"

struct session {
	const struct options *options;
	bool is_interactive;
	struct target target;
	struct workload workload;
	struct features features;
	notice_vector notices;
	struct capture capture;
	struct target_exit target_exit;
	struct mailbox mailbox;
	struct schedule schedule;
	struct query query; /* the options', with the sorting event or metric */
	struct collector *collector;
	struct loaded_profile *baseline; /* or NULL */

	/* With -i, these take the place of the target, the capture and the collector. */
	struct loaded_profile *saved;
	struct workers *workers;
	struct file_source *replay;

	int signal_fd; /* the signals that end, suspend or resize; they are blocked in every thread */
};

/* Prepares all, but samples nothing and holds the command. It needs session_deinit whether or not it succeeds. */
MUST_CHECK bool session_init(struct session *session, const struct options *options, bool is_interactive,
                             struct error *error);
void session_deinit(struct session *session);

MUST_CHECK bool session_start(struct session *session, const struct query *query, struct error *error);

/* False if none is waiting. */
bool session_take_signal(const struct session *session, struct signalfd_siginfo *signal);

/* Each runs a prepared session to its end. `status` is ptop's exit status. */
MUST_CHECK bool batch_loop_run(struct session *session, int *status, struct error *error);
MUST_CHECK bool screen_loop_run(struct session *session, struct error *error);

/* --list-events needs no session. */
MUST_CHECK bool list_events_run(const struct options *options, struct error *error);
