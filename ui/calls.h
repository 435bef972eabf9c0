/* The views of calls, which take the table's place while the query asks for one: entering, leaving, and their keys. */
#pragma once

#include "ui/state.h"

struct outline_row {
	const struct call_node *node; /* NULL for a heading */
	const char *heading;
	const char *mark;
	int32_t indent; /* in steps: one for each fork above it */
	int64_t fork;   /* the nearest row above it that has siblings and that it lies under, or -1 */
	bool has_siblings, is_last;
};

typedef VECTOR(struct outline_row) outline;

/* What each of them does. They are called only with nodes that answer the query, and the root has children. */
struct calls_view {
	/* Draws a title on line `y`, and fills the lines below it up to `end_y`. */
	void (*draw)(struct ui *ui, int32_t y, int32_t end_y);

	/* Makes sure that the selection is a node that is shown, and gives it. */
	const struct call_node *(*settle)(struct ui *ui);
	void (*move)(struct ui *ui, int64_t lines);
	void (*move_sideways)(struct ui *ui, int32_t step); /* NULL if Left and Right are Esc and Enter */

	/* False if there is nothing to open, and the node is to be annotated. */
	bool (*open)(struct ui *ui, const struct call_node *node);

	/* Selects the node if it can be shown. */
	bool (*reveal)(struct ui *ui, const struct call_node *node);

	/* NULL if none is drawn there. */
	const struct call_node *(*node_at)(struct ui *ui, int32_t line, int32_t x);

	/* Its lines, if it is an outline; else NULL. */
	outline (*list_rows)(struct ui *ui);
};

/* The one that is open. */
const struct calls_view *calls_view_of(const struct ui *ui);

extern const struct calls_view tree_view, around_view, flame_view;

static inline bool calls_are_open(const struct ui *ui)
{
	return ui->page == PAGE_TABLE && !ui->query.annotate.is_wanted && ui->query.calls.shape;
}

/* CALLS_NONE goes back to the table. Any other turns stacks on if they are not. */
void calls_show(struct ui *ui, enum calls_shape shape);

/* These can be undone with calls_back, which gives false if there is nothing to undo. */
void calls_show_around(struct ui *ui, struct function_id function);
void calls_focus(struct ui *ui, const struct call_node *node);
bool calls_back(struct ui *ui);

/* Has the sort event sampled with stacks from now on, if it is not. */
void calls_need_stacks(struct ui *ui);

/* NULL if there is none, or the nodes are still those of another query. */
const struct callee *calls_selected(struct ui *ui);

void calls_select(struct ui *ui, const struct call_node *node);

/* The one with the selection's id, or NULL. */
const struct call_node *calls_find_selected(const struct ui *ui);

/* NULL if it has no children. */
const struct call_node *calls_hottest_child(const struct calls *calls, const struct call_node *node);

void calls_move(struct ui *ui, int64_t lines);
bool calls_move_sideways(struct ui *ui, int32_t step);
void calls_open(struct ui *ui);
void calls_click(struct ui *ui, int32_t line, int32_t x);

/* To the next smaller or larger node that matches the filter. */
void calls_go_to_match(struct ui *ui, int32_t step);

/* Forgets the selection and what the user has opened, so that the hot path is shown again. */
void calls_start_over(struct ui *ui);

/* Escaped, and no wider than that. To free. */
char *calls_label(const struct ui *ui, const struct callee *callee, int32_t width);

void calls_draw(struct ui *ui, int32_t y, int32_t end_y);
