/* The one table of keys: the bindings, the help screen and the check of the man page read it. */
#pragma once

#include "src/base/util.h"

struct ui;

enum {
	KEY_ESCAPE = 27,
	MAX_BINDINGS = 8
};

struct action {
	const char *keys; /* as the user reads them; NULL for a heading */
	const char *help;
	void (*run)(struct ui *ui, int32_t key); /* NULL if it is no key */
	int32_t bindings[MAX_BINDINGS];
};

extern const struct action actions[];
extern const size_t action_count;

void actions_run(struct ui *ui, int32_t key);

/* Moves the selection, or the page that is open. */
void actions_scroll(struct ui *ui, int64_t lines);
