/* What the parts of the UI share. Nothing outside ui/ includes this. */
#pragma once

#include "src/report/layout/annotation_text.h"
#include "ui/pen.h"
#include "ui/terminal.h"
#include "ui/ui.h"

struct view {
	const char *title, *short_title;
	uint32_t keys;
	enum calls_shape shape;
	char key;
};

enum {
	VIEW_SYMBOLS,
	VIEW_THREADS,
	VIEW_DSOS,
	VIEW_PROCESSES,
	VIEW_CPUS,
	VIEW_CGROUPS,
	VIEW_CALLS,
	VIEW_FLAME,
	VIEW_WAITS,
	VIEW_DATA,
	VIEW_BRANCHES,
	VIEW_COUNT
};

extern const struct view views[VIEW_COUNT];

struct selection {
	size_t index, top;
	struct row_id id;
	bool follows; /* its row, as the order changes; until the user moves it, it stays on top */
};

/* What a key needs that snapshots do not usually have. */
enum need {
	NEED_NOTHING,
	NEED_SELECTED_ROW,
	NEED_DOMINANT,
	NEED_ALL_ROWS
};

/* Where the user was before a zoom. */
struct level {
	struct query query;
	struct selection selection;
	char crumb[96]; /* what was zoomed to from there */
};

enum page {
	PAGE_TABLE,
	PAGE_HELP,
	PAGE_NOTICES,
	PAGE_OUTPUT,
	PAGE_DETAILS,
	PAGE_EVENTS,
	PAGE_METRICS
};

/* Where the user was before following a call. */
struct caller {
	struct function_id id;
	enum annotation_mode mode;
	size_t index, top;
};

/* In an annotation. */
struct reading_place {
	enum annotation_mode mode;
	size_t index, top;
	bool is_placed; /* if not, the hottest row is selected as soon as there are rows */
	char search[MAX_FILTER_LENGTH + 1];
	VECTOR(struct caller) callers;
};

/* Among the nodes of a view of calls. */
struct call_place {
	uint64_t id;
	size_t index, top;
	bool follows; /* the user has chosen it */
};

/* Where the user was before a step to a function's neighbours, or into the flame graph. */
struct call_step {
	struct calls_request request;
	struct call_place place;
	char filter[MAX_FILTER_LENGTH + 1];
};

struct browsing {
	struct call_place place;
	struct map opened; /* the ids of nodes of the tree */
	bool is_steered;   /* if not, what is open follows the hot path */
	VECTOR(struct call_step) trail;
};

/* Where the mouse went down on the timeline. */
struct drag {
	bool is_on;
	int32_t x;
	uint64_t time_ns;
};

struct picker {
	char text[EDIT_SIZE];
	size_t index, top;
	string_vector pinned; /* the names of the events on top of the list */
};

/* A part of the last frame that a click acts on. */
struct hot_spot {
	int32_t y, from_x, to_x;
	int32_t key; /* that the click stands for; 0 to sort by `order` */
	struct order order;
};

struct ui {
	struct ui_config config;
	struct terminal terminal;
	struct theme theme;
	const struct glyphs *glyphs;

	struct query query;
	struct snapshot *snapshot; /* NULL until the first has come */
	struct selection selection;
	VECTOR(struct level) levels;
	char *view_text;     /* that is to be written to a file, or NULL */
	uint32_t commands;   /* for ui_read_keys to return */
	uint32_t left_event; /* the id, plus one, of the event that the view of waits has taken the place of; else 0 */
	enum need need;
	int32_t waiting_key; /* is taken again once the answer has that; 0 for none */

	struct reading_place reading;
	struct browsing browsing;
	struct drag drag;
	bool typing; /* the filter, or the search in an annotation */
	enum page page;
	size_t page_top;
	bool page_at_end; /* and stays there as the page grows */
	char_vector output;
	char message[KIB]; /* stands in for the notices until the next key */

	struct picker picker;
	struct choices *choices; /* NULL until a picker has asked */
	struct edit edit;
	char promised[256]; /* the message for when that has been made */

	/* Of the last frame. */
	int32_t body_y, body_height;
	int32_t history_y; /* -1 if it had no timeline */
	VECTOR(struct hot_spot) hot_spots;
};

/* Makes what the pen has written since `from_x` act as a key when it is clicked. */
static inline void ui_add_hot_spot(struct ui *ui, const struct pen *pen, int32_t from_x, int32_t key)
{
	vector_push(&ui->hot_spots, (struct hot_spot){ .y = pen->y, .from_x = from_x, .to_x = pen->x, .key = key });
}

static inline int32_t ui_table_width(void)
{
	return MAX(screen_width() - 1, 1); /* the last column is the scroll bar's */
}
