/* Helping with what was mistyped: where it is, and what may have been meant. */
#pragma once

#include "src/base/error.h"
#include "src/base/vector.h"

/* The known name that `typed` is most likely a slip for, or NULL. Letter case does not count. */
const char *typo_nearest(const char *typed, const string_vector *known);

/* Ends the message with that name or, if there is none, with `otherwise` and as many of the names as are useful. */
void typo_suggest(struct error *error, const char *typed, const string_vector *known, const char *otherwise);

/* Adds two lines to the message: the text, and a mark under the byte at `offset`. */
void typo_point_at(struct error *error, const char *text, size_t offset);
