#include "ui/core/row_keys.h"

#include "src/base/text.h"
#include "src/profile/query/choices.h"

char *row_keys_dominant_breadcrumb(enum row_key key, const struct dominant *dominant)
{
	return key == KEY_DSO ? estrdup(dominant->name) : easprintf("thread %d %s", dominant->tid, dominant->name);
}

uint32_t row_keys_after_zoom(uint32_t keys, enum row_key zoomed)
{
	return keys == BIT(zoomed) || (zoomed == KEY_THREAD && keys == BIT(KEY_PROCESS)) ? KEYS_SYMBOL : keys;
}

bool row_keys_have_tab(uint32_t keys, const struct snapshot *snapshot)
{
	const enum sample_attr_kind attr = keys_sample_attr(keys);

	if (keys == BIT(KEY_HOST))
		return snapshot->has_hosts || snapshot->query.keys == keys;
	if (keys_event(keys))
		return !snapshot->file || snapshot_has_computed(snapshot, keys_event(keys));
	return !attr || snapshot_has_sample_attr(snapshot, attr);
}

static bool enable_computed(struct ui_state *state, enum computed_event computed)
{
	const bool is_wait = computed == COMPUTED_OFF_CPU;
	const char *const name = is_wait ? "off-cpu" : "syscalls";
	AUTO_FREE char *confirmation = easprintf("Measuring %s from now on. Tab goes back to time on the CPU", name);

	if (state->snapshot && !snapshot_has_computed(state->snapshot, computed)) {
		if (state->snapshot->state == RUN_ENDED) {
			state_set_message(state, "The run has ended without %s. Next time, start ptop with %s.", name,
			                  is_wait ? "--off-cpu" : "-s syscall");
			return false;
		}
		state_measure(state, EDIT_ADD_EVENTS, name, confirmation);
	}
	state_sort_by_computed(state, computed,
	                       is_wait ? (struct order){ .kind = BY_WAIT }
	                               : (struct order){ .kind = BY_TIMING, .index = TIMING_COUNT });
	return state->snapshot;
}

static bool enable_sample_attr(struct ui_state *state, enum sample_attr_kind attr)
{
	const bool is_data = attr == SAMPLE_ATTR_DATA;
	const char *const advice = is_data ? "data addresses. ptop -s data samples them, and so does perf mem record"
	                                   : "branches. ptop -j any samples them, and so does perf record -b";

	if (!state->snapshot || snapshot_has_sample_attr(state->snapshot, attr))
		return state->snapshot;
	if (state->snapshot->state == RUN_ENDED)
		state_set_message(state, "This run has no %s.", advice);
	else
		state_measure(state, is_data ? EDIT_ADD_ADDRESSES : EDIT_ADD_BRANCHES, "",
		              is_data ? "Sampling data addresses from now on" : "Sampling branches from now on");
	return state->snapshot->state != RUN_ENDED;
}

bool row_keys_enable(uint32_t keys, struct ui_state *state)
{
	const enum sample_attr_kind attr = keys_sample_attr(keys);

	if (attr && !enable_sample_attr(state, attr))
		return false;
	if (keys_sample_attr(state->query.keys) == SAMPLE_ATTR_BRANCH && !attr)
		state_requery(state)->sort_event = MAX_EVENTS; /* no event has this id, so the first is taken */
	return !keys_event(keys) || enable_computed(state, keys_event(keys));
}
