/* Reads the user's configuration file as lines of KEY [=] VALUE. config_defaults.c gives the keys their meaning. */
#pragma once

#include "src/base/error.h"
#include "src/base/vector.h"

struct config_line {
	uint32_t number;
	const char *key, *value; /* trimmed, and without quotes; `value` may be empty */
};

/* A zeroed config_file is empty. */
struct config_file {
	char *path, *text;
	VECTOR(struct config_line) lines;
};

/*
 * Reads $XDG_CONFIG_HOME/ptop/config or ~/.config/ptop/config. A missing file is not an error. `file` needs
 * config_file_deinit whether or not this succeeds.
 */
MUST_CHECK bool config_file_read(struct config_file *file, struct error *error);
void config_file_deinit(struct config_file *file);

/* Cuts white space and one pair of quotes from both ends, in place. */
char *config_file_unquote(char *value);

/* Prefixes an error with the file's path and a line number, and appends advice. */
void config_file_locate_error(const struct config_file *file, uint32_t number, struct error *error);
