/* The event and metric pickers: a list to search, whose items are switched on or off while the run goes on. */
#include <strings.h>

#include "src/base/text.h"
#include "src/report/layout/units.h"
#include "ui/core/view.h"

enum {
	NAME_X = 5,
	KIND_WIDTH = 11,
	ABOUT_LINES = 3,
	ABOUT_MIN_HEIGHT = 10
};

/* How well an item matches the search, from the best to the worst. */
enum rank {
	RANK_WHOLE_NAME,
	RANK_START_OF_NAME,
	RANK_IN_NAME,
	RANK_IN_HELP,
	RANK_TYPED,
	RANK_NO_MATCH
};

/* One line of the list. It points into the snapshot, the choices and the view, so it lasts until those change. */
struct item {
	const char *name, *kind, *help, *formula; /* the last two may be NULL */
	const struct event_summary *event;        /* NULL unless it is an open event */
	bool is_on, is_possible;
	bool is_typed; /* it stands for the search text itself */
	enum rank rank;
	size_t index; /* before sorting */
};

typedef VECTOR(struct item) item_vector;

struct picker_view {
	struct view view;
	string_vector pinned; /* the names of the events on top of the list, which stay there when they are removed */
};

extern const struct view_ops event_picker_view;

static bool picks_events(const struct view *view)
{
	return view->ops == &event_picker_view;
}

static string_vector *pinned_of(struct view *view)
{
	return &((struct picker_view *)view)->pinned;
}

struct search {
	const char *text;
	string_vector words;
	item_vector *list;
};

static enum rank rank_of(const struct search *search, const struct item *item)
{
	enum rank rank = RANK_IN_NAME;

	if (strncasecmp(item->name, search->text, strlen(search->text)) == 0)
		return item->name[strlen(search->text)] ? RANK_START_OF_NAME : RANK_WHOLE_NAME;
	vector_for_each(word, &search->words) {
		if (strcasestr(item->name, *word))
			continue;
		if (!strcasestr(item->kind, *word) && !(item->help && strcasestr(item->help, *word)))
			return RANK_NO_MATCH;
		rank = RANK_IN_HELP;
	}
	return rank;
}

static void add_if_matching(const struct search *search, struct item item)
{
	item.rank = item.is_typed ? RANK_TYPED : rank_of(search, &item);
	item.index = search->list->count;
	if (item.rank != RANK_NO_MATCH)
		vector_push(search->list, item);
}

static const struct known_event *find_known(const struct view *view, const char *name)
{
	if (!view->state->choices)
		return NULL;
	vector_for_each(known, &view->state->choices->catalog->events)
		if (strcmp(known->name, name) == 0)
			return known;
	return NULL;
}

static const struct event_summary *find_open(const struct view *view, const char *name)
{
	vector_for_each(summary, &view->state->snapshot->events)
		if (strcmp(summary->event.name, name) == 0)
			return summary;
	return NULL;
}

/* Pins the open events to the top of the list: all of them, or only those that the catalog lacks. */
static void pin_events(struct view *view, bool all)
{
	vector_for_each(summary, &view->state->snapshot->events) {
		const char *const name = summary->event.name, *const pinned = text_find(pinned_of(view), name);

		if (!(pinned && strcmp(pinned, name) == 0) && (all || !find_known(view, name)))
			vector_push(pinned_of(view), estrdup(name));
	}
}

static void add_event(const struct view *view, const struct search *search, const char *name,
                      const struct known_event *known)
{
	const struct event_summary *const open = find_open(view, name);

	add_if_matching(search, (struct item){ .name = name,
	                                       .kind = known ? known_kind_name(known->kind) : "",
	                                       .help = known ? known->description : NULL,
	                                       .event = open,
	                                       .is_on = open,
	                                       .is_possible = true });
}

static void collect_events(struct view *view, const struct search *search)
{
	vector_for_each(name, pinned_of(view))
		add_event(view, search, *name, find_known(view, *name));
	if (!view->state->choices)
		return;
	vector_for_each(known, &view->state->choices->catalog->events)
		if (!text_find(pinned_of(view), known->name))
			add_event(view, search, known->name, known);
}

static void collect_metrics(const struct view *view, const struct search *search)
{
	if (!view->state->choices)
		return;
	vector_for_each(metric, &view->state->choices->metrics) {
		struct item item = { .name = metric->name,
			             .kind = "",
			             .help = metric->help,
			             .formula = metric->formula,
			             .is_on = !metric->formula &&
			                      topdown_level_find(metric->name) <= view->state->snapshot->topdown_level,
			             .is_possible = metric->is_possible };

		vector_for_each(shown, &view->state->snapshot->metrics)
			item.is_on |= strcmp(shown->name, metric->name) == 0;
		add_if_matching(search, item);
	}
}

static int compare_items(const void *left, const void *right)
{
	const struct item *const a = left, *const b = right;

	if (a->rank != b->rank)
		return COMPARE(a->rank, b->rank);
	return a->is_possible != b->is_possible ? COMPARE(b->is_possible, a->is_possible) : COMPARE(a->index, b->index);
}

/* Lists the items that match the search, the best matches first. */
static item_vector list_items(struct view *view)
{
	item_vector list = { 0 };
	AUTO_FREE char *copy = estrdup(view->search);
	struct search search = { .text = text_trim(copy), .list = &list };

	text_split(search.text, " ", &search.words);
	if (picks_events(view))
		collect_events(view, &search);
	else
		collect_metrics(view, &search);
	vector_sort(&list, compare_items);
	if (*search.text && !(list.count && list.items->rank == RANK_WHOLE_NAME))
		add_if_matching(
			&search,
			(struct item){ .name = view->search, .kind = "", .is_possible = true, .is_typed = true });
	string_vector_deinit(&search.words);
	return list;
}

/* Returns the text beside the name, which the caller frees. For an open event that is its rate and coverage. */
static char *describe(const struct view *view, const struct item *item)
{
	if (item->is_typed)
		return estrdup(picks_events(view) ? "Add as typed, as -e takes it" : "Add as typed: NAME=FORMULA");
	if (item->event)
		return easprintf("%s, %s, counted %.0f%%",
		                 units_event_rate(item->event, summary_count(item->event)).text,
		                 units_sample_rate(&item->event->event).text, 100 * item->event->coverage);
	return easprintf("%s%s", item->is_possible ? "" : "Not here: ",
	                 item->help      ? item->help
	                 : item->formula ? item->formula
	                                 : "");
}

static void draw_item(const struct view *view, struct pen *pen, size_t index, const void *items)
{
	const struct item *const item = (const struct item *)items + index;
	const bool is_event = picks_events(view);
	const int32_t name_width = is_event ? CLAMP(screen_width() / 3, 12, 56) : 20;
	const enum style name_style = !item->is_possible ? STYLE_FAINT : item->is_on ? STYLE_STRONG : STYLE_PLAIN;
	AUTO_FREE char *description = describe(view, item);

	pen_put(pen, item->is_on ? STYLE_GOOD : STYLE_FAINT, item->is_typed ? "  +" : item->is_on ? " [x]" : " [ ]");
	pen_fill(pen, NAME_X);

	/* The user chooses by name, so a long name takes the room of its description. */
	pen_put_fitted(pen, name_style, item->name, pen_room(pen));
	pen_fill(pen, MAX(NAME_X + name_width, pen->x + 1));
	if (is_event && !item->is_typed) {
		const int32_t end_x = pen->x + KIND_WIDTH;

		pen_put(pen, STYLE_FAINT, pen_room(pen) >= text_width(item->kind) ? item->kind : "");
		pen_fill(pen, end_x);
	}
	if (pen_room(pen) > NAME_X)
		pen_put_fitted(pen, item->event || (item->is_possible && !is_event) ? STYLE_PLAIN : STYLE_FAINT,
		               description, pen_room(pen));
}

/* Describes the selected item in full below the list, as its line may be cut short. */
static void draw_about(const struct canvas *canvas, const struct item *item, int32_t y, int32_t end_y)
{
	AUTO_FREE char *about =
		item->formula
			? easprintf("%s = %s%s", item->name, item->formula,
	                            item->is_possible ? "" : ". This machine lacks an event, or does not permit it.")
			: estrdup(item->help ? item->help : "");

	canvas_draw_paragraph(canvas, STYLE_FAINT, about, 1, y, end_y);
}

static void draw(struct view *view)
{
	struct canvas *const canvas = view->canvas;
	const int32_t end_y = canvas->body_y + canvas->body_height;
	const int32_t list_end_y = end_y - (canvas->body_height >= ABOUT_MIN_HEIGHT ? ABOUT_LINES : 0);

	pin_events(view, false);
	canvas_draw_title(canvas, picks_events(view) ? "Events: type to search, or to name one as -e does"
	                                             : "Metrics: type to search, or NAME=FORMULA for your own");
	canvas_set_body(canvas, canvas->body_y, list_end_y);

	item_vector list = list_items(view);
	if (list.count && canvas->body_height) {
		view_move(view, 0, list.count);
		view_scroll(view, SIZE_MAX, 0, 0);
		view_draw_lines(view, list.count, draw_item, list.items);
		draw_about(canvas, &list.items[view->index], list_end_y + 1, end_y);
	}
	vector_deinit(&list);
}

static void move(struct view *view, int64_t lines)
{
	item_vector list = list_items(view);

	view_move(view, lines, list.count);
	vector_deinit(&list);
}

/* Asks the collector to add the selected item or, if it is on, to remove it. */
static void toggle(struct view *view)
{
	item_vector list = list_items(view);

	if (view->index < list.count) {
		const struct item *const item = &list.items[view->index];
		const enum edit_kind kind = picks_events(view) ? (item->is_on ? EDIT_REMOVE_EVENT : EDIT_ADD_EVENTS)
		                                               : (item->is_on ? EDIT_HIDE_METRIC : EDIT_SHOW_METRIC);
		AUTO_FREE char *confirmation = easprintf("%s %.200s", item->is_on ? "Removed" : "Added", item->name);

		state_edit(view->state, kind, item->name, confirmation);
		state_add_commands(view->state, item->is_typed && !picks_events(view) ? UI_CHOICES : 0);
	}
	vector_deinit(&list);
}

static bool act(struct view *view, enum action action)
{
	if (action == ACTION_TOGGLE_ITEM)
		toggle(view);
	return action == ACTION_TOGGLE_ITEM;
}

static bool click(struct view *view, size_t line, __attribute__((unused)) int32_t x)
{
	view_set_position(view, view->top + line, view->top);
	toggle(view);
	return false;
}

static void search(struct view *view)
{
	view_set_position(view, 0, view->top);
}

static bool can_pick_metrics(struct view *from)
{
	return from->state->snapshot;
}

static bool can_pick_events(struct view *from)
{
	if (from->state->config.is_of_file)
		state_set_message(from->state,
		                  "A saved profile has the events that it was saved with. Tab goes through them.");
	return from->state->snapshot && !from->state->config.is_of_file;
}

/* The new query holds back keys that are typed ahead, until the choices have arrived with its answer. */
static void init(struct view *view)
{
	pin_events(view, true);
	state_add_commands(view->state, UI_CHOICES);
	state_requery(view->state);
}

static void deinit(struct view *view)
{
	string_vector_deinit(pinned_of(view));
}

#define PICKER_OPS                                                                                                     \
	.size = sizeof(struct picker_view), .hides_header = true, .is_modal = true, .init = init, .deinit = deinit,    \
	.draw = draw, .move = move, .open = view_close, .back = view_close, .click = click, .search = search,          \
	.act = act

const struct view_ops event_picker_view = { PICKER_OPS, .can_open = can_pick_events };
const struct view_ops metric_picker_view = { PICKER_OPS, .can_open = can_pick_metrics };
