/* The table of the views that an action opens: the tabs of the header, and the pages. A new view is one row. */
#pragma once

#include "ui/core/view.h"

struct registry_entry {
	const struct view_ops *ops; /* NULL ends the table */
	enum action action;
	uint32_t keys; /* the row keys of a base view; 0 for a page */
	enum calls_shape shape;
	const char *key, *title, *short_title; /* of its tab; NULL if it has none */
};

enum {
	MAX_TABS = 32
};

/* The first entry is the view that ptop starts with. */
extern const struct registry_entry registry[];

/* Returns the first entry with this shape. The butterfly view has no entry, and gives the table. */
const struct registry_entry *registry_find_shape(enum calls_shape shape);

/* Returns whether the entry's tab is highlighted for a query. A shape without a tab counts as the call tree. */
bool registry_matches(const struct registry_entry *entry, const struct query *query);
