/* The scanner runs scans of /proc on workers, and returns the results in time order. Only the collector calls it. */
#pragma once

#include "src/base/workers.h"
#include "src/profile/tasks/proc_scan.h"

/* A zeroed scanner is ready once `workers` is set. It must not move, and must outlive the workers. */
struct scanner {
	struct workers *workers;
	VECTOR(struct scan_request) background;
	bool background_is_busy;
	VECTOR(struct scan) done; /* sorted by the time at which they ended, latest first */
};

void scanner_deinit(struct scanner *scanner);

/* Starts an urgent scan, for a process whose samples are parked. */
void scanner_ask(struct scanner *scanner, const struct scan_request *request);

/* Starts several urgent scans as one job. */
void scanner_ask_all(struct scanner *scanner, const struct scan_request *requests, size_t count);

/* Queues a background scan. Background scans use one worker at a time, and the newest request goes first. */
void scanner_ask_later(struct scanner *scanner, const struct scan_request *request);

/* Moves the earliest scan that ended by `ended_by_ns` into `scan`. Returns false if there is none. */
bool scanner_take(struct scanner *scanner, uint64_t ended_by_ns, struct scan *scan);
