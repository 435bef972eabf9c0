/*
 * The selected row of the table. A snapshot holds only the rows around it, so the selection also sets the viewport of
 * every query. An action that needs more than the snapshot holds is deferred here until the next one arrives.
 */
#pragma once

#include "ui/core/keymap.h"
#include "ui/core/state.h"

struct row_cursor {
	size_t index; /* SIZE_MAX if the row of a view that `needs_dominant` has gone */
	size_t top;   /* the index of the first row on the screen */
	struct row_id id;
	bool is_pinned; /* it follows the row with `id` as the order changes; otherwise it stays at `index` */
};

/* What has been requested beyond the usual contents of a snapshot. */
enum fetch {
	FETCH_NOTHING,
	FETCH_SELECTED_ROW, /* the cursor has moved outside the viewport */
	FETCH_DOMINANT,     /* the dominant thread, DSO and function of the selected row */
	FETCH_ALL_ROWS
};

struct selection {
	struct ui_state *state;
	struct row_cursor cursor;
	enum fetch fetch;
	enum action running, deferred;
};

/* Returns NULL if there is no selected row, or the snapshot is not current. */
const struct row *selection_row(const struct selection *selection);

/* Moves the cursor by so many rows, which may be 0, and pins it to the row there. */
void selection_move(struct selection *selection, int64_t rows);

/* Restores a saved cursor. NULL goes back to the first row, unpinned. */
void selection_set(struct selection *selection, const struct row_cursor *cursor);

/* Scrolls the cursor into a table of this height, and returns the index of the table's first row. The snapshot must
 * have rows. */
size_t selection_scroll(struct selection *selection, size_t height);

/* Returns whether the snapshot was made for a viewport with the selected row, and so has it unless it has gone. */
bool selection_is_covered_by(const struct selection *selection, const struct snapshot *snapshot);

/* Finds the selected row in a new snapshot. If it has gone, another is selected, unless the view `needs_dominant`. */
void selection_update(struct selection *selection, bool needs_dominant);

/* Sets the query's viewport. Call it after keys, snapshots and resizes. */
void selection_request_viewport(struct selection *selection, bool needs_dominant);

/* Notes which action is about to run, as selection_fetch may have to defer it. */
void selection_begin_action(struct selection *selection, enum action action);

/* Returns false if the snapshot has the data. Otherwise it requests the data, and defers the running action. */
bool selection_fetch(struct selection *selection, enum fetch fetch);

/* Fetches the selected row's dominant value of this key, unless rows are grouped by the key and so have only one. */
bool selection_fetch_dominant(struct selection *selection, enum row_key key);

/* Returns the deferred action, or ACTION_NONE, and forgets it. */
enum action selection_take_deferred(struct selection *selection);
