/* Finds the descendants of some processes, at any depth, from the parent pids in /proc. */
#pragma once

#include "src/base/map.h"
#include "src/base/vector.h"

struct descendants {
	struct map parents; /* every process read so far, so that a second search reads only new ones */
	id_vector found;    /* parents before their children */
};

void descendants_init(struct descendants *descendants);
void descendants_deinit(struct descendants *descendants);

/* Adds the live descendants of `roots` to `found`, except ptop and its own. Returns whether any were new. */
bool descendants_find(struct descendants *descendants, const id_vector *roots);
