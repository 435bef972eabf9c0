#include "ui/selection.h"

#include "ui/navigate.h"

/* To either side. Paging then waits for an answer at every third key. */
enum {
	SCREENS_IN_REACH = 3
};

static bool is_current(const struct ui *ui)
{
	return ui->snapshot && ui->snapshot->query.serial == ui->query.serial;
}

const struct row *selection_row(const struct ui *ui)
{
	return is_current(ui) ? snapshot_row(ui->snapshot, ui->selection.index) : NULL;
}

void selection_move_to(struct ui *ui, int64_t index)
{
	if (!is_current(ui) || !ui->snapshot->listed_rows)
		return;
	ui->selection.index = (size_t)CLAMP(index, 0, (int64_t)ui->snapshot->listed_rows - 1);
	ui->selection.follows = selection_row(ui);
	if (ui->selection.follows)
		ui->selection.id = selection_row(ui)->id;
	else
		selection_awaits(ui, NEED_SELECTED_ROW, 0);
}

static const struct row *find_selected(const struct ui *ui, const struct snapshot *snapshot)
{
	vector_for_each(row, &snapshot->rows)
		if (memcmp(&row->id, &ui->selection.id, sizeof(row->id)) == 0)
			return row;
	return NULL;
}

bool selection_is_known_to(const struct ui *ui, const struct snapshot *snapshot)
{
	const struct viewport *const viewport = &snapshot->query.viewport;

	return !ui->selection.follows || snapshot->rows.count == snapshot->listed_rows || find_selected(ui, snapshot) ||
	       (viewport->has_id && memcmp(&viewport->id, &ui->selection.id, sizeof(viewport->id)) == 0);
}

void selection_follow(struct ui *ui)
{
	const struct snapshot *const snapshot = ui->snapshot;
	struct selection *const selection = &ui->selection;
	const struct row *const row = selection->follows ? find_selected(ui, snapshot) : NULL;
	const bool has_gone = selection->follows && !row, was_far = ui->need == NEED_SELECTED_ROW;

	if (has_gone && ui->need == NEED_DOMINANT)
		ui->waiting_key = 0;
	ui->need = NEED_NOTHING;
	if (row)
		selection->index = snapshot->first_row + (size_t)(row - snapshot->rows.items);
	else if (has_gone && ui->page == PAGE_DETAILS) /* those of another row must not appear in its place */
		selection->index = SIZE_MAX;
	else if (has_gone || was_far)
		selection_move_to(ui, (int64_t)MIN(selection->index, snapshot->listed_rows));
}

bool selection_awaits(struct ui *ui, enum need need, int32_t key)
{
	const struct row *const row = selection_row(ui);

	if (need == NEED_DOMINANT ? !row || row->has_dominant
	                          : need == NEED_ALL_ROWS && ui->snapshot->rows.count == ui->snapshot->listed_rows)
		return false;
	if (need == NEED_DOMINANT) {
		ui->selection.id = row->id;
		ui->selection.follows = true;
	}
	ui->need = need;
	ui->waiting_key = key;
	navigate_requery(ui);
	return true;
}

bool selection_awaits_dominant(struct ui *ui, enum row_key dominant, int32_t key)
{
	return !(ui->query.keys & BIT(dominant)) && selection_awaits(ui, NEED_DOMINANT, key);
}

/* A screenful to either side, as the selection may be at the top or the bottom. */
static bool has_rows_in_view(const struct ui *ui)
{
	const size_t height = (size_t)screen_height(), count = ui->snapshot->listed_rows;
	const size_t index = MIN(ui->selection.index, count - 1);

	return !count || ui->selection.index == SIZE_MAX ||
	       (snapshot_row(ui->snapshot, minus_or_zero(index, height)) &&
	        snapshot_row(ui->snapshot, MIN(index + height, count - 1)));
}

void selection_ask(struct ui *ui)
{
	struct viewport *const viewport = &ui->query.viewport;
	const struct viewport wanted = {
		.reach = ui->need == NEED_ALL_ROWS ? 0 : SCREENS_IN_REACH * (size_t)MAX(screen_height(), 1),
		.id = ui->selection.id,
		.index = ui->selection.index,
		.has_id = ui->selection.follows,
		.wants_dominant = ui->need == NEED_DOMINANT || ui->page == PAGE_DETAILS,
	};

	if (wanted.reach != viewport->reach || wanted.index != viewport->index || wanted.has_id != viewport->has_id ||
	    wanted.wants_dominant != viewport->wants_dominant ||
	    memcmp(&wanted.id, &viewport->id, sizeof(wanted.id)) != 0)
		ui->commands |= UI_VIEWPORT;
	*viewport = wanted;
	if (is_current(ui) && !has_rows_in_view(ui))
		ui->commands |= UI_QUERY;
}
