/* Parses what the kernel says of a mapping, in /proc/PID/maps and in its records. */
#pragma once

#include <stdbool.h>

#include "src/base/file_identity.h"

struct proc_maps_line {
	struct mapped_range range;
	bool is_executable;
	const char *path; /* in the line; empty for anonymous memory */
};

/* Returns false if the text is no line of /proc/PID/maps. */
bool proc_maps_parse_line(char *text, struct proc_maps_line *line);

bool proc_maps_is_anonymous(const char *path);

/* Returns the path without the " (deleted)" that the kernel adds, to free. */
char *proc_maps_bare_path(const char *path);
