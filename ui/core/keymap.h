/*
 * The named actions, and the one table that binds keys to them. The help screen is drawn from the table, and a unit
 * test checks the man page against it. ui/actions.c says what each action does.
 */
#pragma once

#include "src/base/util.h"

/* clang-format off */
enum action {
	ACTION_NONE,

	/* Each of these opens the view that ui/views/registry.c lists for it. */
	ACTION_SYMBOLS, ACTION_THREADS, ACTION_DSOS, ACTION_PROCESSES, ACTION_CPUS, ACTION_CGROUPS, ACTION_HOSTS,
	ACTION_CALL_TREE, ACTION_FLAME, ACTION_WAITS, ACTION_SYSCALLS, ACTION_DATA, ACTION_BRANCHES,
	ACTION_EVENTS, ACTION_METRICS, ACTION_RUNTIMES, ACTION_DETAILS, ACTION_NOTICES, ACTION_OUTPUT, ACTION_HELP,
	ACTION_GO_TO_TIME,

	/* These mean something only to the views that take them in their `act` operation. */
	ACTION_HOTTEST, ACTION_NEXT_MATCH, ACTION_PREVIOUS_MATCH, ACTION_SOURCE_MODE, ACTION_TOGGLE_ITEM,

	ACTION_UP, ACTION_DOWN, ACTION_PAGE_UP, ACTION_PAGE_DOWN, ACTION_FIRST, ACTION_LAST,
	ACTION_OPEN, ACTION_RIGHT, ACTION_BACK, ACTION_LEFT,
	ACTION_SEARCH, ACTION_ZOOM_DSO, ACTION_ZOOM_THREAD, ACTION_ZOOM_KERNEL,
	ACTION_SORT_PREVIOUS, ACTION_SORT_NEXT, ACTION_SORT_INVERT, ACTION_NEXT_EVENT, ACTION_PREVIOUS_EVENT,
	ACTION_ANNOTATE, ACTION_SYNTAX, ACTION_CALLERS, ACTION_WAKERS, ACTION_INVERT_TREE, ACTION_INLINED,
	ACTION_PAUSE, ACTION_EARLIER, ACTION_LATER, ACTION_NARROW, ACTION_WIDEN, ACTION_PEAK, ACTION_LIVE,
	ACTION_SAMPLING, ACTION_RESTART, ACTION_BASELINE, ACTION_SAVE, ACTION_WRITE_VIEW, ACTION_REDRAW, ACTION_QUIT,
	ACTION_COUNT
};
/* clang-format on */

enum {
	KEY_ESCAPE = 27,
	MAX_BINDINGS = 6
};

/* One line of the help screen, with the keys that it describes. */
struct keymap_entry {
	const char *keys; /* as the user reads them; NULL if `help` is a heading */
	const char *help;
	struct key_binding {
		int32_t key; /* a character or a KEY_ code of curses; 0 ends the list */
		enum action action;
	} bindings[MAX_BINDINGS];
};

extern const struct keymap_entry keymap[];
extern const size_t keymap_count;

/* Returns ACTION_NONE for a key that is not bound. */
enum action keymap_lookup(int32_t key);
