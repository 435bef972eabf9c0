/* Fuzzes metric formulas. The input is the text of several --metric options, separated by semicolons. */
#include "tests/fuzz/fuzz.h"

#include <math.h>

#include "events/parse/grammar.h"

static void evaluate(metric_vector *metrics, size_t id)
{
	static const struct measurement operands[MAX_OPERANDS] = {
		{ 3, { 1 } }, { 0 }, { 1e300, { 0, 1e300 } }, { .value = 7 }, { .value = 1e-300 }
	};
	AUTO_FREE char *text = easprintf("negated by the fuzzer=-(%s)", metrics->items[id].formula);
	const double value = expression_evaluate(&metrics->items[id].expression, operands, 2).value;
	struct error error;

	REQUIRE(!isinf(value));
	if (metrics->items[id].expression.is_undefined)
		return;

	const struct metric *const negated = metrics_define(metrics, text, &error);
	if (!negated) {
		REQUIRE(strstr(error.message, "limit") || strstr(error.message, "twice"));
		return;
	}

	const double other = expression_evaluate(&negated->expression, operands, 2).value;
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
	for (size_t id = 0, count = metrics.count; id < count; id++) {
		REQUIRE(!(metric_events(&metrics.items[id]) & ~events_mask(&events)));
		if (metrics.items[id].state == METRIC_ASKED)
			evaluate(&metrics, id);
	}
	vector_deinit(&metrics);
	vector_deinit(&events);
}
