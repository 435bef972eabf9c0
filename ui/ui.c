#include "ui/ui.h"

#include "src/base/clock.h"
#include "src/report/format/text.h"
#include "ui/chrome/footer.h"
#include "ui/chrome/header.h"
#include "ui/input.h"
#include "ui/term/terminal.h"
#include "ui/views/registry.h"

struct ui {
	struct terminal terminal;
	struct ui_state state;
	struct canvas canvas;
	struct selection selection;
	struct view_stack views;
	struct timeline_bar timeline;
};

struct ui *ui_create(const struct ui_config *config, struct error *error)
{
	struct ui *const ui = ecalloc(1, sizeof(*ui));

	state_init(&ui->state, config);
	if (!terminal_open(&ui->terminal, error)) {
		ui_destroy(ui);
		return NULL;
	}
	canvas_init(&ui->canvas);
	ui->selection = (struct selection){ .state = &ui->state };
	ui->views = (struct view_stack){ .state = &ui->state, .canvas = &ui->canvas, .selection = &ui->selection };
	view_push(&ui->views, registry[0].ops, LAYER_BASE);
	selection_request_viewport(&ui->selection, false);
	return ui;
}

void ui_destroy(struct ui *ui)
{
	if (!ui)
		return;
	terminal_close(&ui->terminal);
	view_close_layers(&ui->views, LAYER_ZOOM);
	canvas_deinit(&ui->canvas);
	state_deinit(&ui->state);
	free(ui);
}

int ui_input_fd(const struct ui *ui)
{
	return fileno(ui->terminal.input);
}

uint32_t ui_read_keys(struct ui *ui)
{
	input_read(&ui->views, &ui->timeline);
	selection_request_viewport(&ui->selection, ui->views.top->ops->needs_dominant);
	return state_take_commands(&ui->state);
}

const struct query *ui_query(const struct ui *ui)
{
	return &ui->state.query;
}

const struct edit *ui_edit(const struct ui *ui)
{
	return &ui->state.edit;
}

char *ui_take_view(struct ui *ui)
{
	char *text;
	size_t size;
	FILE *const stream = or_out_of_memory(open_memstream(&text, &size));

	report_write_text(stream, ui->state.snapshot);
	fclose(stream);
	return text;
}

void ui_refuse(struct ui *ui, const char *reason)
{
	state_fail_edit(&ui->state, reason);
}

void ui_tell(struct ui *ui, const char *message)
{
	state_set_message(&ui->state, "%s", message);
}

void ui_offer(struct ui *ui, struct choices *choices)
{
	state_set_choices(&ui->state, choices);
}

bool ui_show(struct ui *ui, struct snapshot *snapshot)
{
	const bool is_current = snapshot->query.serial == ui->state.query.serial;

	if (!is_current || !selection_is_covered_by(&ui->selection, snapshot)) {
		snapshot_destroy(snapshot);
		state_add_commands(&ui->state, is_current ? UI_QUERY : 0);
		return is_current;
	}
	state_set_snapshot(&ui->state, snapshot);
	selection_update(&ui->selection, ui->views.top->ops->needs_dominant);
	state_widen_after_exit(&ui->state);
	return true;
}

bool ui_add_output(struct ui *ui, const char *bytes, size_t size)
{
	state_add_output(&ui->state, bytes, size);
	return ui->views.top->ops->shows_output || ui->state.shows_failure;
}

void ui_show_failure(struct ui *ui)
{
	state_set_failed(&ui->state);
}

string_vector ui_last_output(const struct ui *ui, size_t count)
{
	return state_last_output(&ui->state, count);
}

uint64_t ui_draw(struct ui *ui)
{
	const uint64_t time_ns = now_ns();

	if (!ui->state.snapshot)
		return NEVER;
	canvas_begin(&ui->canvas, ui->state.snapshot);

	const int32_t y = header_draw(&ui->views, &ui->timeline), end_y = footer_draw(ui->views.top, y);
	canvas_set_body(&ui->canvas, y + 1, end_y);
	if (y < end_y)
		ui->views.top->ops->draw(ui->views.top);
	canvas_end(&ui->canvas);
	return notice_timer_next_ns(&ui->canvas.notice_timer, time_ns);
}

void ui_reset(__attribute__((unused)) struct ui *ui)
{
	terminal_reset();
}

void ui_suspend(__attribute__((unused)) struct ui *ui)
{
	terminal_suspend();
}
