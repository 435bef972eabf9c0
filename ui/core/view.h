/*
 * Views, and the one stack of them. A view fills the body of the screen, and is a table of operations. The view on top
 * of the stack is drawn and gets the input, and Esc closes it to uncover the one below.
 */
#pragma once

#include "ui/core/canvas.h"
#include "ui/core/selection.h"

/* The stack is always sorted by layer, so Esc goes through the layers from the last to the first. */
enum view_layer {
	LAYER_ZOOM,       /* one entry for each zoom, never drawn: see zoom.h */
	LAYER_BASE,       /* exactly one view, that of a tab */
	LAYER_CALL_STEP,  /* one view for each step to a function's callers, or into the flame graph */
	LAYER_ANNOTATION, /* one view for the annotated function, and one for each call that was followed */
	LAYER_PAGE        /* at most one text page or picker */
};

/* What the cursor of a view is on. Members that do not apply are NULL. */
struct view_item {
	const struct function_id *function;
	const struct row *row;
	const struct callee *callee;
};

/* For `notice_lines`: as many lines as the snapshot's rows leave free. */
#define SPARE_LINES (-1)

struct view;

/* An operation may be NULL, except for `draw`, `move`, `open`, and `draw_hints` of a view that is not modal. */
struct view_ops {
	size_t size;         /* of the view's own struct, which begins with a struct view and starts out as zeroes */
	const void *variant; /* for views that share their operations: what tells them apart */

	int32_t notice_lines; /* how many lines the footer may take for notices; 0 for no notices */
	bool hides_header;    /* all but its first line */
	bool is_modal;        /* keys always go to the search field */
	const char *prompt;   /* of a modal view that asks for one text, and gets ACTION_OPEN for Enter */
	bool needs_dominant;  /* it describes the selected row, with the row's dominant thread and DSO */
	bool shows_output;    /* of the started command, so it is redrawn when more arrives */

	/* Returns whether a page can be opened over the view `from`. */
	bool (*can_open)(struct view *from);
	void (*init)(struct view *view);
	void (*deinit)(struct view *view);

	/* Draws the title and the body of the canvas. There is a snapshot, but it may not be current. */
	void (*draw)(struct view *view);
	void (*draw_hints)(struct view *view);

	void (*move)(struct view *view, int64_t lines);

	/* Handles Enter. Returns false to have the selected function annotated. */
	bool (*open)(struct view *view);

	/* Handles Esc. Returns false to have the filter cleared, or else the last zoom undone. */
	bool (*back)(struct view *view);

	/* Handles a click on a line of the body. Returns true if it hit the selected item, to have that opened. */
	bool (*click)(struct view *view, size_t line, int32_t x);

	/* Called when the user has edited view->search. Without this operation, typing edits the query's filter. */
	void (*search)(struct view *view);

	/* Is offered every action first. Returns whether it has taken the action. */
	bool (*act)(struct view *view, enum action action);

	struct view_item (*selected)(struct view *view);
};

struct view_stack {
	struct view *top;
	struct ui_state *state;
	struct canvas *canvas;
	struct selection *selection;
	bool is_typing; /* keys go to the search field */
};

struct view {
	const struct view_ops *ops;
	enum view_layer layer;
	struct view *below;
	struct view_stack *stack;
	struct ui_state *state; /* that of the stack */
	struct canvas *canvas;  /* that of the stack */
	struct query previous;  /* the query before the view was opened, to restore from when going back */
	size_t index, top;      /* of the selected line, and of the first line on the screen */
	char search[EDIT_SIZE];
};

/* Opens a view above all others of its layer. */
struct view *view_push(struct view_stack *stack, const struct view_ops *ops, enum view_layer layer);

/* Removes the view from the stack and frees it. Returns true, so that it can serve as `open` or `back`. */
bool view_close(struct view *view);

/* Closes the views of this layer and of all higher ones. */
void view_close_layers(struct view_stack *stack, enum view_layer layer);

/* Returns the topmost view of this layer or a lower one, or NULL. */
struct view *view_find(const struct view_stack *stack, enum view_layer layer);

struct view_item view_selected(struct view *view);

void view_set_position(struct view *view, size_t index, size_t top);

/* Moves the selected line, within the view's `count` lines. */
void view_move(struct view *view, int64_t lines, size_t count);

/* Scrolls so that the selected line is on the screen, with margins of so many lines above and below it. */
void view_scroll(struct view *view, size_t count, size_t above, size_t below);

typedef void line_drawer(const struct view *view, struct pen *pen, size_t index, const void *data);

/* Draws those of the view's `count` lines that are on the screen, the selected one highlighted, and the scroll bar. */
void view_draw_lines(const struct view *view, size_t count, line_drawer *draw_line, const void *data);

/* Returns the text of the search field: the view's own search, or the query's filter. */
static inline const char *view_search_text(const struct view *view)
{
	return view->ops->search ? view->search : view->state->query.filter;
}

void view_set_search_text(struct view *view, const char *text);
void view_set_typing(struct view_stack *stack, bool is_typing);
