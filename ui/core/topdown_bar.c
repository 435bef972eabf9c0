#include "ui/core/topdown_bar.h"

enum style style_of_category(enum topdown_category category)
{
	static const enum style styles[TOPDOWN_FIRST_OF_LEVEL_2] = {
		[TOPDOWN_SLOTS] = STYLE_PLAIN,         [TOPDOWN_RETIRING] = STYLE_GOOD,
		[TOPDOWN_BAD_SPECULATION] = STYLE_BAD, [TOPDOWN_FRONTEND] = STYLE_GENERATED,
		[TOPDOWN_BACKEND] = STYLE_WARM,        [TOPDOWN_SMT] = STYLE_FAINT,
	};

	return styles[topdown_level_of(category) == 1 ? category : topdown_infos[category].parent];
}

enum style style_of_bottleneck(const struct topdown_result *result)
{
	return topdown_unreliable_reason(result) ? STYLE_FAINT : style_of_category(topdown_bottleneck(result).category);
}

void topdown_bar_draw(struct pen *pen, const struct topdown_result *result, int32_t width)
{
	int32_t cells[TOPDOWN_FIRST_OF_LEVEL_2];

	topdown_divide_bar(result, width, cells);
	for (enum topdown_category category = 0; category < TOPDOWN_FIRST_OF_LEVEL_2; category++)
		for (int32_t i = 0; i < cells[category]; i++)
			pen_put(pen, style_of_category(category), pen->theme->glyphs->topdown[category]);
}
