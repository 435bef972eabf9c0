#include "ui/core/keymap.h"

#include <curses.h>

#define CONTROL(letter) ((letter)&0x1f)

/* clang-format off */
const struct keymap_entry keymap[] = {
	{ .help = "Move" },
	{ "1 to 6", "Symbols, threads, DSOs, processes, CPUs, cgroups",
	  { { '1', ACTION_SYMBOLS }, { '2', ACTION_THREADS }, { '3', ACTION_DSOS },
	    { '4', ACTION_PROCESSES }, { '5', ACTION_CPUS }, { '6', ACTION_CGROUPS } } },
	{ "O", "Hosts, in profiles of several", { { 'O', ACTION_HOSTS } } },
	{ "7, 8", "Call tree, flame graph; they turn stacks on", { { '7', ACTION_CALL_TREE }, { '8', ACTION_FLAME } } },
	{ "9", "Who waits, for what and for whom; it turns off-cpu on", { { '9', ACTION_WAITS } } },
	{ "S", "System calls, with files and times; it turns syscalls on", { { 'S', ACTION_SYSCALLS } } },
	{ "0, J", "The data that is touched; the branches that are taken",
	  { { '0', ACTION_DATA }, { 'J', ACTION_BRANCHES } } },
	{ "Up, Down", "Move the selection; it then stays on its row",
	  { { KEY_UP, ACTION_UP }, { KEY_DOWN, ACTION_DOWN } } },
	{ "PgUp, PgDn", "Move by a page", { { KEY_PPAGE, ACTION_PAGE_UP }, { KEY_NPAGE, ACTION_PAGE_DOWN } } },
	{ "Home, End", "Move to the first or last row", { { KEY_HOME, ACTION_FIRST }, { KEY_END, ACTION_LAST } } },
	{ "Enter, Right", "Drill down: process, thread, DSO, symbol, code",
	  { { '\r', ACTION_OPEN }, { '\n', ACTION_OPEN }, { KEY_ENTER, ACTION_OPEN }, { KEY_RIGHT, ACTION_RIGHT } } },
	{ "Esc, Left", "Clear the filter, or go back", { { KEY_ESCAPE, ACTION_BACK }, { KEY_LEFT, ACTION_LEFT } } },
	{ .keys = "Mouse", .help = "Click a row, a title, a view or a key; scroll" },

	{ .help = "Narrow and sort" },
	{ "/", "Filter as you type, by regular expression", { { '/', ACTION_SEARCH } } },
	{ "d, t, k", "Zoom to the row's DSO, its thread, or the kernel",
	  { { 'd', ACTION_ZOOM_DSO }, { 't', ACTION_ZOOM_THREAD }, { 'k', ACTION_ZOOM_KERNEL } } },
	{ "<, >", "Sort by the previous or next column", { { '<', ACTION_SORT_PREVIOUS }, { '>', ACTION_SORT_NEXT } } },
	{ "I", "Invert the order", { { 'I', ACTION_SORT_INVERT } } },
	{ "Tab, Shift-Tab", "Show shares of the next or previous event",
	  { { '\t', ACTION_NEXT_EVENT }, { KEY_BTAB, ACTION_PREVIOUS_EVENT } } },

	{ .help = "Annotate" },
	{ "a", "Show the source and code of the row's function", { { 'a', ACTION_ANNOTATE } } },
	{ "H, n, N", "Hottest, next or previous hot spot, or match",
	  { { 'H', ACTION_HOTTEST }, { 'n', ACTION_NEXT_MATCH }, { 'N', ACTION_PREVIOUS_MATCH } } },
	{ "s", "Source, assembly or both", { { 's', ACTION_SOURCE_MODE } } },
	{ "M", "AT&T or Intel syntax", { { 'M', ACTION_SYNTAX } } },
	{ .keys = "Enter, Esc, /", .help = "There: follow a call or jump, return, search" },

	{ .help = "Calls" },
	{ "c", "Callers and callees of the row's function", { { 'c', ACTION_CALLERS } } },
	{ "W", "Stacks of the threads that end the row's waits", { { 'W', ACTION_WAKERS } } },
	{ "r", "The call tree from the bottom up, or from the top down", { { 'r', ACTION_INVERT_TREE } } },
	{ "x", "Show or hide inlined functions in rows and stacks", { { 'x', ACTION_INLINED } } },
	{ .keys = "Enter, arrows", .help = "There: open, walk or zoom; move among the calls" },
	{ .keys = "/, n, N, H", .help = "There: search; next or previous match; the hot path" },

	{ .help = "Measure" },
	{ "e", "Add or remove events; the run goes on", { { 'e', ACTION_EVENTS } } },
	{ "m", "Show or hide metrics, or define one", { { 'm', ACTION_METRICS } } },
	{ "R", "Python, Java and Node by name, or their native code", { { 'R', ACTION_RUNTIMES } } },

	{ .help = "Time" },
	{ "Space", "Pause the screen; sampling goes on", { { ' ', ACTION_PAUSE } } },
	{ "[, ]", "Move the window back or forward", { { '[', ACTION_EARLIER }, { ']', ACTION_LATER } } },
	{ "-, +", "Narrow or widen the window",
	  { { '-', ACTION_NARROW }, { '+', ACTION_WIDEN }, { '=', ACTION_WIDEN } } },
	{ "T, p", "Go to a time of day; go to the window's peak", { { 'T', ACTION_GO_TO_TIME }, { 'p', ACTION_PEAK } } },
	{ .keys = "Timeline", .help = "Click to move the window there; drag to choose a stretch" },
	{ "L", "Back to live", { { 'L', ACTION_LIVE } } },
	{ "f", "Stop or start sampling", { { 'f', ACTION_SAMPLING } } },
	{ "z", "Start the window anew", { { 'z', ACTION_RESTART } } },

	{ .help = "Compare and keep" },
	{ "b", "Make this window the baseline, or clear the baseline", { { 'b', ACTION_BASELINE } } },
	{ "w", "Save the profile of the whole run", { { 'w', ACTION_SAVE } } },
	{ "P", "Write the view to a text file", { { 'P', ACTION_WRITE_VIEW } } },

	{ .help = "Other" },
	{ "i", "Details of the row, with its full name", { { 'i', ACTION_DETAILS } } },
	{ "!", "Notices in full", { { '!', ACTION_NOTICES } } },
	{ "o", "Output of the started command", { { 'o', ACTION_OUTPUT } } },
	{ "Ctrl-L", "Draw the screen anew", { { CONTROL('L'), ACTION_REDRAW } } },
	{ "?, h, F1", "Help", { { '?', ACTION_HELP }, { 'h', ACTION_HELP }, { KEY_F(1), ACTION_HELP } } },
	{ "q, F10", "Quit", { { 'q', ACTION_QUIT }, { KEY_F(10), ACTION_QUIT } } },
};
/* clang-format on */

const size_t keymap_count = ARRAY_SIZE(keymap);

enum action keymap_lookup(int32_t key)
{
	for (size_t i = 0; i < keymap_count; i++)
		for (size_t j = 0; j < MAX_BINDINGS; j++)
			if (keymap[i].bindings[j].key == key)
				return keymap[i].bindings[j].action;
	return ACTION_NONE;
}
