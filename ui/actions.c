#include "ui/actions.h"

#include "src/profile/tasks/task_labels.h"
#include "ui/chrome/timeline.h"
#include "ui/core/dated_window.h"
#include "ui/core/row_keys.h"
#include "ui/core/zoom.h"
#include "ui/term/terminal.h"
#include "ui/views/annotation.h"
#include "ui/views/butterfly.h"
#include "ui/views/registry.h"

/* Defines a handler. `argument` comes from the action's row in the table of handlers. */
#define HANDLER(name) static void name(struct view_stack *views, __attribute__((unused)) int32_t argument)

/* Makes the entry's view the only one above the zooms. A view that is on the screen already keeps its cursor. */
static void set_base_view(struct view_stack *views, const struct registry_entry *entry)
{
	struct calls_request *const calls = &state_requery(views->state)->calls;
	const bool stays =
		view_find(views, LAYER_BASE)->ops == entry->ops && calls->shape == entry->shape && !calls->focus_depth;

	view_close_layers(views, stays ? LAYER_CALL_STEP : LAYER_BASE);
	if (!stays)
		view_push(views, entry->ops, LAYER_BASE);
	*calls = (struct calls_request){ .shape = entry->shape, .with_inlined = calls->with_inlined };
	state_enable_stacks(views->state);
}

static void zoom_out(struct view_stack *views)
{
	const enum calls_shape shape = zoom_is_active(views) ? zoom_pop(views) : views->state->query.calls.shape;

	if (shape != views->state->query.calls.shape)
		set_base_view(views, registry_find_shape(shape));
}

/* Undoes the zooms that hold for only one event. */
static void leave_causes(struct view_stack *views)
{
	while (zoom_is_active(views) &&
	       (views->state->query.is_of_wakers || views->state->query.zoom.keys & KEYS_CAUSE))
		zoom_out(views);
}

static void open_tab(struct view_stack *views, const struct registry_entry *entry)
{
	view_close_layers(views, LAYER_PAGE);
	if (keys_event(entry->keys))
		leave_causes(views);
	if (!row_keys_enable(entry->keys, views->state))
		return;
	zoom_set_row_keys(views, entry->keys);
	set_base_view(views, entry);
}

/* The key that opens a page closes it too. */
static void toggle_page(struct view_stack *views, const struct view_ops *ops)
{
	if (views->top->ops == ops) {
		view_close(views->top);
	} else if (!ops->can_open || ops->can_open(views->top)) {
		view_close_layers(views, LAYER_PAGE);
		view_push(views, ops, LAYER_PAGE);
	}
}

HANDLER(move_lines)
{
	views->top->ops->move(views->top, argument);
}

HANDLER(move_pages)
{
	move_lines(views, argument * MAX(views->canvas->body_height - 1, 1));
}

HANDLER(annotate)
{
	const struct view_item item = view_selected(views->top);
	const struct function_id *const function = item.row      ? item.function
	                                           : item.callee ? &item.callee->outer_id
	                                                         : NULL;

	if (!function || (item.row ? selection_fetch_dominant(views->selection, KEY_SYMBOL) : !function->dso) ||
	    !state_check_loaded(views->state, *function))
		return;
	selection_move(views->selection, 0);
	annotation_open(views, *function);
}

HANDLER(open_item)
{
	if (!views->top->ops->open(views->top))
		annotate(views, 0);
}

HANDLER(go_back)
{
	if (views->top->ops->back && views->top->ops->back(views->top))
		return;
	if (*views->state->query.filter)
		state_requery(views->state)->filter[0] = '\0';
	else
		zoom_out(views);
}

HANDLER(show_callers)
{
	const struct view_item item = view_selected(views->top);

	if (item.row && selection_fetch_dominant(views->selection, KEY_SYMBOL))
		return;
	selection_move(views->selection, 0);
	if (!item.function)
		return;

	const bool is_by_inlined = item.row && views->state->query.keys & BIT(KEY_INLINE);
	butterfly_open(views, *item.function);
	if (is_by_inlined && views->state->query.calls.shape == CALLS_AROUND) {
		struct calls_request *const calls = &state_requery(views->state)->calls;

		calls->with_inlined = true;
		calls->inlined = calls_inlined_id(item.row->labels[FIELD_INLINE].text);
	}
}

/* Zooms to the waits with the row's cause, whichever function they are in, and shows the stacks of their wakers. */
HANDLER(show_wakers)
{
	const struct row *const row = view_selected(views->top).row;
	const uint32_t keys = row ? views->state->query.keys & KEYS_CAUSE : 0;
	const struct snapshot *const snapshot = views->state->snapshot;

	if (views->state->query.is_of_wakers) {
		while (views->state->query.is_of_wakers)
			zoom_out(views);
		return;
	}
	if (!snapshot || !event_is_wait(snapshot_sort_event(snapshot))) {
		state_set_message(views->state, "W shows who ends waits. 9 shows the waits.");
		return;
	}
	if (row && row->lacks_waker) {
		state_set_message(views->state, "No function of the target ends these waits, so there is no stack.");
		return;
	}

	const char *const resource = keys & BIT(KEY_RESOURCE) ? row->labels[FIELD_RESOURCE].text : "";
	AUTO_FREE char *breadcrumb = easprintf("wakers%s%s", *resource ? " of " : "", resource);
	struct zoom *const zoom = zoom_push(views, breadcrumb);

	zoom->keys |= keys;
	for (uint32_t key = 0; key < KEY_COUNT; key++)
		if (keys & BIT(key))
			zoom->id.parts[key] = row->id.parts[key];
	state_requery(views->state)->is_of_wakers = true;
	zoom_set_row_keys(views, KEYS_SYMBOL);
	set_base_view(views, registry_find_shape(CALLS_UP));
}

HANDLER(invert_tree)
{
	zoom_set_row_keys(views, KEYS_SYMBOL);
	set_base_view(views, registry_find_shape(views->state->query.calls.shape == CALLS_UP ? CALLS_DOWN : CALLS_UP));
}

/*
 * Zooms to the DSO or the thread of the selected item, also from within its annotation. The argument is the row key. If
 * there is a zoom to that key already, it is undone, and all later zooms with it.
 */
HANDLER(toggle_zoom)
{
	const enum row_key key = (enum row_key)argument;
	const struct view_item item = view_selected(view_find(views, LAYER_CALL_STEP));

	if (views->state->query.zoom.keys & BIT(key)) {
		while (views->state->query.zoom.keys & BIT(key))
			zoom_out(views);
		return;
	}
	if (item.row ? selection_fetch_dominant(views->selection, key)
	             : !(item.callee && key == KEY_DSO && item.callee->outer_id.dso))
		return;

	const struct dominant dominant =
		!item.row        ? (struct dominant){ item.callee->outer_id.dso, item.callee->dso, NO_ID }
		: key == KEY_DSO ? item.row->dso
				 : item.row->thread;
	AUTO_FREE char *breadcrumb = row_keys_dominant_breadcrumb(key, &dominant);
	struct zoom *const zoom = zoom_push(views, breadcrumb);

	zoom->keys |= BIT(key);
	zoom->id.parts[key] = dominant.id;
	zoom_set_row_keys(views, row_keys_after_zoom(views->state->query.keys, key));
}

HANDLER(toggle_kernel_zoom)
{
	if (views->state->query.zoom.kernel_only) {
		while (views->state->query.zoom.kernel_only)
			zoom_out(views);
		return;
	}
	zoom_push(views, "kernel")->kernel_only = true;
	selection_set(views->selection, NULL);
	zoom_set_row_keys(views, views->state->query.keys);
}

HANDLER(start_search)
{
	view_set_typing(views, true);
}

/* Cycles through the columns that can be sorted by. A metric that had no room gets some when it is sorted by. */
HANDLER(cycle_sort)
{
	struct ui_state *const state = views->state;
	order_vector orders = { 0 };
	size_t index = 0;

	if (!state->snapshot || state->snapshot->query.keys != state->query.keys || !query_wants_rows(&state->query))
		return;
	layout_list_orders(state->snapshot, views->canvas->glyphs, canvas_body_width(), &orders);
	for (size_t i = 0; i < orders.count; i++)
		if (orders.items[i].kind == state->query.order.kind &&
		    orders.items[i].index == state->query.order.index)
			index = i;
	if (orders.count)
		state_requery(state)->order =
			orders.items[(index + (argument > 0 ? 1 : orders.count - 1)) % orders.count];
	vector_deinit(&orders);
}

HANDLER(invert_sort)
{
	state_requery(views->state)->order.inverted ^= true;
}

/* Rows by cause have no other event to show, so the functions come back with the next one. */
HANDLER(cycle_event)
{
	leave_causes(views);
	if (views->state->query.keys & KEYS_CAUSE)
		zoom_set_row_keys(views, KEYS_SYMBOL);
	state_cycle_event(views->state, argument);
}

/* In the table of symbols the rows change, and the views of calls follow them. */
HANDLER(toggle_inlined)
{
	struct query *const query = state_requery(views->state);

	if (query_wants_rows(query) && (query->keys == KEYS_SYMBOL || query->keys == KEYS_INLINED)) {
		query->calls.with_inlined = query->skips_library = query->keys == KEYS_SYMBOL;
		query->order = query->order.kind == BY_INCLUSIVE ? (struct order){ 0 } : query->order;
		zoom_set_row_keys(views, query->calls.with_inlined ? KEYS_INLINED : KEYS_SYMBOL);
		if (query->skips_library)
			state_set_message(views->state,
			                  "Inlined functions have rows, except the standard library's. 7 shows all.");
		return;
	}
	query->calls.with_inlined ^= true;
	state_set_message(views->state, "Stacks are shown %s inlined functions",
	                  query->calls.with_inlined ? "with" : "without");
}

HANDLER(toggle_syntax)
{
	struct annotation_request *const request = &state_requery(views->state)->annotate;

	request->syntax = request->syntax == SYNTAX_ATT ? SYNTAX_INTEL : SYNTAX_ATT;
}

/* The argument is a mask of commands to send as well. */
HANDLER(go_live)
{
	state_add_commands(views->state, (uint32_t)argument);
	state_requery(views->state)->follows_latest = true;
}

HANDLER(toggle_pause)
{
	if (!views->state->query.follows_latest) {
		go_live(views, 0);
	} else if (views->state->snapshot) {
		struct query *const query = state_requery(views->state);

		query->follows_latest = false;
		query->from_ns = views->state->snapshot->from_ns;
		query->to_ns = views->state->snapshot->to_ns;
	}
}

HANDLER(move_window)
{
	if (views->state->snapshot && views->state->snapshot->is_of_folder)
		dated_window_move(views->state, argument);
	else
		timeline_bar_move(views->state, argument);
}

HANDLER(resize_window)
{
	if (views->state->snapshot && views->state->snapshot->is_of_folder)
		dated_window_resize(views->state, argument);
	else
		timeline_bar_resize(views->state, argument);
}

HANDLER(show_peak)
{
	if (views->state->snapshot && views->state->snapshot->history.count)
		dated_window_show_peak(views->state);
}

/* Clearing a baseline that is a window of this run brings back the one of --baseline. */
HANDLER(toggle_baseline)
{
	struct ui_state *const state = views->state;
	struct baseline_request *const baseline = &state_requery(state)->baseline;

	if (baseline->kind) {
		*baseline = baseline->kind == BASELINE_WINDOW ? state->config.query.baseline
		                                              : (struct baseline_request){ BASELINE_NONE, 0, 0 };
	} else if (state->snapshot && state->snapshot->from_ns < state->snapshot->to_ns) {
		*baseline =
			(struct baseline_request){ BASELINE_WINDOW, state->snapshot->from_ns, state->snapshot->to_ns };
		state_set_message(state, "This window is the baseline. Others are compared with it; > sorts by the "
		                         "change, b clears it.");
	}
}

HANDLER(save_profile)
{
	if (!views->state->snapshot)
		return;
	state_add_commands(views->state, UI_SAVE);
	state_set_message(views->state, "Saving the profile");
}

HANDLER(write_view)
{
	if (views->state->snapshot && !selection_fetch(views->selection, FETCH_ALL_ROWS))
		state_add_commands(views->state, UI_WRITE_VIEW);
}

HANDLER(redraw)
{
	(void)views;
	terminal_reset();
}

HANDLER(quit)
{
	state_add_commands(views->state, UI_QUIT);
}

static void toggle_runtimes(struct view_stack *views, UNUSED int32_t argument)
{
	struct ui_state *const state = views->state;

	if (state->snapshot && state->snapshot->state == RUN_ENDED)
		state_set_message(state, "R changes how new samples are named, and no more will come.");
	else if (state->snapshot)
		state_measure(state, EDIT_TOGGLE_RUNTIMES, "",
		              state->snapshot->has_runtimes
		                      ? "Showing interpreters' own functions from now on"
		                      : "Showing the functions that interpreters run from now on");
}

static const struct handler {
	void (*run)(struct view_stack *views, int32_t argument);
	int32_t argument;
	bool closes_page; /* first, so that the action applies to the view below the page */
} handlers[ACTION_COUNT] = {
	[ACTION_UP] = { .run = move_lines, .argument = -1 },
	[ACTION_DOWN] = { .run = move_lines, .argument = 1 },
	[ACTION_PAGE_UP] = { .run = move_pages, .argument = -1 },
	[ACTION_PAGE_DOWN] = { .run = move_pages, .argument = 1 },
	[ACTION_FIRST] = { .run = move_lines, .argument = -INT32_MAX },
	[ACTION_LAST] = { .run = move_lines, .argument = INT32_MAX },
	[ACTION_OPEN] = { .run = open_item },
	[ACTION_RIGHT] = { .run = open_item },
	[ACTION_BACK] = { .run = go_back },
	[ACTION_LEFT] = { .run = go_back },
	[ACTION_SEARCH] = { .run = start_search, .closes_page = true },
	[ACTION_ZOOM_DSO] = { .run = toggle_zoom, .argument = KEY_DSO, .closes_page = true },
	[ACTION_ZOOM_THREAD] = { .run = toggle_zoom, .argument = KEY_THREAD, .closes_page = true },
	[ACTION_ZOOM_KERNEL] = { .run = toggle_kernel_zoom, .closes_page = true },
	[ACTION_SORT_PREVIOUS] = { .run = cycle_sort, .argument = -1 },
	[ACTION_SORT_NEXT] = { .run = cycle_sort, .argument = 1 },
	[ACTION_SORT_INVERT] = { .run = invert_sort },
	[ACTION_NEXT_EVENT] = { .run = cycle_event, .argument = 1 },
	[ACTION_PREVIOUS_EVENT] = { .run = cycle_event, .argument = -1 },
	[ACTION_ANNOTATE] = { .run = annotate, .closes_page = true },
	[ACTION_SYNTAX] = { .run = toggle_syntax },
	[ACTION_CALLERS] = { .run = show_callers, .closes_page = true },
	[ACTION_WAKERS] = { .run = show_wakers, .closes_page = true },
	[ACTION_INVERT_TREE] = { .run = invert_tree, .closes_page = true },
	[ACTION_INLINED] = { .run = toggle_inlined },
	[ACTION_PAUSE] = { .run = toggle_pause },
	[ACTION_EARLIER] = { .run = move_window, .argument = -1 },
	[ACTION_LATER] = { .run = move_window, .argument = 1 },
	[ACTION_NARROW] = { .run = resize_window, .argument = -1 },
	[ACTION_WIDEN] = { .run = resize_window, .argument = 1 },
	[ACTION_PEAK] = { .run = show_peak },
	[ACTION_LIVE] = { .run = go_live },
	[ACTION_SAMPLING] = { .run = go_live, .argument = UI_TOGGLE_SAMPLING },
	[ACTION_RESTART] = { .run = go_live, .argument = UI_RESTART_WINDOW },
	[ACTION_RUNTIMES] = { .run = toggle_runtimes },
	[ACTION_BASELINE] = { .run = toggle_baseline },
	[ACTION_SAVE] = { .run = save_profile },
	[ACTION_WRITE_VIEW] = { .run = write_view },
	[ACTION_REDRAW] = { .run = redraw },
	[ACTION_QUIT] = { .run = quit },
};

void actions_run(struct view_stack *views, enum action action)
{
	const struct handler *const handler = &handlers[action];

	selection_begin_action(views->selection, action);
	if (!action || (views->top->ops->act && views->top->ops->act(views->top, action)))
		return;
	if (handler->closes_page)
		view_close_layers(views, LAYER_PAGE);
	if (handler->run)
		handler->run(views, handler->argument);
	for (const struct registry_entry *entry = registry; entry->ops; entry++) {
		if (entry->action == action && entry->keys)
			open_tab(views, entry);
		else if (entry->action == action)
			toggle_page(views, entry->ops);
	}
}
