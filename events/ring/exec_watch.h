/*
 * Tells at once when a task forks, execs or maps code. The rings of samples wake their readers only a few times a
 * second, which is too late for something that must be set up before a new program's first samples. So the watch has
 * small rings of its own, which wake for every record. It may miss records, and the sideband records stay the only
 * complete account.
 */
#pragma once

#include "events/probe/features.h"
#include "events/record/record.h"
#include "events/ring/ring.h"

struct watched_ring {
	void *mapping;
	struct ring ring;
};

struct exec_watch {
	int fd; /* polls readable when there are records; -1 if the watch is closed */
	struct record_layout layout;
	VECTOR(struct watched_ring) rings;
	id_vector event_fds;
};

/*
 * Watches these tasks and all that they start or, if `tids` is NULL, all tasks. What the limits on descriptors and on
 * locked memory do not allow is left out.
 */
void exec_watch_open(struct exec_watch *watch, const struct features *features, const id_vector *cpus,
                     const id_vector *tids);
void exec_watch_close(struct exec_watch *watch);

/* Consumes the records that have come. Returns whether `is_wanted` was true for any. */
bool exec_watch_take(struct exec_watch *watch, bool (*is_wanted)(void *context, const struct sideband_record *record),
                     void *context);
