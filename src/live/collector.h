/* The collector: the one thread that owns the profile. It flushes the readers, closes slices and answers queries. */
#pragma once

#include "src/live/capture.h"
#include "src/live/schedule.h"
#include "src/live/target_exit.h"
#include "src/source/mailbox.h"

/* All of it must outlive the collector, and is the collector's alone once that starts, but for the mailbox. */
struct collector_config {
	struct mailbox *mailbox;
	struct capture *capture;
	struct target_exit *target_exit;
	const notice_vector *notices; /* that hold for the whole run */
	const struct search_paths *search;
	struct loaded_profile *baseline; /* or NULL */
	struct schedule schedule;
	struct query query; /* the first */
	size_t memory_budget;
};

struct collector;

/* The run begins here: time starts, and so does sampling. */
struct collector *collector_start(const struct collector_config *config, struct error *error);

/* Does not wait for workers. */
void collector_destroy(struct collector *collector);
