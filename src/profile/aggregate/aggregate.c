#include "src/profile/aggregate/aggregate.h"

#include "symbols/kinds/jit.h"

/* Counts wrap around, so a cell is taken out by adding its negative. */
static struct weight negative_of(const struct weight *weight)
{
	return (struct weight){ 0 - weight->samples, 0 - weight->sum, -weight->squares };
}

/* Doubles add whole numbers exactly up to 2^53. Beyond that, taking much out may leave little but rounding errors. */
static void add_squares(struct aggregate *aggregate, double *squares, double more, uint64_t count)
{
	*squares = count ? *squares + more : 0;
	aggregate->is_spoilt |= count && more < -0x1p48 && *squares < -more * 0x1p-30;
}

static void tally_add(struct aggregate *aggregate, struct tally *tally, const struct weight *weight)
{
	tally->samples += weight->samples;
	tally->count += weight->sum;
	add_squares(aggregate, &tally->squares, weight->squares, tally->count);
}

/* Adds the cell to the layers that its slice is in: to a group's tallies or, if that is NULL, to the totals. */
static inline void add_to_layers(struct aggregate *aggregate, uint64_t events, struct aggregate_entry *entry,
                                 const struct cell *cell)
{
	const size_t place = aggregate->places[cell->key.event];

	for (size_t i = 0; i < aggregate->layers.count; i++)
		if (!(aggregate->layers.items[i].events & ~events))
			tally_add(aggregate,
			          entry ? &entry->tallies[i * aggregate->event_count + place]
			                : &aggregate->layers.items[i].totals[place],
			          &cell->weight);
}

/* The newest point, and the first of a run, may cover less time than the others. */
void entry_trend(const struct aggregate *aggregate, const struct aggregate_entry *entry, float trend[TREND_POINTS])
{
	for (uint64_t age = 0; age < TREND_POINTS; age++) {
		const uint64_t step = aggregate->trend_step - age;
		const float seconds = aggregate->trend_seconds[age];

		trend[TREND_POINTS - 1 - age] =
			seconds > 0 && step <= entry->trend_step ? entry->trend[step % TREND_POINTS] / seconds : 0;
	}
}

static void add_detail(const struct aggregate *aggregate, struct mem_branch_stats *sums, const struct cell *cell)
{
	mem_branch_stats_add(sums, &sample_attr_at(&aggregate->store->attrs, cell->key.attr)->hardware,
	                     cell->weight.samples);
}

static void add_lacking(struct aggregate *aggregate, struct map *codes, uint64_t key, const struct cell *cell)
{
	struct unnamed_code *const code = map_insert(codes, &key, NULL);

	code->dso = dso_canonical(cell->key.dso);
	code->offset = cell->key.offset;
	tally_add(aggregate, &code->tally, &cell->weight);
	if (!code->tally.samples && !code->tally.count)
		map_remove(codes, &key);
}

static void add_traced(struct aggregate *aggregate, const struct cell *cell, const struct sym_location *sym)
{
	const bool has_inlined = aggregate->query.calls.with_inlined && !cell->key.is_coarse;
	const uint64_t parts[] = { (uintptr_t)cell->key.stack, sym->dso_id, sym->symbol_id,
		                   has_inlined ? hash_word((uintptr_t)cell->key.dso, cell->key.offset) : 0,
		                   cell->key.task->comm_id };
	const uint64_t key = hash_bytes(0, parts, sizeof(parts));
	struct traced *const traced = map_insert(&aggregate->traced, &key, NULL);

	traced->cell = cell->key;
	traced->count += cell->weight.sum;
	if (!traced->count)
		map_remove(&aggregate->traced, &key);
}

/* All else that is kept of the sort event. */
static void add_shared(struct aggregate *aggregate, const struct cell *cell, const struct sym_location *sym)
{
	const struct query *const query = &aggregate->query;

	if (sample_attr_has_names(cell->key.attr))
		add_detail(aggregate, &aggregate->details, cell);
	if (query->calls.shape)
		add_traced(aggregate, cell, sym);
	if (query->keys & KEYS_SYMBOL && !sym_is_named(sym))
		add_lacking(aggregate, &aggregate->unnamed, (uintptr_t)dso_canonical(cell->key.dso), cell);
	if (!(query->keys & (BIT(KEY_LINE) | BIT(KEY_INLINE))) || cell->key.is_coarse)
		return;

	const struct line_info *const info = store_line_of(aggregate->store, &cell->key, sym);
	aggregate->context.is_provisional |= !info;
	if (info && !info->srcline.file && sym_is_named(sym))
		add_lacking(aggregate, &aggregate->lineless, sym->dso_id, cell);
}

static const struct dso *outermost_dso(const struct aggregate *aggregate, const struct cell_key *key)
{
	const struct stack *const stack = key->stack;

	return stack->depth ? aggregate->store->stacks.frames.all.items[stack->frames[stack->depth - 1]].dso : key->dso;
}

/* Counts it towards the zoom. Returns whether the cell itself belongs in a row. */
static bool sift(struct aggregate *aggregate, const struct cell *cell, const struct sym_location *sym,
                 enum counting how)
{
	const struct zoom *const zoom = &aggregate->query.zoom;
	const bool is_shared = how != COUNT_IN_TREND && cell->key.event == aggregate->query.event;

	if ((zoom->kernel_only && !dso_is_kernel(cell->key.dso)) ||
	    (zoom->keys && !zoom_has_cell(&aggregate->context, &aggregate->query.zoom,
	                                  zoom->is_of_frames ? ~KEYS_CODE : UINT32_MAX, &cell->key, sym)))
		return false;

	const bool is_in_zoom = !zoom->is_of_frames ||
	                        zoom_has_cell(&aggregate->context, &aggregate->query.zoom, KEYS_CODE, &cell->key, sym);
	if (zoom->keys && is_in_zoom && (how == COUNT_IN || (how == COUNT_IN_WINDOW && !aggregate->in_zoom.dso)))
		aggregate->in_zoom = cell->key;
	if (is_shared && is_in_zoom) {
		aggregate->zoomed.samples += cell->weight.samples;
		aggregate->zoomed.sum += cell->weight.sum;
		add_squares(aggregate, &aggregate->zoomed.squares, cell->weight.squares, aggregate->zoomed.sum);
		aggregate->stack_ends[stack_end_of(cell->key.stack)] += cell->weight.sum;
		if (stack_end_of(cell->key.stack) == STACK_NO_RULES &&
		    jit_is_java(outermost_dso(aggregate, &cell->key)))
			aggregate->java_stack_ends += cell->weight.sum;
	}
	if (aggregate->query.samples && !sample_filter_passes_task(aggregate->query.samples, &cell->key))
		return false;

	const bool is_in_row = is_in_zoom && sample_filter_passes_code(aggregate->query.samples, &cell->key, sym);
	if (is_shared && aggregate->needs_inclusive)
		entries_add_inclusive(&aggregate->entries, cell, is_in_row ? sym : NULL);
	return is_in_row;
}

/* Cells that belong in a row. A refresh finds the groups out of the cache, so it fetches many at once. */
struct batch {
	uint64_t events; /* that count in their slice */
	uint64_t step;   /* of that, or NEVER if it has no part in the trend */
	enum counting how;
	size_t count;
	struct cell cells[MAP_BATCH];
	uint64_t keys[MAP_BATCH];
};

static void add_to_rows(struct aggregate *aggregate, struct batch *batch)
{
	void *found[MAP_BATCH];

	map_insert_batch(&aggregate->entries.all, batch->keys, sizeof(*batch->keys), batch->count, found);
	for (size_t i = 0; i < batch->count; i++) {
		const struct cell *const cell = &batch->cells[i];
		struct aggregate_entry *const entry = found[i];
		const bool is_shared = cell->key.event == aggregate->query.event;

		entries_note_cell(&aggregate->entries, entry, &cell->key);
		if (is_shared && batch->step != NEVER)
			entry_add_to_trend(entry, batch->step, cell->weight.sum);
		if (batch->how == COUNT_IN_TREND)
			continue;
		add_to_layers(aggregate, batch->events, entry, cell);
		if (is_shared && sample_attr_has_names(cell->key.attr) && !entry->details)
			entry->details = ecalloc(1, sizeof(*entry->details));
		if (is_shared && sample_attr_has_names(cell->key.attr))
			add_detail(aggregate, entry->details, cell);
	}
	batch->count = 0;
}

/* Whose sample it was that the function called is not known, so a zoom to code leaves it out. */
static void add_caller(struct aggregate *aggregate, const struct cell *cell)
{
	const struct zoom *const zoom = &aggregate->query.zoom;
	const struct sym_location sym = dso_resolve_cached(cell->key.dso, cell->key.offset);

	if ((cell->key.counts_for_dso || aggregate->query.keys & KEYS_CODE & ~BIT(KEY_DSO)) && !zoom->kernel_only &&
	    (zoom->is_of_frames || !(zoom->keys & KEYS_CODE)) &&
	    zoom_has_cell(&aggregate->context, &aggregate->query.zoom, UINT32_MAX, &cell->key, &sym) &&
	    sample_filter_passes_task(aggregate->query.samples, &cell->key) &&
	    sample_filter_passes_code(aggregate->query.samples, &cell->key, &sym))
		entries_add_inclusive(&aggregate->entries, cell, &sym);
}

/* The one after the batch's last. */
static void add_cell(struct aggregate *aggregate, struct batch *batch)
{
	const struct cell *const cell = &batch->cells[batch->count];
	struct sym_location sym = { 0 };

	if (cell->key.role == CELL_OF_CALLER) {
		if (aggregate->needs_inclusive && batch->how != COUNT_IN_TREND &&
		    cell->key.event == aggregate->query.event)
			add_caller(aggregate, cell);
		return;
	}
	if (batch->how != COUNT_IN_TREND)
		add_to_layers(aggregate, batch->events, NULL, cell);
	if (!(aggregate->row_events & EVENT_BIT(cell->key.event)))
		return;
	if (aggregate->needs_places)
		sym = dso_resolve_cached(cell->key.dso, cell->key.offset);
	if (!sift(aggregate, cell, &sym, batch->how))
		return;
	if (batch->how != COUNT_IN_TREND && cell->key.event == aggregate->query.event)
		add_shared(aggregate, cell, &sym);
	if (query_wants_rows(&aggregate->query))
		batch->keys[batch->count++] = keys_hash(&aggregate->context, aggregate->query.keys, &cell->key, &sym);
	if (batch->count == MAP_BATCH)
		add_to_rows(aggregate, batch);
}

void aggregate_count(struct aggregate *aggregate, const struct slice *slice, const struct cell *cells, size_t count,
                     enum counting how)
{
	const struct timeline *const timeline = &aggregate->store->timeline;
	const uint64_t events = slice->events & timeline->open_events, step = slice->from_ns / timeline->step_ns;
	const uint64_t wanted = how == COUNT_IN_TREND ? events & EVENT_BIT(aggregate->query.event) : events;
	const bool is_in_trend = aggregate->query.wants_trend && (how == COUNT_IN || how == COUNT_IN_TREND) &&
	                         step + TREND_POINTS > aggregate->trend_step;
	struct batch batch;

	batch.events = events;
	batch.step = is_in_trend ? step : NEVER;
	batch.how = how;
	batch.count = 0;
	for (size_t i = 0; i < count && (is_in_trend || how != COUNT_IN_TREND); i++) {
		batch.cells[batch.count] = (struct cell){ cells[i].key, how == COUNT_OUT ? negative_of(&cells[i].weight)
			                                                                 : cells[i].weight };
		if (wanted & EVENT_BIT(cells[i].key.event) && cells[i].key.role != aggregate->unused_half)
			add_cell(aggregate, &batch);
	}
	add_to_rows(aggregate, &batch);
	aggregate->is_spoilt |= aggregate->context.is_provisional;
}

static const struct layer *find_layer(const struct aggregate *aggregate, uint64_t events)
{
	vector_for_each(layer, &aggregate->layers)
		if (layer->events == events)
			return layer;
	return NULL;
}

const struct layer *aggregate_layer(const struct aggregate *aggregate, const struct metric *metric)
{
	return find_layer(aggregate, metric_events(metric) & ~aggregate->steady_events);
}

static uint64_t find_steady_events(const struct timeline *timeline, struct span window)
{
	uint64_t events = UINT64_MAX;

	vector_for_each(slice, &timeline->slices)
		if (slice_is_in(slice, window))
			events &= slice->events;
	return events;
}

bool aggregate_fit(const struct aggregate *aggregate, struct span window)
{
	vector_for_each(metric, aggregate->store->config.metrics)
		if (metric_is_shown(metric) && !aggregate_layer(aggregate, metric))
			return false;
	return aggregate->steady_events == find_steady_events(&aggregate->store->timeline, window);
}

void aggregate_init(struct aggregate *aggregate, const struct store *store, const struct query *query,
                    struct span window)
{
	const event_vector *const events = store->config.events;
	const bool has_stacks = events_find_id(events, query->event)->stacks.mode != STACKS_NONE;

	*aggregate = (struct aggregate){
		.query = *query,
		.store = store,
		.context = query_key_context(query, store, query->is_by_name),
		.steady_events = find_steady_events(&store->timeline, window),
		.row_events = query_row_events(query, events),
		.event_count = events->count,
		.unused_half = query_unused_half(query),
		.needs_places = query_needed_keys(query) & KEYS_CODE,
		.needs_inclusive = has_stacks && query->keys & KEYS_CODE && query_wants_rows(query),
		.has_stacks = has_stacks,
	};
	for (size_t place = 0; place < events->count; place++)
		aggregate->places[events->items[place].id] = place;
	vector_push(&aggregate->layers, (struct layer){ 0 });
	vector_for_each(metric, store->config.metrics)
		if (metric_is_shown(metric) && !aggregate_layer(aggregate, metric))
			vector_push(&aggregate->layers,
			            (struct layer){ .events = metric_events(metric) & ~aggregate->steady_events });
	aggregate_entries_init(&aggregate->entries, &aggregate->context, &aggregate->query,
	                       aggregate->layers.count * events->count);
	map_init(&aggregate->traced, sizeof(uint64_t), sizeof(struct traced));
	map_init(&aggregate->unnamed, sizeof(uint64_t), sizeof(struct unnamed_code));
	map_init(&aggregate->lineless, sizeof(uint64_t), sizeof(struct unnamed_code));
}

void aggregate_deinit(struct aggregate *aggregate)
{
	aggregate_entries_deinit(&aggregate->entries);
	map_deinit(&aggregate->traced);
	map_deinit(&aggregate->unnamed);
	map_deinit(&aggregate->lineless);
	slice_stats_deinit(&aggregate->stats);
	vector_deinit(&aggregate->layers);
	key_context_deinit(&aggregate->context);
}

static void add_account(struct aggregate *aggregate, const struct slice *slice)
{
	const event_vector *const events = aggregate->store->config.events;
	const uint64_t length_ns = slice->to_ns - slice->from_ns;

	aggregate->from_ns = MIN(aggregate->from_ns, slice->from_ns);
	slice_stats_add(&aggregate->stats, &slice->stats);
	vector_for_each(event, events)
		aggregate->open_ns[event->id] += slice->events & EVENT_BIT(event->id) ? length_ns : 0;
	vector_for_each(layer, &aggregate->layers) {
		if (layer->events & ~slice->events)
			continue;
		layer->length_ns += length_ns;
		vector_for_each(event, events) {
			const struct reading reading = slice_stats_of(&slice->stats, event->id).reading;

			if (event->counts_only)
				layer->totals[aggregate->places[event->id]].count +=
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
	vector_for_each(layer, &aggregate->layers) {
		layer->length_ns = 0;
		vector_for_each(event, store->config.events)
			if (event->counts_only)
				layer->totals[aggregate->places[event->id]].count = 0;
	}
	vector_for_each(slice, &store->timeline.slices) {
		const uint64_t age = aggregate->trend_step - slice->from_ns / store->timeline.step_ns;

		if (slice_is_in(slice, window))
			add_account(aggregate, slice);
		if (slice->to_ns <= window.to_ns && age < TREND_POINTS)
			aggregate->trend_seconds[age] += (float)seconds_of(slice->to_ns - slice->from_ns);
	}
}

void aggregate_sweep(struct aggregate *aggregate, struct store *store)
{
	for (size_t i = aggregate->entries.all.count; i--;) {
		struct aggregate_entry *const entry = map_at(&aggregate->entries.all, i);

		if (entry_is_row(aggregate, entry) || entry->inclusive ||
		    entry->trend_step + TREND_POINTS > aggregate->trend_step)
			store_mark_cell(store, &entry->latest);
		else
			entries_remove(&aggregate->entries, entry);
	}
	entries_forget_frames(&aggregate->entries);
	map_for_each(struct traced, traced, &aggregate->traced)
		store_mark_cell(store, &traced->cell);
	map_for_each(struct unnamed_code, code, &aggregate->lineless)
		dso_mark(code->dso, code->offset);
	if (aggregate->in_zoom.dso)
		store_mark_cell(store, &aggregate->in_zoom);
}
