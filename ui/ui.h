/*
 * The interactive screen, and the only header of ui/ that src/ includes. The UI draws snapshots, and turns keys into
 * queries and commands. It never blocks, and only the main thread may call it.
 */
#pragma once

#include "src/profile/query/choices.h"
#include "src/profile/query/snapshot.h"
#include "ui/core/ui_types.h"

struct ui;

/* Takes over the terminal, until ui_destroy or a fatal signal restores it. */
struct ui *ui_create(const struct ui_config *config, struct error *error);
void ui_destroy(struct ui *ui);

int ui_input_fd(const struct ui *ui);

/*
 * Handles the pending input, and returns a mask of enum ui_command. It stops after a key that changes the query: call
 * it again when the query has been answered.
 */
uint32_t ui_read_keys(struct ui *ui);

const struct query *ui_query(const struct ui *ui);
const struct edit *ui_edit(const struct ui *ui);

/* Returns the text for UI_WRITE_VIEW, which the caller frees. Call it before the next ui_show. */
char *ui_take_view(struct ui *ui);

/* Shows why the edit of UI_EDIT has failed. */
void ui_refuse(struct ui *ui, const char *reason);

/* Answers UI_CHOICES, and takes ownership of the choices. */
void ui_offer(struct ui *ui, struct choices *choices);

/* Shows a message until the next key. */
void ui_tell(struct ui *ui, const char *message);

/* Takes ownership of the snapshot. Returns whether it answers the current query; call ui_read_keys if so. */
bool ui_show(struct ui *ui, struct snapshot *snapshot);

/* Appends what the started command has written. Returns whether the output is on the screen, and needs a redraw. */
bool ui_add_output(struct ui *ui, const char *bytes, size_t size);

/* Says that the started command has failed, so that the end of its output is shown. */
void ui_show_failure(struct ui *ui);

/* Returns the last lines of the command's output, unescaped. The caller deinitializes them. */
string_vector ui_last_output(const struct ui *ui, size_t count);

/* Returns the time at which to draw again even if nothing happens, or NEVER. */
uint64_t ui_draw(struct ui *ui);

/* Reads the terminal's size again, and makes the next ui_draw repaint everything. Call it after a resize or a stop. */
void ui_reset(struct ui *ui);

/* Restores the terminal and stops the process. Returns when the process is continued. */
void ui_suspend(struct ui *ui);
