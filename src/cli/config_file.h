/* The user's configuration file, as lines of KEY [=] VALUE. What the keys mean is up to src/cli/options.c. */
#pragma once

#include "src/base/error.h"
#include "src/base/vector.h"

struct config_line {
	uint32_t number;
	const char *key, *value; /* trimmed, and without quotes; `value` may be empty */
};

/* A zeroed one is empty. */
struct config_file {
	char *path, *text;
	VECTOR(struct config_line) lines;
};

/* $XDG_CONFIG_HOME/ptop/config. That there is none is no error. It needs config_file_deinit either way. */
MUST_CHECK bool config_file_read(struct config_file *file, struct error *error);
void config_file_deinit(struct config_file *file);

/* Cuts white space and one pair of quotes from both ends, in place. */
char *config_file_unquote(char *value);

/* Makes the message name the line. */
void config_file_blame(const struct config_file *file, uint32_t number, struct error *error);
