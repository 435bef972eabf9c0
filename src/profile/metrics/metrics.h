/*
 * The list of metrics, built-in and user-defined, and their binding to the open events that they are computed from.
 * src/profile/rows/metric_values.h computes their values.
 */
#pragma once

#include "events/event.h"
#include "src/profile/metrics/builtins.h"
#include "src/profile/metrics/expression.h"

enum {
	MAX_USER_METRICS = 64,
	METRIC_NAME_SIZE = EVENT_NAME_SIZE + 8
};

enum metric_state {
	METRIC_AUTOMATIC, /* shown when its events are open */
	METRIC_ASKED,     /* requested by the user, so its events are opened for it */
	METRIC_HIDDEN
};

/* A metric is a plain value. Its id is its index in the metric_vector, from which none is ever removed. */
struct metric {
	char name[METRIC_NAME_SIZE];
	const char *title;                    /* a short column title; NULL to use the name */
	const struct builtin_metric *builtin; /* NULL for a user-defined metric */
	struct expression expression;
	enum metric_state state;
	bool is_on_command_line; /* if so, a different formula for the same name is an error */
	uint32_t line;           /* the line of the configuration file that defines it, if any */

	bool is_bound;                 /* all its events are open */
	uint32_t events[MAX_OPERANDS]; /* the event id of each operand, if bound */
};

typedef VECTOR(struct metric) metric_vector;

void metrics_add_builtins(metric_vector *metrics);

/* Finds a metric by name, ignoring letter case. Returns NULL if there is none. */
struct metric *metrics_find(const metric_vector *metrics, const char *name);

/*
 * Defines a metric from NAME=FORMULA, or returns NULL. It replaces a metric of that name, unless the command line gave
 * that one another formula.
 */
struct metric *metrics_define(metric_vector *metrics, const char *text, struct error *error);

/* Requests the metrics of a --metric option: either NAME=FORMULA, or a list of names. */
MUST_CHECK bool metrics_ask(metric_vector *metrics, const char *text, struct error *error);

/*
 * Binds each metric to the open events. A built-in metric accepts events with modifiers, or on one core type, if both
 * of its events agree in that. Either clock can stand for cpu-clock.
 */
void metrics_bind(metric_vector *metrics, const struct pmus *pmus, const event_vector *events);

/* Whether the event can be this operand of a built-in metric, ignoring its modifiers. */
bool metric_accepts_event(const struct metric *metric, size_t operand, const struct event *event);

static inline bool metric_is_shown(const struct metric *metric)
{
	return metric->is_bound && metric->state != METRIC_HIDDEN;
}

/* Whether the metric is meaningful for rows of code. Every metric is for other rows. */
static inline bool metric_is_for_code(const struct metric *metric)
{
	return !metric->builtin || metric->builtin->is_for_code;
}

/* Returns the mask of the metric's event ids, which is 0 unless it is bound. */
uint64_t metric_events(const struct metric *metric);
