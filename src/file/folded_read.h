/* Reads a file of folded stacks, with one "outermost;...;innermost WEIGHT" on each line, into an archive. */
#pragma once

#include "src/profile/archive/archive.h"

/* Whether most lines at the start of a file are folded stacks. `is_truncated` says that the file continues. */
bool folded_matches(const char *text, bool is_truncated);

/* Returns a new archive, or NULL on failure. The error gives the reason and does not name the file. */
struct archive *folded_read(FILE *in, struct error *error);
