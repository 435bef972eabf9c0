#include "src/profile/rows/task_states.h"

struct row_shares {
	uint64_t key; /* the row_id_hash */
	float shares[STATE_POINTS][TASK_STATE_COUNT];
};

void task_states_choose(const float shares[STATE_POINTS][TASK_STATE_COUNT], uint8_t states[STATE_POINTS])
{
	float owed[TASK_STATE_COUNT] = { 0 };

	for (size_t point = 0; point < STATE_POINTS; point++) {
		float left = 1, own[TASK_STATE_COUNT];
		enum task_state best = TASK_STATE_COUNT;

		for (enum task_state state = TASK_RUNS; state < TASK_STATE_COUNT; state++)
			left -= own[state] = MIN(shares[point][state], left);

		/* Samples leave a running thread a little short of its time, which is no absence. */
		own[TASK_ABSENT] = left > 0.1F ? left : 0;
		for (enum task_state state = 0; state < TASK_STATE_COUNT; state++) {
			owed[state] += own[state];
			best = own[state] > 0 && (best == TASK_STATE_COUNT || owed[state] > owed[best]) ? state : best;
		}
		states[point] = (uint8_t)best;
		owed[best % TASK_STATE_COUNT] -= 1 - left + own[TASK_ABSENT];
	}
}

/* A cell's time is spread evenly over its slice. */
static void add_cell(struct row_shares *row, enum task_state state, const struct cell *cell, const struct slice *slice,
                     struct span window)
{
	const double per_ns = STATE_POINTS / (double)(window.to_ns - window.from_ns);
	const double from = (double)(slice->from_ns - window.from_ns) * per_ns,
		     to = (double)(slice->to_ns - window.from_ns) * per_ns;
	const double threads = (double)cell->weight.sum / (double)(slice->to_ns - slice->from_ns);

	for (size_t point = (size_t)from; point < STATE_POINTS && (double)point < to; point++)
		row->shares[point][state] += (float)(threads * (MIN(to, (double)point + 1) - MAX(from, (double)point)));
}

static void add_slice(struct aggregate *aggregate, const struct slice *slice, const uint8_t states[MAX_EVENTS],
                      const struct map *rows)
{
	vector_for_each(cell, &slice->cells) {
		if (!states[cell->key.event] || cell->key.role >= CELL_OF_CALLER ||
		    cell->key.role == aggregate->unused_half)
			continue;

		const uint64_t key = keys_hash(&aggregate->context, aggregate->query.keys, &cell->key, NULL);
		struct row_shares *const row = map_find(rows, &key);
		const struct sym_location sym = row && aggregate->needs_symbols
		                                        ? dso_resolve_cached(cell->key.dso, cell->key.offset)
		                                        : (struct sym_location){ 0 };

		if (row && aggregate_takes_cell(aggregate, &cell->key, &sym))
			add_cell(row, states[cell->key.event], cell, slice, aggregate_window(aggregate));
	}
}

void task_states_add(struct aggregate *aggregate, struct snapshot *snapshot)
{
	const event_vector *const events = aggregate->store->config.events;
	const struct event *const of_state[] = { [TASK_RUNS] = events_first_clock(events),
		                                 [TASK_IS_QUEUED] = events_find_computed(events, COMPUTED_CPU_WAIT),
		                                 [TASK_IS_BLOCKED] = events_find_computed(events, COMPUTED_OFF_CPU) };
	const uint32_t keys = snapshot->query.keys;
	uint8_t states[MAX_EVENTS] = { 0 };
	uint64_t needed = 0;
	struct map rows;

	for (enum task_state state = TASK_RUNS; state < TASK_STATE_COUNT; state++) {
		if (!of_state[state] || !(aggregate->row_events & EVENT_BIT(of_state[state]->id)))
			return;
		states[of_state[state]->id] = (uint8_t)state;
		needed |= EVENT_BIT(of_state[state]->id);
	}
	snapshot->has_states =
		snapshot->query.is_interactive && !(keys & ~KEYS_RENAMED) && !snapshot->query.is_of_wakers;
	if (!snapshot->has_states)
		return;
	map_init(&rows, sizeof(uint64_t), sizeof(struct row_shares));
	vector_for_each(row, &snapshot->rows)
		map_insert(&rows, &(uint64_t){ row_id_hash(&row->id, keys) }, NULL);
	vector_for_each(slice, &aggregate->store->timeline.slices)
		if (slice_is_in(slice, aggregate_window(aggregate)) && (slice->events & needed) == needed)
			add_slice(aggregate, slice, states, &rows);
	vector_for_each(row, &snapshot->rows) {
		const struct row_shares *const found = map_find(&rows, &(uint64_t){ row_id_hash(&row->id, keys) });

		task_states_choose(found->shares, row->states);
	}
	map_deinit(&rows);
}
