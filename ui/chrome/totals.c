#include "ui/chrome/totals.h"

#include <math.h>

#include "src/base/text.h"
#include "src/report/layout/units.h"

enum {
	LINES_PER_TOTALS_LINE = 12,
	MAX_NAME_WIDTH = 40,
	GAP = 2,
	MORE_WIDTH = 3,

	/* Lines are broken as if no figure were narrower, so that the table does not jump as figures change. */
	FLOW_WIDTH = 7,
	RATIO_WIDTH = 5
};

/* There is one item for each event, and after those one for each metric. */
struct totals {
	const struct canvas *canvas;
	struct total {
		int32_t width;
		bool is_shown;
	} * items;
	size_t count;
};

static void put_name(struct pen *pen, enum style style, const char *name)
{
	pen_put(pen, style, " ");
	pen_put_fitted(pen, style, name, MAX_NAME_WIDTH);
	pen_put(pen, style, " ");
}

/* draw_event, draw_metric and draw_total return how much narrower than its usual width the figure is. */
static int32_t draw_event(const struct canvas *canvas, struct pen *pen, size_t index)
{
	const struct event_summary *const summary = &canvas->snapshot->events.items[index];
	const struct short_text flow = units_event_rate(summary, summary_count(summary));

	put_name(pen, index == canvas->snapshot->sort_index ? STYLE_ACCENT : STYLE_FAINT, summary->event.name);
	pen_printf(pen, STYLE_STRONG, "%s", flow.text);
	if (summary->scope)
		pen_printf(pen, STYLE_FAINT, " (%s)", summary->scope);
	if (summary_is_partial(summary))
		pen_printf(pen, STYLE_WARNING, " (counted %.0f%%)", 100 * summary->coverage);
	return FLOW_WIDTH - text_width(flow.text);
}

static int32_t draw_metric(struct pen *pen, const struct metric_summary *metric)
{
	const struct short_text value = units_estimate(metric, &metric->whole);

	put_name(pen, STYLE_FAINT, metric->title);
	pen_put(pen, isnan(metric->whole.value) ? STYLE_FAINT : style_of_estimate(metric, &metric->whole, STYLE_STRONG),
	        value.text);
	return RATIO_WIDTH - text_width(value.text);
}

static int32_t draw_total(const struct canvas *canvas, struct pen *pen, size_t index)
{
	const size_t events = canvas->snapshot->events.count;

	return index < events ? draw_event(canvas, pen, index)
	                      : draw_metric(pen, &canvas->snapshot->metrics.items[index - events]);
}

/* Moves *x past an item. Returns whether that starts a new line. */
static bool advance(int32_t *x, int32_t width)
{
	const bool breaks = *x && *x + width > screen_width() - MORE_WIDTH;

	*x = (breaks ? 0 : *x) + width + GAP;
	return breaks;
}

static int32_t count_lines(const struct totals *totals)
{
	int32_t lines = 1, x = 0;

	for (size_t i = 0; i < totals->count; i++)
		lines += totals->items[i].is_shown && advance(&x, totals->items[i].width);
	return lines;
}

/* Top-down analysis has lines of its own. */
static bool is_left_out(const struct snapshot *snapshot, size_t index)
{
	return index < snapshot->events.count ? !snapshot_shows_event(snapshot, index)
	                                      : snapshot->metrics.items[index - snapshot->events.count].is_topdown;
}

static bool show_if_room(struct totals *totals, size_t index, int32_t lines)
{
	if (totals->items[index].is_shown || is_left_out(totals->canvas->snapshot, index))
		return true;
	totals->items[index].is_shown = true;
	return totals->items[index].is_shown = count_lines(totals) <= lines;
}

/*
 * Chooses the totals to show: first the sort event, then the events and metrics that no row can show, then the other
 * events. The remaining metrics only fill up a line that is there anyway.
 */
static void choose_totals(struct totals *totals)
{
	const struct snapshot *const snapshot = totals->canvas->snapshot;
	const size_t events = snapshot->events.count;
	const int32_t lines = MAX(screen_height() / LINES_PER_TOTALS_LINE, 1);

	totals->items[snapshot->sort_index].is_shown = true;
	for (size_t i = 0; i < totals->count; i++)
		if (i < events ? snapshot->events.items[i].event.counts_only
		               : snapshot->metrics.items[i - events].is_asked &&
		                         !snapshot->metrics.items[i - events].is_for_rows)
			show_if_room(totals, i, lines);
	for (size_t i = 0; i < events && show_if_room(totals, i, lines);)
		i++;
	for (size_t i = events; i < totals->count && show_if_room(totals, i, count_lines(totals));)
		i++;
}

int32_t totals_draw(struct canvas *canvas, int32_t y)
{
	const size_t events = canvas->snapshot->events.count, count = events + canvas->snapshot->metrics.count;
	AUTO_FREE struct total *items = ecalloc(count, sizeof(*items));
	struct pen pen = pen_at(&canvas->theme, y);
	size_t hidden = 0;
	int32_t x = 0;

	for (size_t i = 0; i < count; i++) {
		struct pen ruler = { .theme = &canvas->theme }; /* with no room, it only measures */
		const int32_t narrower = draw_total(canvas, &ruler, i);

		items[i].width = ruler.x + MAX(narrower, 0);
	}
	choose_totals(&(struct totals){ canvas, items, count });
	for (size_t i = 0; i < count; i++) {
		hidden += i < events && !items[i].is_shown && !is_left_out(canvas->snapshot, i);
		if (!items[i].is_shown)
			continue;
		if (advance(&x, items[i].width))
			pen = pen_at(&canvas->theme, pen.y + 1);

		const int32_t from_x = pen.x;
		draw_total(canvas, &pen, i);
		canvas_add_button(canvas, &pen, from_x, i < events ? ACTION_NEXT_EVENT : ACTION_METRICS);
		pen.x += GAP;
	}
	pen.x = MIN(pen.x, pen.limit - MORE_WIDTH);
	x = pen.x;
	if (hidden)
		pen_printf(&pen, STYLE_ACCENT, "+%zu", hidden);
	canvas_add_button(canvas, &pen, x, ACTION_EVENTS);
	return pen.y + 1;
}
