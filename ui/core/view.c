#include "ui/core/view.h"

#include "src/base/text.h"

struct view *view_push(struct view_stack *stack, const struct view_ops *ops, enum view_layer layer)
{
	struct view *const view = ecalloc(1, ops->size), **link = &stack->top;

	while (*link && (*link)->layer > layer)
		link = &(*link)->below;
	*view = (struct view){ ops, layer, *link, stack, stack->state, stack->canvas, .previous = stack->state->query };
	*link = view;
	if (ops->init)
		ops->init(view);
	return view;
}

bool view_close(struct view *view)
{
	struct view **link = &view->stack->top;

	while (*link != view)
		link = &(*link)->below;
	*link = view->below;
	if (view->ops->deinit)
		view->ops->deinit(view);
	free(view);
	return true;
}

void view_close_layers(struct view_stack *stack, enum view_layer layer)
{
	while (stack->top && stack->top->layer >= layer)
		view_close(stack->top);
}

struct view *view_find(const struct view_stack *stack, enum view_layer layer)
{
	struct view *view = stack->top;

	while (view && view->layer > layer)
		view = view->below;
	return view;
}

struct view_item view_selected(struct view *view)
{
	return view->ops->selected ? view->ops->selected(view) : (struct view_item){ 0 };
}

void view_set_position(struct view *view, size_t index, size_t top)
{
	view->index = index;
	view->top = top;
}

void view_move(struct view *view, int64_t lines, size_t count)
{
	view->index = (size_t)CLAMP((int64_t)view->index + lines, 0, MAX((int64_t)count - 1, 0));
}

void view_scroll(struct view *view, size_t count, size_t above, size_t below)
{
	const size_t height = (size_t)MAX(view->canvas->body_height, 1);

	view->top = CLAMP(view->top, minus_or_zero(view->index + below + 1, height), minus_or_zero(view->index, above));
	view->top = MIN(view->top, minus_or_zero(count, height));
}

void view_draw_lines(const struct view *view, size_t count, line_drawer *draw_line, const void *data)
{
	const struct canvas *const canvas = view->canvas;

	for (size_t index = view->top; index < MIN(count, view->top + (size_t)canvas->body_height); index++) {
		struct pen pen = { &canvas->theme, canvas->body_y + (int32_t)(index - view->top), 0,
			           canvas_body_width(), index == view->index ? STYLE_SELECTED : STYLE_PLAIN };

		draw_line(view, &pen, index, data);
		pen_fill(&pen, pen.limit);
	}
	canvas_draw_scroll_bar(canvas, MIN(view->top, minus_or_zero(count, (size_t)canvas->body_height)), count);
}

void view_set_search_text(struct view *view, const char *text)
{
	if (view->ops->search) {
		text_copy(view->search, sizeof(view->search), text);
		return;
	}
	text_copy(state_requery(view->state)->filter, sizeof(view->state->query.filter), text);
	selection_set(view->stack->selection, NULL);
}

void view_set_typing(struct view_stack *stack, bool is_typing)
{
	stack->is_typing = is_typing;
}
