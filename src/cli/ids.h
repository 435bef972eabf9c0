/* Parses the values of -p and -t. */
#pragma once

#include "src/base/error.h"
#include "src/base/vector.h"

/* Returns whether the text has digits, and otherwise only what separates ids. */
bool ids_are_numbers(const char *text);

/* Appends the ids of a list. Its other items go to `names`, or are refused if that is NULL. */
MUST_CHECK bool ids_parse(const char *option, const char *value, id_vector *ids, string_vector *names,
                          struct error *error);

/* Says that the option has no value, as happens with an empty $(pidof NAME). Returns false. */
bool ids_refuse_missing(const char *option, struct error *error);
