#include "ui/input.h"

#define NCURSES_NOMACROS /* its move() would replace the view operation */
#include <curses.h>
#include <limits.h>
#include <wchar.h>
#include <wctype.h>

#include "src/base/text.h"
#include "ui/actions.h"
#include "ui/chrome/dated_timeline.h"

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

/* Applies the key to the text. Returns false if it is no editing key. */
static bool edit_text(char *text, size_t size, struct key key)
{
	if (key.is_function ? key.code == KEY_BACKSPACE : key.code == DELETE || key.code == '\b')
		erase_character(text);
	else if (!key.is_function && key.code == CONTROL_U)
		text[0] = '\0';
	else if (!key.is_function && iswprint(key.code))
		append_character(text, size, (wchar_t)key.code);
	else
		return false;
	return true;
}

/* Edits the search field. Esc clears the field. */
static void edit_search(struct view *view, struct key key, enum action action)
{
	char text[EDIT_SIZE] = "";

	if (action != ACTION_BACK) {
		text_copy(text, sizeof(text), view_search_text(view));
		if (!edit_text(text, view->ops->is_modal ? sizeof(text) : MAX_FILTER_LENGTH + 1, key))
			return;
	}
	view_set_search_text(view, text);
	if (view->ops->search)
		view->ops->search(view);
}

/* In a modal view, Tab toggles the selected item, Esc closes the view, and Enter does both. */
static void type_in_modal(struct view_stack *views, struct key key, enum action action)
{
	if (action == ACTION_OPEN && views->top->ops->prompt) {
		actions_run(views, action);
		return;
	}
	if (action == ACTION_OPEN || action == ACTION_NEXT_EVENT)
		actions_run(views, ACTION_TOGGLE_ITEM);
	if (action == ACTION_OPEN || action == ACTION_BACK)
		actions_run(views, ACTION_BACK);
	else if (action == ACTION_FIRST || action == ACTION_LAST)
		actions_run(views, action);
	else
		edit_search(views->top, key, action);
}

static void handle_key(struct view_stack *views, struct key key)
{
	const enum action action =
		key.is_function || key.code < DELETE ? keymap_lookup((int32_t)key.code) : ACTION_NONE;
	const bool works_while_typing = action == ACTION_UP || action == ACTION_DOWN || action == ACTION_PAGE_UP ||
	                                action == ACTION_PAGE_DOWN || (action == ACTION_QUIT && key.is_function);

	state_clear_messages(views->state);
	selection_take_deferred(views->selection); /* its data is late, and the user has moved on */
	if (views->top->ops->is_modal && !works_while_typing) {
		type_in_modal(views, key, action);
	} else if (views->is_typing && !works_while_typing) {
		view_set_typing(views, action != ACTION_OPEN && action != ACTION_BACK);
		edit_search(views->top, key, action);
	} else {
		actions_run(views, action);
	}
}

static void click_button(struct view_stack *views, struct button button)
{
	const struct order *const order = &views->state->query.order;

	button.order.inverted =
		button.order.kind == order->kind && button.order.index == order->index && !order->inverted;
	if (button.action)
		actions_run(views, button.action);
	else
		state_requery(views->state)->order = button.order;
}

static void click(struct view_stack *views, int32_t y, int32_t x)
{
	const struct canvas *const canvas = views->canvas;
	struct view *const view = views->top;

	view_set_typing(views, false);
	vector_for_each(button, &canvas->buttons) {
		if (y == button->y && x >= button->from_x && x < button->to_x) {
			click_button(views, *button);
			return;
		}
	}
	if (y >= canvas->body_y && y < canvas->body_y + canvas->body_height && view->ops->click &&
	    view->ops->click(view, (size_t)(y - canvas->body_y), x))
		actions_run(views, ACTION_OPEN);
}

static void handle_mouse_event(struct view_stack *views, struct timeline_bar *timeline, MEVENT event)
{
	const bool has_dates = views->state->snapshot && views->state->snapshot->is_of_folder;
	const bool is_on_timeline = timeline->y >= 0 && event.y >= timeline->y && event.y <= timeline->y + has_dates;

	if (event.bstate & BUTTON1_PRESSED && is_on_timeline && has_dates)
		dated_timeline_press(timeline, views->state, event.x);
	else if (event.bstate & BUTTON1_PRESSED && is_on_timeline)
		timeline_bar_press(timeline, views->state, event.x);
	else if (event.bstate & BUTTON1_PRESSED)
		click(views, event.y, event.x);
	else if (event.bstate & BUTTON1_RELEASED && has_dates)
		dated_timeline_release(timeline, views->state, event.x);
	else if (event.bstate & BUTTON1_RELEASED)
		timeline_bar_release(timeline, views->state, event.x);
	else if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED) && is_on_timeline)
		actions_run(views, event.bstate & BUTTON4_PRESSED ? ACTION_EARLIER : ACTION_LATER);
	else if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
		views->top->ops->move(views->top, event.bstate & BUTTON4_PRESSED ? -WHEEL_LINES : WHEEL_LINES);
}

/* Events that arrive together make one KEY_MOUSE, and getmouse returns the last of them first. */
static void handle_mouse(struct view_stack *views, struct timeline_bar *timeline)
{
	MEVENT events[8];
	size_t count = 0;

	while (count < ARRAY_SIZE(events) && getmouse(&events[count]) == OK)
		count++;
	while (count--)
		handle_mouse_event(views, timeline, events[count]);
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

void input_read(struct view_stack *views, struct timeline_bar *timeline)
{
	wint_t key;

	if (!views->selection->fetch)
		actions_run(views, selection_take_deferred(views->selection));
	for (int kind; !(views->state->commands & (UI_QUERY | UI_QUIT)) && (kind = get_wch(&key)) != ERR;) {
		const bool is_function = kind == KEY_CODE_YES;

		state_add_commands(views->state, UI_REDRAW);
		if (is_function && key == KEY_MOUSE)
			handle_mouse(views, timeline);
		else if (is_function || key != KEY_ESCAPE || !skip_unknown_sequence())
			handle_key(views, (struct key){ key, is_function });
	}
}
