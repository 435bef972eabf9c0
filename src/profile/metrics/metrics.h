/* The metrics that a run knows, built in or the user's, and the open events that they are computed from. */
#pragma once

#include "events/event.h"
#include "src/profile/metrics/builtins.h"
#include "src/profile/metrics/expression.h"

enum {
	MAX_OWN_METRICS = 64,
	METRIC_NAME_SIZE = EVENT_NAME_SIZE + 8
};

enum metric_state {
	METRIC_AUTOMATIC, /* shown when its events are open */
	METRIC_ASKED,     /* its events are opened for it */
	METRIC_HIDDEN
};

/* A plain value. Its id is its place among the metrics, which only grow. */
struct metric {
	char name[METRIC_NAME_SIZE];
	const char *title;                    /* for a narrow column; NULL if the name has to do */
	const struct builtin_metric *builtin; /* NULL if it is none */
	struct expression expression;
	enum metric_state state;
	bool is_on_command_line; /* so that a second formula for it is a mistake */
	uint32_t line;           /* of the configuration file, if it is defined there */

	bool is_bound;
	uint32_t events[MAX_OPERANDS]; /* the id for each operand */
};

typedef VECTOR(struct metric) metric_vector;

void metrics_add_builtins(metric_vector *metrics);

/* In any letter case; NULL if there is none. */
struct metric *metrics_find(const metric_vector *metrics, const char *name);

/* From NAME=FORMULA. It replaces a metric of that name, unless the command line gave that another formula. */
struct metric *metrics_define(metric_vector *metrics, const char *text, struct error *error);

/* Asks for NAME=FORMULA, or for a list of names. */
MUST_CHECK bool metrics_ask(metric_vector *metrics, const char *text, struct error *error);

/*
 * Finds each metric's events. Those of a built-in one may have modifiers, or be kept to one type of core, if both
 * are; either clock will do for cpu-clock.
 */
void metrics_bind(metric_vector *metrics, const struct pmus *pmus, const event_vector *events);

/* Whether the event is what an operand of a built-in metric stands for, but for its modifiers. */
bool metric_takes(const struct metric *metric, size_t operand, const struct event *event);

static inline bool metric_is_shown(const struct metric *metric)
{
	return metric->is_bound && metric->state != METRIC_HIDDEN;
}

/* Whether it means something for rows of code. Every metric does for other rows. */
static inline bool metric_is_for_code(const struct metric *metric)
{
	return !metric->builtin || metric->builtin->is_for_code;
}

/* The ids of its events, as a mask. */
uint64_t metric_events(const struct metric *metric);
