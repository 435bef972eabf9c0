/* Moving through the profile: the selection, the views, and the stack of zooms. It draws nothing. */
#pragma once

#include "ui/state.h"

/* Call after changing ui->query. */
void navigate_requery(struct ui *ui);

/* Changes what is measured, and starts the window anew, so that all of it has what is new. */
void navigate_measure(struct ui *ui, enum edit_kind kind, const char *text);

void navigate_to_view(struct ui *ui, uint32_t keys);

/* One of the numbered views. It turns on what that needs. */
void navigate_to_tab(struct ui *ui, const struct view *view);

void navigate_sort(struct ui *ui, struct order order);

/* Zooms to the selected row, in the next finer view. False for a symbol or a line, which has none. */
bool navigate_drill_down(struct ui *ui);

/* Not while its file is being read, as the view would be empty for good; it then says so. */
bool navigate_may_open(struct ui *ui, struct function_id function);

/* Each undoes its zoom if that is already in force. */
void navigate_zoom_to_dominant(struct ui *ui, enum row_key key);
void navigate_zoom_to_kernel(struct ui *ui);

void navigate_back(struct ui *ui);
