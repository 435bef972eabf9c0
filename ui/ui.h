/* The screen. It draws snapshots and turns keys into queries and commands; it never blocks. Main thread only. */
#pragma once

#include "src/profile/query/choices.h"
#include "src/profile/query/snapshot.h"

struct ui_config {
	struct query query;
	uint64_t interval_ns;
	bool has_command;
	bool has_window; /* that the user has chosen */
	bool is_of_file;
};

enum ui_command {
	UI_REDRAW = 1 << 0,
	UI_QUERY = 1 << 1, /* ui_query has changed */
	UI_RESTART_WINDOW = 1 << 2,
	UI_TOGGLE_SAMPLING = 1 << 3,
	UI_QUIT = 1 << 4,
	UI_EDIT = 1 << 5,       /* ui_edit is to be made */
	UI_CHOICES = 1 << 6,    /* a picker wants ui_offer */
	UI_SAVE = 1 << 7,       /* the profile; ui_tell says how that went */
	UI_VIEWPORT = 1 << 8,   /* ui_query has changed, but only for the answers to come */
	UI_WRITE_VIEW = 1 << 9, /* ui_take_view has its text */
};

struct ui;

/* Takes the terminal, until ui_destroy or a fatal signal gives it back. */
struct ui *ui_create(const struct ui_config *config, struct error *error);
void ui_destroy(struct ui *ui);

int ui_input_fd(const struct ui *ui);

/* Returns a mask of commands. It stops at a key that changes the query: call it again when that is answered. */
uint32_t ui_read_keys(struct ui *ui);

const struct query *ui_query(const struct ui *ui);
const struct edit *ui_edit(const struct ui *ui);

/* To free. */
char *ui_take_view(struct ui *ui);

/* The answers to those two: why the edit was not made, and the choices, which it takes over. */
void ui_refuse(struct ui *ui, const char *reason);
void ui_offer(struct ui *ui, struct choices *choices);

void ui_tell(struct ui *ui, const char *message);

/* Takes over the snapshot. Returns whether it answers the current query; call ui_read_keys then. */
bool ui_show(struct ui *ui, struct snapshot *snapshot);

/* What the started command wrote. Returns whether that is on the screen. */
bool ui_add_output(struct ui *ui, const char *bytes, size_t size);

void ui_draw(struct ui *ui);

/* After a resize or a stop: asks the terminal for its size, and draws all anew next time. */
void ui_reset(struct ui *ui);

/* Gives the terminal back and stops the process. Returns when that continues. */
void ui_suspend(struct ui *ui);
