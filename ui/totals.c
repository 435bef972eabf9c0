/* The header's totals: how much there was of each event, and each metric for the whole target. */
#include <math.h>

#include "src/base/text.h"
#include "src/report/layout/ellipsize.h"
#include "src/report/layout/units.h"
#include "ui/parts.h"

enum {
	LINES_PER_TOTALS_LINE = 12,
	MAX_NAME_WIDTH = 40,
	GAP = 2,
	MORE_WIDTH = 3,

	/* Lines are broken as if no figure were narrower, so that the table does not jump as figures change. */
	FLOW_WIDTH = 7,
	RATIO_WIDTH = 5
};

/* The events, and after them the metrics. */
struct totals {
	const struct ui *ui;
	struct total {
		int32_t width;
		bool is_shown;
	} * items;
	size_t count;
};

static void put_name(const struct ui *ui, struct pen *pen, enum style style, const char *name)
{
	AUTO_FREE char *escaped = text_escape(name, ESCAPE_UNPRINTABLE);
	AUTO_FREE char *fitted = ellipsize_end(escaped, MAX_NAME_WIDTH, ui->glyphs->ellipsis);

	pen_printf(pen, style, " %s ", fitted);
}

/* These return how much narrower than usual the figure was. */
static int32_t draw_event(const struct ui *ui, struct pen *pen, size_t place)
{
	const struct event_summary *const summary = &ui->snapshot->events.items[place];
	const struct short_text flow = units_event_rate(summary, summary_count(summary));

	put_name(ui, pen, place == ui->snapshot->sorting ? STYLE_ACCENT : STYLE_FAINT, summary->event.name);
	pen_printf(pen, STYLE_STRONG, "%s", flow.text);
	if (summary->scope)
		pen_printf(pen, STYLE_FAINT, " (%s)", summary->scope);
	if (summary_is_partial(summary))
		pen_printf(pen, STYLE_WARNING, " (counted %.0f%%)", 100 * summary->coverage);
	return FLOW_WIDTH - text_width(flow.text);
}

static int32_t draw_metric(const struct ui *ui, struct pen *pen, const struct metric_summary *metric)
{
	const struct short_text value = units_estimate(metric, &metric->whole);

	put_name(ui, pen, STYLE_FAINT, metric->title);
	pen_put(pen, isnan(metric->whole.value) ? STYLE_FAINT : style_of_estimate(metric, &metric->whole, STYLE_STRONG),
	        value.text);
	return RATIO_WIDTH - text_width(value.text);
}

static int32_t draw_total(const struct ui *ui, struct pen *pen, size_t index)
{
	const size_t events = ui->snapshot->events.count;

	return index < events ? draw_event(ui, pen, index)
	                      : draw_metric(ui, pen, &ui->snapshot->metrics.items[index - events]);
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

static bool show_if_room(struct totals *totals, size_t index, int32_t lines)
{
	if (totals->items[index].is_shown)
		return true;
	totals->items[index].is_shown = true;
	return totals->items[index].is_shown = count_lines(totals) <= lines;
}

/* First what the shares are of, and what no row can show. Other metrics only fill a line that is there anyway. */
static void choose(struct totals *totals)
{
	const struct snapshot *const snapshot = totals->ui->snapshot;
	const size_t events = snapshot->events.count;
	const int32_t lines = MAX(screen_height() / LINES_PER_TOTALS_LINE, 1);

	totals->items[snapshot->sorting].is_shown = true;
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

int32_t totals_draw(struct ui *ui, int32_t y)
{
	const size_t events = ui->snapshot->events.count, count = events + ui->snapshot->metrics.count;
	AUTO_FREE struct total *items = ecalloc(count, sizeof(*items));
	struct pen pen = pen_at(&ui->theme, y);
	size_t hidden = 0;
	int32_t x = 0;

	for (size_t i = 0; i < count; i++) {
		struct pen ruler = { .theme = &ui->theme }; /* with no room, it only measures */
		const int32_t narrower = draw_total(ui, &ruler, i);

		items[i].width = ruler.x + MAX(narrower, 0);
	}
	choose(&(struct totals){ ui, items, count });
	for (size_t i = 0; i < count; i++) {
		hidden += i < events && !items[i].is_shown;
		if (!items[i].is_shown)
			continue;
		if (advance(&x, items[i].width))
			pen = pen_at(&ui->theme, pen.y + 1);

		const int32_t from_x = pen.x;
		draw_total(ui, &pen, i);
		ui_add_hot_spot(ui, &pen, from_x, i < events ? '\t' : 'm');
		pen.x += GAP;
	}
	pen.x = MIN(pen.x, pen.limit - MORE_WIDTH);
	x = pen.x;
	if (hidden)
		pen_printf(&pen, STYLE_ACCENT, "+%zu", hidden);
	ui_add_hot_spot(ui, &pen, x, 'e');
	return pen.y + 1;
}
