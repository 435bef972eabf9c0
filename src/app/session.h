/* One run of ptop: opens the source, holds the command, and starts the collector, for batch mode or the screen. */
#pragma once

#include <sys/signalfd.h>

#include "src/app/workload.h"
#include "src/source/collector.h"

struct session {
	const struct options *options;
	bool is_interactive;
	struct source *source;
	struct loaded_profile *baseline; /* or NULL */
	struct workload workload;
	struct mailbox mailbox;
	struct collector *collector;
	int signal_fd; /* the signals that end, suspend or resize; they are blocked in every thread */
};

/* Prepares all, but samples nothing and holds the command. It needs session_deinit whether or not it succeeds. */
MUST_CHECK bool session_init(struct session *session, const struct options *options, bool is_interactive,
                             struct error *error);
void session_deinit(struct session *session);

MUST_CHECK bool session_start(struct session *session, const struct query *query, struct error *error);

/* False if none is waiting. */
bool session_take_signal(const struct session *session, struct signalfd_siginfo *signal);
