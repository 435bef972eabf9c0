/* A set of strings, each kept once, that live as long as it does. A zeroed one is empty. */
#pragma once

#include "src/base/map.h"

struct strings {
	struct map by_hash;
};

void strings_deinit(struct strings *strings);

/* The kept copy; NULL for NULL. Equal strings give the same pointer. */
const char *strings_intern(struct strings *strings, const char *text);
