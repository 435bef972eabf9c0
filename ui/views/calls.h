/*
 * What the views of the call graph share: the call tree, the butterfly and the flame graph. This module implements
 * their view operations on top of the smaller struct calls_ops, and keeps track of the selected and expanded nodes.
 */
#pragma once

#include "src/base/map.h"
#include "ui/core/view.h"

struct calls_view {
	struct view view;
	uint64_t selected_id;
	bool is_pinned; /* the user has selected the node; otherwise the view picks one in each snapshot */

	/* The lowest view of calls on the stack. Its two members below hold for all views of calls above it. */
	struct calls_view *root;
	bool is_manual;      /* the user has moved, so the hot path is no longer expanded in each snapshot */
	struct map expanded; /* a set of node ids */
};

/* One line of an outline: see outline.h. */
struct outline_row {
	const struct call_node *node; /* NULL for a heading */
	const char *heading;
	const char *mark; /* drawn before the name */
	int32_t indent;   /* in steps: one for each fork above the node */
	int64_t fork;     /* the index of the row of the nearest ancestor that has siblings, or -1 */
	bool has_siblings, is_last;
};

typedef VECTOR(struct outline_row) outline;

/* The `variant` of a view of calls. Its functions are called only when the snapshot has nodes for the view. */
struct calls_ops {
	const char *open_label;            /* of Enter in the key bar */
	bool shows_all_stacks, can_invert; /* whether the key bar offers c and H, and r */

	void (*draw)(struct view *view);

	/* Returns the selected node. If that is not shown, it picks another. */
	const struct call_node *(*selected)(struct view *view);
	void (*move)(struct view *view, int64_t lines);
	void (*move_sideways)(struct view *view, int32_t step); /* NULL if Left and Right act as Esc and Enter */

	/* Returns false if there is nothing to open, to have the node annotated. */
	bool (*open)(struct view *view, const struct call_node *node);

	/* Makes the node visible. NULL if selecting it is enough. */
	void (*reveal)(struct view *view, const struct call_node *node);

	/* Returns the node that is drawn at this line of the body and this column, or NULL. */
	const struct call_node *(*node_at)(struct view *view, size_t line, int32_t x);

	/* Only for an outline. */
	const char *title, *wakers_title;
	outline (*list_rows)(struct view *view);
};

/* The initializer of the struct view_ops of a view of calls, from the members of its struct calls_ops. */
#define CALLS_VIEW_OPS(...)                                                                                            \
	{                                                                                                              \
		.size = sizeof(struct calls_view), .variant = &(const struct calls_ops){ __VA_ARGS__ },                \
		.notice_lines = 1, .init = calls_init_view, .deinit = calls_deinit_view, .draw = calls_draw,           \
		.draw_hints = calls_draw_hints, .move = calls_move, .open = calls_open, .back = calls_back,            \
		.click = calls_click, .act = calls_act, .selected = calls_selected                                     \
	}

void calls_init_view(struct view *view);
void calls_deinit_view(struct view *view);
void calls_draw(struct view *view);
void calls_draw_hints(struct view *view);
void calls_move(struct view *view, int64_t lines);
bool calls_open(struct view *view);
bool calls_back(struct view *view);
bool calls_click(struct view *view, size_t line, int32_t x);
bool calls_act(struct view *view, enum action action);
struct view_item calls_selected(struct view *view);

static inline const struct calls_view *calls_view_of(const struct view *view)
{
	return (const struct calls_view *)view;
}

static inline const struct calls_ops *calls_ops_of(const struct view *view)
{
	return view->ops->variant;
}

static inline const struct calls *calls_of(const struct view *view)
{
	return &view->state->snapshot->calls;
}

/* calls_select is for a choice of the user's, and pins the node. calls_set_selected is for the view's own choice. */
void calls_select(struct view *view, const struct call_node *node);
void calls_set_selected(struct view *view, const struct call_node *node);

void calls_set_expanded(struct view *view, const struct call_node *node, bool is_expanded);
void calls_collapse_all(struct view *view);

/* Returns the child with the largest total, or NULL if the node has no children. */
const struct call_node *calls_hottest_child(const struct calls *calls, const struct call_node *node);

/* Returns the function's name, escaped and fitted to the width. The caller frees it. */
char *calls_label(const struct canvas *canvas, const struct callee *callee, int32_t width);
