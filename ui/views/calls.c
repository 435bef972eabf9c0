#include "ui/views/calls.h"

#include "src/base/text.h"
#include "src/report/layout/ellipsize.h"
#include "ui/core/zoom.h"

/* Returns the view's operations, or NULL if it has no nodes to draw. Those of an older query will do. */
static const struct calls_ops *drawable_ops(const struct view *view)
{
	const struct snapshot *const snapshot = view->state->snapshot;

	if (!snapshot || !snapshot->has_stacks || !snapshot->calls.nodes.count ||
	    !snapshot->calls.nodes.items->child_count || snapshot->query.calls.shape != view->state->query.calls.shape)
		return NULL;
	return calls_ops_of(view);
}

/* Keys and clicks act only on nodes that answer the current query. */
static const struct calls_ops *current_ops(const struct view *view)
{
	return state_is_current(view->state) ? drawable_ops(view) : NULL;
}

void calls_init_view(struct view *view)
{
	struct calls_view *const self = (struct calls_view *)view;

	self->root =
		view->layer == LAYER_CALL_STEP && view->previous.calls.shape ? calls_view_of(view->below)->root : self;
	map_init(&self->expanded, sizeof(uint64_t), sizeof(uint64_t));
}

void calls_deinit_view(struct view *view)
{
	map_deinit(&((struct calls_view *)view)->expanded);
}

void calls_set_selected(struct view *view, const struct call_node *node)
{
	((struct calls_view *)view)->selected_id = node->id;
}

void calls_select(struct view *view, const struct call_node *node)
{
	struct calls_view *const self = (struct calls_view *)view;

	self->selected_id = node->id;
	self->is_pinned = self->root->is_manual = true;
}

void calls_set_expanded(struct view *view, const struct call_node *node, bool is_expanded)
{
	if (is_expanded)
		map_insert(&calls_view_of(view)->root->expanded, &node->id, NULL);
	else
		map_remove(&calls_view_of(view)->root->expanded, &node->id);
}

void calls_collapse_all(struct view *view)
{
	map_deinit(&calls_view_of(view)->root->expanded);
}

/* Forgets the selection and the expanded nodes, so that the hot path is shown again. */
static void show_hot_path(struct calls_view *self)
{
	self->selected_id = 0;
	self->is_pinned = false;
	view_set_position(&self->view, 0, 0);
	if (self->root != self) /* the expanded nodes are those of the tree below this view */
		return;
	self->is_manual = false;
	calls_collapse_all(&self->view);
}

const struct call_node *calls_hottest_child(const struct calls *calls, const struct call_node *node)
{
	const struct call_node *hottest = NULL;

	call_node_for_each_child(child, calls, node) if (!hottest || child->total > hottest->total) hottest = child;
	return hottest;
}

struct view_item calls_selected(struct view *view)
{
	const struct calls_ops *const ops = current_ops(view);
	const struct callee *const callee = ops ? calls_callee(calls_of(view), ops->selected(view)) : NULL;

	return (struct view_item){ .function = callee ? &callee->id : NULL, .callee = callee };
}

void calls_move(struct view *view, int64_t lines)
{
	if (current_ops(view))
		current_ops(view)->move(view, lines);
}

bool calls_open(struct view *view)
{
	return current_ops(view) && current_ops(view)->open(view, current_ops(view)->selected(view));
}

/* Undoes a step, unless a filter has been typed since: that is cleared first. */
bool calls_back(struct view *view)
{
	const char *const filter = view->state->query.filter;
	const bool with_inlined = view->state->query.calls.with_inlined;

	if (view->layer != LAYER_CALL_STEP || (*filter && strcmp(filter, view->previous.filter) != 0))
		return false;

	struct query *const query = state_requery(view->state);
	query->calls = view->previous.calls;
	query->calls.with_inlined = with_inlined;
	memcpy(query->filter, view->previous.filter, sizeof(query->filter));
	return view_close(view);
}

bool calls_click(struct view *view, size_t line, int32_t x)
{
	const struct call_node *const node = current_ops(view) ? current_ops(view)->node_at(view, line, x) : NULL;

	if (node && calls_view_of(view)->is_pinned && node->id == calls_view_of(view)->selected_id)
		return true;
	if (node)
		calls_select(view, node);
	return false;
}

static int compare_sizes(const void *left, const void *right)
{
	const struct call_node *const a = *(const struct call_node *const *)left,
				      *const b = *(const struct call_node *const *)right;

	return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a, b);
}

/* Selects the next (1) or previous (-1) node that matches the filter, from the largest down and round again. */
static void find_match(struct view *view, const struct calls_ops *ops, int32_t step)
{
	const struct calls *const calls = calls_of(view);
	const struct call_node *const selected = ops->selected(view);
	VECTOR(const struct call_node *) matches = { 0 };

	vector_for_each(node, &calls->nodes)
		if (node->depth && calls_callee(calls, node)->matches)
			vector_push(&matches, node);
	vector_sort(&matches, compare_sizes);

	size_t at = step > 0 ? matches.count - 1 : 0;
	for (size_t i = 0; i < matches.count; i++)
		at = matches.items[i] == selected ? i : at;
	if (matches.count) {
		const struct call_node *const match =
			matches.items[(step > 0 ? at + 1 : at + matches.count - 1) % matches.count];

		if (ops->reveal)
			ops->reveal(view, match);
		calls_select(view, match);
	} else {
		state_set_message(view->state, *view->state->query.filter ? "No match is large enough to be shown."
		                                                          : "/ searches for a function first.");
	}
	vector_deinit(&matches);
}

bool calls_act(struct view *view, enum action action)
{
	const struct calls_ops *const ops = current_ops(view);

	if (action == ACTION_HOTTEST)
		show_hot_path((struct calls_view *)view);
	else if ((action == ACTION_NEXT_MATCH || action == ACTION_PREVIOUS_MATCH) && ops)
		find_match(view, ops, action == ACTION_NEXT_MATCH ? 1 : -1);
	else if ((action == ACTION_RIGHT || action == ACTION_LEFT) && ops && ops->move_sideways)
		ops->move_sideways(view, action == ACTION_RIGHT ? 1 : -1);
	else
		return false;
	return true;
}

char *calls_label(const struct canvas *canvas, const struct callee *callee, int32_t width)
{
	static const char mark[] = " [inlined]";
	AUTO_FREE char *escaped = text_escape(callee->symbol, ESCAPE_UNPRINTABLE);
	const bool is_marked = callee->is_inlined && text_width(escaped) + text_width(mark) <= width;
	const char *const ellipsis = canvas->glyphs->ellipsis;
	AUTO_FREE char *fitted =
		*escaped != '['
			? ellipsize_function(escaped, callee->code, MAX(width, 1), ellipsis)
			: (strchr(escaped, '+') ? ellipsize_start : ellipsize_end)(escaped, MAX(width, 1), ellipsis);

	return easprintf("%s%s", fitted, is_marked ? mark : "");
}

static const char *explain_emptiness(const struct view *view)
{
	const struct snapshot *const snapshot = view->state->snapshot;

	if (snapshot->query.calls.shape != view->state->query.calls.shape)
		return "";
	if (snapshot_sort_event(snapshot)->is_traced)
		return "A hardware trace has no stacks. Tab goes to another event.";
	if (!snapshot->has_stacks)
		return snapshot->file ? "The profile has no stacks of this event."
		       : snapshot->state == RUN_ENDED
		               ? "The run has ended without stacks of this event. Next time, start ptop with -g."
		               : "This event has no stacks. 7 or 8 turns them on.";
	if (!snapshot->calls.whole)
		return snapshot->to_ns == snapshot->from_ns ? "Waiting for the first stacks."
		                                            : "No samples in this window.";
	if (*snapshot->query.filter)
		return "No stack matches the filter. Esc clears it.";
	return view->layer == LAYER_CALL_STEP              ? "It is on no stack of this window. Esc goes back."
	       : query_has_sample_filter(&snapshot->query) ? "The filters leave no stacks."
	                                                   : "No stack here has enough samples to be shown.";
}

void calls_draw(struct view *view)
{
	if (drawable_ops(view)) {
		drawable_ops(view)->draw(view);
		return;
	}
	canvas_draw_title(view->canvas, "Calls");
	canvas_draw_empty(view->canvas, explain_emptiness(view), "");
}

/* Whether the selected node is a native function with so much time of its own that it is worth dividing. */
static bool may_hide_inlined(struct view *view)
{
	const struct call_node *const node = current_ops(view) ? current_ops(view)->selected(view) : NULL;

	return node && !view->state->query.calls.with_inlined &&
	       calls_callee(calls_of(view), node)->code == CODE_USER &&
	       percent_of(node->self, calls_of(view)->whole) >= HOT_PERCENT;
}

void calls_draw_hints(struct view *view)
{
	const struct calls_ops *const ops = calls_ops_of(view);
	const struct query *const query = &view->state->query;
	const bool can_go_back = view->layer == LAYER_CALL_STEP || zoom_is_active(view->stack) || *query->filter;
	const struct callee *const callee = calls_selected(view).callee;
	const bool has_nodes = drawable_ops(view), has_code = callee && callee->has_code;
	const struct hint hints[] = {
		{ "Enter", ops->open_label, ACTION_OPEN, has_nodes ? 2 : -1 },
		{ "Esc", "Back", ACTION_BACK, can_go_back ? 1 : -1 },
		{ "/", "Search", ACTION_SEARCH, has_nodes ? 3 : -1 },
		{ "n", "Next", ACTION_NEXT_MATCH, *query->filter ? 4 : -1 },
		{ "a", "Annotate", ACTION_ANNOTATE, has_code ? 3 : -1 },
		{ "c", "Callers", ACTION_CALLERS, ops->shows_all_stacks && has_nodes ? 6 : -1 },
		{ "r", query->calls.shape == CALLS_UP ? "Top-down" : "Bottom-up", ACTION_INVERT_TREE,
		  ops->can_invert && has_nodes ? 4 : -1 },
		hint_inlined(query->calls.with_inlined, !has_nodes                  ? -1
		                                        : may_hide_inlined(view)    ? 2
		                                        : query->calls.with_inlined ? 5
		                                                                    : 8),
		{ "H", "Hot path", ACTION_HOTTEST, ops->shows_all_stacks && has_nodes ? 9 : -1 },
		{ "Tab", "Next event", ACTION_NEXT_EVENT, view->state->snapshot->events.count > 1 ? 10 : -1 },
		hint_pause(query, view->state->config.is_of_file ? -1 : 7),
		{ "[]", "Rewind", ACTION_EARLIER, 8 },
		{ "b", "Baseline", ACTION_BASELINE, 11 },
	};

	canvas_draw_hints(view->canvas, hints, ARRAY_SIZE(hints));
}
