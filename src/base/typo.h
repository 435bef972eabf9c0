/* Adds help for mistyped input to an error message: where the mistake is, and what may have been meant. */
#pragma once

#include "src/base/error.h"
#include "src/base/vector.h"

/* Returns the known name that `typed` is most likely a typo for, ignoring case, or NULL if none is close. */
const char *typo_nearest(const char *typed, const string_vector *known);

/*
 * Appends "Did you mean" and the nearest known name to the message. If none is close, appends `otherwise` and a list of
 * the names, cut off if it is long.
 */
void typo_suggest(struct error *error, const char *typed, const string_vector *known, const char *otherwise);

/* Appends two lines to the message: the text, and a mark under the byte at `offset`. */
void typo_point_at(struct error *error, const char *text, size_t offset);
