#include "ui/core/state.h"

#include <stdarg.h>

#include "src/base/text.h"
#include "src/profile/query/choices.h"

#define MAX_OUTPUT_BYTES (64 * KIB)

void state_init(struct ui_state *state, const struct ui_config *config)
{
	*state = (struct ui_state){ .config = *config, .query = config->query, .annotation_mode = ANNOTATION_MIXED };
	state->query.follows_latest = !state->query.to_ns;
	state->query.is_interactive = true;
}

void state_deinit(struct ui_state *state)
{
	snapshot_destroy(state->snapshot);
	choices_destroy(state->choices);
	vector_deinit(&state->output);
}

struct query *state_requery(struct ui_state *state)
{
	state->query.serial++;
	state->commands |= UI_QUERY;
	return &state->query;
}

void state_add_commands(struct ui_state *state, uint32_t commands)
{
	state->commands |= commands;
}

uint32_t state_take_commands(struct ui_state *state)
{
	const uint32_t commands = state->commands;

	state->commands = 0;
	return commands;
}

void state_set_viewport(struct ui_state *state, const struct viewport *viewport)
{
	const struct viewport *const old = &state->query.viewport;

	if (viewport->radius != old->radius || viewport->index != old->index || viewport->has_id != old->has_id ||
	    viewport->wants_dominant != old->wants_dominant || memcmp(&viewport->id, &old->id, sizeof(old->id)) != 0)
		state->commands |= UI_VIEWPORT;
	state->query.viewport = *viewport;
}

void state_set_annotation_mode(struct ui_state *state, enum annotation_mode mode)
{
	state->annotation_mode = mode;
}

void state_set_message(struct ui_state *state, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(state->message, sizeof(state->message), format, arguments);
	va_end(arguments);
}

void state_edit(struct ui_state *state, enum edit_kind kind, const char *text, const char *confirmation)
{
	state->edit.kind = kind;
	text_copy(state->edit.text, sizeof(state->edit.text), text);
	text_copy(state->confirmation, sizeof(state->confirmation), confirmation);
	state->commands |= UI_EDIT;
	state_requery(state);
}

/* The reason is joined into one line. Its "^ position" line only makes sense on standard error, and is cut off. */
void state_fail_edit(struct ui_state *state, const char *reason)
{
	state->confirmation[0] = '\0';
	text_copy(state->message, sizeof(state->message), reason);
	for (char *end; (end = strchr(state->message, '\n'));)
		*end = strstr(end, "^ position") ? '\0' : ' ';
}

void state_measure(struct ui_state *state, enum edit_kind kind, const char *text, const char *confirmation)
{
	state_edit(state, kind, text, confirmation);
	state->commands |= UI_RESTART_WINDOW;
	state->query.follows_latest = true;
}

void state_enable_stacks(struct ui_state *state)
{
	if (!state->query.calls.shape || !state->snapshot || state->snapshot->state == RUN_ENDED)
		return;
	vector_for_each(summary, &state->snapshot->events) {
		AUTO_FREE char *confirmation = easprintf("Taking call stacks of %s from now on", summary->event.name);

		if (summary->event.id == state->query.sort_event && summary->event.stacks.mode == STACKS_NONE)
			state_measure(state, EDIT_ADD_STACKS, summary->event.name, confirmation);
	}
}

static bool is_sorted_by_timed(const struct snapshot *snapshot)
{
	return event_is_timed(snapshot_sort_event(snapshot));
}

void state_sort_by_computed(struct ui_state *state, enum computed_event computed, struct order order)
{
	if (state->snapshot && !is_sorted_by_timed(state->snapshot))
		state->event_before_timed = state->query.sort_event + 1;
	state->query.preferred_event = computed;
	state_requery(state)->order = order;
}

void state_cycle_event(struct ui_state *state, int32_t step)
{
	const struct snapshot *const snapshot = state->snapshot;
	const size_t count = snapshot ? snapshot->events.count : 0;
	size_t from = 0;

	for (size_t i = 0; i < count; i++)
		if (snapshot->events.items[i].event.id == state->query.sort_event)
			from = i;
	for (size_t i = 0; i < count && step > 0 && is_sorted_by_timed(snapshot); i++)
		if (snapshot->events.items[i].event.id + 1 == state->event_before_timed)
			from = i + count - 1;
	state->event_before_timed = 0;
	for (size_t distance = 1; distance <= count; distance++) {
		const size_t index = (step < 0 ? from + count - distance : from + distance) % count;

		if (!snapshot->events.items[index].event.counts_only) {
			state->query.sort_event = snapshot->events.items[index].event.id;
			state_requery(state)->order = (struct order){ 0 };
			state_enable_stacks(state);
			return;
		}
	}
}

bool state_check_loaded(struct ui_state *state, struct function_id function)
{
	if (function.symbol == SYMBOL_LOADING)
		state_set_message(state, "Its file is still being read. Its functions then get rows.");
	return function.symbol != SYMBOL_LOADING;
}

void state_set_snapshot(struct ui_state *state, struct snapshot *snapshot)
{
	snapshot_destroy(state->snapshot);
	state->snapshot = snapshot;
	state->query.sort_event = snapshot->query.sort_event;
	state->query.preferred_event = COMPUTED_NONE;
	state->query.order = snapshot->query.order;
	if (*state->confirmation)
		text_copy(state->message, sizeof(state->message), state->confirmation);
	state->confirmation[0] = '\0';
}

void state_set_choices(struct ui_state *state, struct choices *choices)
{
	choices_destroy(state->choices);
	state->choices = choices;
}

void state_widen_after_exit(struct ui_state *state)
{
	state->config.has_window |= state->query.window_ns != state->config.query.window_ns;
	if (state->snapshot->state == RUN_ENDED && state->config.has_command && !state->config.has_window &&
	    state->query.follows_latest)
		state_requery(state)->window_ns = NEVER;
}

void state_add_output(struct ui_state *state, const char *bytes, size_t size)
{
	vector_append(&state->output, bytes, size);
	for (size_t i = state->output.count - size; i < state->output.count; i++)
		if (state->output.items[i] == '\0' || state->output.items[i] == '\t')
			state->output.items[i] = ' ';
	if (state->output.count > MAX_OUTPUT_BYTES)
		vector_splice(&state->output, 0, state->output.count - MAX_OUTPUT_BYTES, NULL, 0);
}

string_vector state_last_output(const struct ui_state *state, size_t count)
{
	AUTO_FREE char *copy = estrndup(state->output.count ? state->output.items : "", state->output.count);
	string_vector lines = { 0 };

	for (char *end = strchr(copy, '\0'), *line; end && lines.count<count; end = line> copy ? line - 1 : NULL) {
		*end = '\0';
		for (line = end; line > copy && !strchr("\n\r", line[-1]);)
			line--;
		if (!line[strspn(line, " ")])
			continue;

		char *const kept = estrdup(line);
		vector_splice(&lines, 0, 0, &kept, 1);

		/* Of a progress line that is rewritten with carriage returns, only the last text counts. */
		while (line > copy && line[-1] != '\n')
			line--;
	}
	return lines;
}

void state_set_failed(struct ui_state *state)
{
	state->has_failed = state->shows_failure = true;
	state->message[0] = '\0';
}

void state_clear_messages(struct ui_state *state)
{
	state->shows_failure = false;
	state->message[0] = '\0';
}
