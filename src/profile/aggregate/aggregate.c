#include "src/profile/aggregate/aggregate.h"

#include "src/profile/keys/key_context.h"
#include "symbols/kinds/jit.h"

/* Unsigned counts wrap around, so a cell is removed by adding its negative. */
static struct weight negative_of(const struct weight *weight)
{
	return (struct weight){ 0 - weight->samples, 0 - weight->sum, -weight->squares };
}

/*
 * Doubles add integers exactly only up to 2^53. Beyond that, removing most of a sum may leave little but rounding
 * error, which makes the aggregate stale.
 */
static void add_squares(struct aggregate *aggregate, double *squares, double more, uint64_t count)
{
	*squares = count ? *squares + more : 0;
	aggregate->is_stale |= count && more < -0x1p48 && *squares < -more * 0x1p-30;
}

static void tally_add(struct aggregate *aggregate, struct tally *tally, const struct weight *weight)
{
	tally->samples += weight->samples;
	tally->count += weight->sum;
	add_squares(aggregate, &tally->squares, weight->squares, tally->count);
}

/*
 * Adds the cell to each event set that was open in its slice: to the entry's tallies or, if `entry` is NULL, to the
 * totals. `uneven` is that slice if its events have not all measured the same, and else NULL.
 */
static inline void add_to_event_sets(struct aggregate *aggregate, uint64_t events, const struct slice *uneven,
                                     struct aggregate_entry *entry, const struct cell *cell)
{
	const size_t index = aggregate->event_indexes[cell->key.event];

	for (size_t i = 0; i < aggregate->event_sets.count; i++)
		if (!(aggregate->event_sets.items[i].events & ~events) &&
		    (!uneven || slice_compares(uneven, aggregate->event_sets.items[i].events)))
			tally_add(aggregate,
			          entry ? &entry->tallies[i * aggregate->event_count + index]
			                : &aggregate->event_sets.items[i].totals[index],
			          &cell->weight);
}

/* The newest point, and the first of a run, may cover less time than the others. */
void entry_trend(const struct aggregate *aggregate, const struct aggregate_entry *entry, float trend[TREND_POINTS])
{
	for (uint64_t age = 0; age < TREND_POINTS; age++) {
		const uint64_t begun = age + aggregate->trend_repeats[age], step = aggregate->trend_step - begun;
		const float seconds = aggregate->trend_seconds[begun];

		trend[TREND_POINTS - 1 - age] =
			seconds > 0 && step <= entry->trend_step ? entry->trend[step % TREND_POINTS] / seconds : 0;
	}
}

static void add_mem_branch(const struct aggregate *aggregate, struct mem_branch_stats *sums, const struct cell *cell)
{
	mem_branch_stats_add(sums, &sample_attr_at(&aggregate->store->attrs, cell->key.attr)->hardware,
	                     cell->weight.samples);
}

static void add_dso_sum(struct aggregate *aggregate, struct map *sums, uint64_t key, const struct cell *cell)
{
	struct dso_sum *const sum = map_insert(sums, &key, NULL);

	sum->dso = dso_canonical(cell->key.dso);
	sum->offset = cell->key.offset;
	tally_add(aggregate, &sum->tally, &cell->weight);
	if (!sum->tally.samples && !sum->tally.count)
		map_remove(sums, &key);
}

static void add_stack_sum(struct aggregate *aggregate, const struct cell *cell, const struct sym_location *sym)
{
	const bool has_inlined = aggregate->query.calls.with_inlined && !cell->key.is_coarse;
	const bool is_waker = cell->key.role == CELL_OF_WAKER;
	const uint32_t row_keys = calls_row_keys(aggregate->query.keys, is_waker);
	const uint64_t row = aggregate->query.calls.shape == CALLS_WITH_ROWS
	                             ? keys_hash(&aggregate->context, row_keys, &cell->key, sym)
	                             : 0;
	const uint64_t parts[] = { (uintptr_t)cell->key.stack,
		                   sym->dso_id,
		                   sym->symbol_id,
		                   has_inlined ? hash_word((uintptr_t)cell->key.dso, cell->key.offset) : 0,
		                   is_waker ? hash_string(1, cell_thread_name(aggregate->store, &cell->key))
		                            : cell->key.task->comm_id,
		                   row };
	const uint64_t key = hash_bytes(0, parts, sizeof(parts));
	struct stack_sum *const stack_sum = map_insert(&aggregate->stack_sums, &key, NULL);

	stack_sum->cell = cell->key;
	stack_sum->row = row;
	stack_sum->count += cell->weight.sum;
	if (!stack_sum->count)
		map_remove(&aggregate->stack_sums, &key);
}

/* Updates the sums that only the sort event has, and that belong to no row. */
static void add_sort_event_sums(struct aggregate *aggregate, const struct cell *cell, const struct sym_location *sym)
{
	const struct query *const query = &aggregate->query;

	if (sample_attr_is_of_hardware(&aggregate->store->attrs, cell->key.attr))
		add_mem_branch(aggregate, &aggregate->mem_branch, cell);
	if (query->calls.shape)
		add_stack_sum(aggregate, cell, sym);
	if (query->keys & KEYS_SYMBOL && !sym_is_named(sym))
		add_dso_sum(aggregate, &aggregate->without_symbols, (uintptr_t)dso_canonical(cell->key.dso), cell);
	if (!(query->keys & (BIT(KEY_LINE) | BIT(KEY_INLINE))) || cell->key.is_coarse)
		return;

	const struct line_info *const info = store_line_of(aggregate->store, &cell->key, sym);
	aggregate->context.is_provisional |= !info;
	if (info && !info->srcline.file && sym_is_named(sym))
		add_dso_sum(aggregate, &aggregate->without_lines, sym->dso_id, cell);
}

static const struct dso *outermost_dso(const struct aggregate *aggregate, const struct cell_key *key)
{
	const struct stack *const stack = key->stack;

	return stack->depth ? aggregate->store->stacks.frames.all.items[stack->frames[stack->depth - 1]].dso : key->dso;
}

/*
 * Applies the zoom and the sample filter, and adds the cell to the zoom's totals and to the inclusive counts. Returns
 * whether the cell itself belongs in a row.
 */
static bool filter_cell(struct aggregate *aggregate, const struct cell *cell, const struct sym_location *sym,
                        enum update_mode mode)
{
	const struct zoom *const zoom = &aggregate->query.zoom;
	const bool is_sort_event = mode != UPDATE_TREND_ONLY && cell->key.event == aggregate->query.sort_event;

	if ((zoom->kernel_only && !dso_is_kernel(cell->key.dso)) ||
	    (zoom->keys && !zoom_has_cell(&aggregate->context, &aggregate->query.zoom,
	                                  zoom->matches_any_frame ? ~KEYS_CODE : UINT32_MAX, &cell->key, sym)))
		return false;

	const bool is_in_zoom = !zoom->matches_any_frame ||
	                        zoom_has_cell(&aggregate->context, &aggregate->query.zoom, KEYS_CODE, &cell->key, sym);
	if (zoom->keys && is_in_zoom &&
	    (mode == UPDATE_ADD || (mode == UPDATE_WINDOW_ONLY && !aggregate->zoom_cell.dso)))
		aggregate->zoom_cell = cell->key;
	if (is_sort_event && is_in_zoom) {
		aggregate->zoom_weight.samples += cell->weight.samples;
		aggregate->zoom_weight.sum += cell->weight.sum;
		add_squares(aggregate, &aggregate->zoom_weight.squares, cell->weight.squares,
		            aggregate->zoom_weight.sum);
		if (cell->key.is_wait && sample_attr_at(&aggregate->store->attrs, cell->key.attr)->wait == WAIT_GIL)
			aggregate->gil_waits += cell->weight.sum;
		aggregate->stack_ends[stack_end_of(cell->key.stack)] += cell->weight.sum;
		if (stack_end_of(cell->key.stack) == STACK_NO_RULES &&
		    jit_is_java(outermost_dso(aggregate, &cell->key)))
			aggregate->java_stack_ends += cell->weight.sum;
	}
	if (aggregate->query.sample_filter && !sample_filter_passes_task(aggregate->query.sample_filter, &cell->key))
		return false;

	const bool is_in_row = is_in_zoom && sample_filter_passes_code(aggregate->query.sample_filter, &cell->key, sym);
	if (is_sort_event && aggregate->needs_inclusive)
		entries_add_inclusive(&aggregate->entries, cell, is_in_row ? sym : NULL);
	return is_in_row;
}

/*
 * Cells that are waiting to be added to their entries. At a refresh the entries are not in the CPU's cache, so many are
 * looked up at once.
 */
struct cell_batch {
	uint64_t events;            /* the events that count in the cells' slice */
	const struct slice *uneven; /* as for add_to_event_sets */
	uint64_t step;              /* the slice's step, or NEVER if the cells do not go into the trend */
	enum update_mode mode;
	size_t count;
	struct cell cells[MAP_BATCH];
	uint64_t keys[MAP_BATCH];
};

static void flush_batch(struct aggregate *aggregate, struct cell_batch *batch)
{
	void *found[MAP_BATCH];

	map_insert_batch(&aggregate->entries.all, batch->keys, sizeof(*batch->keys), batch->count, found);
	for (size_t i = 0; i < batch->count; i++) {
		const struct cell *const cell = &batch->cells[i];
		struct aggregate_entry *const entry = found[i];
		const bool is_sort_event = cell->key.event == aggregate->query.sort_event;

		entries_note_cell(&aggregate->entries, entry, &cell->key);
		if (is_sort_event && batch->step != NEVER)
			entry_add_to_trend(entry, batch->step, cell->weight.sum);
		if (batch->mode == UPDATE_TREND_ONLY)
			continue;
		add_to_event_sets(aggregate, batch->events, batch->uneven, entry, cell);
		if (is_sort_event && sample_attr_is_of_hardware(&aggregate->store->attrs, cell->key.attr) &&
		    !entry->mem_branch)
			entry->mem_branch = ecalloc(1, sizeof(*entry->mem_branch));
		if (is_sort_event && sample_attr_is_of_hardware(&aggregate->store->attrs, cell->key.attr))
			add_mem_branch(aggregate, entry->mem_branch, cell);
	}
	batch->count = 0;
}

/*
 * Adds a CELL_OF_CALLER to the inclusive counts. Such a cell does not say which code was sampled, so a zoom to sampled
 * code leaves it out.
 */
static void add_caller(struct aggregate *aggregate, const struct cell *cell)
{
	const struct zoom *const zoom = &aggregate->query.zoom;
	const struct sym_location sym = dso_resolve_cached(cell->key.dso, cell->key.offset);

	if ((cell->key.counts_for_dso || aggregate->query.keys & KEYS_CODE & ~BIT(KEY_DSO)) && !zoom->kernel_only &&
	    (zoom->matches_any_frame || !(zoom->keys & KEYS_CODE)) &&
	    zoom_has_cell(&aggregate->context, &aggregate->query.zoom, UINT32_MAX, &cell->key, &sym) &&
	    sample_filter_passes_task(aggregate->query.sample_filter, &cell->key) &&
	    sample_filter_passes_code(aggregate->query.sample_filter, &cell->key, &sym))
		entries_add_inclusive(&aggregate->entries, cell, &sym);
}

bool aggregate_takes_cell(struct aggregate *aggregate, const struct cell_key *cell, const struct sym_location *sym)
{
	const struct query *const query = &aggregate->query;

	return (!query->zoom.kernel_only || dso_is_kernel(cell->dso)) &&
	       zoom_has_cell(&aggregate->context, &query->zoom, UINT32_MAX, cell, sym) &&
	       sample_filter_passes_task(query->sample_filter, cell) &&
	       sample_filter_passes_code(query->sample_filter, cell, sym);
}

/* Adds a cell that repeats the samples of others, where the query has a use for it. */
static void add_repeated(struct aggregate *aggregate, const struct cell *cell)
{
	const struct query *const query = &aggregate->query;
	const bool is_sort_event = cell->key.event == query->sort_event;

	if (cell->key.role == CELL_OF_CALLER && aggregate->needs_inclusive && is_sort_event && !query->is_of_wakers) {
		add_caller(aggregate, cell);
	} else if (cell->key.role == CELL_OF_TIMING && aggregate->timed_events & EVENT_BIT(cell->key.event)) {
		const struct sym_location sym = dso_resolve_cached(cell->key.dso, cell->key.offset);

		if (aggregate_takes_cell(aggregate, &cell->key, &sym))
			entries_add_timing(&aggregate->entries, cell, &sym);
	} else if (cell->key.role == CELL_OF_WAKER && query->calls.shape == CALLS_WITH_ROWS && is_sort_event &&
	           query->keys & KEYS_WAKER && sample_filter_passes_task(query->sample_filter, &cell->key)) {
		const struct sym_location sym = dso_resolve_cached(cell->key.dso, cell->key.offset);

		add_stack_sum(aggregate, cell, &sym);
	}
}

/* Processes the cell at batch->cells[batch->count], and keeps it in the batch if it belongs in a row. */
static void add_cell(struct aggregate *aggregate, struct cell_batch *batch)
{
	const struct cell *const cell = &batch->cells[batch->count];
	struct sym_location sym = { 0 };
	const bool is_waker = cell->key.role == CELL_OF_WAKER;

	if (cell->key.role >= CELL_OF_CALLER && !(is_waker && aggregate->query.is_of_wakers)) {
		if (batch->mode != UPDATE_TREND_ONLY)
			add_repeated(aggregate, cell);
		return;
	}
	if (batch->mode != UPDATE_TREND_ONLY && !is_waker)
		add_to_event_sets(aggregate, batch->events, batch->uneven, NULL, cell);
	if (!(aggregate->row_events & EVENT_BIT(cell->key.event)) || is_waker != aggregate->query.is_of_wakers)
		return;
	if (aggregate->needs_symbols)
		sym = dso_resolve_cached(cell->key.dso, cell->key.offset);
	if (!filter_cell(aggregate, cell, &sym, batch->mode))
		return;
	if (batch->mode != UPDATE_TREND_ONLY && cell->key.event == aggregate->query.sort_event)
		add_sort_event_sums(aggregate, cell, &sym);
	if (query_wants_rows(&aggregate->query))
		batch->keys[batch->count++] = keys_hash(&aggregate->context, aggregate->query.keys, &cell->key, &sym);
	if (batch->count == MAP_BATCH)
		flush_batch(aggregate, batch);
}

/* Between refreshes, the cells and the symbol tables leave the CPU's cache. */
static void prefetch_symbols(const struct cell *next, const struct cell *end)
{
	enum {
		SYMBOLS_AHEAD = 6,
		INDEX_AHEAD = 12,
		CELLS_AHEAD = 24
	};

	if (end - next <= CELLS_AHEAD)
		return;
	__builtin_prefetch(&next[CELLS_AHEAD]);
	dso_prefetch(next[INDEX_AHEAD].key.dso, next[INDEX_AHEAD].key.offset, PREFETCH_INDEX);
	dso_prefetch(next[SYMBOLS_AHEAD].key.dso, next[SYMBOLS_AHEAD].key.offset, PREFETCH_SYMBOLS);
}

void aggregate_update(struct aggregate *aggregate, const struct slice *slice, const struct cell *cells, size_t count,
                      enum update_mode mode)
{
	const struct timeline *const timeline = &aggregate->store->timeline;
	const uint64_t events = slice->events & timeline->open_events, step = slice->from_ns / timeline->step_ns;
	const uint64_t wanted = mode == UPDATE_TREND_ONLY ? events & EVENT_BIT(aggregate->query.sort_event) : events;
	const bool is_in_trend = aggregate->query.is_interactive && (mode == UPDATE_ADD || mode == UPDATE_TREND_ONLY) &&
	                         step + TREND_POINTS > aggregate->trend_step;
	struct cell_batch batch;

	batch.events = events;
	batch.uneven = slice_compares(slice, slice->events) ? NULL : slice;
	batch.step = is_in_trend ? step : NEVER;
	batch.mode = mode;
	batch.count = 0;
	for (size_t i = 0; i < count && (is_in_trend || mode != UPDATE_TREND_ONLY); i++) {
		if (aggregate->needs_symbols)
			prefetch_symbols(&cells[i], &cells[count]);
		batch.cells[batch.count] = cells[i];
		if (mode == UPDATE_REMOVE)
			batch.cells[batch.count].weight = negative_of(&cells[i].weight);
		if (cells[i].key.role == CELL_OF_CPU)
			batch.cells[batch.count].key.role = CELL_WHOLE;
		if (wanted & EVENT_BIT(cells[i].key.event) && aggregate_uses_role(aggregate, &cells[i].key))
			add_cell(aggregate, &batch);
	}
	flush_batch(aggregate, &batch);
	aggregate->is_stale |= aggregate->context.is_provisional;
}

static const struct event_set *find_event_set(const struct aggregate *aggregate, uint64_t events)
{
	vector_for_each(event_set, &aggregate->event_sets)
		if (event_set->events == events)
			return event_set;
	return NULL;
}

const struct event_set *aggregate_event_set(const struct aggregate *aggregate, const struct metric *metric)
{
	return find_event_set(aggregate, metric_events(metric) & ~aggregate->steady_events);
}

static uint64_t find_steady_events(const struct timeline *timeline, struct span window)
{
	uint64_t events = UINT64_MAX;

	vector_for_each(slice, &timeline->slices) {
		if (!slice_is_in(slice, window))
			continue;
		events &= slice_compares(slice, slice->events) ? slice->events : 0;
		for (uint32_t id = 0; id < slice->stats.events.count; id++)
			events &=
				slice_open_ns(slice, id) == slice->to_ns - slice->from_ns ? UINT64_MAX : ~EVENT_BIT(id);
	}
	return events;
}

bool aggregate_fits_window(const struct aggregate *aggregate, struct span window)
{
	vector_for_each(metric, aggregate->store->config.metrics)
		if (metric_is_shown(metric) && !aggregate_event_set(aggregate, metric))
			return false;
	return aggregate->steady_events == find_steady_events(&aggregate->store->timeline, window);
}

void aggregate_init(struct aggregate *aggregate, const struct store *store, const struct query *query,
                    struct span window)
{
	const event_vector *const events = store->config.events;
	const bool has_stacks = events_find_id(events, query->sort_event)->stacks.mode != STACKS_NONE;

	*aggregate = (struct aggregate){
		.query = *query,
		.store = store,
		.context = query_key_context(query, store, query->is_by_name),
		.steady_events = find_steady_events(&store->timeline, window),
		.row_events = query_row_events(query, events),
		.timed_events = query_timed_events(query, events),
		.event_count = events->count,
		.unused_half = query_unused_half(query),
		.takes_cpu_cells = query_takes_cpu_cells(query),
		.needs_symbols = query_needed_keys(query) & KEYS_CODE,
		.needs_inclusive = has_stacks && query_wants_inclusive(query) && query_wants_rows(query),
		.has_stacks = has_stacks,
	};
	for (size_t index = 0; index < events->count; index++)
		aggregate->event_indexes[events->items[index].id] = index;
	vector_push(&aggregate->event_sets, (struct event_set){ 0 });
	vector_for_each(metric, store->config.metrics)
		if (metric_is_shown(metric) && !aggregate_event_set(aggregate, metric))
			vector_push(&aggregate->event_sets,
			            (struct event_set){ .events = metric_events(metric) & ~aggregate->steady_events });
	aggregate_entries_init(&aggregate->entries, &aggregate->context, &aggregate->query,
	                       aggregate->event_sets.count * events->count);
	map_init(&aggregate->stack_sums, sizeof(uint64_t), sizeof(struct stack_sum));
	map_init(&aggregate->without_symbols, sizeof(uint64_t), sizeof(struct dso_sum));
	map_init(&aggregate->without_lines, sizeof(uint64_t), sizeof(struct dso_sum));
}

void aggregate_deinit(struct aggregate *aggregate)
{
	aggregate_entries_deinit(&aggregate->entries);
	map_deinit(&aggregate->stack_sums);
	call_trie_deinit(&aggregate->trie);
	map_deinit(&aggregate->without_symbols);
	map_deinit(&aggregate->without_lines);
	slice_stats_deinit(&aggregate->stats);
	vector_deinit(&aggregate->event_sets);
	key_context_deinit(&aggregate->context);
}

static uint64_t length_of_set(const struct slice *slice, uint64_t events)
{
	uint64_t length_ns = events ? NEVER : slice->to_ns - slice->from_ns;

	for (; events; events &= events - 1)
		length_ns = MIN(length_ns, slice_open_ns(slice, (uint32_t)__builtin_ctzll(events)));
	return length_ns;
}

static void add_slice_stats(struct aggregate *aggregate, const struct slice *slice)
{
	const event_vector *const events = aggregate->store->config.events;

	aggregate->from_ns = MIN(aggregate->from_ns, slice->from_ns);
	slice_stats_add(&aggregate->stats, &slice->stats);
	vector_for_each(event, events)
		aggregate->open_ns[event->id] += slice_open_ns(slice, event->id);
	vector_for_each(event_set, &aggregate->event_sets) {
		if (!slice_compares(slice, event_set->events))
			continue;
		event_set->length_ns += length_of_set(slice, event_set->events);
		vector_for_each(event, events) {
			const struct reading reading = slice_stats_of(&slice->stats, event->id).reading;

			if (event->counts_only)
				event_set->totals[aggregate->event_indexes[event->id]].count +=
					(uint64_t)((double)reading.count * reading_factor(&reading));
		}
	}
}

void aggregate_set_window(struct aggregate *aggregate, struct span window)
{
	const struct store *const store = aggregate->store;

	aggregate->from_ns = aggregate->to_ns = window.to_ns;
	aggregate->trend_step = minus_or_zero(window.to_ns, 1) / store->timeline.step_ns;
	slice_stats_deinit(&aggregate->stats);
	aggregate->stats = (struct slice_stats){ 0 };
	memset(aggregate->open_ns, 0, sizeof(aggregate->open_ns));
	memset(aggregate->trend_seconds, 0, sizeof(aggregate->trend_seconds));
	memset(aggregate->trend_repeats, 0, sizeof(aggregate->trend_repeats));
	vector_for_each(event_set, &aggregate->event_sets) {
		event_set->length_ns = 0;
		vector_for_each(event, store->config.events)
			if (event->counts_only)
				event_set->totals[aggregate->event_indexes[event->id]].count = 0;
	}
	vector_for_each(slice, &store->timeline.slices) {
		const uint64_t age = aggregate->trend_step - slice->from_ns / store->timeline.step_ns;

		if (slice_is_in(slice, window))
			add_slice_stats(aggregate, slice);
		if (slice->to_ns > window.to_ns || age >= TREND_POINTS)
			continue;
		aggregate->trend_seconds[age] += (float)seconds_of(slice_open_ns(slice, aggregate->query.sort_event));
		for (uint64_t later = aggregate->trend_step - (slice->to_ns - 1) / store->timeline.step_ns;
		     later <= age; later++)
			aggregate->trend_repeats[later] = (uint8_t)(age - later);
	}
}

void aggregate_sweep(struct aggregate *aggregate, struct store *store)
{
	for (size_t i = aggregate->entries.all.count; i--;) {
		struct aggregate_entry *const entry = map_at(&aggregate->entries.all, i);

		if (entry_is_row(aggregate, entry) || entry->inclusive ||
		    entry->trend_step + TREND_POINTS > aggregate->trend_step)
			store_mark_cell(store, &entry->label_cell);
		else
			entries_remove(&aggregate->entries, entry);
	}
	entries_forget_frames(&aggregate->entries);
	map_for_each(struct stack_sum, stack_sum, &aggregate->stack_sums)
		store_mark_cell(store, &stack_sum->cell);
	map_for_each(struct dso_sum, sum, &aggregate->without_lines)
		dso_mark(sum->dso, sum->offset);
	if (aggregate->zoom_cell.dso)
		store_mark_cell(store, &aggregate->zoom_cell);
}
