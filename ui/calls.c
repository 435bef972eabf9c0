#include "ui/calls.h"

#include "src/base/text.h"
#include "src/report/layout/ellipsize.h"
#include "ui/annotation.h"
#include "ui/navigate.h"

/* NULL unless there are nodes to show. While a filter is typed, the last ones will do. */
const struct calls_view *calls_view_of(const struct ui *ui)
{
	const struct snapshot *const snapshot = ui->snapshot;

	if (!snapshot || !snapshot->has_stacks || !snapshot->calls.nodes.count ||
	    !snapshot->calls.nodes.items->child_count || snapshot->query.calls.shape != ui->query.calls.shape)
		return NULL;
	return ui->query.calls.shape == CALLS_FLAME    ? &flame_view
	       : ui->query.calls.shape == CALLS_AROUND ? &around_view
	                                               : &tree_view;
}

static const struct calls_view *current_view(const struct ui *ui)
{
	return calls_view_of(ui) && ui->snapshot->query.serial == ui->query.serial ? calls_view_of(ui) : NULL;
}

void calls_start_over(struct ui *ui)
{
	ui->browsing.place = (struct call_place){ 0 };
	map_deinit(&ui->browsing.opened);
	ui->browsing.is_steered = false;
}

void calls_need_stacks(struct ui *ui)
{
	if (!ui->snapshot || ui->snapshot->state == RUN_ENDED)
		return;
	vector_for_each(summary, &ui->snapshot->events) {
		if (summary->event.id != ui->query.event || summary->event.stacks.mode != STACKS_NONE)
			continue;
		navigate_measure(ui, EDIT_ADD_STACKS, summary->event.name);
		snprintf(ui->promised, sizeof(ui->promised), "Taking call stacks of %s from now on",
		         summary->event.name);
	}
}

void calls_show(struct ui *ui, enum calls_shape shape)
{
	if (shape != ui->query.calls.shape || ui->query.calls.focus_depth)
		calls_start_over(ui);
	ui->browsing.trail.count = 0;
	ui->query.calls = (struct calls_request){ .shape = shape, .with_inlined = ui->query.calls.with_inlined };
	if (shape)
		calls_need_stacks(ui);
	navigate_requery(ui);
}

static void remember(struct ui *ui)
{
	struct call_step step = { ui->query.calls, ui->browsing.place, "" };

	memcpy(step.filter, ui->query.filter, sizeof(step.filter));
	vector_push(&ui->browsing.trail, step);
}

void calls_show_around(struct ui *ui, struct function_id function)
{
	if (!navigate_may_open(ui, function))
		return;
	remember(ui);
	ui->query.annotate.is_wanted = false;
	ui->query.calls = (struct calls_request){ .shape = CALLS_AROUND,
		                                  .with_inlined = ui->query.calls.with_inlined,
		                                  .function = function };
	ui->query.filter[0] = '\0'; /* it has found the function, and would hide what its neighbours do elsewhere */
	ui->browsing.place = (struct call_place){ 0 };
	calls_need_stacks(ui);
	navigate_requery(ui);
}

void calls_focus(struct ui *ui, const struct call_node *node)
{
	calls_select(ui, node);
	remember(ui);
	ui->query.calls.focus = node->id;
	ui->query.calls.focus_depth = node->depth;
	ui->browsing.place.top = (size_t)minus_or_zero(node->depth, 2);
	navigate_requery(ui);
}

bool calls_back(struct ui *ui)
{
	const struct call_step *const step =
		ui->browsing.trail.count ? &ui->browsing.trail.items[ui->browsing.trail.count - 1] : NULL;
	const bool with_inlined = ui->query.calls.with_inlined;

	if (!step || (*ui->query.filter && strcmp(ui->query.filter, step->filter) != 0))
		return false;
	ui->browsing.trail.count--;
	ui->query.calls = step->request;
	ui->query.calls.with_inlined = with_inlined;
	memcpy(ui->query.filter, step->filter, sizeof(step->filter));
	ui->browsing.place = step->place;
	navigate_requery(ui);
	return true;
}

const struct callee *calls_selected(struct ui *ui)
{
	return current_view(ui) ? calls_callee(&ui->snapshot->calls, current_view(ui)->settle(ui)) : NULL;
}

void calls_select(struct ui *ui, const struct call_node *node)
{
	ui->browsing.place.id = node->id;
	ui->browsing.place.follows = ui->browsing.is_steered = true;
}

const struct call_node *calls_find_selected(const struct ui *ui)
{
	vector_for_each(node, &ui->snapshot->calls.nodes)
		if (node->depth && node->id == ui->browsing.place.id)
			return node;
	return NULL;
}

const struct call_node *calls_hottest_child(const struct calls *calls, const struct call_node *node)
{
	const struct call_node *hottest = NULL;

	call_node_for_each_child(child, calls, node) if (!hottest || child->total > hottest->total) hottest = child;
	return hottest;
}

void calls_move(struct ui *ui, int64_t lines)
{
	if (current_view(ui))
		current_view(ui)->move(ui, lines);
}

bool calls_move_sideways(struct ui *ui, int32_t step)
{
	const struct calls_view *const view = current_view(ui);

	if (view && view->move_sideways)
		view->move_sideways(ui, step);
	return view && view->move_sideways;
}

void calls_open(struct ui *ui)
{
	const struct calls_view *const view = current_view(ui);

	if (view && !view->open(ui, view->settle(ui)))
		annotation_open(ui);
}

/* A click selects a node, and one on the selected node opens it. */
void calls_click(struct ui *ui, int32_t line, int32_t x)
{
	const struct call_node *const node = current_view(ui) ? current_view(ui)->node_at(ui, line, x) : NULL;

	if (node && ui->browsing.place.follows && node->id == ui->browsing.place.id)
		calls_open(ui);
	else if (node)
		calls_select(ui, node);
}

static int compare_sizes(const void *left, const void *right)
{
	const struct call_node *const a = *(const struct call_node *const *)left,
				      *const b = *(const struct call_node *const *)right;

	return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a, b);
}

/* From the largest down, and round again. */
static bool reveal_match(struct ui *ui, const struct calls_view *view, int32_t step)
{
	const struct calls *const calls = &ui->snapshot->calls;
	const struct call_node *const selected = view->settle(ui);
	VECTOR(const struct call_node *) matches = { 0 };
	bool is_revealed = false;

	vector_for_each(node, &calls->nodes)
		if (node->depth && calls_callee(calls, node)->matches)
			vector_push(&matches, node);
	vector_sort(&matches, compare_sizes);

	size_t at = step > 0 ? matches.count - 1 : 0;
	for (size_t i = 0; i < matches.count; i++)
		at = matches.items[i] == selected ? i : at;
	for (size_t i = 0; i < matches.count && !is_revealed; i++) {
		at = (step > 0 ? at + 1 : at + matches.count - 1) % matches.count;
		is_revealed = view->reveal(ui, matches.items[at]);
	}
	vector_deinit(&matches);
	return is_revealed;
}

void calls_go_to_match(struct ui *ui, int32_t step)
{
	if (current_view(ui) && !reveal_match(ui, current_view(ui), step))
		text_copy(ui->message, sizeof(ui->message),
		          *ui->query.filter ? "No match is large enough to be shown."
		                            : "/ searches for a function first.");
}

char *calls_label(const struct ui *ui, const struct callee *callee, int32_t width)
{
	static const char mark[] = " [inlined]";
	AUTO_FREE char *escaped = text_escape(callee->symbol, ESCAPE_UNPRINTABLE);
	const bool is_marked = callee->is_inlined && text_width(escaped) + text_width(mark) <= width;
	AUTO_FREE char *fitted = (*escaped != '['        ? ellipsize_symbol
	                          : strchr(escaped, '+') ? ellipsize_start
	                                                 : ellipsize_end)(escaped, MAX(width, 1), ui->glyphs->ellipsis);

	return easprintf("%s%s", fitted, is_marked ? mark : "");
}

static const char *explain_emptiness(const struct ui *ui)
{
	const struct snapshot *const snapshot = ui->snapshot;

	if (snapshot->query.calls.shape != ui->query.calls.shape)
		return "";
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
	return ui->browsing.trail.count                    ? "It is on no stack of this window. Esc goes back."
	       : query_has_sample_filter(&snapshot->query) ? "The filters leave no stacks."
	                                                   : "No stack here has enough samples to be shown.";
}

void calls_draw(struct ui *ui, int32_t y, int32_t end_y)
{
	struct pen pen = pen_at(&ui->theme, y);

	if (calls_view_of(ui)) {
		calls_view_of(ui)->draw(ui, y, end_y);
		return;
	}
	pen_put(&pen, STYLE_TITLES, " Calls");
	pen_fill(&pen, STYLE_TITLES, pen.limit);
	pen = pen_at(&ui->theme, ui->body_y + (ui->body_height > 2));
	if (ui->body_height)
		pen_printf(&pen, STYLE_FAINT, "  %s", explain_emptiness(ui));
}
