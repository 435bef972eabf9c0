#include "ui/navigate.h"

#include <inttypes.h>

#include "src/base/text.h"
#include "src/profile/tasks/task_labels.h"
#include "ui/calls.h"
#include "ui/selection.h"

const struct view views[VIEW_COUNT] = {
	[VIEW_SYMBOLS] = { "Symbols", "Sym", KEYS_SYMBOL, CALLS_NONE, '1' },
	[VIEW_THREADS] = { "Threads", "Thr", BIT(KEY_THREAD), CALLS_NONE, '2' },
	[VIEW_DSOS] = { "DSOs", "DSO", BIT(KEY_DSO), CALLS_NONE, '3' },
	[VIEW_PROCESSES] = { "Processes", "Proc", BIT(KEY_PROCESS), CALLS_NONE, '4' },
	[VIEW_CPUS] = { "CPUs", "CPU", BIT(KEY_CPU), CALLS_NONE, '5' },
	[VIEW_CGROUPS] = { "Cgroups", "Cgr", BIT(KEY_CGROUP), CALLS_NONE, '6' },
	[VIEW_CALLS] = { "Calls", "Call", KEYS_SYMBOL, CALLS_DOWN, '7' },
	[VIEW_FLAME] = { "Flame", "Flm", KEYS_SYMBOL, CALLS_FLAME, '8' },
	[VIEW_WAITS] = { "Waits", "Wait", KEYS_SYMBOL | BIT(KEY_WAIT), CALLS_NONE, '9' },
	[VIEW_DATA] = { "Data", "Data", BIT(KEY_DATA), CALLS_NONE, '0' },
	[VIEW_BRANCHES] = { "Branches", "Br", BIT(KEY_BRANCH) | BIT(KEY_DSO), CALLS_NONE, 'J' },
};

void navigate_requery(struct ui *ui)
{
	ui->query.serial++;
	ui->commands |= UI_QUERY;
}

void navigate_measure(struct ui *ui, enum edit_kind kind, const char *text)
{
	ui->edit.kind = kind;
	text_copy(ui->edit.text, sizeof(ui->edit.text), text);
	ui->commands |= UI_EDIT | UI_RESTART_WINDOW;
	ui->query.follows_latest = true;
	navigate_requery(ui);
}

void navigate_to_view(struct ui *ui, uint32_t keys)
{
	struct query *const query = &ui->query;

	ui->page = PAGE_TABLE;
	query->annotate.is_wanted = false;
	if (keys != query->keys) {
		ui->selection = (struct selection){ 0 };
		query->filter[0] = '\0'; /* it was about the other view's labels */
	}
	query->keys = keys;
	if (query->order.kind == BY_FIELD && !(keys_fields(keys) & BIT(query->order.index)))
		query->order = (struct order){ 0 };
	navigate_requery(ui);
}

static void need_off_cpu(struct ui *ui)
{
	if (ui->snapshot && !event_is_wait(&ui->snapshot->events.items[ui->snapshot->sorting].event))
		ui->left_event = ui->query.event + 1;
	ui->query.prefers_off_cpu = true;
	ui->query.order = (struct order){ 0 };
	if (!ui->snapshot || snapshot_has_wait(ui->snapshot, WAIT_EVENT_BLOCKED))
		return;
	if (ui->snapshot->state == RUN_ENDED) {
		ui_tell(ui, "The run has ended without off-cpu. Next time, start ptop with --off-cpu.");
		return;
	}
	navigate_measure(ui, EDIT_ADD_EVENTS, "off-cpu");
	text_copy(ui->promised, sizeof(ui->promised),
	          "Measuring off-cpu from now on. Tab goes back to time on the CPU");
}

/* False if the view cannot be had. */
static bool need_detail(struct ui *ui, enum sample_attr_kind kind)
{
	const bool is_of_data = kind == SAMPLE_ATTR_DATA;

	if (!ui->snapshot || snapshot_has_sample_attr(ui->snapshot, kind))
		return ui->snapshot;
	if (ui->snapshot->state == RUN_ENDED) {
		ui_tell(ui,
		        is_of_data ? "This run has no data addresses. ptop -s data samples them, and so does perf mem "
		                     "record."
		                   : "This run has no branches. ptop -j any samples them, and so does perf record -b.");
		return false;
	}
	navigate_measure(ui, is_of_data ? EDIT_ADD_ADDRESSES : EDIT_ADD_BRANCHES, "");
	text_copy(ui->promised, sizeof(ui->promised),
	          is_of_data ? "Sampling data addresses from now on" : "Sampling branches from now on");
	return true;
}

void navigate_to_tab(struct ui *ui, const struct view *view)
{
	const enum sample_attr_kind detail = query_sample_attr(&(struct query){ .keys = view->keys });

	if (detail && !need_detail(ui, detail))
		return;
	if (ui->query.keys & BIT(KEY_BRANCH) && !detail)
		ui->query.event = MAX_EVENTS; /* the first again */
	navigate_to_view(ui, view->keys);
	calls_show(ui, view->shape);
	if (view->keys & BIT(KEY_WAIT))
		need_off_cpu(ui);
}

void navigate_sort(struct ui *ui, struct order order)
{
	ui->query.order = order;
	navigate_requery(ui);
}

static void push_level(struct ui *ui, const char *crumb)
{
	struct level level = { ui->query, ui->selection, "" };
	const struct row *const row = selection_row(ui);

	/* Coming back, the user expects the row that was opened, wherever it is by then. */
	if (row) {
		level.selection.id = row->id;
		level.selection.follows = true;
	}
	text_copy(level.crumb, sizeof(level.crumb), crumb);
	vector_push(&ui->levels, level);
}

/* The time and the event stay as they are now. */
void navigate_back(struct ui *ui)
{
	if (!ui->levels.count)
		return;

	const struct level *const level = &ui->levels.items[--ui->levels.count];
	ui->query.keys = level->query.keys;
	ui->query.order = level->query.order;
	ui->query.zoom = level->query.zoom;
	if (ui->query.calls.shape != level->query.calls.shape)
		calls_show(ui, level->query.calls.shape == CALLS_AROUND ? CALLS_NONE : level->query.calls.shape);
	ui->query.annotate.is_wanted = false;
	memcpy(ui->query.filter, level->query.filter, sizeof(ui->query.filter));
	ui->selection = level->selection;
	navigate_requery(ui);
}

static char *crumb_of(const struct row *row, uint32_t keys)
{
	const union label *const labels = row->labels;

	if (keys & BIT(KEY_DATA))
		return easprintf("data %s", labels[FIELD_DATA].text);
	if (keys & BIT(KEY_DSO))
		return estrdup(labels[FIELD_DSO].text);
	if (keys & BIT(KEY_THREAD))
		return easprintf("thread %" PRId64 " %s", labels[FIELD_TID].number, labels[FIELD_COMM].text);
	if (keys & BIT(KEY_PROCESS))
		return easprintf("process %" PRId64 " %s", labels[FIELD_PID].number, labels[FIELD_COMM].text);
	if (keys & BIT(KEY_COMM))
		return estrdup(labels[FIELD_COMM].text);
	if (keys & BIT(KEY_WAIT))
		return estrdup(labels[FIELD_WAIT].text);
	if (keys & BIT(KEY_CGROUP))
		return easprintf("cgroup %s", labels[FIELD_CGROUP].text);
	if (keys & BIT(KEY_CPU))
		return easprintf("CPU %" PRId64, labels[FIELD_CPU].number);
	return easprintf("socket %" PRId64, labels[FIELD_SOCKET].number);
}

static uint32_t finer_view(uint32_t keys)
{
	if (keys & (BIT(KEY_DSO) | BIT(KEY_DATA)))
		return views[VIEW_SYMBOLS].keys;
	if (keys & BIT(KEY_THREAD))
		return views[VIEW_DSOS].keys;
	return views[keys & BIT(KEY_PROCESS) ? VIEW_THREADS : VIEW_PROCESSES].keys;
}

bool navigate_drill_down(struct ui *ui)
{
	const struct row *const row = selection_row(ui);
	const uint32_t keys = ui->query.keys;
	struct zoom *const zoom = &ui->query.zoom;

	if (!row)
		return true;
	if (keys & (BIT(KEY_SYMBOL) | BIT(KEY_BRANCH) | KEYS_IN_FUNCTION))
		return false;
	if (keys & ~zoom->keys) {
		AUTO_FREE char *crumb = crumb_of(row, keys);

		push_level(ui, crumb);
	}
	zoom->keys |= keys;
	for (uint32_t key = 0; key < KEY_COUNT; key++)
		if (keys & BIT(key))
			zoom->id.parts[key] = row->id.parts[key];
	navigate_to_view(ui, finer_view(keys));
	return true;
}

bool navigate_may_open(struct ui *ui, struct function_id function)
{
	if (function.symbol == SYMBOL_LOADING)
		text_copy(ui->message, sizeof(ui->message),
		          "Its file is still being read. Its functions then get rows.");
	return function.symbol != SYMBOL_LOADING;
}

void navigate_zoom_to_dominant(struct ui *ui, enum row_key key)
{
	const struct row *const row = selection_row(ui);
	const struct callee *const callee = calls_selected(ui);
	struct zoom *const zoom = &ui->query.zoom;

	if (zoom->keys & BIT(key)) {
		while (zoom->keys & BIT(key))
			navigate_back(ui);
		return;
	}
	if (!row && !(callee && key == KEY_DSO && callee->home.dso))
		return;

	const struct dominant dominant = !row             ? (struct dominant){ callee->home.dso, callee->dso, NO_ID }
	                                 : key == KEY_DSO ? row->dso
	                                                  : row->thread;
	AUTO_FREE char *crumb =
		key == KEY_DSO ? estrdup(dominant.name) : easprintf("thread %d %s", dominant.tid, dominant.name);
	const bool one_row_left =
		ui->query.keys == BIT(key) || (key == KEY_THREAD && ui->query.keys == BIT(KEY_PROCESS));

	push_level(ui, crumb);
	zoom->keys |= BIT(key);
	zoom->id.parts[key] = dominant.id;
	navigate_to_view(ui, one_row_left ? KEYS_SYMBOL : ui->query.keys);
}

void navigate_zoom_to_kernel(struct ui *ui)
{
	if (ui->query.zoom.kernel_only) {
		while (ui->query.zoom.kernel_only)
			navigate_back(ui);
		return;
	}
	push_level(ui, "kernel");
	ui->query.zoom.kernel_only = true;
	ui->selection = (struct selection){ 0 };
	navigate_to_view(ui, ui->query.keys);
}
