/* Finds where a CPython thread is, at far less cost than a walk: it neither identifies nor describes any code. */
#pragma once

#include "src/runtimes/python/walk.h"

/*
 * Takes the place of python_step. It adds only the innermost frame, with the address of its code object in place of an
 * id. Returns false when the walk is over.
 */
WALK_INLINE bool python_step_to_site(struct walk_host *host, struct walk_state *state, struct python_walk *walk)
{
	const struct python_layout *const layout = &walk->layout;

	if (!walk->frame)
		return python_search(host, state, walk);
	if (!python_read_object(host, walk, walk->frame, layout->frame_size))
		return false;
	walk->frame = python_pointer(walk, layout->at.frame_previous);
	if (layout->frames == PYTHON_ENTRY_FRAMES &&
	    (uint8_t)python_number(walk, layout->at.frame_entry) >= PYTHON_FIRST_ENTRY_OWNER)
		return true;

	const uint64_t code = python_pointer(walk, layout->at.frame_code) & ~(uint64_t)PYTHON_TAG_BITS;
	walk_add(state, code, python_position(walk, code), false);
	return false;
}
