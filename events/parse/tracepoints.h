/*
 * Finds tracepoints in tracefs, and checks filters against their fields. This module names a tracepoint system/name,
 * like its directory.
 */
#pragma once

#include "events/event.h"

struct tracefs {
	char *events; /* the path of the events directory */
	int mount_fd; /* the descriptor of a private mount, or -1 */
};

/* Fails, with the remedy, if tracefs cannot be read. Call tracefs_close even after a failure. */
MUST_CHECK bool tracefs_open(struct tracefs *tracefs, struct error *error);
void tracefs_close(struct tracefs *tracefs);

/* Appends the tracepoints whose system and name match the two shell patterns, in any letter case. */
void tracefs_match(const struct tracefs *tracefs, const char *system, const char *name, string_vector *tracepoints);

/* Returns the tracepoint's id, which is its perf_event_attr config, or -1. */
int64_t tracefs_id(const struct tracefs *tracefs, const char *tracepoint);

/* Appends the names of the tracepoint's fields, with the common_ fields last. */
void tracefs_fields(const struct tracefs *tracefs, const char *tracepoint, string_vector *fields);

/* Adds a condition to the event's filter. Fails if the condition has a field that is not in `fields`, ignoring case. */
MUST_CHECK bool tracepoint_add_filter(struct event *event, const char *filter, const string_vector *fields,
                                      struct error *error);

/* Adds a condition to the filter of the last event, and of the other events that the same wildcard matched. */
MUST_CHECK bool tracepoints_filter_last(event_vector *events, const char *filter, struct error *error);
