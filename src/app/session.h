/*
 * A session is one run of ptop, in batch or interactive mode. It opens the source, forks the command, and starts the
 * collector.
 */
#pragma once

#include <sys/signalfd.h>

#include "src/app/workload.h"
#include "src/source/collector.h"

struct session {
	const struct options *options;
	bool is_interactive;
	struct source *source;
	struct loaded_profile *baseline; /* NULL without --baseline */
	struct workload workload;
	struct mailbox mailbox;
	struct collector *collector;
	int signal_fd; /* receives the signals that end, suspend or resize, which every thread blocks */
};

/*
 * Prepares the run, but samples nothing and keeps the command waiting before its exec. Call session_deinit whether or
 * not this succeeds.
 */
MUST_CHECK bool session_init(struct session *session, const struct options *options, bool is_interactive,
                             struct error *error);
void session_deinit(struct session *session);

/* Starts the collector with its first query, and lets the command exec. */
MUST_CHECK bool session_start(struct session *session, const struct query *query, struct error *error);

/* Reads a pending signal. Returns false if there is none. */
bool session_take_signal(const struct session *session, struct signalfd_siginfo *signal);
