/*
 * Chooses the files from which to load a stretch of time. It starts from the roots, and replaces a file by those that
 * it contains: at the stretch's edges to make them exact, and elsewhere for more detail, as far as a budget allows.
 */
#pragma once

#include "src/file/folder/index.h"

typedef VECTOR(const struct indexed_file *) indexed_file_vector;

struct choice_limits {
	uint64_t bytes;    /* of all files; only the edges may take more */
	uint64_t slack_ns; /* how far a file may reach beyond the stretch before it must be replaced */
};

/* Returns the files in the order of their times. The caller deinitializes the vector. */
indexed_file_vector file_choice_make(const struct folder_index *index, struct span window, struct choice_limits limits);
