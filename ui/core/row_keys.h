/* What the screen does for a set of row keys: its tab, the sampling that it needs, and zooms to a dominant DSO or
 * thread. `keys` is always a mask of enum row_key. */
#pragma once

#include "ui/core/state.h"

/* The rows of the table of symbols while inlined functions are shown. */
#define KEYS_INLINED (BIT(KEY_DSO) | BIT(KEY_INLINE))

/* Returns the breadcrumb of a zoom to a row's dominant DSO or thread, which the caller frees. */
char *row_keys_dominant_breadcrumb(enum row_key key, const struct dominant *dominant);

/* Returns the keys to show after a zoom to a dominant DSO or thread: symbols, if just one row would be left. */
uint32_t row_keys_after_zoom(uint32_t keys, enum row_key zoomed);

/* Returns whether the header has a tab for the keys. */
bool row_keys_have_tab(uint32_t keys, const struct snapshot *snapshot);

/* Turns on the sampling that the keys need, and picks the sort event. Returns false if they cannot be shown. */
bool row_keys_enable(uint32_t keys, struct ui_state *state);
