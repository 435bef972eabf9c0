/* Interns strings: the set holds one copy of each string until strings_deinit. A zeroed set is empty. */
#pragma once

#include "src/base/map.h"

struct strings {
	struct map by_hash;
};

void strings_deinit(struct strings *strings);

/* Returns the set's copy of `text`, or NULL for NULL. Equal strings give the same pointer. */
const char *strings_intern(struct strings *strings, const char *text);
