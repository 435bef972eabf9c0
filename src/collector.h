/* The collector: the one thread that owns the profile. It flushes the readers, closes slices and answers queries. */
#pragma once

#include "src/mailbox.h"
#include "src/rig.h"
#include "src/schedule.h"
#include "src/watch.h"

/* All of it must outlive the collector, and is the collector's alone once that starts, but for the mailbox. */
struct collector_config {
	struct mailbox *mailbox;
	struct rig *rig;
	struct watch *watch;
	const notice_vector *notices; /* that hold for the whole run */
	const struct search_paths *search;
	struct saved *baseline; /* or NULL */
	struct schedule schedule;
	struct query query; /* the first */
	size_t memory_budget;
};

struct collector;

/* The run begins here: time starts, and so does sampling. */
struct collector *collector_start(const struct collector_config *config, struct error *error);

/* Does not wait for workers. */
void collector_destroy(struct collector *collector);
