/*
 * Zooming narrows the profile to one row, such as a thread or a DSO. Each zoom leaves an entry at the bottom of the
 * view stack, with the query and the cursor to return to, and a breadcrumb for the header.
 */
#pragma once

#include "ui/core/view.h"

/* Saves the query and the cursor, and returns the query's zoom for the caller to narrow. */
struct zoom *zoom_push(struct view_stack *stack, const char *breadcrumb);

/*
 * Undoes the last zoom, of which there must be one. The time window and the sort event stay as they are. Returns the
 * shape of calls that was shown before the zoom.
 */
enum calls_shape zoom_pop(struct view_stack *stack);

static inline bool zoom_is_active(const struct view_stack *stack)
{
	return view_find(stack, LAYER_ZOOM);
}

/* Returns the breadcrumbs of all zooms as one escaped line, which the caller frees. */
char *zoom_breadcrumbs(const struct view_stack *stack);

/* Groups the rows by these keys, and closes any annotation. */
void zoom_set_row_keys(struct view_stack *stack, uint32_t keys);
