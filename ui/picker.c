#include "ui/picker.h"

#include "src/base/text.h"
#include "src/report/layout/ellipsize.h"
#include "src/report/layout/units.h"
#include "ui/navigate.h"
#include "ui/offers.h"
#include "ui/parts.h"

enum {
	NAME_X = 5,
	KIND_WIDTH = 11,
	ABOUT_LINES = 3,
	ABOUT_MIN_HEIGHT = 10
};

/* The query that goes with the request holds back keys that are typed ahead, until the list is there. */
void picker_start(struct ui *ui)
{
	string_vector_deinit(&ui->picker.pinned);
	ui->picker = (struct picker){ 0 };
	offers_pin_events(ui, true);
	ui->commands |= UI_CHOICES;
	navigate_requery(ui);
}

void picker_move(struct ui *ui, int64_t lines)
{
	offer_vector offers = { 0 };

	offers_collect(ui, &offers);
	ui->picker.index = (size_t)CLAMP((int64_t)ui->picker.index + lines, 0, MAX((int64_t)offers.count - 1, 0));
	vector_deinit(&offers);
}

static void send(struct ui *ui, const struct offer *offer)
{
	const bool is_event = ui->page == PAGE_EVENTS;

	ui->edit.kind = is_event ? (offer->is_on ? EDIT_REMOVE_EVENT : EDIT_ADD_EVENTS)
	                         : (offer->is_on ? EDIT_HIDE_METRIC : EDIT_SHOW_METRIC);
	text_copy(ui->edit.text, sizeof(ui->edit.text), offer->name);
	snprintf(ui->promised, sizeof(ui->promised), "%s %.200s", offer->is_on ? "Removed" : "Added", offer->name);
	ui->commands |= UI_EDIT | (offer->is_typed && !is_event ? UI_CHOICES : 0U);
	navigate_requery(ui);
}

void picker_toggle(struct ui *ui)
{
	offer_vector offers = { 0 };

	offers_collect(ui, &offers);
	if (ui->picker.index < offers.count)
		send(ui, &offers.items[ui->picker.index]);
	vector_deinit(&offers);
}

static void put_fitted(const struct ui *ui, struct pen *pen, enum style style, const char *text, int32_t width)
{
	AUTO_FREE char *escaped = text_escape(text, ESCAPE_UNPRINTABLE);
	AUTO_FREE char *fitted = ellipsize_end(escaped, MAX(width, 1), ui->glyphs->ellipsis);

	pen_put(pen, style, fitted);
}

/* To free. An open event tells how it is doing. */
static char *describe(const struct ui *ui, const struct offer *offer)
{
	if (offer->is_typed)
		return estrdup(ui->page == PAGE_EVENTS ? "Add as typed, as -e takes it" : "Add as typed: NAME=FORMULA");
	if (offer->event)
		return easprintf("%s, %s, counted %.0f%%",
		                 units_event_rate(offer->event, summary_count(offer->event)).text,
		                 units_sample_rate(&offer->event->event).text, 100 * offer->event->coverage);
	return easprintf("%s%s", offer->is_possible ? "" : "Not here: ",
	                 offer->help      ? offer->help
	                 : offer->formula ? offer->formula
	                                  : "");
}

static void draw_offer(const struct ui *ui, const struct offer *offer, bool selected, int32_t y)
{
	const bool is_event = ui->page == PAGE_EVENTS;
	const enum style gap = selected ? STYLE_SELECTED : STYLE_PLAIN, faint = selected ? gap : STYLE_FAINT;
	const int32_t name_width = is_event ? CLAMP(screen_width() / 3, 12, 56) : 20;
	AUTO_FREE char *description = describe(ui, offer);
	struct pen pen = pen_at(&ui->theme, y);

	pen.limit = ui_table_width();
	pen_put(&pen, selected || !offer->is_on ? faint : STYLE_GOOD,
	        offer->is_typed ? "  +"
	        : offer->is_on  ? " [x]"
	                        : " [ ]");
	pen_fill(&pen, gap, NAME_X);

	/* A name is what the user chooses by, so a long one takes the room of its description. */
	put_fitted(ui, &pen,
	           selected              ? gap
	           : !offer->is_possible ? STYLE_FAINT
	           : offer->is_on        ? STYLE_STRONG
	                                 : STYLE_PLAIN,
	           offer->name, pen_room(&pen));
	pen_fill(&pen, gap, MAX(NAME_X + name_width, pen.x + 1));
	if (is_event && !offer->is_typed) {
		const int32_t end_x = pen.x + KIND_WIDTH;

		pen_put(&pen, faint, pen_room(&pen) >= text_width(offer->kind) ? offer->kind : "");
		pen_fill(&pen, gap, end_x);
	}
	if (pen_room(&pen) > NAME_X)
		put_fitted(ui, &pen, offer->event || (offer->is_possible && !is_event) ? gap : faint, description,
		           pen_room(&pen));
	pen_fill(&pen, gap, pen.limit);
}

/* The selected line in full, as the list may have cut it. */
static void draw_about(const struct ui *ui, const struct offer *offer, int32_t y, int32_t end_y)
{
	AUTO_FREE char *about =
		offer->formula
			? easprintf("%s = %s%s", offer->name, offer->formula,
	                            offer->is_possible ? "" : ". This machine lacks an event, or does not permit it.")
			: estrdup(offer->help ? offer->help : "");
	string_vector lines = { 0 };

	text_wrap(about, screen_width() - 2, &lines);
	for (size_t i = 0; i < lines.count && ++y < end_y; i++) {
		struct pen pen = pen_at(&ui->theme, y);

		pen.x = 1;
		pen_put(&pen, STYLE_FAINT, lines.items[i]);
	}
	string_vector_deinit(&lines);
}

void picker_draw(struct ui *ui, int32_t y, int32_t end_y)
{
	const int32_t list_end_y = end_y - (ui->body_height >= ABOUT_MIN_HEIGHT ? ABOUT_LINES : 0);
	struct picker *const picker = &ui->picker;
	struct pen pen = pen_at(&ui->theme, y);
	offer_vector offers = { 0 };

	offers_pin_events(ui, false);
	offers_collect(ui, &offers);
	pen_printf(&pen, STYLE_TITLES, " %s",
	           ui->page == PAGE_EVENTS ? "Events: type to search, or to name one as -e does"
	                                   : "Metrics: type to search, or NAME=FORMULA for your own");
	pen_fill(&pen, STYLE_TITLES, pen.limit);
	ui->body_height = list_end_y - ui->body_y;
	if (offers.count && ui->body_height > 0) {
		const size_t height = (size_t)ui->body_height;

		picker->index = MIN(picker->index, offers.count - 1);
		picker->top = CLAMP(picker->top, minus_or_zero(picker->index + 1, height), picker->index);
		for (size_t index = picker->top; ++y < list_end_y && index < offers.count; index++)
			draw_offer(ui, &offers.items[index], index == picker->index, y);
		scroll_bar_draw(ui, MIN(picker->top, minus_or_zero(offers.count, height)), offers.count);
		draw_about(ui, &offers.items[picker->index], list_end_y, end_y);
	}
	vector_deinit(&offers);
}
