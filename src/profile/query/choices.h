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
	char *name, *formula;
	const char *help; /* NULL for a user-defined metric */
	bool is_possible; /* this machine has the metric's events, and permits them */
};

static inline struct metric_choice metric_choice_of(const struct metric *metric, bool is_possible)
{
	return (struct metric_choice){ estrdup(metric->name), estrdup(metric->expression.text),
		                       metric->builtin ? metric->builtin->help : NULL, is_possible };
}

typedef VECTOR(struct metric_choice) metric_choice_vector;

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
