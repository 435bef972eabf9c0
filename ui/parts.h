/* The parts of a frame, top to bottom. Each needs a snapshot. */
#pragma once

#include "ui/state.h"

/* These return the first line below what they drew. */
int32_t header_draw(struct ui *ui);
int32_t totals_draw(struct ui *ui, int32_t y);
int32_t meters_draw(const struct ui *ui, int32_t y);

/* Returns the first line of what it drew. The table starts at `top_y`. */
int32_t footer_draw(struct ui *ui, int32_t top_y);

/* These draw a title on line `y`, and fill the lines below it up to `end_y`. */
void table_draw(struct ui *ui, int32_t y, int32_t end_y);
void page_draw(struct ui *ui, int32_t y, int32_t end_y);

/* For a body that shows `total` lines from `top` on. */
void scroll_bar_draw(const struct ui *ui, size_t top, size_t total);

enum style style_of_share(double percent);
enum style style_of_delta(const struct delta *delta);
enum style style_of_code(enum code_kind code);

/* By how bad it is; `otherwise` if it is fine. */
enum style style_of_estimate(const struct metric_summary *metric, const struct estimate *estimate,
                             enum style otherwise);
