#include "src/report/layout/topdown_text.h"

#include <math.h>

#include "src/base/text.h"

/* The values need not add up to 100, as each has its own error. Rounding their running sum keeps the bar's length. */
void topdown_divide_bar(const struct topdown_result *result, int32_t width, int32_t cells[TOPDOWN_FIRST_OF_LEVEL_2])
{
	double sums[TOPDOWN_FIRST_OF_LEVEL_2] = { 0 };

	for (enum topdown_category category = TOPDOWN_RETIRING; category < TOPDOWN_FIRST_OF_LEVEL_2; category++)
		sums[category] = sums[category - 1] + fmax(topdown_estimate(result, category).value, 0);

	const double total = sums[TOPDOWN_FIRST_OF_LEVEL_2 - 1],
		     scale = topdown_is_known(result) && total > 0 ? width / total : 0;
	cells[TOPDOWN_SLOTS] = 0;
	for (enum topdown_category category = TOPDOWN_RETIRING; category < TOPDOWN_FIRST_OF_LEVEL_2; category++)
		cells[category] = (int32_t)(lround(sums[category] * scale) - lround(sums[category - 1] * scale));
}

char *topdown_bar(const struct topdown_result *result, const struct glyphs *glyphs, int32_t width)
{
	int32_t cells[TOPDOWN_FIRST_OF_LEVEL_2];
	char_vector bar = { 0 };

	topdown_divide_bar(result, width, cells);
	for (enum topdown_category category = 0; category < TOPDOWN_FIRST_OF_LEVEL_2; category++)
		for (int32_t i = 0; i < cells[category]; i++)
			vector_append(&bar, glyphs->topdown[category], strlen(glyphs->topdown[category]));
	vector_push(&bar, '\0');
	return bar.items;
}

struct short_text topdown_word(const struct topdown_result *result)
{
	const char *const word = topdown_bottleneck(result).word;
	struct short_text text = { "" };

	if (word)
		text_append(text.text, sizeof(text.text), "%s%s", word, topdown_unreliable_reason(result) ? "?" : "");
	return text;
}

char *topdown_list(const struct topdown_result *result, uint32_t level)
{
	char list[KIB] = "";

	for (enum topdown_category category = TOPDOWN_RETIRING; category < TOPDOWN_CATEGORIES; category++) {
		const struct estimate estimate = topdown_estimate(result, category);

		if (topdown_level_of(category) == level && !isnan(estimate.value))
			text_append(list, sizeof(list), "%s%s %.1f%%%s +/-%.1f", *list ? ", " : "",
			            topdown_infos[category].name, estimate.value,
			            topdown_unreliable_reason(result) ? "?" : "", estimate.error);
	}
	return estrdup(list);
}
