#include "ui/views/annotation.h"

#include "src/base/text.h"
#include "src/report/layout/ellipsize.h"
#include "ui/core/topdown_bar.h"

/* n and N stop at the rows that have at least this share of the function. */
#define HOT_SPOT_PERCENT 1.0

#define AUTO_LAYOUT(name) __attribute__((cleanup(annotation_text_deinit))) struct annotation_text name = { 0 }

struct annotation_view {
	struct view view;
	bool has_position; /* if not, the hottest row is selected as soon as there are rows */
	enum annotation_mode previous_mode;
};

static struct annotation_view *annotation_view_of(struct view *view)
{
	return (struct annotation_view *)view;
}

static double percent_at(const struct annotation_text *layout, size_t index)
{
	return annotation_text_heat(layout, annotation_text_figures(layout, &layout->rows.items[index]));
}

/* Returns how many rows above an instruction its source line is, or 0 if that is not within the limit. */
static size_t distance_to_line(const struct annotation_text *layout, size_t index, size_t limit)
{
	size_t distance = 0;

	while (distance < MIN(index, limit) && layout->rows.items[index - distance].kind == ANNOTATION_INSTRUCTION)
		distance++;
	return layout->rows.items[index - distance].kind == ANNOTATION_CONTEXT_LINE ? distance : 0;
}

/* Selects a row. If it is off the screen, it is scrolled to the middle, or lower if that shows its source line. */
static void jump_to(struct view *view, const struct annotation_text *layout, size_t index)
{
	const size_t height = (size_t)MAX(view->canvas->body_height, 1);
	const size_t above = MAX(height / 2, distance_to_line(layout, index, height - 1));
	const bool is_visible = index - view->top < height && annotation_view_of(view)->has_position;

	view_set_position(view, index, is_visible ? view->top : (size_t)minus_or_zero(index, above));
}

static void select_hottest(struct view *view, const struct annotation_text *layout)
{
	size_t hottest = 0;

	for (size_t i = 0; i < layout->rows.count; i++)
		if (percent_at(layout, i) > percent_at(layout, hottest))
			hottest = i;
	jump_to(view, layout, hottest);
}

/* Lays out the rows, and selects the hottest if none is selected yet. Returns false until the code has arrived. */
static bool lay_out(struct view *view, struct annotation_text *layout)
{
	const struct ui_state *const state = view->state;
	const struct annotation *const annotation = state->snapshot->annotation;

	if (!annotation || listing_is_empty(&annotation->listing) ||
	    memcmp(&annotation->id, &state->query.annotate.id, sizeof(annotation->id)) != 0)
		return false;
	annotation_text_init(layout, state->snapshot, state->annotation_mode, canvas_body_width());
	if (!annotation_view_of(view)->has_position)
		select_hottest(view, layout);
	annotation_view_of(view)->has_position = true;
	view_move(view, 0, layout->rows.count);
	return true;
}

static void move(struct view *view, int64_t lines)
{
	AUTO_LAYOUT(layout);

	if (lay_out(view, &layout))
		view_move(view, lines, layout.rows.count);
}

static bool click(struct view *view, size_t line, __attribute__((unused)) int32_t x)
{
	const int64_t distance = (int64_t)(view->top + line) - (int64_t)view->index;

	move(view, distance);
	return !distance;
}

static bool matches_search(const struct view *view, const char *text)
{
	return *view->search && strcasestr(text, view->search);
}

static bool is_match(const struct view *view, const struct annotation_text *layout, size_t index)
{
	if (!*view->search)
		return percent_at(layout, index) >= HOT_SPOT_PERCENT;

	AUTO_FREE char *text = annotation_text_body(layout, &layout->rows.items[index]),
		       *margin = annotation_text_margin(layout, &layout->rows.items[index]);
	return matches_search(view, text) || strcasecmp(text_trim(margin), view->search) == 0;
}

/* Goes to the next (1) or previous (-1) match or, without a search, hot spot. A step of 0 stays on a matching row. */
static void find_next(struct view *view, const struct annotation_text *layout, int32_t step)
{
	for (size_t count = layout->rows.count, distance = step != 0; distance <= count; distance++) {
		const size_t index = (step < 0 ? view->index + count - distance : view->index + distance) % count;

		if (is_match(view, layout, index)) {
			jump_to(view, layout, index);
			return;
		}
	}
	state_set_message(view->state, *view->search ? "Nothing matches." : "There is no hot spot.");
}

static void search(struct view *view)
{
	AUTO_LAYOUT(layout);

	if (*view->search && lay_out(view, &layout))
		find_next(view, &layout, 0);
}

/* Returns the index of a row's instruction. For a source line that is its hottest, or SIZE_MAX if it has none. */
static size_t instruction_of(const struct annotation_text *layout, const struct annotation_row *row)
{
	const struct annotation *const annotation = layout->annotation;
	size_t best = SIZE_MAX;

	if (row->kind == ANNOTATION_INSTRUCTION || row->kind == ANNOTATION_CONTEXT_LINE)
		return row[row->kind == ANNOTATION_CONTEXT_LINE].index;
	for (size_t i = 0; i < annotation->listing.instructions.count; i++)
		if (annotation->listing.instructions.items[i].line == (int32_t)row->index &&
		    (best == SIZE_MAX ||
		     annotation->instruction_values[i].percent > annotation->instruction_values[best].percent))
			best = i;
	return best;
}

static void select_instruction(struct view *view, const struct annotation_text *layout, size_t instruction)
{
	const int32_t line = layout->annotation->listing.instructions.items[instruction].line;

	vector_for_each(row, &layout->rows)
		if (row->kind == ANNOTATION_INSTRUCTION ? row->index == instruction
		                                        : row->kind == ANNOTATION_LINE && (int32_t)row->index == line)
			jump_to(view, layout, (size_t)(row - layout->rows.items));
}

/* Switches between source, mixed and assembly, and keeps the selection on the same code. */
static void cycle_mode(struct view *view, const struct annotation_text *before)
{
	if (before->annotation->listing.is_interpreted) {
		state_set_message(view->state, "A runtime's function has only its source. R shows the native code.");
		return;
	}

	const size_t instruction = instruction_of(before, &before->rows.items[view->index]);
	const uint32_t mode = (view->state->annotation_mode + ANNOTATION_MODE_COUNT - 1) % ANNOTATION_MODE_COUNT;
	AUTO_LAYOUT(after);

	state_set_annotation_mode(view->state, (enum annotation_mode)mode);
	annotation_view_of(view)->has_position = false;
	if (lay_out(view, &after) && instruction != SIZE_MAX)
		select_instruction(view, &after, instruction);
}

static bool act(struct view *view, enum action action)
{
	AUTO_LAYOUT(layout);

	if (action == ACTION_HOTTEST && lay_out(view, &layout))
		select_hottest(view, &layout);
	else if (action == ACTION_SOURCE_MODE && lay_out(view, &layout))
		cycle_mode(view, &layout);
	else if ((action == ACTION_NEXT_MATCH || action == ACTION_PREVIOUS_MATCH) && lay_out(view, &layout))
		find_next(view, &layout, action == ACTION_NEXT_MATCH ? 1 : -1);
	else
		return false;
	return true;
}

/* Returns the row's instruction. For a source line that is its first call, or NULL. */
static const struct instruction *find_branch(const struct annotation_text *layout, const struct annotation_row *row)
{
	if (row->kind == ANNOTATION_INSTRUCTION)
		return &layout->annotation->listing.instructions.items[row->index];
	vector_for_each(instruction, &layout->annotation->listing.instructions)
		if (instruction->line == (int32_t)row->index && instruction->callee.dso)
			return instruction;
	return NULL;
}

/* Follows the selected jump or call. A call opens another annotation, which takes the search along. */
static bool follow(struct view *view)
{
	AUTO_LAYOUT(layout);

	if (!lay_out(view, &layout))
		return true;

	const struct instruction *const branch = find_branch(&layout, &layout.rows.items[view->index]);
	const int64_t target =
		branch && branch->target ? listing_find(&layout.annotation->listing, branch->target) : -1;

	if (target >= 0) {
		select_instruction(view, &layout, (size_t)target);
	} else if (branch && branch->callee.dso) {
		view_set_search_text(annotation_open(view->stack, branch->callee), view->search);
		view_set_search_text(view, "");
	} else if (layout.annotation->listing.is_interpreted) {
		state_set_message(view->state, "What a line calls is known only when it runs. c shows the callees.");
	} else {
		state_set_message(view->state,
		                  branch && branch->flow
		                          ? "Its target is not in this file, or is known only when it runs."
		                          : "There is no call or jump here.");
	}
	return true;
}

/* Clears the search first. Going back to a caller restores the caller's mode, to which its position refers. */
static bool back(struct view *view)
{
	if (*view->search) {
		view_set_search_text(view, "");
		return true;
	}
	if (view->below->layer == LAYER_ANNOTATION)
		state_set_annotation_mode(view->state, annotation_view_of(view)->previous_mode);
	return view_close(view);
}

/* The one jump that is drawn as a line, by the indexes of its two instructions. */
struct arrow {
	int64_t from, to; /* -1 for none */
};

/* Chooses the selected jump, or else the innermost loop around the selection. */
static struct arrow choose_arrow(const struct annotation_text *layout, const struct annotation_row *selected)
{
	const struct listing *const listing = &layout->annotation->listing;
	struct arrow best = { -1, -1 };

	if (selected->kind != ANNOTATION_INSTRUCTION && selected->kind != ANNOTATION_CONTEXT_LINE)
		return best;

	const int64_t index = selected[selected->kind == ANNOTATION_CONTEXT_LINE].index;
	for (int64_t from = index; from < (int64_t)listing->instructions.count; from++) {
		const struct instruction *const jump = &listing->instructions.items[from];
		const int64_t to = jump->flow == FLOW_CALL || !jump->target ? -1 : listing_find(listing, jump->target);

		if (to >= 0 && from == index)
			return (struct arrow){ from, to };
		if (to >= 0 && to <= index && (best.from < 0 || from - to < best.from - best.to))
			best = (struct arrow){ from, to };
	}
	return best;
}

static void draw_jump(struct pen *pen, const struct listing *listing, const struct annotation_row *row,
                      struct arrow arrow)
{
	const struct glyphs *const glyphs = pen->theme->glyphs;
	const bool is_instruction = row->kind == ANNOTATION_INSTRUCTION;
	const int64_t index = row[row->kind == ANNOTATION_CONTEXT_LINE].index, low = MIN(arrow.from, arrow.to),
		      high = MAX(arrow.from, arrow.to);
	const struct instruction *const instruction = is_instruction ? &listing->instructions.items[index] : NULL;
	const bool jumps = instruction && instruction->flow != FLOW_CALL && instruction->target &&
	                   listing_find(listing, instruction->target) >= 0;

	if (is_instruction && (index == low || index == high))
		pen_put(pen, STYLE_ACCENT, index == low ? glyphs->arrow_top : glyphs->arrow_bottom);
	else
		pen_put(pen, STYLE_ACCENT, index > low && index <= high ? glyphs->arrow_line : " ");
	if (is_instruction && index == arrow.to)
		pen_put(pen, STYLE_ACCENT, glyphs->arrow_head);
	else if (jumps)
		pen_put(pen, STYLE_ACCENT,
		        instruction->target > instruction->address ? glyphs->jump_down : glyphs->jump_up);
	else
		pen_put(pen, STYLE_ACCENT, " ");
}

static enum style style_of_figure(const struct annotation_text *layout, const struct column *column,
                                  const struct annotation_values *figures)
{
	const struct snapshot *const snapshot = layout->snapshot;

	if (figures && column->kind == COLUMN_BOTTLENECK)
		return style_of_bottleneck(
			&(struct topdown_result){ snapshot, snapshot->topdown.items, figures->metrics });
	if (figures && column->kind == COLUMN_METRIC)
		return style_of_estimate(&snapshot->metrics.items[column->index], &figures->metrics[column->index],
		                         STYLE_PLAIN);
	return style_of_share(annotation_text_percent(layout, column, figures));
}

static void draw_figures(struct pen *pen, const struct annotation_text *layout, const struct annotation_values *figures)
{
	vector_for_each(column, &layout->columns) {
		AUTO_FREE char *text = annotation_text_cell(layout, column, figures);

		pen_fill(pen, column->x + column->width - text_width(text));
		pen_put(pen, style_of_figure(layout, column, figures), text);
	}
	pen_fill(pen, layout->text_x);
}

static enum style style_of_text(const struct view *view, const struct annotation_text *layout,
                                const struct annotation_row *row, const char *text)
{
	const struct annotation_values *const figures = annotation_text_figures(layout, row);

	if (matches_search(view, text))
		return STYLE_BADGE;
	if (row->kind == ANNOTATION_HEADING)
		return STYLE_ACCENT;
	if (row->kind == ANNOTATION_CONTEXT_LINE)
		return layout->annotation->listing.lines.items[row->index].inlined ? STYLE_GENERATED : STYLE_USER;
	if (row->kind == ANNOTATION_LINE && !layout->annotation->listing.lines.items[row->index].has_code)
		return STYLE_FAINT;
	return style_of_share(annotation_text_heat(layout, figures));
}

struct drawing {
	const struct annotation_text *layout;
	struct arrow arrow;
};

static void draw_row(const struct view *view, struct pen *pen, size_t index, const void *data)
{
	const struct drawing *const drawing = data;
	const struct annotation_text *const layout = drawing->layout;
	const struct annotation_row *const row = &layout->rows.items[index];
	AUTO_FREE char *margin = annotation_text_margin(layout, row), *text = annotation_text_body(layout, row);

	draw_figures(pen, layout, annotation_text_figures(layout, row));
	pen_printf(pen, STYLE_FAINT, "%s ", margin);
	if (row->kind == ANNOTATION_INSTRUCTION || row->kind == ANNOTATION_CONTEXT_LINE)
		draw_jump(pen, &layout->annotation->listing, row, drawing->arrow);
	pen_fill(pen, pen->x + (row->kind == ANNOTATION_INSTRUCTION ? 2 : 0));

	AUTO_FREE char *fitted = row->kind == ANNOTATION_HEADING && !strchr(text, ' ')
	                                 ? ellipsize_start(text, MAX(pen_room(pen), 1), view->canvas->glyphs->ellipsis)
	                                 : ellipsize_end(text, MAX(pen_room(pen), 1), view->canvas->glyphs->ellipsis);
	pen_put(pen, style_of_text(view, layout, row, text), fitted);
}

static void draw_titles(const struct view *view, const struct annotation_text *layout)
{
	static const char *const modes[] = {
		[ANNOTATION_SOURCE] = "source", [ANNOTATION_MIXED] = "mixed", [ANNOTATION_ASSEMBLY] = "assembly"
	};
	const struct annotation *const annotation = layout->annotation;
	const uint64_t samples = annotation->whole.tallies[layout->snapshot->sort_index].samples;
	AUTO_FREE char *right = easprintf(" %llu %s, %s ", (unsigned long long)samples,
	                                  units_of_samples(snapshot_sort_event(layout->snapshot)),
	                                  modes[annotation->listing.is_interpreted ? ANNOTATION_SOURCE
	                                        : annotation->listing.lines.count  ? view->state->annotation_mode
	                                                                           : ANNOTATION_ASSEMBLY]);
	AUTO_FREE char *escaped = text_escape(annotation->symbol, ESCAPE_UNPRINTABLE);
	struct pen pen = canvas_title_pen(view->canvas);

	vector_for_each(column, &layout->columns) {
		pen_fill(&pen, column->x + column->width - text_width(column->title));
		pen_put(&pen, column == layout->columns.items ? STYLE_SORTED_TITLE : STYLE_TITLES, column->title);
	}
	pen_fill(&pen, layout->text_x + 1);

	AUTO_FREE char *symbol =
		ellipsize_function(escaped, annotation->listing.is_interpreted ? CODE_INTERPRETED : CODE_USER,
	                           MAX(pen_room(&pen) - text_width(right), 12), view->canvas->glyphs->ellipsis);
	pen_put(&pen, STYLE_TITLES, symbol);
	if (pen_room(&pen) > text_width(right) + text_width(annotation->dso) + 4)
		pen_printf(&pen, STYLE_TITLES, " in %s", annotation->dso);
	pen_fill(&pen, pen.limit - text_width(right));
	pen_put(&pen, STYLE_TITLES, right);
}

/* Until there is code, the annotation's notices say what it is waiting for, or why there is none. */
static void draw_waiting(const struct view *view)
{
	const struct canvas *const canvas = view->canvas;
	const struct annotation *const annotation = state_is_current(view->state) ? canvas->snapshot->annotation : NULL;
	int32_t y = canvas->body_y + (canvas->body_height > 2);

	canvas_draw_title(canvas, annotation ? annotation->symbol : "Annotation");
	vector_for_each(notice, &canvas->snapshot->notices)
		if (state_is_current(view->state) && notice->kind == NOTICE_ANNOTATION)
			y = canvas_draw_paragraph(canvas, STYLE_PLAIN, notice->text, 2, y,
			                          canvas->body_y + canvas->body_height);
}

static void draw(struct view *view)
{
	AUTO_LAYOUT(layout);

	if (!lay_out(view, &layout)) {
		draw_waiting(view);
		return;
	}

	const struct arrow arrow = choose_arrow(&layout, &layout.rows.items[view->index]);
	view_scroll(view, layout.rows.count, 0, 0);
	draw_titles(view, &layout);
	view_draw_lines(view, layout.rows.count, draw_row, &(struct drawing){ &layout, arrow });
}

static void draw_hints(struct view *view)
{
	const struct annotation *const annotation = view->state->snapshot->annotation;
	const bool has_rows = annotation && !listing_is_empty(&annotation->listing);
	const bool has_code = has_rows && annotation->listing.instructions.count;
	const struct hint hints[] = {
		{ "Enter", "Follow", ACTION_OPEN, has_code ? 2 : -1 },
		{ "Esc", "Back", ACTION_BACK, 1 },
		{ "s", "Mode", ACTION_SOURCE_MODE, has_code && annotation->listing.lines.count ? 2 : -1 },
		{ "H", "Hottest", ACTION_HOTTEST, has_rows ? 3 : -1 },
		{ "n", "Next", ACTION_NEXT_MATCH, has_rows ? 3 : -1 },
		{ "/", "Search", ACTION_SEARCH, has_rows ? 3 : -1 },
		{ "M", "Syntax", ACTION_SYNTAX, has_code ? 5 : -1 },
		hint_pause(&view->state->query, view->state->config.is_of_file ? -1 : 4),
		{ "[]", "Rewind", ACTION_EARLIER, has_rows ? 6 : -1 },
		{ "c", "Callers", ACTION_CALLERS, state_can_show_calls(view->state) ? 4 : -1 },
	};

	canvas_draw_hints(view->canvas, hints, ARRAY_SIZE(hints));
}

static struct view_item selected(struct view *view)
{
	return (struct view_item){ .function = &view->state->query.annotate.id };
}

static void deinit(struct view *view)
{
	struct annotation_request *const request = &state_requery(view->state)->annotate;

	request->is_wanted = view->previous.annotate.is_wanted;
	request->id = view->previous.annotate.id;
}

static const struct view_ops annotation_view = {
	.size = sizeof(struct annotation_view),
	.notice_lines = 2,
	.deinit = deinit,
	.draw = draw,
	.draw_hints = draw_hints,
	.move = move,
	.open = follow,
	.back = back,
	.click = click,
	.search = search,
	.act = act,
	.selected = selected,
};

struct view *annotation_open(struct view_stack *stack, struct function_id function)
{
	struct view *const view = view_push(stack, &annotation_view, LAYER_ANNOTATION);
	struct annotation_request *const request = &state_requery(stack->state)->annotate;

	annotation_view_of(view)->previous_mode = stack->state->annotation_mode;
	request->is_wanted = true;
	request->id = function;
	return view;
}
