/* The types of ui/ui.h that all of the UI needs: what it starts with, and what it asks of the screen loop. */
#pragma once

#include "src/profile/query/query.h"

struct ui_config {
	struct query query;
	uint64_t interval_ns;
	bool has_command;
	bool has_window; /* the user has chosen the length of the time window */
	bool is_of_file;
};

enum ui_command {
	UI_REDRAW = 1 << 0,
	UI_QUERY = 1 << 1, /* ui_query has changed, and needs an answer */
	UI_RESTART_WINDOW = 1 << 2,
	UI_TOGGLE_SAMPLING = 1 << 3,
	UI_QUIT = 1 << 4,
	UI_EDIT = 1 << 5,       /* apply ui_edit; report a failure with ui_refuse */
	UI_CHOICES = 1 << 6,    /* a picker needs the events and metrics; pass them to ui_offer */
	UI_SAVE = 1 << 7,       /* save the profile; report the result with ui_tell */
	UI_VIEWPORT = 1 << 8,   /* only the viewport of ui_query has changed, which needs no answer yet */
	UI_WRITE_VIEW = 1 << 9, /* write the text of ui_take_view to a file */
};
