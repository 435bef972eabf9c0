#include "ui/core/zoom.h"

#include "src/base/text.h"

struct zoom_level {
	struct view view;
	struct row_cursor cursor;
	char breadcrumb[96];
};

struct zoom *zoom_push(struct view_stack *stack, const char *breadcrumb)
{
	static const struct view_ops ops = { .size = sizeof(struct zoom_level) };
	struct zoom_level *const level = (struct zoom_level *)view_push(stack, &ops, LAYER_ZOOM);
	const struct row *const row = selection_row(stack->selection);

	/* Coming back, the user expects the row that was opened, wherever it is by then. */
	level->cursor = stack->selection->cursor;
	if (row)
		level->cursor = (struct row_cursor){ level->cursor.index, level->cursor.top, row->id, true };
	text_copy(level->breadcrumb, sizeof(level->breadcrumb), breadcrumb);
	return &state_requery(stack->state)->zoom;
}

enum calls_shape zoom_pop(struct view_stack *stack)
{
	struct view *const level = view_find(stack, LAYER_ZOOM);
	struct query *const query = state_requery(stack->state);
	const enum calls_shape shape = level->previous.calls.shape;

	view_close_layers(stack, LAYER_ANNOTATION);
	query->keys = level->previous.keys;
	query->order = level->previous.order;
	query->zoom = level->previous.zoom;
	query->is_of_wakers = level->previous.is_of_wakers;
	memcpy(query->filter, level->previous.filter, sizeof(query->filter));
	selection_set(stack->selection, &((struct zoom_level *)level)->cursor);
	view_close(level);
	return shape;
}

char *zoom_breadcrumbs(const struct view_stack *stack)
{
	AUTO_FREE char *path = estrdup("");

	for (const struct view *level = view_find(stack, LAYER_ZOOM); level; level = level->below) {
		AUTO_FREE char *name = text_escape(((const struct zoom_level *)level)->breadcrumb, ESCAPE_UNPRINTABLE);
		AUTO_FREE char *inner = path;

		path = easprintf(" %s %s%s", stack->canvas->glyphs->crumb, name, inner);
	}
	return easprintf("All%s", path);
}

void zoom_set_row_keys(struct view_stack *stack, uint32_t keys)
{
	struct query *const query = state_requery(stack->state);

	view_close_layers(stack, LAYER_ANNOTATION);
	if (keys != query->keys) {
		selection_set(stack->selection, NULL);
		query->filter[0] = '\0'; /* it was meant for the labels of the other keys */
	}
	query->keys = keys;
	if (query->order.kind == BY_FIELD && !(keys_fields(keys) & BIT(query->order.index)))
		query->order = (struct order){ 0 };
}
