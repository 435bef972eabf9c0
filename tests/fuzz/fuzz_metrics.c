/* Fuzzes metric formulas. The input is the text of several --metric options, separated by semicolons. */
#include "tests/fuzz/fuzz.h"

#include <math.h>

#include "events/parse/grammar.h"

static void evaluate(const struct expression *expression)
{
	static const double operands[MAX_OPERANDS] = { 3, 0, 1e300, 7, 1e-300, 11 };
	AUTO_FREE char *text = easprintf("-(%s)", expression->text);
	const double value = expression_evaluate(expression, operands, 2);
	struct expression negated;
	struct error error;
	size_t fault;

	REQUIRE(!isinf(value));
	if (!expression_parse(&negated, text, &fault, &error)) {
		REQUIRE(strstr(error.message, "limit"));
		return;
	}

	const double other = expression_evaluate(&negated, operands, 2);
	REQUIRE(isnan(value) ? isnan(other) : other == -value);
}

void fuzz_one(const struct fuzz *fuzz, const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = estrndup((const char *)data, size);
	event_vector events = { 0 };
	metric_vector metrics = { 0 };
	struct error error;

	REQUIRE(events_parse(&(struct pmus){ 0 }, "cycles,instructions,cpu-clock,page-faults:u", &events, &error));
	vector_for_each(event, &events)
		event->id = (uint32_t)(event - events.items);
	metrics_add_builtins(&metrics);

	const size_t builtins = metrics.count;
	for (char *rest = text; rest;) {
		*error.message = '\0';
		REQUIRE(metrics_ask(&metrics, strsep(&rest, ";"), &error) || *error.message);
	}
	REQUIRE(metrics.count <= builtins + MAX_USER_METRICS);
	metrics_bind(&metrics, &fuzz->pmus, &events);
	vector_for_each(metric, &metrics) {
		REQUIRE(!(metric_events(metric) & ~events_mask(&events)));
		if (metric->state == METRIC_ASKED)
			evaluate(&metric->expression);
	}
	vector_deinit(&metrics);
	vector_deinit(&events);
}
