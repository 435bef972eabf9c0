#include "ui/ui.h"

#include <curses.h>

#include "src/base/text.h"
#include "ui/annotation.h"
#include "ui/calls.h"
#include "ui/navigate.h"
#include "ui/parts.h"
#include "ui/picker.h"
#include "ui/selection.h"

/* Of a started command's output, the end is kept. */
#define OUTPUT_BYTES (64 * KIB)

struct ui *ui_create(const struct ui_config *config, struct error *error)
{
	struct ui *const ui = ecalloc(1, sizeof(*ui));

	ui->config = *config;
	ui->glyphs = glyphs_for_locale();
	ui->query = config->query;
	ui->reading.mode = ANNOTATION_MIXED;
	map_init(&ui->browsing.opened, sizeof(uint64_t), sizeof(uint64_t));
	ui->query.follows_latest = ui->query.wants_trend = true;
	if (!terminal_open(&ui->terminal, error)) {
		ui_destroy(ui);
		return NULL;
	}
	theme_init(&ui->theme);
	selection_ask(ui);
	return ui;
}

void ui_destroy(struct ui *ui)
{
	if (!ui)
		return;
	terminal_close(&ui->terminal);
	snapshot_destroy(ui->snapshot);
	choices_destroy(ui->choices);
	string_vector_deinit(&ui->picker.pinned);
	vector_deinit(&ui->reading.callers);
	map_deinit(&ui->browsing.opened);
	vector_deinit(&ui->browsing.trail);
	vector_deinit(&ui->levels);
	vector_deinit(&ui->output);
	vector_deinit(&ui->hot_spots);
	free(ui);
}

int ui_input_fd(const struct ui *ui)
{
	return fileno(ui->terminal.input);
}

const struct query *ui_query(const struct ui *ui)
{
	return &ui->query;
}

char *ui_take_view(struct ui *ui)
{
	char *const text = ui->view_text;

	ui->view_text = NULL;
	return text;
}

const struct edit *ui_edit(const struct ui *ui)
{
	return &ui->edit;
}

/* The lines that point into the text are for a terminal's standard error. */
void ui_refuse(struct ui *ui, const char *reason)
{
	ui->promised[0] = '\0';
	text_copy(ui->message, sizeof(ui->message), reason);
	for (char *end; (end = strchr(ui->message, '\n'));)
		*end = strstr(end, "^ position") ? '\0' : ' ';
}

void ui_tell(struct ui *ui, const char *message)
{
	text_copy(ui->message, sizeof(ui->message), message);
}

void ui_offer(struct ui *ui, struct choices *choices)
{
	choices_destroy(ui->choices);
	ui->choices = choices;
}

/* Once a command has ended, its last seconds are of no more interest than its first. */
static void show_whole_run(struct ui *ui)
{
	ui->config.has_window |= ui->query.window_ns != ui->config.query.window_ns;
	if (ui->snapshot->state != RUN_ENDED || !ui->config.has_command || ui->config.has_window ||
	    !ui->query.follows_latest)
		return;
	ui->query.window_ns = NEVER;
	navigate_requery(ui);
}

bool ui_show(struct ui *ui, struct snapshot *snapshot)
{
	const bool is_current = snapshot->query.serial == ui->query.serial;

	if (!is_current || !selection_is_known_to(ui, snapshot)) {
		snapshot_destroy(snapshot);
		ui->commands |= is_current ? UI_QUERY : 0;
		return is_current;
	}
	snapshot_destroy(ui->snapshot);
	ui->snapshot = snapshot;
	ui->query.event = snapshot->query.event;
	ui->query.prefers_off_cpu = false;
	ui->query.order = snapshot->query.order;
	if (*ui->promised)
		text_copy(ui->message, sizeof(ui->message), ui->promised);
	ui->promised[0] = '\0';
	selection_follow(ui);
	show_whole_run(ui);
	return true;
}

bool ui_add_output(struct ui *ui, const char *bytes, size_t size)
{
	const size_t before = ui->output.count;

	vector_append(&ui->output, bytes, size);
	for (char *byte = ui->output.items + before; byte < ui->output.items + ui->output.count; byte++)
		if (*byte == '\0' || *byte == '\t')
			*byte = ' ';
	if (ui->output.count > OUTPUT_BYTES)
		vector_splice(&ui->output, 0, ui->output.count - OUTPUT_BYTES, NULL, 0);
	return ui->page == PAGE_OUTPUT;
}

void ui_draw(struct ui *ui)
{
	if (!ui->snapshot)
		return;
	erase();
	ui->hot_spots.count = 0;

	const int32_t y = header_draw(ui), end_y = footer_draw(ui, y);
	ui->body_y = y + 1;
	ui->body_height = MAX(end_y - ui->body_y, 0);
	if (y < end_y && annotation_is_open(ui))
		annotation_draw(ui, y, end_y);
	else if (y < end_y && calls_are_open(ui))
		calls_draw(ui, y, end_y);
	else if (y < end_y && ui->page == PAGE_TABLE)
		table_draw(ui, y, end_y);
	else if (y < end_y && picker_is_open(ui))
		picker_draw(ui, y, end_y);
	else if (y < end_y)
		page_draw(ui, y, end_y);
	refresh();
}

void ui_reset(struct ui *ui)
{
	(void)ui;
	terminal_reset();
}

void ui_suspend(struct ui *ui)
{
	(void)ui;
	terminal_suspend();
}
