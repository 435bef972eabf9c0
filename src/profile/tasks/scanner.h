/* Runs scans on workers, and gives them back in time order. The collector makes all calls. */
#pragma once

#include "src/base/workers.h"
#include "src/profile/tasks/proc_scan.h"

/* A zeroed one with its workers set is ready. It must not move, and must outlive the workers. */
struct scanner {
	struct workers *workers;
	VECTOR(struct scan_request) backlog;
	bool working_on_backlog;
	VECTOR(struct scan) done; /* the latest first */
};

void scanner_deinit(struct scanner *scanner);

/* For a process that samples are waiting for. */
void scanner_ask(struct scanner *scanner, const struct scan_request *request);

/* For one that may be sampled some time. These take one worker between them, the last asked for first. */
void scanner_ask_later(struct scanner *scanner, const struct scan_request *request);

/* Hands over the earliest scan that ended by this time, if there is one. */
bool scanner_take(struct scanner *scanner, uint64_t ended_by_ns, struct scan *scan);
