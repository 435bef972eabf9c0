/* Reads keys and the mouse, and gives each to the filter's text field or to the table of actions. */
#include <curses.h>
#include <limits.h>
#include <wchar.h>
#include <wctype.h>

#include "ui/actions.h"
#include "ui/navigate.h"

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

static void append_character(char *text, wchar_t character)
{
	char bytes[MB_LEN_MAX];
	const size_t length = strlen(text);
	const int added = wctomb(bytes, character);

	if (added > 0 && length + (size_t)added <= MAX_FILTER_LENGTH)
		*(char *)mempcpy(text + length, bytes, (size_t)added) = '\0';
}

/* False for the keys that keep their usual meaning while the user types: those that move, and F10. */
static bool edit_filter(struct ui *ui, wint_t key, bool is_function)
{
	char *const filter = ui->query.filter;

	if (is_function ? key == KEY_ENTER : key == '\r' || key == '\n') {
		ui->typing = false;
		return true;
	}
	if (is_function ? key == KEY_BACKSPACE : key == DELETE || key == '\b') {
		erase_character(filter);
	} else if (is_function) {
		return key != KEY_UP && key != KEY_DOWN && key != KEY_PPAGE && key != KEY_NPAGE && key != KEY_F(10);
	} else if (key == KEY_ESCAPE || key == CONTROL_U) {
		ui->typing = key == CONTROL_U;
		filter[0] = '\0';
	} else if (iswprint(key)) {
		append_character(filter, (wchar_t)key);
	} else {
		return true;
	}
	ui->selection = (struct selection){ 0 };
	navigate_requery(ui);
	return true;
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
	if (ui->page != PAGE_TABLE || !ui->snapshot || y < ui->body_y || y >= ui->body_y + ui->body_height)
		return;

	const size_t index = ui->selection.top + (size_t)(y - ui->body_y);
	if (index == ui->selection.index && ui->selection.follows)
		actions_run(ui, '\r');
	else if (index < ui->snapshot->rows.count)
		navigate_select(ui, (int64_t)index);
}

static void take_mouse(struct ui *ui)
{
	MEVENT event;

	if (getmouse(&event) != OK)
		return;
	if (event.bstate & BUTTON1_PRESSED)
		click(ui, event.y, event.x);
	else if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
		actions_scroll(ui, event.bstate & BUTTON4_PRESSED ? -WHEEL_LINES : WHEEL_LINES);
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
	wint_t key;

	ui->commands = 0;
	for (int kind; !(ui->commands & (UI_QUERY | UI_QUIT)) && (kind = get_wch(&key)) != ERR;) {
		const bool is_function = kind == KEY_CODE_YES;

		ui->commands |= UI_REDRAW;
		if (is_function && key == KEY_MOUSE) {
			take_mouse(ui);
			continue;
		}
		if (!is_function && key == KEY_ESCAPE && skip_unknown_sequence())
			continue;
		ui->message[0] = '\0';
		if (!(ui->typing && edit_filter(ui, key, is_function)) && (is_function || key < DELETE))
			actions_run(ui, (int32_t)key);
	}
	return ui->commands;
}
