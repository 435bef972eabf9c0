/*
 * The events and metrics that the user can pick from (struct choices), and a request to change what is measured (struct
 * edit). Both pass between the UI and the collector.
 */
#pragma once

#include "events/probe/catalog.h"
#include "src/profile/metrics/metrics.h"

enum {
	EDIT_SIZE = 640 /* room for a metric's name and formula */
};

enum edit_kind {
	EDIT_ADD_EVENTS, /* the text is a list of events, as for -e */
	EDIT_REMOVE_EVENT,
	EDIT_SHOW_METRIC, /* the text is as for --metric */
	EDIT_HIDE_METRIC,
	EDIT_ADD_STACKS, /* sample the named event with stacks */
	EDIT_ADD_ADDRESSES,
	EDIT_ADD_BRANCHES,
	EDIT_TOGGLE_RUNTIMES
};

struct edit {
	enum edit_kind kind;
	char text[EDIT_SIZE];
};

typedef VECTOR(struct edit) edit_vector;

struct metric_choice {
	char *name, *formula; /* a level of top-down analysis has no formula */
	const char *help;     /* NULL for a user-defined metric */
	bool is_possible;     /* this machine has the metric's events, and permits them */
};

typedef VECTOR(struct metric_choice) metric_choice_vector;

/* Appends a metric, unless only formulas and the analysis of a hybrid CPU have a use for it. */
static inline void metric_choices_add(metric_choice_vector *choices, const struct metric *metric, bool is_possible)
{
	if (!metric_is_of_cpu(metric) ||
	    (metric->category != TOPDOWN_SLOTS && *metric->formula && !*metric_core(metric)))
		vector_push(choices, (struct metric_choice){ estrdup(metric->name), estrdup(metric->formula),
		                                             metric_help(metric), is_possible });
}

/* Appends the levels of top-down analysis. */
static inline void metric_choices_add_topdown(metric_choice_vector *choices, uint32_t deepest_possible)
{
	static const char *const helps[] = { NULL, "Top-down analysis: each row's bottleneck",
		                             "Top-down analysis, level 2: memory or core, and so on" };

	for (uint32_t level = 1; level <= MAX_TOPDOWN_LEVEL; level++)
		vector_push(choices, (struct metric_choice){ estrdup(topdown_level_names[level]), NULL, helps[level],
		                                             level <= deepest_possible });
}

struct choices {
	struct catalog *catalog;
	metric_choice_vector metrics;
};

static inline void choices_destroy(struct choices *choices)
{
	if (!choices)
		return;
	catalog_destroy(choices->catalog);
	vector_for_each(metric, &choices->metrics) {
		free(metric->name);
		free(metric->formula);
	}
	vector_deinit(&choices->metrics);
	free(choices);
}
