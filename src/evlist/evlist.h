/*
 * An evlist is what a run measures: the events that were asked for, the companion events that ptop adds, and the
 * metrics over them. Every event is probed as it is added, but no counter stays open. build.h makes the first evlist of
 * a run, and edit.h changed copies. Only one thread at a time may use any evlist, because of libpfm4.
 */
#pragma once

#include "events/probe/features.h"
#include "src/profile/metrics/metrics.h"

struct evlist_config {
	const struct pmus *pmus;         /* must outlive the evlist */
	const struct features *features; /* must outlive the evlist */
	struct rate rate;                /* -F or -c, for events without a rate of their own */
	bool companions;                 /* add companion events, and show metrics that were not asked for */
	struct call_graph stacks;
	uint32_t computed;      /* the events to add, as a mask of enum computed_event */
	bool addresses;         /* sample data addresses */
	uint64_t branch_filter; /* 0 for no branches */
	bool samples_idle;      /* the target includes the interrupts that idle CPUs serve */
	bool runtimes;          /* show the functions that interpreters run */
	bool copies_tops;       /* as in struct event */
	size_t cpu_count;       /* how many CPUs are sampled */
	uint32_t topdown_level; /* 0 for no top-down analysis */
	bool targets_tasks;     /* the target is some threads, wherever they run */
};

struct evlist {
	struct evlist_config config;
	event_vector events;
	struct event tracer; /* writes the hardware trace that the traced events come from; zeroed for none */
	metric_vector metrics;
	uint32_t next_id;
	uint32_t braces; /* the offset that keeps the {group} numbers of separately parsed lists distinct */
};

/* Returns the frequency of events for which the user has set none. */
uint64_t evlist_default_frequency(size_t cpu_count);

/* Starts an evlist with a copy of the metrics and no events. */
void evlist_init_empty(struct evlist *evlist, const struct evlist_config *config, const metric_vector *metrics);
void evlist_copy(const struct evlist *evlist, struct evlist *to);
void evlist_deinit(struct evlist *evlist);

/* These two give each event its rate and id, probe it, and append it. `text` is one event as -e takes it. */
MUST_CHECK bool evlist_add_asked(struct evlist *evlist, const event_vector *events, struct error *error);
MUST_CHECK bool evlist_add_named(struct evlist *evlist, const char *text, enum event_role role, struct error *error);

/* Appends an event that needs no probing, and gives it an id. */
MUST_CHECK bool evlist_add_probed(struct evlist *evlist, struct event event, struct error *error);

/* As evlist_add_named, but silently skips an event that does not open, or that only counts and so fills no column. */
void evlist_add_if_sampled(struct evlist *evlist, const char *text, enum event_role role);

/* `event` points into the evlist. */
void evlist_remove(struct evlist *evlist, const struct event *event);

/* Samples the event with this id with call stacks. If stacks were off, turns them on in the best mode. */
void evlist_add_stacks(struct evlist *evlist, uint32_t id);

/* Sets `copies_top` in every event that BPF can limit to the target. */
void evlist_copy_tops(struct evlist *evlist, bool copies_tops);

/* Resolves the operands of each metric to the events that the evlist has now. */
void evlist_bind_metrics(struct evlist *evlist);

/* Gives each event the stacks that the configuration asks for. */
void evlist_apply_stacks(struct evlist *evlist);

/* Limits every frequency to the kernel's current perf_event_max_sample_rate. Returns whether any was lowered. */
bool evlist_lower_rates(struct evlist *evlist);
