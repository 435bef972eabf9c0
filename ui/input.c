/* Reads keys and the mouse, and gives each to a text field or to the table of actions. */
#include <curses.h>
#include <limits.h>
#include <wchar.h>
#include <wctype.h>

#include "ui/actions.h"
#include "ui/annotation.h"
#include "ui/calls.h"
#include "ui/history.h"
#include "ui/navigate.h"
#include "ui/picker.h"
#include "ui/selection.h"

enum {
	WHEEL_LINES = 3,
	CONTROL_U = 21,
	DELETE = 127
};

static void erase_character(char *text)
{
	size_t last = 0;

	for (size_t at = 0; text[at]; at += (size_t)MAX(mblen(text + at, MB_CUR_MAX), 1))
		last = at;
	text[last] = '\0';
}

static void append_character(char *text, size_t size, wchar_t character)
{
	char bytes[MB_LEN_MAX];
	const size_t length = strlen(text);
	const int added = wctomb(bytes, character);

	if (added > 0 && length + (size_t)added < size)
		*(char *)mempcpy(text + length, bytes, (size_t)added) = '\0';
}

struct key {
	wint_t code;
	bool is_function;
};

static bool is_enter(struct key key)
{
	return key.is_function ? key.code == KEY_ENTER : key.code == '\r' || key.code == '\n';
}

static bool is_character(struct key key, wint_t character)
{
	return !key.is_function && key.code == character;
}

/* These keep their usual meaning while the user types. */
static bool passes_field(struct key key)
{
	return key.is_function && (key.code == KEY_UP || key.code == KEY_DOWN || key.code == KEY_PPAGE ||
	                           key.code == KEY_NPAGE || key.code == KEY_F(10));
}

/* Returns whether the key is one that edits. */
static bool edit_text(char *text, size_t size, struct key key)
{
	if (key.is_function ? key.code == KEY_BACKSPACE : key.code == DELETE || key.code == '\b')
		erase_character(text);
	else if (is_character(key, CONTROL_U))
		text[0] = '\0';
	else if (!key.is_function && iswprint(key.code))
		append_character(text, size, (wchar_t)key.code);
	else
		return false;
	return true;
}

static void type_filter(struct ui *ui, struct key key)
{
	const bool clears = is_character(key, KEY_ESCAPE);

	ui->typing = !clears && !is_enter(key);
	if (clears)
		ui->query.filter[0] = '\0';
	if (clears || edit_text(ui->query.filter, sizeof(ui->query.filter), key)) {
		ui->selection = (struct selection){ 0 };
		navigate_requery(ui);
	}
}

static void type_search(struct ui *ui, struct key key)
{
	ui->typing = !is_character(key, KEY_ESCAPE) && !is_enter(key);
	if (is_character(key, KEY_ESCAPE))
		ui->reading.search[0] = '\0';
	else if (edit_text(ui->reading.search, sizeof(ui->reading.search), key))
		annotation_go_on(ui, 0);
}

static void type_in_picker(struct ui *ui, struct key key)
{
	if (is_enter(key) || is_character(key, '\t'))
		picker_toggle(ui);
	if (is_enter(key) || is_character(key, KEY_ESCAPE))
		actions_run(ui, KEY_ESCAPE);
	else if (key.is_function && (key.code == KEY_HOME || key.code == KEY_END))
		actions_run(ui, (int32_t)key.code);
	else if (edit_text(ui->picker.text, sizeof(ui->picker.text), key))
		ui->picker.index = 0;
}

static void take_key(struct ui *ui, struct key key)
{
	ui->message[0] = '\0';
	ui->waiting_key = 0; /* its answer is late, and the user has moved on */
	if (picker_is_open(ui) && !passes_field(key))
		type_in_picker(ui, key);
	else if (ui->typing && annotation_is_open(ui) && !passes_field(key))
		type_search(ui, key);
	else if (ui->typing && !passes_field(key))
		type_filter(ui, key);
	else if (key.is_function || key.code < DELETE)
		actions_run(ui, (int32_t)key.code);
}

static void click_spot(struct ui *ui, struct hot_spot spot)
{
	const struct order *const order = &ui->query.order;

	if (spot.key) {
		actions_run(ui, spot.key);
		return;
	}
	spot.order.inverted = spot.order.kind == order->kind && spot.order.index == order->index && !order->inverted;
	navigate_sort(ui, spot.order);
}

/* A click selects a row, and one on the selected row opens it. */
static void click(struct ui *ui, int32_t y, int32_t x)
{
	ui->typing = false;
	vector_for_each(spot, &ui->hot_spots) {
		if (y == spot->y && x >= spot->from_x && x < spot->to_x) {
			click_spot(ui, *spot);
			return;
		}
	}
	if (!ui->snapshot || y < ui->body_y || y >= ui->body_y + ui->body_height)
		return;
	if (picker_is_open(ui)) {
		ui->picker.index = ui->picker.top + (size_t)(y - ui->body_y);
		picker_toggle(ui);
	}
	if (annotation_is_open(ui)) {
		const int64_t rows = (int64_t)(ui->reading.top + (size_t)(y - ui->body_y)) - (int64_t)ui->reading.index;

		if (rows)
			annotation_move(ui, rows);
		else
			annotation_follow(ui);
		return;
	}
	if (calls_are_open(ui))
		calls_click(ui, y - ui->body_y, x);
	if (ui->page != PAGE_TABLE || ui->query.calls.shape)
		return;

	const size_t index = ui->selection.top + (size_t)(y - ui->body_y);
	if (index == ui->selection.index && ui->selection.follows)
		actions_run(ui, '\r');
	else if (index < ui->snapshot->listed_rows)
		selection_move_to(ui, (int64_t)index);
}

static void take_mouse_event(struct ui *ui, MEVENT event)
{
	if (event.bstate & BUTTON1_PRESSED && event.y == ui->history_y)
		history_press(ui, event.x);
	else if (event.bstate & BUTTON1_PRESSED)
		click(ui, event.y, event.x);
	else if (event.bstate & BUTTON1_RELEASED)
		history_release(ui, event.x);
	else if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED) && event.y == ui->history_y)
		history_move(ui, event.bstate & BUTTON4_PRESSED ? -1 : 1);
	else if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
		actions_scroll(ui, event.bstate & BUTTON4_PRESSED ? -WHEEL_LINES : WHEEL_LINES);
}

/* Events that came together are one KEY_MOUSE, and getmouse gives the last of them first. */
static void take_mouse(struct ui *ui)
{
	MEVENT events[8];
	size_t count = 0;

	while (count < ARRAY_SIZE(events) && getmouse(&events[count]) == OK)
		count++;
	while (count--)
		take_mouse_event(ui, events[count]);
}

/* A key that the terminal's description lacks arrives as Esc and some characters, which must not act as keys. */
static bool skip_unknown_sequence(void)
{
	int next = getch();

	if (next != '[' && next != 'O') {
		if (next != ERR)
			ungetch(next);
		return false;
	}
	do
		next = getch();
	while (next >= ' ' && next < '@'); /* parameters, up to the final letter */
	return true;
}

uint32_t ui_read_keys(struct ui *ui)
{
	const int32_t waiting_key = ui->need ? 0 : ui->waiting_key;
	wint_t key;

	if (waiting_key) {
		ui->waiting_key = 0;
		actions_run(ui, waiting_key);
	}
	for (int kind; !(ui->commands & (UI_QUERY | UI_QUIT)) && (kind = get_wch(&key)) != ERR;) {
		const bool is_function = kind == KEY_CODE_YES;

		ui->commands |= UI_REDRAW;
		if (is_function && key == KEY_MOUSE) {
			take_mouse(ui);
			continue;
		}
		if (!is_function && key == KEY_ESCAPE && skip_unknown_sequence())
			continue;
		take_key(ui, (struct key){ key, is_function });
	}
	selection_ask(ui);

	const uint32_t commands = ui->commands;
	ui->commands = 0;
	return commands;
}
