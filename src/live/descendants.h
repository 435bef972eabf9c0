/* Finds the processes that some others have started, at any depth, by their parents in /proc. */
#pragma once

#include "src/base/map.h"
#include "src/base/vector.h"

struct descendants {
	struct map parents; /* of every process that has been looked at, so that a second look reads only new ones */
	id_vector found;    /* parents before their children */
};

void descendants_init(struct descendants *descendants);
void descendants_deinit(struct descendants *descendants);
/* Adds those that are alive to `found`, but for ptop and what it starts. Returns whether there were new ones. */
bool descendants_find(struct descendants *descendants, const id_vector *roots);
