/*
 * What the screen is drawn on: the header, the body that the current view fills, and the footer. The canvas's geometry
 * and buttons outlast each drawing, as clicks and paging refer to what the user sees.
 */
#pragma once

#include "ui/core/keymap.h"
#include "ui/core/notice_timer.h"
#include "ui/core/styles.h"

/* A part of a line that reacts to a click. */
struct button {
	int32_t y, from_x, to_x;
	enum action action; /* ACTION_NONE for a column's title, which sorts by `order` */
	struct order order;
};

/* An entry of the key bar in the footer. */
struct hint {
	const char *key, *label;
	enum action action; /* that a click runs */
	int32_t rank;       /* from 1 up: the highest is dropped first when room is short; -1 hides the hint */
};

struct canvas {
	struct theme theme;
	const struct glyphs *glyphs;
	const struct snapshot *snapshot; /* NULL except between canvas_begin and canvas_end */
	int32_t body_y, body_height;     /* the view's title is on the line above the body */
	VECTOR(struct button) buttons;
	struct notice_timer notice_timer;
	size_t hidden_notices; /* those that the footer does not show, which the key bar counts */
};

/* The canvas must be zeroed, and the terminal open. */
void canvas_init(struct canvas *canvas);
void canvas_deinit(struct canvas *canvas);

void canvas_begin(struct canvas *canvas, const struct snapshot *snapshot);
void canvas_set_body(struct canvas *canvas, int32_t y, int32_t end_y);
void canvas_set_hidden_notices(struct canvas *canvas, size_t count);
void canvas_end(struct canvas *canvas);

/* The last column of the screen is kept for the scroll bar. */
static inline int32_t canvas_body_width(void)
{
	return MAX(screen_width() - 1, 1);
}

/* Returns a pen for the view's title line. */
struct pen canvas_title_pen(const struct canvas *canvas);

/* Makes a button of what the pen has drawn since `from_x`. */
void canvas_add_button(struct canvas *canvas, const struct pen *pen, int32_t from_x, enum action action);
void canvas_add_sort_button(struct canvas *canvas, int32_t x, int32_t width, struct order order);

void canvas_draw_title(const struct canvas *canvas, const char *title);

/* Says why the body is empty. `advice` follows the reason directly. */
void canvas_draw_empty(const struct canvas *canvas, const char *reason, const char *advice);

/* Draws wrapped text from line `y` to before `end_y`, with a margin on both sides. Returns the next free line. */
int32_t canvas_draw_paragraph(const struct canvas *canvas, enum style style, const char *text, int32_t margin,
                              int32_t y, int32_t end_y);

/* Draws the scroll bar of a body that shows `total` lines from `top` on. */
void canvas_draw_scroll_bar(const struct canvas *canvas, size_t top, size_t total);

/* Draws the key bar: as many of the hints as fit, of at most 32, and then those for hidden notices, help and quit. */
void canvas_draw_hints(struct canvas *canvas, const struct hint *hints, size_t count);

/* The way out of a pause is always offered. */
static inline struct hint hint_pause(const struct query *query, int32_t rank)
{
	return (struct hint){ "Space", query->follows_latest ? "Pause" : "Resume", ACTION_PAUSE,
		              query->follows_latest ? rank : MIN(rank, 2) };
}

static inline struct hint hint_inlined(bool is_shown, int32_t rank)
{
	return (struct hint){ "x", is_shown ? "Hide inlined" : "Inlined", ACTION_INLINED, rank };
}
