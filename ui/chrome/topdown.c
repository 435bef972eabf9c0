#include "ui/chrome/topdown.h"

#include <math.h>

#include "ui/core/topdown_bar.h"

enum {
	LONG_NAMES_MIN_WIDTH = 110,
	PARTS_MIN_WIDTH = 170
};

static void draw_category(struct pen *pen, const struct topdown_result *result, enum topdown_category category)
{
	const struct topdown_info *const info = &topdown_infos[category];
	const enum topdown_category part = topdown_first_part(category);
	const double value = topdown_estimate(result, category).value;
	const bool is_unreliable = topdown_unreliable_reason(result);

	pen_printf(pen, style_of_category(category), " %s", pen->theme->glyphs->topdown[category]);
	pen_printf(pen, STYLE_FAINT, "%s ", screen_width() >= LONG_NAMES_MIN_WIDTH ? info->name : info->word);
	if (isnan(value))
		pen_put(pen, STYLE_FAINT, "  -");
	else
		pen_printf(pen, is_unreliable ? STYLE_FAINT : STYLE_STRONG, "%2.0f%%%s", value,
		           is_unreliable ? "?" : "");
	if (category != TOPDOWN_SMT && !isnan(topdown_estimate(result, part).value) &&
	    (screen_width() >= PARTS_MIN_WIDTH ||
	     (category == TOPDOWN_BACKEND && screen_width() >= LONG_NAMES_MIN_WIDTH)))
		pen_printf(pen, STYLE_FAINT, " (%s %.0f%%)", topdown_infos[part].word,
		           topdown_estimate(result, part).value);
	pen->x++;
}

/* A hybrid CPU has a line for each type of core, in place of the one for all. */
int32_t topdown_header_draw(struct canvas *canvas, int32_t y)
{
	const struct snapshot *const snapshot = canvas->snapshot;

	for (size_t i = snapshot->topdown.count > 1; i < snapshot->topdown.count; i++) {
		const struct topdown_result result = { snapshot, &snapshot->topdown.items[i], NULL };
		struct pen pen = pen_at(&canvas->theme, y++);

		pen_printf(&pen, STYLE_FAINT, " %-*s", result.cores->core ? 8 : 0,
		           result.cores->core ? result.cores->core : "slots");
		for (enum topdown_category category = TOPDOWN_RETIRING; category < TOPDOWN_FIRST_OF_LEVEL_2; category++)
			if (result.cores->metrics[category] >= 0)
				draw_category(&pen, &result, category);
		if (result.cores->is_counted && pen_room(&pen) >= (int32_t)strlen(" counted"))
			pen_put(&pen, STYLE_FAINT, " counted");
		canvas_add_button(canvas, &pen, 0, ACTION_METRICS);
	}
	return y;
}
