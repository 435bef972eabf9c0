/* Puts the terminal into curses mode, and restores it however ptop ends, a fatal signal included. */
#pragma once

#include "src/base/error.h"

struct screen;

struct terminal {
	struct screen *screen;
	FILE *input;
};

MUST_CHECK bool terminal_open(struct terminal *terminal, struct error *error);
void terminal_close(struct terminal *terminal);

/* These implement ui_reset and ui_suspend. */
void terminal_reset(void);
void terminal_suspend(void);
