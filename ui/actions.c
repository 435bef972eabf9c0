#include "ui/actions.h"

#include <curses.h>
#include <errno.h>

#include "src/report/format/text.h"
#include "ui/annotation.h"
#include "ui/calls.h"
#include "ui/history.h"
#include "ui/navigate.h"
#include "ui/picker.h"
#include "ui/selection.h"

#define ACTION(function) static void function(struct ui *ui, __attribute__((unused)) int32_t key)
#define CONTROL(letter) ((letter)&0x1f)

void actions_scroll(struct ui *ui, int64_t lines)
{
	if (annotation_is_open(ui)) {
		annotation_move(ui, lines);
		return;
	}
	if (calls_are_open(ui)) {
		calls_move(ui, lines);
		return;
	}
	if (ui->page == PAGE_TABLE) {
		selection_move_to(ui, (int64_t)ui->selection.index + lines);
		return;
	}
	if (picker_is_open(ui)) {
		picker_move(ui, lines);
		return;
	}
	ui->page_top = (size_t)MAX((int64_t)ui->page_top + lines, 0);
	ui->page_at_end = false;
}

static void open_page(struct ui *ui, enum page page)
{
	if (ui->page == PAGE_DETAILS && ui->selection.index == SIZE_MAX)
		ui->selection = (struct selection){ 0 };
	ui->page = ui->page == page ? PAGE_TABLE : page;
	ui->page_top = 0;
	ui->page_at_end = page == PAGE_OUTPUT;
}

static void close_page(struct ui *ui)
{
	open_page(ui, PAGE_TABLE);
}

ACTION(choose_view)
{
	close_page(ui);
	for (const struct view *view = views; view < views + VIEW_COUNT; view++)
		if (view->key == key)
			navigate_to_tab(ui, view);
}

ACTION(move_line)
{
	actions_scroll(ui, key == KEY_UP ? -1 : 1);
}

ACTION(move_page)
{
	actions_scroll(ui, (int64_t)MAX(ui->body_height - 1, 1) * (key == KEY_PPAGE ? -1 : 1));
}

ACTION(move_to_end)
{
	actions_scroll(ui, key == KEY_HOME ? -(int64_t)UINT32_MAX : INT32_MAX);
}

ACTION(show_details)
{
	const struct callee *const callee = calls_are_open(ui) ? calls_selected(ui) : NULL;

	if (callee)
		snprintf(ui->message, sizeof(ui->message), "%.800s%s%s", callee->symbol, *callee->dso ? " in " : "",
		         callee->dso);
	if (ui->page != PAGE_DETAILS && (!selection_row(ui) || selection_awaits(ui, NEED_DOMINANT, key)))
		return;
	if (ui->page != PAGE_DETAILS)
		selection_move_to(ui, (int64_t)ui->selection.index);
	open_page(ui, PAGE_DETAILS);
}

ACTION(open_row)
{
	if (ui->page != PAGE_TABLE)
		close_page(ui);
	else if (annotation_is_open(ui))
		annotation_follow(ui);
	else if (calls_are_open(ui) && !(key == KEY_RIGHT && calls_move_sideways(ui, 1)))
		calls_open(ui);
	else if (!calls_are_open(ui) && !navigate_drill_down(ui) && !selection_awaits_dominant(ui, KEY_SYMBOL, key))
		annotation_open(ui);
}

ACTION(annotate_row)
{
	close_page(ui);
	if (!annotation_is_open(ui) && !selection_awaits_dominant(ui, KEY_SYMBOL, key))
		annotation_open(ui);
}

ACTION(go_to_spot)
{
	if (annotation_is_open(ui) && key == 'H')
		annotation_go_to_hottest(ui);
	else if (annotation_is_open(ui))
		annotation_go_on(ui, key == 'n' ? 1 : -1);
	else if (calls_are_open(ui) && key == 'H')
		calls_start_over(ui);
	else if (calls_are_open(ui))
		calls_go_to_match(ui, key == 'n' ? 1 : -1);
}

ACTION(show_neighbours)
{
	close_page(ui);
	if (!annotation_is_open(ui) && selection_awaits_dominant(ui, KEY_SYMBOL, key))
		return;

	const struct row *const row = selection_row(ui);
	const struct callee *const callee = calls_selected(ui);

	selection_move_to(ui, (int64_t)ui->selection.index);
	if (annotation_is_open(ui))
		calls_show_around(ui, ui->query.annotate.id);
	else if (row || callee)
		calls_show_around(ui, row ? row->function : callee->id);
}

ACTION(turn_tree)
{
	const enum calls_shape shape = ui->query.calls.shape == CALLS_UP ? CALLS_DOWN : CALLS_UP;

	close_page(ui);
	navigate_to_view(ui, KEYS_SYMBOL);
	calls_show(ui, shape);
}

ACTION(toggle_inlined)
{
	ui->query.calls.with_inlined = !ui->query.calls.with_inlined;
	snprintf(ui->message, sizeof(ui->message), "Stacks are shown %s inlined functions",
	         ui->query.calls.with_inlined ? "with" : "without");
	navigate_requery(ui);
}

ACTION(change_mode)
{
	if (annotation_is_open(ui))
		annotation_change_mode(ui);
}

ACTION(change_syntax)
{
	ui->query.annotate.syntax = ui->query.annotate.syntax == SYNTAX_ATT ? SYNTAX_INTEL : SYNTAX_ATT;
	navigate_requery(ui);
}

ACTION(go_back)
{
	if (ui->page != PAGE_TABLE) {
		close_page(ui);
	} else if (annotation_is_open(ui)) {
		annotation_back(ui);
	} else if ((key == KEY_LEFT && calls_move_sideways(ui, -1)) || calls_back(ui)) {
		return;
	} else if (*ui->query.filter) {
		ui->query.filter[0] = '\0';
		navigate_requery(ui);
	} else {
		navigate_back(ui);
	}
}

ACTION(zoom)
{
	const enum row_key dominant = key == 'd' ? KEY_DSO : KEY_THREAD;

	close_page(ui);
	if (key == 'k')
		navigate_zoom_to_kernel(ui);
	else if (ui->query.zoom.keys & BIT(dominant) || !selection_awaits_dominant(ui, dominant, key))
		navigate_zoom_to_dominant(ui, dominant);
}

ACTION(start_filter)
{
	close_page(ui);
	ui->typing = true;
}

/* Goes round the columns that can be sorted by. A metric that had no room gets some when its turn comes. */
ACTION(change_sort)
{
	order_vector orders = { 0 };
	size_t index = 0;

	if (!ui->snapshot || ui->snapshot->query.keys != ui->query.keys || ui->query.calls.shape)
		return;
	layout_list_orders(ui->snapshot, ui->glyphs, ui_table_width(), &orders);
	for (size_t i = 0; i < orders.count; i++)
		if (orders.items[i].kind == ui->query.order.kind && orders.items[i].index == ui->query.order.index)
			index = i;
	if (orders.count)
		navigate_sort(ui, orders.items[(key == '>' ? index + 1 : index + orders.count - 1) % orders.count]);
	vector_deinit(&orders);
}

ACTION(invert_sort)
{
	ui->query.order.inverted = !ui->query.order.inverted;
	navigate_requery(ui);
}

/* The first Tab after the view of waits has chosen off-cpu goes back. */
ACTION(change_event)
{
	const size_t count = ui->snapshot ? ui->snapshot->events.count : 0;
	size_t place = 0;

	for (size_t i = 0; i < count; i++)
		if (ui->snapshot->events.items[i].event.id == ui->query.event)
			place = i;
	for (size_t i = 0;
	     i < count && key != KEY_BTAB && event_is_wait(&ui->snapshot->events.items[ui->snapshot->sorting].event);
	     i++)
		if (ui->snapshot->events.items[i].event.id + 1 == ui->left_event)
			place = i + count - 1;
	ui->left_event = 0;
	for (size_t step = 1; step <= count; step++) {
		const struct event *const event =
			&ui->snapshot->events.items[(key == KEY_BTAB ? place + count - step : place + step) % count]
				 .event;

		if (!event->counts_only) {
			ui->query.event = event->id;
			navigate_sort(ui, (struct order){ 0 });
			if (ui->query.calls.shape)
				calls_need_stacks(ui);
			return;
		}
	}
}

ACTION(open_picker)
{
	if (key == 'e' && ui->config.is_of_file)
		ui_tell(ui, "A saved profile has the events that it was saved with. Tab goes through them.");
	if (!ui->snapshot || (key == 'e' && ui->config.is_of_file))
		return;
	close_page(ui);
	open_page(ui, key == 'e' ? PAGE_EVENTS : PAGE_METRICS);
	picker_start(ui);
}

static void resume(struct ui *ui)
{
	ui->query.follows_latest = true;
	navigate_requery(ui);
}

ACTION(toggle_pause)
{
	if (!ui->query.follows_latest) {
		resume(ui);
	} else if (ui->snapshot) {
		ui->query.follows_latest = false;
		ui->query.from_ns = ui->snapshot->from_ns;
		ui->query.to_ns = ui->snapshot->to_ns;
		navigate_requery(ui);
	}
}

ACTION(move_window)
{
	history_move(ui, key == '[' ? -1 : 1);
}

ACTION(size_window)
{
	history_widen(ui, key == '-' ? -1 : 1);
}

ACTION(follow_latest)
{
	resume(ui);
}

ACTION(toggle_sampling)
{
	ui->commands |= UI_TOGGLE_SAMPLING;
	resume(ui);
}

ACTION(restart_window)
{
	ui->commands |= UI_RESTART_WINDOW;
	resume(ui);
}

ACTION(write_view)
{
	size_t size;

	if (!ui->snapshot || selection_awaits(ui, NEED_ALL_ROWS, key))
		return;
	free(ui->view_text);

	AUTO_FCLOSE FILE *text = or_out_of_memory(open_memstream(&ui->view_text, &size));
	report_write_text(text, ui->snapshot);
	ui->commands |= UI_WRITE_VIEW;
}

ACTION(save_profile)
{
	if (!ui->snapshot)
		return;
	ui->commands |= UI_SAVE;
	ui_tell(ui, "Saving the profile");
}

/* After a window of this run, that of --baseline comes back. */
ACTION(toggle_baseline)
{
	struct baseline_request *const baseline = &ui->query.baseline;

	if (baseline->kind) {
		*baseline = baseline->kind == BASELINE_WINDOW ? ui->config.query.baseline
		                                              : (struct baseline_request){ BASELINE_NONE, 0, 0 };
	} else if (ui->snapshot && ui->snapshot->from_ns < ui->snapshot->to_ns) {
		*baseline = (struct baseline_request){ BASELINE_WINDOW, ui->snapshot->from_ns, ui->snapshot->to_ns };
		ui_tell(ui, "This window is the baseline. Others are compared with it; > sorts by the change, b clears "
		            "it.");
	}
	navigate_requery(ui);
}

ACTION(show_page)
{
	open_page(ui, key == '!' ? PAGE_NOTICES : key == 'o' ? PAGE_OUTPUT : PAGE_HELP);
}

ACTION(redraw)
{
	ui_reset(ui);
}

ACTION(quit)
{
	ui->commands |= UI_QUIT;
}

/* clang-format off */
const struct action actions[] = {
	{ NULL, "Move", NULL, { 0 } },
	{ "1 to 6", "Symbols, threads, DSOs, processes, CPUs, cgroups", choose_view, { '1', '2', '3', '4', '5', '6' } },
	{ "7, 8", "Call tree, flame graph; they turn stacks on", choose_view, { '7', '8' } },
	{ "9", "Where threads wait, and for what; it turns off-cpu on", choose_view, { '9' } },
	{ "0, J", "The data that is touched; the branches that are taken", choose_view, { '0', 'J' } },
	{ "Up, Down", "Move the selection; it then stays on its row", move_line, { KEY_UP, KEY_DOWN } },
	{ "PgUp, PgDn", "Move by a page", move_page, { KEY_PPAGE, KEY_NPAGE } },
	{ "Home, End", "Move to the first or last row", move_to_end, { KEY_HOME, KEY_END } },
	{ "Enter, Right", "Drill down: process, thread, DSO, symbol, code", open_row,
	  { '\r', '\n', KEY_ENTER, KEY_RIGHT } },
	{ "Esc, Left", "Clear the filter, or go back", go_back, { KEY_ESCAPE, KEY_LEFT } },
	{ "Mouse", "Click a row, a title, a view or a key; scroll", NULL, { 0 } },

	{ NULL, "Narrow and sort", NULL, { 0 } },
	{ "/", "Filter as you type, by regular expression", start_filter, { '/' } },
	{ "d, t, k", "Zoom to the row's DSO, its thread, or the kernel", zoom, { 'd', 't', 'k' } },
	{ "<, >", "Sort by the previous or next column", change_sort, { '<', '>' } },
	{ "I", "Invert the order", invert_sort, { 'I' } },
	{ "Tab, Shift-Tab", "Show shares of the next or previous event", change_event, { '\t', KEY_BTAB } },

	{ NULL, "Annotate", NULL, { 0 } },
	{ "a", "Show the source and code of the row's function", annotate_row, { 'a' } },
	{ "H, n, N", "Hottest, next or previous hot spot, or match", go_to_spot, { 'H', 'n', 'N' } },
	{ "s", "Source, assembly or both", change_mode, { 's' } },
	{ "M", "AT&T or Intel syntax", change_syntax, { 'M' } },
	{ "Enter, Esc, /", "There: follow a call or jump, return, search", NULL, { 0 } },

	{ NULL, "Calls", NULL, { 0 } },
	{ "c", "Callers and callees of the row's function", show_neighbours, { 'c' } },
	{ "r", "The call tree from the bottom up, or from the top down", turn_tree, { 'r' } },
	{ "x", "Show or hide inlined functions in stacks", toggle_inlined, { 'x' } },
	{ "Enter, arrows", "There: open, walk or zoom; move among the calls", NULL, { 0 } },
	{ "/, n, N, H", "There: search; next or previous match; the hot path", NULL, { 0 } },

	{ NULL, "Measure", NULL, { 0 } },
	{ "e", "Add or remove events; the run goes on", open_picker, { 'e' } },
	{ "m", "Show or hide metrics, or define one", open_picker, { 'm' } },

	{ NULL, "Time", NULL, { 0 } },
	{ "Space", "Pause the screen; sampling goes on", toggle_pause, { ' ' } },
	{ "[, ]", "Move the window back or forward", move_window, { '[', ']' } },
	{ "-, +", "Narrow or widen the window", size_window, { '-', '+', '=' } },
	{ "Timeline", "Click to move the window there; drag to choose a stretch", NULL, { 0 } },
	{ "L", "Back to live", follow_latest, { 'L' } },
	{ "f", "Stop or start sampling", toggle_sampling, { 'f' } },
	{ "z", "Start the window anew", restart_window, { 'z' } },

	{ NULL, "Compare and keep", NULL, { 0 } },
	{ "b", "Make this window the baseline, or clear the baseline", toggle_baseline, { 'b' } },
	{ "w", "Save the profile of the whole run", save_profile, { 'w' } },
	{ "P", "Write the view to a text file", write_view, { 'P' } },

	{ NULL, "Other", NULL, { 0 } },
	{ "i", "Details of the row, with its full name", show_details, { 'i' } },
	{ "!", "Notices in full", show_page, { '!' } },
	{ "o", "Output of the started command", show_page, { 'o' } },
	{ "Ctrl-L", "Draw the screen anew", redraw, { CONTROL('L') } },
	{ "?, h, F1", "Help", show_page, { '?', 'h', KEY_F(1) } },
	{ "q, F10", "Quit", quit, { 'q', KEY_F(10) } },
};
/* clang-format on */

const size_t action_count = ARRAY_SIZE(actions);

void actions_run(struct ui *ui, int32_t key)
{
	for (size_t i = 0; i < action_count; i++)
		for (size_t j = 0; j < MAX_BINDINGS && actions[i].bindings[j]; j++)
			if (actions[i].bindings[j] == key)
				actions[i].run(ui, key);
}
