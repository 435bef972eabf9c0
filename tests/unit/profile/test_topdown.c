/* Tests which CPUs have which model of top-down analysis, the models' formulas, and the choice of a bottleneck. */
#include "tests/unit/unit.h"

#include <math.h>

#include "src/profile/metrics/cpu_formulas.h"
#include "src/report/layout/topdown_text.h"

static const char *model_name(const char *id, const char *pmu)
{
	const struct topdown_model *const model = topdown_model_find(id, pmu, false);

	return model ? model->name : "";
}

TEST(a_cpu_gets_the_model_that_perf_maps_it_to_or_none)
{
	static const char *const cases[][3] = {
		{ "GenuineIntel-6-55-4", "cpu", "Skylake" },
		{ "genuineintel-6-8c", "cpu", "Ice Lake" },
		{ "GenuineIntel-6-B7-1", "cpu_atom", "Gracemont" },
		{ "GenuineIntel-6-97-5", "cpu", "Golden Cove or Redwood Cove" },
		{ "GenuineIntel-6-AA-4", "cpu_atom", "Crestmont" },
		{ "GenuineIntel-6-BD-1", "cpu_core", "" },
		{ "GenuineIntel-6-5-5", "cpu", "" },
		{ "GenuineIntel-6-555", "cpu", "" },
		{ "AuthenticAMD-25-1-1", "cpu", "" },
		{ "AuthenticAMD-25-50-0", "cpu", "" },
		{ "AuthenticAMD-25-61-2", "cpu", "Zen 4" },
		{ "AuthenticAMD-25-A0-2", "cpu", "Zen 4" },
		{ "AuthenticAMD-26-2-1", "cpu", "Zen 5" },
		{ "AuthenticAMD-26-50-0", "cpu", "" },
		{ "0x00000000410fd492", "armv8", "Neoverse N2" },
		{ "0x00000000411fd490", "armv8", "Neoverse N2 or V2" },
		{ "0x00000000413fd0c1", "armv8", "" },
		{ "", "cpu", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(model_name(cases[i][0], cases[i][1]), cases[i][2]);
}

/* Random counts are as noisy as counts can be. */
static void check_formulas(const struct pmus *pmus, uint64_t *seed)
{
	metric_vector metrics = { 0 };
	size_t defined = 0;

	metrics_add_builtins(&metrics);
	cpu_formulas_define(&metrics, pmus);
	vector_for_each(metric, &metrics) {
		struct measurement counts[MAX_OPERANDS] = { 0 };

		if (metric->kind != METRIC_TOPDOWN || !*metric->formula || metric->category == TOPDOWN_SLOTS)
			continue;
		defined++;
		assert_false(metric->expression.is_undefined);
		for (int round = 0; round < 100; round++) {
			for (size_t i = 0; i < MAX_OPERANDS; i++)
				counts[i].value = (double)(1 + random_below(seed, 1000));

			const double value = expression_evaluate(&metric->expression, counts, 1).value;
			assert_true(value >= 0 && value <= 100);
		}
	}
	assert_true(defined >= 4);
	vector_deinit(&metrics);
}

TEST(every_formula_is_within_the_limits_and_gives_a_percentage)
{
	static const char *const ids[] = { "GenuineIntel-6-55", "GenuineIntel-6-6A",  "GenuineIntel-6-97",
		                           "GenuineIntel-6-AA", "AuthenticAMD-25-11", "AuthenticAMD-26-2",
		                           "0x411fd401" };
	uint64_t seed = 1;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(ids); i++) {
		struct pmu cores[] = { { .name = (char[]){ "cpu_core" } }, { .name = (char[]){ "cpu_atom" } } };

		for (size_t j = 0; j < 2; j++)
			cores[j].topdown = topdown_model_find(ids[i / 2], cores[j].name, i % 2);
		cores[0].core_types = cores[1].core_types = cores[1].topdown ? 2 : 1;
		check_formulas(&(struct pmus){ .cores = { &cores[0], &cores[1] }, .core_count = cores[0].core_types },
		               &seed);
	}
}

/* The figures are those of level 1 and of memory, each with this error. */
static void assert_shown(double retiring, double speculation, double frontend, double backend, double memory,
                         double error, const char *bar, const char *word)
{
	const double values[TOPDOWN_CATEGORIES] = { 1e9,
		                                    retiring,
		                                    speculation,
		                                    frontend,
		                                    backend,
		                                    [TOPDOWN_MEMORY] = memory,
		                                    [TOPDOWN_CORE] = backend - memory };
	struct metric_summary metrics[TOPDOWN_CATEGORIES] = { 0 };
	struct topdown_summary cores = { 0 };
	const struct snapshot snapshot = { .metrics = { metrics, TOPDOWN_CATEGORIES, 0 }, .topdown = { &cores, 1, 0 } };
	const struct topdown_result result = topdown_of(&snapshot, NULL);

	for (int32_t i = 0; i < TOPDOWN_CATEGORIES; i++) {
		cores.metrics[i] = i <= TOPDOWN_BACKEND || i >= TOPDOWN_MEMORY ? i : -1;
		metrics[i].whole = (struct estimate){ values[i], error, VERDICT_FINE };
	}

	AUTO_FREE char *drawn = topdown_bar(&result, &glyphs_ascii, 10);
	assert_string_equal(drawn, bar);
	assert_string_equal(topdown_word(&result).text, word);
}

TEST(the_bottleneck_is_named_only_as_deep_as_the_errors_allow)
{
	assert_shown(10, 0, 10, 80, 70, 3, "RFBBBBBBBB", "memory");
	assert_shown(10, 0, 10, 80, 42, 3, "RFBBBBBBBB", "backend");
	assert_shown(50, 10, 10, 30, 5, 3, "RRRRRSFBBB", "core");
	assert_shown(60, 10, 15, 15, 5, 3, "RRRRRRSFFB", "retiring");
	assert_shown(10, 10, 40, 40, 5, 3, "RSFFFFBBBB", "mixed");
	assert_shown(10, 10, 30, 50, 5, 30, "RSFFFBBBBB", "");
	assert_shown(22, 0, 22, 66, 60, 3, "RRFFBBBBBB", "memory");
	assert_shown(10, NAN, 10, 80, 70, 3, "", "");
}

int main(void)
{
	RUN_TESTS(cmocka_unit_test(a_cpu_gets_the_model_that_perf_maps_it_to_or_none),
	          cmocka_unit_test(every_formula_is_within_the_limits_and_gives_a_percentage),
	          cmocka_unit_test(the_bottleneck_is_named_only_as_deep_as_the_errors_allow));
}
