/* The lines above the table: what is measured, over which time, and where the user is. */
#include <inttypes.h>

#include "src/base/text.h"
#include "src/report/layout/describe.h"
#include "src/report/layout/ellipsize.h"
#include "src/report/layout/units.h"
#include "ui/actions.h"
#include "ui/history.h"
#include "ui/parts.h"
#include "ui/picker.h"

/* Below these heights a line is left out, to keep room for rows. */
enum {
	EVENTS_MIN_HEIGHT = 12,
	HISTORY_MIN_HEIGHT = 14,
	METERS_MIN_HEIGHT = 18,
	TABS_MIN_HEIGHT = 7
};

enum {
	WIDTH_FOR_ALL_TABS = 90,
	GOOD_STACKS_PERCENT = 98
};

static void draw_loss(struct pen *pen, const char *name, uint64_t count, bool always)
{
	if (count || always)
		pen_printf(pen, count ? STYLE_BAD : STYLE_FAINT, "%s %s  ", name,
		           count < 10 ? (char[]){ (char)('0' + count), '\0' } : units_amount((double)count).text);
}

static void draw_status(const struct ui *ui, struct pen *pen)
{
	const struct snapshot *const snapshot = ui->snapshot;
	const bool wide = screen_width() >= 110;

	if (notices_have(&snapshot->notices, NOTICE_USER_ONLY))
		pen_put(pen, STYLE_WARNING, "user code only  ");
	draw_loss(pen, "lost", snapshot->losses.lost, true);
	draw_loss(pen, "dropped", snapshot->losses.dropped, wide);
	draw_loss(pen, "throttled", snapshot->losses.throttled, wide);
	if (snapshot->file)
		pen_printf(pen, STYLE_ACCENT, "%s saved ", ui->glyphs->dot);
	else if (snapshot->state == RUN_ENDED)
		pen_printf(pen, STYLE_BAD, "%s ended ", ui->glyphs->dot);
	else if (snapshot->state == RUN_STOPPED)
		pen_printf(pen, STYLE_WARNING, "%s stopped ", ui->glyphs->dot);
	else if (!snapshot->query.follows_latest)
		pen_printf(pen, STYLE_WARNING, "%s paused ", ui->glyphs->dot);
	else
		pen_printf(pen, STYLE_GOOD, "%s live ", ui->glyphs->dot);
}

static void draw_title(const struct ui *ui)
{
	const struct snapshot *const snapshot = ui->snapshot;
	const struct short_text length = units_seconds(snapshot_seconds(snapshot));
	const struct short_text rate = units_sample_rate(&snapshot->events.items[snapshot->sorting].event);
	AUTO_FREE char *window = !snapshot_has_time(snapshot) ? estrdup("")
	                         : snapshot->query.follows_latest && snapshot->state == RUN_SAMPLING
	                                 ? easprintf("last %s", length.text)
	                                 : easprintf("%s up to %s", length.text, units_elapsed(snapshot->to_ns).text);
	struct pen pen = pen_at(&ui->theme, 0), status = { .theme = &ui->theme };

	draw_status(ui, &status); /* with no room, this only measures */
	pen.limit = MAX(pen.limit - status.x - 2, MIN(pen.limit, 20));
	pen_put(&pen, STYLE_BADGE, " ptop ");
	pen.x++;

	AUTO_FREE char *escaped = text_escape(snapshot->target, ESCAPE_UNPRINTABLE);
	AUTO_FREE char *target = ellipsize_end(
		escaped, MAX(pen_room(&pen) - text_width(rate.text) - text_width(window) - 4, 8), ui->glyphs->ellipsis);

	pen_put(&pen, STYLE_STRONG, target);
	pen_printf(&pen, STYLE_PLAIN, "  %s  %s", rate.text, window);
	status = (struct pen){ .theme = &ui->theme, .x = pen.limit + 2, .limit = screen_width() };
	draw_status(ui, &status);
}

static bool is_active(const struct view *view, const struct query *query)
{
	if (query->calls.shape)
		return view->shape == (query->calls.shape == CALLS_FLAME ? CALLS_FLAME : CALLS_DOWN);
	return !view->shape && view->keys == query->keys;
}

/* Titles are shortened, the longest first, until all fit. */
static void choose_titles(const struct view *const *offered, const char **titles, int32_t count, int32_t room)
{
	int32_t width = -1;

	for (int32_t i = 0; i < count; i++)
		width += text_width(titles[i] = offered[i]->title) + 4;
	for (int32_t turn = 0; turn < count && width > room; turn++) {
		int32_t longest = 0;

		for (int32_t i = 0; i < count; i++)
			longest = strlen(titles[i]) >= strlen(titles[longest]) ? i : longest;
		width -= text_width(titles[longest]) - text_width(offered[longest]->short_title);
		titles[longest] = offered[longest]->short_title;
	}
}

static bool is_offered(const struct view *view, const struct snapshot *snapshot, int32_t width)
{
	const enum sample_attr_kind detail = query_sample_attr(&(struct query){ .keys = view->keys });

	if (view->keys & BIT(KEY_WAIT))
		return (width >= WIDTH_FOR_ALL_TABS && !snapshot->file) ||
		       snapshot_has_wait(snapshot, WAIT_EVENT_BLOCKED);
	return !detail || snapshot_has_sample_attr(snapshot, detail);
}

static void draw_tabs(struct ui *ui, int32_t y)
{
	const struct snapshot *const snapshot = ui->snapshot;
	struct pen pen = pen_at(&ui->theme, y);
	const struct view *offered[VIEW_COUNT];
	const char *titles[VIEW_COUNT];
	int32_t count = 0;

	for (const struct view *view = views; view < views + VIEW_COUNT; view++)
		if (is_offered(view, snapshot, pen.limit))
			offered[count++] = view;
	choose_titles(offered, titles, count, pen.limit);
	for (int32_t i = 0; i < count; i++) {
		const bool active = is_active(offered[i], &snapshot->query);
		const int32_t from_x = pen.x;

		pen_printf(&pen, active ? STYLE_BADGE : STYLE_ACCENT, " %c", offered[i]->key);
		pen_printf(&pen, active ? STYLE_BADGE : STYLE_PLAIN, " %s ", titles[i]);
		ui_add_hot_spot(ui, &pen, from_x, offered[i]->key);
	}

	AUTO_FREE char *rows =
		easprintf("%zu row%s ", snapshot->matching_rows, snapshot->matching_rows == 1 ? "" : "s");
	if (query_wants_rows(&snapshot->query) && text_width(rows) < pen_room(&pen)) {
		pen.x = pen.limit - text_width(rows);
		pen_put(&pen, STYLE_FAINT, rows);
	}
}

static void draw_stacks(struct ui *ui, int32_t y)
{
	const double complete = ui->snapshot->stack_percents[STACK_COMPLETE];
	AUTO_FREE char *words = describe_stack_ends(ui->snapshot);
	struct pen pen = pen_at(&ui->theme, y);

	pen_put(&pen, STYLE_FAINT, " stacks ");
	pen_put(&pen, complete >= GOOD_STACKS_PERCENT || !strchr(words, '%') ? STYLE_PLAIN : STYLE_WARNING, words);
	ui_add_hot_spot(ui, &pen, 0, '!');
}

static void draw_trail(struct ui *ui, int32_t y)
{
	const struct snapshot *const snapshot = ui->snapshot;
	char_vector trail = { 0 };
	struct pen pen = pen_at(&ui->theme, y);

	vector_append(&trail, "All", 3);
	vector_for_each(level, &ui->levels) {
		AUTO_FREE char *crumb = text_escape(level->crumb, ESCAPE_UNPRINTABLE);
		AUTO_FREE char *step = easprintf(" %s %s", ui->glyphs->crumb, crumb);

		vector_append(&trail, step, strlen(step));
	}
	vector_push(&trail, '\0');

	AUTO_FREE char *share = ui->levels.count ? easprintf("  %.1f%% of all", snapshot->zoom_percent) : estrdup("");
	const int32_t filter_room = *snapshot->query.filter ? MIN(text_width(snapshot->query.filter), 12) + 16 : 0;
	AUTO_FREE char *fitted = ellipsize_start(trail.items, MAX(pen.limit - 2 - text_width(share) - filter_room, 8),
	                                         ui->glyphs->ellipsis);

	pen.x++;
	pen_put(&pen, STYLE_STRONG, fitted);
	pen_put(&pen, STYLE_FAINT, share);
	if (*snapshot->query.filter) {
		pen_printf(&pen, STYLE_WARNING, "  /%s", snapshot->query.filter);
		pen_printf(&pen, STYLE_FAINT, "  %.1f%% match%s", snapshot->shown_percent,
		           snapshot->filter_is_text ? ", as plain text" : "");
	}
	ui_add_hot_spot(ui, &pen, 0, KEY_ESCAPE);
	if (snapshot->baseline.is_compared) {
		AUTO_FREE char *baseline = describe_baseline(snapshot);

		pen_printf(&pen, style_of_delta(&snapshot->baseline.cost), "  %s",
		           units_cost_before_and_after(snapshot, &snapshot->baseline.cost).text);
		pen_printf(&pen, STYLE_WARNING, "  against baseline %s", baseline);
	}
	vector_deinit(&trail);
}

int32_t header_draw(struct ui *ui)
{
	const int32_t height = screen_height();
	int32_t y = 1;

	draw_title(ui);
	ui->history_y = -1;
	if (ui->page == PAGE_HELP || picker_is_open(ui))
		return y;
	if (height >= EVENTS_MIN_HEIGHT)
		y = totals_draw(ui, y);
	if (height >= EVENTS_MIN_HEIGHT && ui->snapshot->has_stacks)
		draw_stacks(ui, y++);
	if (height >= METERS_MIN_HEIGHT && ui->snapshot->load.count)
		y = meters_draw(ui, y);
	if (height >= HISTORY_MIN_HEIGHT && snapshot_has_time(ui->snapshot))
		y = history_draw(ui, y);
	if (height >= TABS_MIN_HEIGHT)
		draw_tabs(ui, y++);
	if (height >= TABS_MIN_HEIGHT &&
	    (ui->levels.count || *ui->snapshot->query.filter || ui->snapshot->baseline.is_compared))
		draw_trail(ui, y++);
	return y;
}
