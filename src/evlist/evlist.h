/*
 * What a run measures: the events that were asked for, those that its metrics need, and their companions, all probed
 * and put into groups. It opens nothing for good. One thread at a time uses it, as it uses libpfm4.
 */
#pragma once

#include "events/probe/features.h"
#include "src/base/notice.h"
#include "src/profile/metrics/metrics.h"

struct evlist_config {
	const struct pmus *pmus; /* these two must outlive the evlist */
	const struct features *features;
	struct rate rate; /* for events without their own */
	bool companions;  /* and metrics that appear by themselves */
	struct call_graph stacks;
	bool off_cpu;           /* is added to the events */
	bool addresses;         /* of data */
	uint64_t branch_filter; /* 0 for no branches */
	bool samples_idle;      /* the target has the interrupts that idle CPUs serve */
};

struct evlist {
	struct evlist_config config;
	event_vector events;
	metric_vector metrics;
	uint32_t next_id, braces;
};

/*
 * With no events it takes the defaults. An event that was asked for is never replaced: it opens, or this fails.
 * It needs evlist_deinit whether or not it succeeds.
 */
MUST_CHECK bool evlist_init(struct evlist *evlist, const struct evlist_config *config, const event_vector *events,
                            const metric_vector *metrics, notice_vector *notices, struct error *error);
void evlist_deinit(struct evlist *evlist);

/* The steps that an evlist is built in. Each event is given its rate and id, and is probed. */
MUST_CHECK bool evlist_add_asked(struct evlist *evlist, const event_vector *events, struct error *error);
MUST_CHECK bool evlist_add_named(struct evlist *evlist, const char *text, enum event_role role, struct error *error);

/* For one that needs no probing. */
MUST_CHECK bool evlist_add_probed(struct evlist *evlist, struct event event, struct error *error);

/* Passes over one that does not open, or only counts and so would fill no column. */
void evlist_add_if_sampled(struct evlist *evlist, const char *text, enum event_role role);

/* Has an event sampled with stacks. They are turned on if they are not. */
void evlist_add_stacks(struct evlist *evlist, uint32_t id);

/* The last step: binds the metrics and arranges the groups. */
MUST_CHECK bool evlist_settle(struct evlist *evlist, struct error *error);

/* Keeps the frequencies below the kernel's limit as it is now. Returns whether that has changed any. */
bool evlist_lower_rates(struct evlist *evlist);
