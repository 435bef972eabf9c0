/* Moving through an annotation, which takes the table's place while the query asks for one. */
#pragma once

#include "ui/state.h"

static inline bool annotation_is_open(const struct ui *ui)
{
	return ui->page == PAGE_TABLE && ui->query.annotate.is_wanted;
}

/* For the selected row's function or, where a row has several, the one with most of its samples. */
void annotation_open(struct ui *ui);

/* To the function whose call was followed, or else to the table. */
void annotation_back(struct ui *ui);

/* False until there is one to show. The sheet then needs annotation_text_deinit. On a new function it selects the
 * hottest row. */
bool annotation_layout(struct ui *ui, struct annotation_text *sheet);

void annotation_move(struct ui *ui, int64_t rows);
void annotation_follow(struct ui *ui);
void annotation_change_mode(struct ui *ui);
void annotation_go_to_hottest(struct ui *ui);

/* To the next match if there is a search, else to the next hot spot. A step of 0 stays on a row that matches. */
void annotation_go_on(struct ui *ui, int32_t step);

/* Whether a row's text has what is searched for. */
bool annotation_matches(const struct ui *ui, const char *text);

/* Draws a title on line `y`, and fills the lines below it up to `end_y`. */
void annotation_draw(struct ui *ui, int32_t y, int32_t end_y);
