/* Taking the terminal, and giving it back as it was however ptop ends. */
#pragma once

#include "src/base/error.h"

struct screen;

struct terminal {
	struct screen *screen;
	FILE *input;
};

MUST_CHECK bool terminal_open(struct terminal *terminal, struct error *error);
void terminal_close(struct terminal *terminal);

void terminal_reset(void);
void terminal_suspend(void);
