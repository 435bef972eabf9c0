/*
 * The selected row of a table. A snapshot has only the rows around it, so the selection also decides which rows are
 * asked for.
 */
#pragma once

#include "ui/state.h"

/* NULL if there is none, or the rows are still those of another query. */
const struct row *selection_row(const struct ui *ui);

/* From then on it follows its row. */
void selection_move_to(struct ui *ui, int64_t index);

/* Whether the snapshot was made with the selected row in view, which it then has unless that has gone. */
bool selection_is_known_to(const struct ui *ui, const struct snapshot *snapshot);

/* Finds the selected row in a new snapshot. */
void selection_follow(struct ui *ui);

/* Whether the key has to wait for an answer that has what it needs. It is then taken again. */
bool selection_awaits(struct ui *ui, enum need need, int32_t key);

/* The same for the selected row's lead of this kind, which the rows of some views tell by themselves. */
bool selection_awaits_dominant(struct ui *ui, enum row_key dominant, int32_t key);

/* Call after keys, answers and resizes: brings the query's viewport up to date. */
void selection_ask(struct ui *ui);
