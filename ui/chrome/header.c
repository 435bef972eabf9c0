#include "ui/chrome/header.h"

#include "src/base/text.h"
#include "src/report/layout/describe.h"
#include "src/report/layout/ellipsize.h"
#include "src/report/layout/time_of_day.h"
#include "src/report/layout/units.h"
#include "ui/chrome/dated_timeline.h"
#include "ui/chrome/meters.h"
#include "ui/chrome/topdown.h"
#include "ui/chrome/totals.h"
#include "ui/core/row_keys.h"
#include "ui/core/zoom.h"
#include "ui/views/registry.h"

/* On a screen lower than these heights, a part of the header is left out to keep room for rows. */
enum {
	TOTALS_MIN_HEIGHT = 12,
	TIMELINE_MIN_HEIGHT = 14,
	METERS_MIN_HEIGHT = 18,
	TABS_MIN_HEIGHT = 7
};

enum {
	GOOD_STACKS_PERCENT = 98
};

static void draw_loss(struct pen *pen, const char *name, uint64_t count, bool always)
{
	if (count || always)
		pen_printf(pen, count ? STYLE_BAD : STYLE_FAINT, "%s %s  ", name,
		           count < 10 ? (char[]){ (char)('0' + count), '\0' } : units_amount((double)count).text);
}

static void draw_status(const struct canvas *canvas, struct pen *pen)
{
	const struct snapshot *const snapshot = canvas->snapshot;
	const bool wide = screen_width() >= 110;

	if (notices_have(&snapshot->notices, NOTICE_USER_ONLY))
		pen_put(pen, STYLE_WARNING, "user code only  ");
	draw_loss(pen, "lost", snapshot->losses.lost, true);
	draw_loss(pen, "dropped", snapshot->losses.dropped, wide);
	draw_loss(pen, "throttled", snapshot->losses.throttled, wide);
	if (snapshot->is_of_folder && snapshot->query.follows_latest)
		pen_printf(pen, STYLE_GOOD, "%s latest ", canvas->glyphs->dot);
	else if (snapshot->file)
		pen_printf(pen, STYLE_ACCENT, "%s saved ", canvas->glyphs->dot);
	else if (snapshot->state == RUN_ENDED)
		pen_printf(pen, STYLE_BAD, "%s ended ", canvas->glyphs->dot);
	else if (snapshot->state == RUN_STOPPED)
		pen_printf(pen, STYLE_WARNING, "%s stopped ", canvas->glyphs->dot);
	else if (!snapshot->query.follows_latest)
		pen_printf(pen, STYLE_WARNING, "%s paused ", canvas->glyphs->dot);
	else
		pen_printf(pen, STYLE_GOOD, "%s live ", canvas->glyphs->dot);
}

static char *describe_window(const struct snapshot *snapshot)
{
	const struct short_text length = units_seconds(snapshot_seconds(snapshot));

	if (snapshot->is_of_folder)
		return estrdup(calendar_short_range(snapshot->began_ns + snapshot->from_ns,
		                                    snapshot->began_ns + snapshot->to_ns)
		                       .text);
	if (!snapshot_has_time(snapshot))
		return estrdup("");
	return snapshot->query.follows_latest && snapshot->state == RUN_SAMPLING
	               ? easprintf("last %s", length.text)
	               : easprintf("%s up to %s", length.text, units_elapsed(snapshot->to_ns).text);
}

static void draw_title(const struct canvas *canvas)
{
	const struct snapshot *const snapshot = canvas->snapshot;
	const struct short_text rate = units_sample_rate(&snapshot->events.items[snapshot->sort_index].event);
	AUTO_FREE char *window = describe_window(snapshot);
	struct pen pen = pen_at(&canvas->theme, 0), status = { .theme = &canvas->theme };

	draw_status(canvas, &status); /* with no room, this only measures */
	pen.limit = MAX(pen.limit - status.x - 2, MIN(pen.limit, 20));
	pen_put(&pen, STYLE_BADGE, " ptop ");
	pen.x++;
	pen_put_fitted(&pen, STYLE_STRONG, snapshot->target,
	               MAX(pen_room(&pen) - text_width(rate.text) - text_width(window) - 4, 8));
	pen_printf(&pen, STYLE_PLAIN, "  %s  %s", rate.text, window);
	status = (struct pen){ .theme = &canvas->theme, .x = pen.limit + 2, .limit = screen_width() };
	draw_status(canvas, &status);
}

/* In a tight bar the key touches the title, or is its first letter. */
static const char *after_key(const struct registry_entry *tab, const char *title)
{
	return title + (*title == *tab->key);
}

static int32_t tight_width(const struct registry_entry *tab, const char *title)
{
	return text_width(after_key(tab, title)) + 2;
}

/* Shortens the titles of a tight bar until all fit: first where that saves most, and the active one last. */
static void shorten_titles(const struct registry_entry *const *tabs, const char **titles, int32_t count, int32_t room,
                           const struct query *query)
{
	for (int32_t i = 0; i < count; i++)
		room -= tight_width(tabs[i], titles[i]);
	for (int32_t pass = 0; pass < count && room < 0; pass++) {
		int32_t best = 0, best_rank = 0;

		for (int32_t i = 0; i < count; i++) {
			const int32_t saved =
				tight_width(tabs[i], titles[i]) - tight_width(tabs[i], tabs[i]->short_title);
			const int32_t rank = registry_matches(tabs[i], query) ? MIN(saved, 1)
			                     : saved                          ? text_width(titles[i])
			                                                      : 0;

			best = rank >= best_rank ? i : best;
			best_rank = MAX(best_rank, rank);
		}
		room += tight_width(tabs[best], titles[best]) - tight_width(tabs[best], tabs[best]->short_title);
		titles[best] = tabs[best]->short_title;
	}
}

static void draw_tabs(struct canvas *canvas, int32_t y)
{
	const struct snapshot *const snapshot = canvas->snapshot;
	struct pen pen = pen_at(&canvas->theme, y);
	const struct registry_entry *tabs[MAX_TABS];
	const char *titles[MAX_TABS];
	int32_t count = 0, width = -1;
	bool follows_active = false;

	for (const struct registry_entry *entry = registry; entry->ops && count < MAX_TABS; entry++) {
		if (!entry->title || !row_keys_have_tab(entry->keys, snapshot))
			continue;
		width += text_width(entry->title) + 4;
		titles[count] = entry->title;
		tabs[count++] = entry;
	}

	const bool is_tight = width > pen.limit;
	if (is_tight)
		shorten_titles(tabs, titles, count, pen.limit, &snapshot->query);
	for (int32_t i = 0; i < count; i++) {
		const bool active = registry_matches(tabs[i], &snapshot->query);
		const int32_t from_x = pen.x;

		pen_printf(&pen, active ? STYLE_BADGE : STYLE_ACCENT, "%s%s", is_tight && follows_active ? "" : " ",
		           tabs[i]->key);
		pen_printf(&pen, active ? STYLE_BADGE : STYLE_PLAIN, "%s%s%s", is_tight ? "" : " ",
		           is_tight ? after_key(tabs[i], titles[i]) : titles[i], is_tight && !active ? "" : " ");
		canvas_add_button(canvas, &pen, from_x, tabs[i]->action);
		follows_active = active;
	}

	AUTO_FREE char *rows =
		easprintf("%zu row%s ", snapshot->matching_rows, snapshot->matching_rows == 1 ? "" : "s");
	if (query_wants_rows(&snapshot->query) && text_width(rows) < pen_room(&pen)) {
		pen_fill(&pen, pen.limit - text_width(rows));
		pen_put(&pen, STYLE_FAINT, rows);
	}
}

static void draw_stacks(struct canvas *canvas, int32_t y)
{
	const double complete = canvas->snapshot->stack_percents[STACK_COMPLETE];
	AUTO_FREE char *summary = describe_stack_ends(canvas->snapshot);
	struct pen pen = pen_at(&canvas->theme, y);

	pen_put(&pen, STYLE_FAINT, " stacks ");
	pen_put(&pen, complete >= GOOD_STACKS_PERCENT || !strchr(summary, '%') ? STYLE_PLAIN : STYLE_WARNING, summary);
	canvas_add_button(canvas, &pen, 0, ACTION_NOTICES);
}

/* Draws the zooms, the filter and the baseline that are in force. */
static void draw_breadcrumbs(const struct view_stack *views, int32_t y)
{
	struct canvas *const canvas = views->canvas;
	const struct snapshot *const snapshot = canvas->snapshot;
	struct pen pen = pen_at(&canvas->theme, y);
	AUTO_FREE char *path = zoom_breadcrumbs(views);
	AUTO_FREE char *share =
		zoom_is_active(views) ? easprintf("  %.1f%% of all", snapshot->zoom_percent) : estrdup("");
	const int32_t filter_room = *snapshot->query.filter ? MIN(text_width(snapshot->query.filter), 12) + 16 : 0;
	AUTO_FREE char *fitted = ellipsize_start(path, MAX(pen.limit - 2 - text_width(share) - filter_room, 8),
	                                         canvas->glyphs->ellipsis);

	pen.x++;
	pen_put(&pen, STYLE_STRONG, fitted);
	pen_put(&pen, STYLE_FAINT, share);
	if (*snapshot->query.filter) {
		pen_printf(&pen, STYLE_WARNING, "  /%s", snapshot->query.filter);
		pen_printf(&pen, STYLE_FAINT, "  %.1f%% match%s", snapshot->shown_percent,
		           snapshot->filter_is_text ? ", as plain text" : "");
	}
	canvas_add_button(canvas, &pen, 0, ACTION_BACK);
	if (snapshot->baseline.is_compared) {
		AUTO_FREE char *baseline = describe_baseline(snapshot);

		pen_printf(&pen, style_of_delta(&snapshot->baseline.cost), "  %s",
		           units_cost_before_and_after(snapshot, &snapshot->baseline.cost).text);
		pen_printf(&pen, STYLE_WARNING, "  against baseline %s", baseline);
	}
}

int32_t header_draw(const struct view_stack *views, struct timeline_bar *timeline)
{
	struct canvas *const canvas = views->canvas;
	const int32_t height = screen_height();
	int32_t y = 1;

	draw_title(canvas);
	timeline_bar_draw(timeline, canvas, -1);
	if (views->top->ops->hides_header)
		return y;
	if (height >= TOTALS_MIN_HEIGHT)
		y = topdown_header_draw(canvas, totals_draw(canvas, y));
	if (height >= TOTALS_MIN_HEIGHT && canvas->snapshot->has_stacks)
		draw_stacks(canvas, y++);
	if (height >= METERS_MIN_HEIGHT && canvas->snapshot->load.count)
		y = meters_draw(canvas, y);
	if (height >= TIMELINE_MIN_HEIGHT && canvas->snapshot->is_of_folder) {
		dated_timeline_draw(timeline, canvas, y);
		y += 2;
	} else if (height >= TIMELINE_MIN_HEIGHT && snapshot_has_time(canvas->snapshot)) {
		timeline_bar_draw(timeline, canvas, y++);
	}
	if (height >= TABS_MIN_HEIGHT)
		draw_tabs(canvas, y++);
	if (height >= TABS_MIN_HEIGHT &&
	    (zoom_is_active(views) || *canvas->snapshot->query.filter || canvas->snapshot->baseline.is_compared))
		draw_breadcrumbs(views, y++);
	return y;
}
