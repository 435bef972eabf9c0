/* Holds the perf_event_attrs of a recording with their names and counter ids, and turns them into events. */
#pragma once

#include "events/event.h"
#include "events/record/record.h"
#include "src/base/intern.h"

enum {
	MAX_RECORDED_ATTRS = 4096,
	MAX_RECORDED_IDS = 4000000,
	MAX_RECORDED_NAME = 1024 /* in bytes; longer names are truncated */
};

struct recorded_attr {
	struct perf_event_attr attr;
	struct record_layout layout;
	const char *name; /* NULL if the recording has none */
	uint32_t group;   /* the index of the group's leader plus one; 0 outside a group */
	bool is_tracer;   /* its PMU writes the recording's hardware trace */
	bool is_event;    /* the attr's samples count for the event layout.event */
};

/* The first three members make this a vector. */
struct recorded_attrs {
	struct recorded_attr *items;
	size_t count, capacity;
	struct map by_id; /* the attr of each counter id */
	struct strings names;
	bool is_too_large; /* attrs or ids beyond the limits were ignored */
};

void recorded_attrs_init(struct recorded_attrs *attrs);
void recorded_attrs_deinit(struct recorded_attrs *attrs);

/* Adds a perf_event_attr of any version, with the 64-bit ids of its counters. One that is too short is ignored. */
void recorded_attrs_add(struct recorded_attrs *attrs, struct cursor attr, struct cursor ids);

/* Assigns a counter id to the attr at `index`, if there is such an attr. */
void recorded_attrs_add_id(struct recorded_attrs *attrs, uint64_t id, size_t index);

/* Returns the attr of the counter with this id, or NULL. */
const struct recorded_attr *recorded_attrs_find(const struct recorded_attrs *attrs, uint64_t id);

/* Copies the name. `index` must be that of an attr. */
void recorded_attrs_set_name(struct recorded_attrs *attrs, size_t index, const char *name);

/* Names the attrs of the tracepoint with this id, unless they already have a name. */
void recorded_attrs_name_tracepoint(struct recorded_attrs *attrs, uint64_t id, const char *name);

/* Makes a group of `members` attrs, starting at the index `leader`. */
void recorded_attrs_set_group(struct recorded_attrs *attrs, uint32_t leader, uint32_t members);

/*
 * Fills `events`, whose ids are their indexes, and completes each attr's layout with its event. `machine` and `vendor`
 * describe where the recording was made. `has_trace` adds the events of a hardware trace. Fails if there is no event,
 * or too many.
 */
MUST_CHECK bool recorded_attrs_to_events(struct recorded_attrs *attrs, enum machine machine, enum cpu_vendor vendor,
                                         bool has_trace, event_vector *events, struct error *error);
