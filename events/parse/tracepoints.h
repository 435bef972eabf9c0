/* Tracepoints, as tracefs describes them. They are written system/name here, as their folders are. */
#pragma once

#include "events/event.h"

struct tracefs {
	char *events; /* the folder */
	int mount_fd; /* of a mount that nobody else sees, or -1 */
};

/* Fails, with the remedy, if it cannot be read. It needs tracefs_close either way. */
MUST_CHECK bool tracefs_open(struct tracefs *tracefs, struct error *error);
void tracefs_close(struct tracefs *tracefs);

/* Appends those that match two shell patterns, in any letter case. */
void tracefs_match(const struct tracefs *tracefs, const char *system, const char *name, string_vector *tracepoints);

/* What goes into the attr's config, or -1. */
int64_t tracefs_id(const struct tracefs *tracefs, const char *tracepoint);

/* Appends the names of its fields, its own first. */
void tracefs_fields(const struct tracefs *tracefs, const char *tracepoint, string_vector *fields);

/* Adds a condition to the event's filter if all fields in it are among these, which may be in another letter case. */
MUST_CHECK bool tracepoint_add_filter(struct event *event, const char *filter, const string_vector *fields,
                                      struct error *error);

/* The same for the last event, and for the others that its wildcard matched. */
MUST_CHECK bool tracepoints_filter_last(event_vector *events, const char *filter, struct error *error);
