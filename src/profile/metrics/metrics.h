/*
 * The list of metrics, built-in and user-defined, and their binding to the open events that they are computed from.
 * src/profile/rows/metric_values.h computes their values.
 */
#pragma once

#include "events/event.h"
#include "src/profile/metrics/builtins.h"
#include "src/profile/metrics/expression.h"
#include "src/profile/metrics/topdown_categories.h"

enum {
	MAX_USER_METRICS = 64,
	METRIC_NAME_SIZE = EVENT_NAME_SIZE + 8
};

enum metric_state {
	METRIC_AUTOMATIC, /* shown when its events are open */
	METRIC_ASKED,     /* requested by the user, so its events are opened for it */
	METRIC_HIDDEN
};

enum metric_kind {
	METRIC_OF_USER,
	METRIC_RATIO, /* a row of builtin_metrics */

	/* These two have the formula of the CPU that was profiled, or none. */
	METRIC_TOPDOWN,
	METRIC_CONSTANT
};

/* A metric is a plain value. Its id is its index in the metric_vector, from which none is ever removed. */
struct metric {
	char name[METRIC_NAME_SIZE];
	enum metric_kind kind;
	const char *title;                    /* a short column title; NULL to use the name */
	const struct builtin_metric *builtin; /* NULL unless it is a METRIC_RATIO */
	enum topdown_category category;       /* of a METRIC_TOPDOWN */
	bool has_conflict;                    /* merged profiles are of CPUs with different formulas, so it has none */
	char formula[EXPRESSION_SIZE];        /* may be empty */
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

/* As metrics_define, for a saved metric, which may name metrics that come after it. */
struct metric *metrics_restore(metric_vector *metrics, const char *name, const char *formula);

/*
 * Sets the formula of a constant, of a category of top-down analysis, or of such a category on one type of core.
 * Returns NULL for any other name, and if the user has defined a metric of that name.
 */
struct metric *metrics_set_cpu_formula(metric_vector *metrics, const char *name, const char *formula);

/* Requests the categories of top-down analysis that have formulas, up to this level, and hides the others. */
void metrics_set_topdown_level(metric_vector *metrics, uint32_t level);

/* These return the deepest level of top-down analysis that has formulas, or that is shown. That may be 0. */
uint32_t metrics_defined_topdown_level(const metric_vector *metrics);
uint32_t metrics_shown_topdown_level(const metric_vector *metrics);

/* Hides the metric or the level of top-down analysis of this name. A category takes the whole analysis with it. */
MUST_CHECK bool metrics_hide(metric_vector *metrics, const char *name, struct error *error);

/* Parses the formulas again, as the metrics that they name may have changed. metrics_bind does that too. */
void metrics_link(metric_vector *metrics);

/* Requests the metrics of a --metric option: either NAME=FORMULA, or a list of names. */
MUST_CHECK bool metrics_ask(metric_vector *metrics, const char *text, struct error *error);

/*
 * Binds each metric to the open events. A built-in metric accepts events with modifiers, or on one core type, if both
 * of its events agree in that. Either clock can stand for cpu-clock.
 */
void metrics_bind(metric_vector *metrics, const struct pmus *pmus, const event_vector *events);

/* Whether the event can be this operand of a built-in metric, ignoring its modifiers. */
bool metric_accepts_event(const struct metric *metric, size_t operand, const struct event *event);

static inline bool metric_is_of_cpu(const struct metric *metric)
{
	return metric->kind >= METRIC_TOPDOWN;
}

/* Returns the name of the type of core that a category is for, or "" if it is for all cores. */
static inline const char *metric_core(const struct metric *metric)
{
	return strchr(metric->name, '.') ? strchr(metric->name, '.') + 1 : "";
}

/* Returns NULL for the user's own metrics and for constants. */
static inline const char *metric_help(const struct metric *metric)
{
	return metric->builtin                  ? metric->builtin->help
	       : metric->kind == METRIC_TOPDOWN ? topdown_infos[metric->category].help
	                                        : NULL;
}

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
