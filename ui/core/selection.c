#include "ui/core/selection.h"

#include "ui/term/draw.h"

/* The viewport reaches so many screens to either side of the cursor, so paging waits only at every third key. */
#define VIEWPORT_SCREENS 3

const struct row *selection_row(const struct selection *selection)
{
	const struct ui_state *const state = selection->state;

	return state_is_current(state) ? snapshot_row(state->snapshot, selection->cursor.index) : NULL;
}

static void request(struct selection *selection, enum fetch fetch, enum action deferred)
{
	selection->fetch = fetch;
	selection->deferred = deferred;
	state_requery(selection->state);
}

void selection_move(struct selection *selection, int64_t rows)
{
	const struct snapshot *const snapshot = selection->state->snapshot;
	struct row_cursor *const cursor = &selection->cursor;

	if (!state_is_current(selection->state) || !snapshot->listed_rows)
		return;
	cursor->index = (size_t)CLAMP((int64_t)cursor->index + rows, 0, (int64_t)snapshot->listed_rows - 1);
	cursor->is_pinned = selection_row(selection);
	if (cursor->is_pinned)
		cursor->id = selection_row(selection)->id;
	else
		request(selection, FETCH_SELECTED_ROW, ACTION_NONE);
}

void selection_set(struct selection *selection, const struct row_cursor *cursor)
{
	selection->cursor = cursor ? *cursor : (struct row_cursor){ 0 };
}

size_t selection_scroll(struct selection *selection, size_t height)
{
	const struct snapshot *const snapshot = selection->state->snapshot;
	const size_t first = snapshot->first_row, end = first + snapshot->rows.count;
	struct row_cursor cursor = selection->cursor;

	cursor.index = CLAMP(cursor.index, first, end - 1);
	cursor.top = CLAMP(cursor.top, minus_or_zero(cursor.index + 1, height), cursor.index);
	cursor.top = MAX(MIN(cursor.top, minus_or_zero(end, height)), first);
	if (state_is_current(selection->state))
		selection->cursor = cursor;
	return cursor.top;
}

static const struct row *find_row(const struct snapshot *snapshot, const struct row_id *id)
{
	vector_for_each(row, &snapshot->rows)
		if (memcmp(&row->id, id, sizeof(*id)) == 0)
			return row;
	return NULL;
}

bool selection_is_covered_by(const struct selection *selection, const struct snapshot *snapshot)
{
	const struct viewport *const viewport = &snapshot->query.viewport;
	const struct row_cursor *const cursor = &selection->cursor;

	return !cursor->is_pinned || snapshot->rows.count == snapshot->listed_rows || find_row(snapshot, &cursor->id) ||
	       (viewport->has_id && memcmp(&viewport->id, &cursor->id, sizeof(cursor->id)) == 0);
}

void selection_update(struct selection *selection, bool needs_dominant)
{
	const struct snapshot *const snapshot = selection->state->snapshot;
	struct row_cursor *const cursor = &selection->cursor;
	const struct row *const row = cursor->is_pinned ? find_row(snapshot, &cursor->id) : NULL;
	const bool has_gone = cursor->is_pinned && !row, was_outside = selection->fetch == FETCH_SELECTED_ROW;

	if (has_gone && selection->fetch == FETCH_DOMINANT)
		selection->deferred = ACTION_NONE;
	selection->fetch = FETCH_NOTHING;
	if (row)
		cursor->index = snapshot->first_row + (size_t)(row - snapshot->rows.items);
	else if (has_gone && needs_dominant) /* another row's details must not appear in its place */
		cursor->index = SIZE_MAX;
	else if (has_gone || was_outside)
		selection_move(selection, (int64_t)MIN(cursor->index, snapshot->listed_rows) - (int64_t)cursor->index);
}

/* Checks a screenful to either side, as the cursor may be at the top or the bottom of the screen. */
static bool has_visible_rows(const struct snapshot *snapshot, size_t cursor)
{
	const size_t height = (size_t)screen_height(), count = snapshot->listed_rows, index = MIN(cursor, count - 1);

	return !count || cursor == SIZE_MAX ||
	       (snapshot_row(snapshot, minus_or_zero(index, height)) &&
	        snapshot_row(snapshot, MIN(index + height, count - 1)));
}

void selection_request_viewport(struct selection *selection, bool needs_dominant)
{
	struct ui_state *const state = selection->state;
	const struct viewport viewport = {
		.radius = selection->fetch == FETCH_ALL_ROWS ? 0 : VIEWPORT_SCREENS * (size_t)MAX(screen_height(), 1),
		.id = selection->cursor.id,
		.index = selection->cursor.index,
		.has_id = selection->cursor.is_pinned,
		.wants_dominant = selection->fetch == FETCH_DOMINANT || needs_dominant,
	};

	state_set_viewport(state, &viewport);
	if (state_is_current(state) && !has_visible_rows(state->snapshot, viewport.index))
		state_add_commands(state, UI_QUERY);
}

void selection_begin_action(struct selection *selection, enum action action)
{
	selection->running = action;
}

bool selection_fetch(struct selection *selection, enum fetch fetch)
{
	const struct snapshot *const snapshot = selection->state->snapshot;
	const struct row *const row = selection_row(selection);

	if (fetch == FETCH_DOMINANT ? !row || row->has_dominant : snapshot->rows.count == snapshot->listed_rows)
		return false;
	if (fetch == FETCH_DOMINANT)
		selection_move(selection, 0);
	request(selection, fetch, selection->running);
	return true;
}

bool selection_fetch_dominant(struct selection *selection, enum row_key key)
{
	return !(selection->state->query.keys & BIT(key)) && selection_fetch(selection, FETCH_DOMINANT);
}

enum action selection_take_deferred(struct selection *selection)
{
	const enum action action = selection->deferred;

	selection->deferred = ACTION_NONE;
	return action;
}
