#include "src/profile/metrics/cpu_formulas.h"

#include <inttypes.h>

#include "src/base/text.h"

static uint64_t width_of(const struct pmu *core)
{
	return !core->topdown ? 0 : core->topdown->width ? core->topdown->width : pmu_read_number(core, "caps/slots");
}

static bool is_second_part(enum topdown_category category)
{
	return topdown_level_of(category) == 2 && category != topdown_first_part(topdown_infos[category].parent);
}

static bool has_category(const struct pmu *core, enum topdown_category category)
{
	return core->topdown->formulas[category - is_second_part(category)];
}

static void append_slots(const struct pmu *core, enum topdown_category category, char text[EXPRESSION_SIZE]);

/* Replaces the words in braces. A plain CPU's cycles are the event that other metrics use too. */
static void append_expanded(const struct pmu *core, const char *formula, char text[EXPRESSION_SIZE])
{
	for (const char *brace; (brace = strchr(formula, '{')); formula = strchr(brace, '}') + 1) {
		AUTO_FREE char *word = estrndup(brace + 1, strcspn(brace + 1, "}"));
		const enum topdown_category category = topdown_category_find(word, strlen(word));

		text_append(text, EXPRESSION_SIZE, "%.*s", (int)(brace - formula), formula);
		if (category < TOPDOWN_CATEGORIES)
			append_slots(core, category, text);
		else if (strcmp(word, "width") == 0)
			text_append(text, EXPRESSION_SIZE, "%" PRIu64, width_of(core));
		else if (strcmp(word, "cycles") == 0 && core->core_types == 1)
			text_append(text, EXPRESSION_SIZE, "[cycles]");
		else
			text_append(text, EXPRESSION_SIZE, "[%s/%s/]", core->core_types == 1 ? "cpu" : core->name,
			            word);
	}
	text_append(text, EXPRESSION_SIZE, "%s", formula);
}

/* Sampling noise can make a difference negative, or a part larger than its whole. The formula rules out both. */
static void append_slots(const struct pmu *core, enum topdown_category category, char text[EXPRESSION_SIZE])
{
	const char *const own = core->topdown->formulas[category - is_second_part(category)],
			  *const parent = topdown_infos[topdown_infos[category].parent].name;
	const bool may_exceed = topdown_level_of(category) == 2 && !strstr(own, parent);
	AUTO_FREE char *term = easprintf(strstr(own, " - ") ? "max(0, %s)" : strchr(own, ' ') ? "(%s)" : "%s", own);
	AUTO_FREE char *formula = is_second_part(category) ? easprintf("max(0, {%s} - %s)", parent, term)
	                          : may_exceed             ? easprintf("min({%s}, %s)", parent, term)
	                                                   : estrdup(term);

	append_expanded(core, formula, text);
}

static void append_sum(const struct pmu *const *cores, size_t count, enum topdown_category category,
                       char text[EXPRESSION_SIZE])
{
	for (size_t i = 0; i < count; i++) {
		text_append(text, EXPRESSION_SIZE, "%s", i ? " + " : count > 1 ? "(" : "");
		append_slots(cores[i], category, text);
	}
	text_append(text, EXPRESSION_SIZE, "%s", count > 1 ? ")" : "");
}

/* `core_name` is NULL for the metrics of all cores. */
static void define_categories(metric_vector *metrics, const struct pmu *const *cores, size_t count,
                              const char *core_name)
{
	for (enum topdown_category category = 0; category < TOPDOWN_CATEGORIES; category++) {
		AUTO_FREE char *name = easprintf("%s%s%s", topdown_infos[category].name, core_name ? "." : "",
		                                 core_name ? core_name : "");
		char formula[EXPRESSION_SIZE] = "";
		bool is_measured = true;

		for (size_t i = 0; i < count; i++)
			is_measured &= has_category(cores[i], category);
		if (!is_measured)
			continue;
		if (category != TOPDOWN_SLOTS) {
			text_append(formula, sizeof(formula), "min(100, 100 * ");
			append_sum(cores, count, category, formula);
			text_append(formula, sizeof(formula), " / ");
		}
		append_sum(cores, count, TOPDOWN_SLOTS, formula);
		text_append(formula, sizeof(formula), "%s", category != TOPDOWN_SLOTS ? ")" : "");
		metrics_set_cpu_formula(metrics, name, formula);
	}
}

static void define_constant(metric_vector *metrics, const char *name, uint64_t value)
{
	AUTO_FREE char *formula = easprintf("%" PRIu64, value);

	metrics_set_cpu_formula(metrics, name, formula);
}

void cpu_formulas_define(metric_vector *metrics, const struct pmus *pmus)
{
	struct error ignored;

	define_constant(metrics, "#num_cpus_online", (uint64_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1));
	define_constant(metrics, "#smt_on", pmus->has_smt);
	if (!cpu_formulas_check_topdown(pmus, &ignored))
		return;
	if (pmus->core_count == 1)
		define_constant(metrics, "#slots", width_of(pmus->cores[0]));
	define_categories(metrics, pmus->cores, pmus->core_count, NULL);
	for (size_t i = pmus->core_count; pmus->core_count > 1 && i--;)
		define_categories(metrics, &pmus->cores[i], 1, pmus->cores[i]->name);
}

bool cpu_formulas_check_topdown(const struct pmus *pmus, struct error *error)
{
	if (!pmus->core_count)
		return FAIL(error, ERROR_SYSTEM,
		            "top-down analysis needs hardware counters (PMU), and this machine has none. In a virtual "
		            "machine, enable its virtual PMU");
	for (size_t i = 0; i < pmus->core_count; i++) {
		const struct pmu *const core = pmus->cores[i];

		if (!core->topdown)
			return FAIL(
				error, ERROR_SYSTEM,
				"ptop has no top-down events for this CPU: %s%s%s (PMU %s). It has those of Intel's "
				"Skylake to Granite Rapids and Meteor Lake, AMD's Zen 4 and 5, and Arm's Neoverse N2, "
				"V1 "
				"and V2. Try --metric frontend-stalls,backend-stalls",
				core->cpu.name, *core->cpu.name ? ", " : "", *core->cpu.id ? core->cpu.id : "unknown",
				core->name);
		if (!width_of(core))
			return FAIL(
				error, ERROR_SYSTEM,
				"top-down analysis on %s needs the number of slots, which this kernel or hypervisor "
				"does not give (%s/caps/slots)",
				core->topdown->name, core->boxes.items->path);
	}
	return true;
}
