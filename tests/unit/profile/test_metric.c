/* Tests the formulas of metrics, and how metrics are bound to events. */
#include "tests/unit/unit.h"

#include <math.h>

#include "events/parse/grammar.h"
#include "src/base/text.h"
#include "src/profile/metrics/metrics.h"

static const struct pmus none;

/* Evaluates a formula over 2 seconds. Its first event is 6 with a deviation of 0.3, and its second 4 with one of 0.4.
 */
static struct measurement measure(const char *text)
{
	struct expression expression;
	struct error error;
	size_t fault;

	if (!expression_parse(&expression, text, NULL, &fault, &error))
		fail_msg("%s: %s", text, error.message);
	return expression_evaluate(&expression, (struct measurement[]){ { 6, { 0.3 } }, { 4, { 0, 0.4 } } }, 2);
}

static double value_of(const char *text)
{
	return measure(text).value;
}

static double deviation_of(const char *text)
{
	const struct measurement result = measure(text);

	return sqrt(measurement_variance(&result));
}

static void assert_refused(const char *text, const char *cause)
{
	metric_vector metrics = { 0 };
	struct error error;

	metrics_add_builtins(&metrics);
	assert_false(metrics_ask(&metrics, text, &error));
	assert_int_equal(error.kind, ERROR_USAGE);
	assert_contains(error.message, cause);
	vector_deinit(&metrics);
}

TEST(operators_bind_as_in_arithmetic)
{
	assert_float_equal(value_of("1+2*3"), 7, 0);
	assert_float_equal(value_of("(1+2)*3"), 9, 0);
	assert_float_equal(value_of("8/4/2"), 1, 0);
	assert_float_equal(value_of("8-4-2"), 2, 0);
	assert_float_equal(value_of("2*-3 - -1"), -5, 0);
	assert_float_equal(value_of(" [ a ] / [b]*1E3\r\n"), 1500, 0);
	assert_float_equal(value_of("([cpu/event=1/]-[b]+[cpu/event=1/])/Seconds*.5"), 2, 0);
}

TEST(min_and_max_choose_between_two_values)
{
	assert_float_equal(value_of("min([a], [b])"), 4, 0);
	assert_float_equal(value_of("MAX ( 1 , -[a] ) + max(2*3,min(9,7))"), 8, 0);
	assert_true(isnan(value_of("max(0, 1/0)")) && isnan(value_of("min(0/0, 1)")));
}

TEST(errors_follow_the_formula_and_a_nearby_bound_does_not_hide_them)
{
	assert_float_equal(deviation_of("[a]-[b]"), 0.5, 1e-6);
	assert_float_equal(deviation_of("[a]/[b]"), 1.5 * hypot(0.05, 0.1), 1e-6);
	assert_float_equal(deviation_of("-[a]*[b]/[b]"), 0.3, 1e-6);
	assert_float_equal(deviation_of("max(0, [a]-[b]-2.5)"), 0.5, 1e-6);
	assert_float_equal(deviation_of("max(0, [a]-[b]-20)"), 0, 0);
	assert_float_equal(deviation_of("min([a], 100*[b])"), 0.3, 1e-6);
}

TEST(a_formula_has_the_events_of_the_metrics_that_it_names_and_follows_their_changes)
{
	metric_vector metrics = { 0 };
	struct error error;

	metrics_add_builtins(&metrics);
	assert_true(metrics_ask(&metrics, "twice=2*IPC-1", &error) &&
	            metrics_ask(&metrics, "x=twice - seconds-seconds", &error));

	const struct measurement counts[] = { { .value = 6 }, { .value = 4 } };
	const struct expression *x = &metrics_find(&metrics, "x")->expression;
	assert_string_equal(expression_operand(x, 1), "cycles");
	assert_float_equal(expression_evaluate(x, counts, 0.25).value, 1.5, 0);
	assert_false(metrics_ask(&metrics, "ipc=x", &error));
	assert_contains(error.message, "refers to itself");
	assert_true(metrics_ask(&metrics, "ipc=#slots", &error));
	metrics_link(&metrics);
	assert_true(x->is_undefined);
	metrics_set_cpu_formula(&metrics, "#slots", "5");
	metrics_link(&metrics);
	assert_float_equal(expression_evaluate(x, counts, 0.25).value, 8.5, 0);
	vector_deinit(&metrics);
}

TEST(what_has_no_value_is_never_a_number)
{
	assert_true(isnan(value_of("1/0")));
	assert_true(isnan(value_of("1/(1/([a]-6))")));
	assert_true(isnan(value_of("1/(1e300*1e300)")));
}

/* Appends a random formula, with only the brackets that it needs at this `level`, and returns its value. */
static double make_formula(uint64_t *seed, int depth, uint64_t level, char text[EXPRESSION_SIZE])
{
	if (!depth || !random_below(seed, 4)) {
		const uint64_t number = 1 + random_below(seed, 9);

		text_append(text, EXPRESSION_SIZE, "%d", (int)number);
		return (double)number;
	}

	const uint64_t kind = random_below(seed, 4), own = kind / 2;
	text_append(text, EXPRESSION_SIZE, "%s", own < level ? "(" : "");

	const double left = make_formula(seed, depth - 1, own, text);
	text_append(text, EXPRESSION_SIZE, "%c", "+-*/"[kind]);

	const double right = make_formula(seed, depth - 1, own + 1, text);
	text_append(text, EXPRESSION_SIZE, "%s", own < level ? ")" : "");
	return kind == 0    ? left + right
	       : kind == 1  ? left - right
	       : kind == 2  ? left * right
	       : right != 0 ? left / right
	                    : NAN;
}

TEST(a_random_formula_has_the_value_that_it_was_built_to_have)
{
	uint64_t seed = 1;

	for (int round = 0; round < 3000; round++) {
		char text[EXPRESSION_SIZE] = "";
		const double expected = make_formula(&seed, 5, 0, text), actual = value_of(text);

		if (isnan(expected) ? !isnan(actual) : !(fabs(actual - expected) <= 1e-9 * (1 + fabs(expected))))
			fail_msg("%s is %g, not %g", text, expected, actual);
	}
}

TEST(each_mistake_in_a_metric_has_its_own_message)
{
	char text[2 * EXPRESSION_SIZE] = "x=";

	assert_refused("x=1+", "x=1+\n    ^ position 5");
	assert_refused("x = (1", "'(' is not closed\nx = (1\n    ^");
	assert_refused("x=1)", "closes nothing");
	assert_refused("x=1 2", "+ - * /");
	assert_refused("x=[cycles", "'[' is not closed");
	assert_refused("x=[ ]", "must stand in the brackets");
	assert_refused("x=cache-misses/2", "[cache-misses]");
	assert_refused("x=min(1)", "',' must come here");
	assert_refused("x=x+1", "refers to itself");
	assert_refused("x=1e999", "too large");
	assert_refused("[cpu/event=1/]", "needs a name");
	assert_refused("ipc,cache-mpk", "Did you mean 'cache-mpki'?");
	for (int i = 0; i <= MAX_OPERANDS; i++)
		text_append(text, sizeof(text), "[r%d]+", i);
	assert_refused(text, "limit of 16 events");
	for (text[2] = '\0'; strlen(text) < 200;)
		text_append(text, sizeof(text), "1+");
	assert_refused(text, "limit of 128");
	memset(text + 2, '(', sizeof(text) - 3);
	assert_refused(text, "limit of 1023 bytes");
}

TEST(every_built_in_metric_is_a_ratio_of_two_generic_events)
{
	metric_vector metrics = { 0 };

	metrics_add_builtins(&metrics);
	for (const struct metric *metric = metrics.items; builtin_metrics[metric - metrics.items].name; metric++) {
		assert_int_equal(metric->expression.operand_count, 2);
		assert_ptr_equal(metrics_find(&metrics, metric->name), metric);
		for (size_t i = 0; i < 2; i++) {
			const char *const name = expression_operand(&metric->expression, i);

			assert_string_equal(generic_find(name, NULL)->name, name);
		}
	}
	vector_deinit(&metrics);
}

/* `expected` lists the metrics that are shown, each with the ids of its events. */
static void assert_bound(const char *list, const char *own, const char *expected)
{
	metric_vector metrics = { 0 };
	event_vector events = { 0 };
	struct error error;
	char shown[256] = "";

	metrics_add_builtins(&metrics);
	assert_true(events_parse(&none, list, &events, &error) && (!own || metrics_ask(&metrics, own, &error)));
	vector_for_each(event, &events)
		event->id = (uint32_t)(event - events.items);
	metrics_bind(&metrics, &none, &events);
	vector_for_each(metric, &metrics)
		if (metric_is_shown(metric))
			text_append(shown, sizeof(shown), "%s%s=%u/%u", *shown ? " " : "", metric->name,
			            metric->events[0], metric->events[1]);
	assert_string_equal(shown, expected);
	vector_deinit(&events);
	vector_deinit(&metrics);
}

TEST(a_built_in_metric_appears_for_events_of_the_same_levels)
{
	assert_bound("cycles,instructions,cache-misses,branch-misses", NULL, "ipc=1/0 cache-mpki=2/1 branch-mpki=3/1");
	assert_bound("cycles,cpu-cycles:upp,instructions/name=i/u", NULL, "ipc=2/1");
	assert_bound("cycles:k,instructions:u", NULL, "");
	assert_bound("task-clock,faults", NULL, "faults-per-ms=1/0");
}

TEST(a_formula_means_exactly_the_events_that_it_names)
{
	assert_bound("cycles,cycles:u", "user=[CYCLES:U]/[cpu-cycles]", "user=1/0");
	assert_bound("cycles:u", "user=[cycles:u]/[cycles]", "");
	assert_bound("r1/name=Mine/,r2:pp", "x=[mine]/[r2]", "x=0/1");
	assert_bound("cycles,instructions", "IPC=[cycles]/[instructions]", "IPC=0/1");
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(operators_bind_as_in_arithmetic),
	          cmocka_unit_test(min_and_max_choose_between_two_values),
	          cmocka_unit_test(errors_follow_the_formula_and_a_nearby_bound_does_not_hide_them),
	          cmocka_unit_test(a_formula_has_the_events_of_the_metrics_that_it_names_and_follows_their_changes),
	          cmocka_unit_test(what_has_no_value_is_never_a_number),
	          cmocka_unit_test(a_random_formula_has_the_value_that_it_was_built_to_have),
	          cmocka_unit_test(each_mistake_in_a_metric_has_its_own_message),
	          cmocka_unit_test(every_built_in_metric_is_a_ratio_of_two_generic_events),
	          cmocka_unit_test(a_built_in_metric_appears_for_events_of_the_same_levels),
	          cmocka_unit_test(a_formula_means_exactly_the_events_that_it_names));
}
