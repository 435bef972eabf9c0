#include "src/profile/groups.h"

#include "src/profile/inclusive.h"
#include "src/profile/split.h"
#include "symbols/jit/jit.h"

/* Counts wrap around, so a cell is taken out by adding its negative. */
static struct weight negative_of(const struct weight *weight)
{
	return (struct weight){ 0 - weight->samples, 0 - weight->sum, -weight->squares };
}

/* Doubles add whole numbers exactly up to 2^53. Beyond that, taking much out may leave little but rounding errors. */
static void add_squares(struct groups *groups, double *squares, double more, uint64_t count)
{
	*squares = count ? *squares + more : 0;
	groups->is_spoilt |= count && more < -0x1p48 && *squares < -more * 0x1p-30;
}

static void tally_add(struct groups *groups, struct tally *tally, const struct weight *weight)
{
	tally->samples += weight->samples;
	tally->count += weight->sum;
	add_squares(groups, &tally->squares, weight->squares, tally->count);
}

/* Adds the cell to the layers that its slice is in: to a group's tallies or, if that is NULL, to the totals. */
static inline void add_to_layers(struct groups *groups, uint64_t events, struct group *group, const struct cell *cell)
{
	const size_t place = groups->places[cell->key.event];

	for (size_t i = 0; i < groups->layers.count; i++)
		if (!(groups->layers.items[i].events & ~events))
			tally_add(groups,
			          group ? &group->tallies[i * groups->event_count + place]
			                : &groups->layers.items[i].totals[place],
			          &cell->weight);
}

static struct group *label_by(const struct groups *groups, struct group *group, const struct cell_key *cell)
{
	if (!group->latest.dso || (groups->query.keys & KEYS_RENAMED && cell->actor != group->latest.actor &&
	                           cell->actor->age_order > group->latest.actor->age_order)) {
		group->latest = *cell;
		group->latest.stack = NULL;
		group->name = NULL;
		group->filter_number = 0;
	}
	return group;
}

struct group *groups_enter(struct groups *groups, uint64_t key, const struct cell_key *cell)
{
	return label_by(groups, map_insert(&groups->rows, &key, NULL), cell);
}

static void add_to_trend(struct group *group, uint64_t step, uint64_t count)
{
	for (uint64_t new = MAX(group->trend_step, minus_or_zero(step, TREND_POINTS)) + 1; new <= step; new ++)
		group->trend[new % TREND_POINTS] = 0;
	group->trend_step = MAX(group->trend_step, step);
	if (step + TREND_POINTS > group->trend_step)
		group->trend[step % TREND_POINTS] += (float)count;
}

void groups_cut_trend(struct groups *groups, struct steps kept, uint64_t newest)
{
	map_for_each(struct group, group, &groups->rows) {
		for (uint64_t age = 0; age < TREND_POINTS; age++)
			if (group->trend_step - age < kept.first || group->trend_step - age >= kept.end)
				group->trend[(group->trend_step - age) % TREND_POINTS] = 0;
		group->trend_step = MIN(group->trend_step, newest);
	}
}

/* The newest point, and the first of a run, may cover less time than the others. */
void group_trend(const struct groups *groups, const struct group *group, float trend[TREND_POINTS])
{
	for (uint64_t age = 0; age < TREND_POINTS; age++) {
		const uint64_t step = groups->trend_step - age;
		const float seconds = groups->trend_seconds[age];

		trend[TREND_POINTS - 1 - age] =
			seconds > 0 && step <= group->trend_step ? group->trend[step % TREND_POINTS] / seconds : 0;
	}
}

static void add_detail(const struct groups *groups, struct detail_sums *sums, const struct cell *cell)
{
	detail_sums_add(sums, &details_at(&groups->sieve.profile->details, cell->key.detail)->facts,
	                cell->weight.samples);
}

static void add_lacking(struct groups *groups, struct map *codes, uint64_t key, const struct cell *cell)
{
	struct unnamed_code *const code = map_insert(codes, &key, NULL);

	code->dso = dso_canonical(cell->key.dso);
	code->offset = cell->key.offset;
	tally_add(groups, &code->tally, &cell->weight);
	if (!code->tally.samples && !code->tally.count)
		map_remove(codes, &key);
}

static void add_traced(struct groups *groups, const struct cell *cell, const struct sym_location *sym)
{
	const bool has_inlined = groups->query.calls.with_inlined && !cell->key.is_coarse;
	const uint64_t parts[] = { (uintptr_t)cell->key.stack, sym->dso_id, sym->symbol_id,
		                   has_inlined ? hash_word((uintptr_t)cell->key.dso, cell->key.offset) : 0,
		                   cell->key.actor->comm_id };
	const uint64_t key = hash_bytes(0, parts, sizeof(parts));
	struct traced *const traced = map_insert(&groups->traced, &key, NULL);

	traced->cell = cell->key;
	traced->count += cell->weight.sum;
	if (!traced->count)
		map_remove(&groups->traced, &key);
}

/* All else that is kept of the event that shares are of. */
static void add_shared(struct groups *groups, const struct cell *cell, const struct sym_location *sym)
{
	const struct query *const query = &groups->query;

	if (cell->key.detail)
		add_detail(groups, &groups->details, cell);
	if (query->calls.shape)
		add_traced(groups, cell, sym);
	if (query->keys & KEYS_SYMBOL && !sym_is_named(sym))
		add_lacking(groups, &groups->unnamed, (uintptr_t)dso_canonical(cell->key.dso), cell);
	if (!(query->keys & (BIT(KEY_LINE) | BIT(KEY_INLINE))) || cell->key.is_coarse)
		return;

	const struct line_info *const info = sieve_line_of(groups->sieve.profile, &cell->key, sym);
	groups->sieve.has_guessed |= !info;
	if (info && !info->srcline.file && sym_is_named(sym))
		add_lacking(groups, &groups->lineless, sym->dso_id, cell);
}

static const struct dso *outermost_dso(const struct groups *groups, const struct cell_key *key)
{
	const struct stack *const stack = key->stack;

	return stack->depth ? groups->sieve.profile->stacks.frames.all.items[stack->frames[stack->depth - 1]].dso
	                    : key->dso;
}

/* Counts it towards the zoom. Returns whether the cell itself belongs in a row. */
static bool sift(struct groups *groups, const struct cell *cell, const struct sym_location *sym, enum counting how)
{
	const struct zoom *const zoom = &groups->query.zoom;
	const bool is_shared = how != COUNT_IN_TREND && cell->key.event == groups->query.event;

	if ((zoom->kernel_only && !dso_is_kernel(cell->key.dso)) ||
	    (zoom->keys &&
	     !sieve_in_zoom(&groups->sieve, zoom->is_of_frames ? ~KEYS_CODE : UINT32_MAX, &cell->key, sym)))
		return false;

	const bool is_in_zoom = !zoom->is_of_frames || sieve_in_zoom(&groups->sieve, KEYS_CODE, &cell->key, sym);
	if (zoom->keys && is_in_zoom && (how == COUNT_IN || (how == COUNT_IN_WINDOW && !groups->in_zoom.dso)))
		groups->in_zoom = cell->key;
	if (is_shared && is_in_zoom) {
		groups->zoomed.samples += cell->weight.samples;
		groups->zoomed.sum += cell->weight.sum;
		add_squares(groups, &groups->zoomed.squares, cell->weight.squares, groups->zoomed.sum);
		groups->stack_ends[stack_end_of(cell->key.stack)] += cell->weight.sum;
		if (stack_end_of(cell->key.stack) == STACK_NO_RULES &&
		    jit_is_java(outermost_dso(groups, &cell->key)->jit))
			groups->java_stack_ends += cell->weight.sum;
	}
	if (groups->query.samples && !sieve_passes_actor(&groups->sieve, &cell->key))
		return false;

	const bool is_in_row = is_in_zoom && sieve_passes_code(&groups->sieve, &cell->key, sym);
	if (is_shared && groups->needs_inclusive)
		inclusive_add(groups, cell, is_in_row ? sym : NULL);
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

static void add_to_rows(struct groups *groups, struct batch *batch)
{
	void *found[MAP_BATCH];

	map_insert_batch(&groups->rows, batch->keys, sizeof(*batch->keys), batch->count, found);
	for (size_t i = 0; i < batch->count; i++) {
		const struct cell *const cell = &batch->cells[i];
		struct group *const group = label_by(groups, found[i], &cell->key);
		const bool is_shared = cell->key.event == groups->query.event;

		if (is_shared && batch->step != NEVER)
			add_to_trend(group, batch->step, cell->weight.sum);
		if (batch->how == COUNT_IN_TREND)
			continue;
		add_to_layers(groups, batch->events, group, cell);
		if (is_shared && cell->key.detail && !group->details)
			group->details = ecalloc(1, sizeof(*group->details));
		if (is_shared && cell->key.detail)
			add_detail(groups, group->details, cell);
	}
	batch->count = 0;
}

/* Whose sample it was that the function called is not known, so a zoom to code leaves it out. */
static void add_caller(struct groups *groups, const struct cell *cell)
{
	const struct zoom *const zoom = &groups->query.zoom;
	const struct sym_location sym = dso_resolve_cached(cell->key.dso, cell->key.offset);

	if ((cell->key.counts_for_dso || groups->query.keys & KEYS_CODE & ~BIT(KEY_DSO)) && !zoom->kernel_only &&
	    (zoom->is_of_frames || !(zoom->keys & KEYS_CODE)) &&
	    sieve_in_zoom(&groups->sieve, UINT32_MAX, &cell->key, &sym) &&
	    sieve_passes_actor(&groups->sieve, &cell->key) && sieve_passes_code(&groups->sieve, &cell->key, &sym))
		inclusive_add(groups, cell, &sym);
}

/* The one after the batch's last. */
static void add_cell(struct groups *groups, struct batch *batch)
{
	const struct cell *const cell = &batch->cells[batch->count];
	struct sym_location sym = { 0 };

	if (cell->key.role == CELL_OF_CALLER) {
		if (groups->needs_inclusive && batch->how != COUNT_IN_TREND && cell->key.event == groups->query.event)
			add_caller(groups, cell);
		return;
	}
	if (batch->how != COUNT_IN_TREND)
		add_to_layers(groups, batch->events, NULL, cell);
	if (!(groups->row_events & EVENT_BIT(cell->key.event)))
		return;
	if (groups->needs_places)
		sym = dso_resolve_cached(cell->key.dso, cell->key.offset);
	if (!sift(groups, cell, &sym, batch->how))
		return;
	if (batch->how != COUNT_IN_TREND && cell->key.event == groups->query.event)
		add_shared(groups, cell, &sym);
	if (query_wants_rows(&groups->query))
		batch->keys[batch->count++] = sieve_key(&groups->sieve, groups->query.keys, &cell->key, &sym);
	if (batch->count == MAP_BATCH)
		add_to_rows(groups, batch);
}

void groups_count(struct groups *groups, const struct slice *slice, const struct cell *cells, size_t count,
                  enum counting how)
{
	const struct timeline *const timeline = &groups->sieve.profile->timeline;
	const uint64_t events = slice->events & timeline->open_events, step = slice->from_ns / timeline->step_ns;
	const uint64_t wanted = how == COUNT_IN_TREND ? events & EVENT_BIT(groups->query.event) : events;
	const bool is_in_trend = groups->query.wants_trend && (how == COUNT_IN || how == COUNT_IN_TREND) &&
	                         step + TREND_POINTS > groups->trend_step;
	struct batch batch;

	batch.events = events;
	batch.step = is_in_trend ? step : NEVER;
	batch.how = how;
	batch.count = 0;
	for (size_t i = 0; i < count && (is_in_trend || how != COUNT_IN_TREND); i++) {
		batch.cells[batch.count] = (struct cell){ cells[i].key, how == COUNT_OUT ? negative_of(&cells[i].weight)
			                                                                 : cells[i].weight };
		if (wanted & EVENT_BIT(cells[i].key.event) && cells[i].key.role != groups->unused_half)
			add_cell(groups, &batch);
	}
	add_to_rows(groups, &batch);
	groups->is_spoilt |= groups->sieve.has_guessed;
}

static const struct layer *find_layer(const struct groups *groups, uint64_t events)
{
	vector_for_each(layer, &groups->layers)
		if (layer->events == events)
			return layer;
	return NULL;
}

const struct layer *groups_layer(const struct groups *groups, const struct metric *metric)
{
	return find_layer(groups, metric_events(metric) & ~groups->steady_events);
}

static uint64_t find_steady_events(const struct timeline *timeline, struct span window)
{
	uint64_t events = UINT64_MAX;

	vector_for_each(slice, &timeline->slices)
		if (slice_is_in(slice, window))
			events &= slice->events;
	return events;
}

bool groups_fit(const struct groups *groups, struct span window)
{
	vector_for_each(metric, groups->sieve.profile->config.metrics)
		if (metric_is_shown(metric) && !groups_layer(groups, metric))
			return false;
	return groups->steady_events == find_steady_events(&groups->sieve.profile->timeline, window);
}

void groups_init(struct groups *groups, const struct profile *profile, const struct query *query, struct span window)
{
	const event_vector *const events = profile->config.events;
	const bool has_stacks = events_find_id(events, query->event)->stacks.mode != STACKS_NONE;

	*groups = (struct groups){
		.query = *query,
		.sieve = { .profile = profile, .query = &groups->query },
		.steady_events = find_steady_events(&profile->timeline, window),
		.row_events = query_row_events(query, events),
		.event_count = events->count,
		.unused_half = split_unused_half(query),
		.needs_places = query_needed_keys(query) & KEYS_CODE,
		.needs_inclusive = has_stacks && query->keys & KEYS_CODE && query_wants_rows(query),
		.has_stacks = has_stacks,
	};
	for (size_t place = 0; place < events->count; place++)
		groups->places[events->items[place].id] = place;
	vector_push(&groups->layers, (struct layer){ 0 });
	vector_for_each(metric, profile->config.metrics)
		if (metric_is_shown(metric) && !groups_layer(groups, metric))
			vector_push(&groups->layers,
			            (struct layer){ .events = metric_events(metric) & ~groups->steady_events });
	map_init(&groups->rows, sizeof(uint64_t),
	         sizeof(struct group) + groups->layers.count * events->count * sizeof(struct tally));
	map_init(&groups->traced, sizeof(uint64_t), sizeof(struct traced));
	map_init(&groups->unnamed, sizeof(uint64_t), sizeof(struct unnamed_code));
	map_init(&groups->lineless, sizeof(uint64_t), sizeof(struct unnamed_code));
}

void groups_deinit(struct groups *groups)
{
	map_for_each(struct group, group, &groups->rows)
		free(group->details);
	map_deinit(&groups->rows);
	map_deinit(&groups->traced);
	map_deinit(&groups->unnamed);
	map_deinit(&groups->lineless);
	account_deinit(&groups->account);
	vector_deinit(&groups->layers);
	vector_deinit(&groups->frames);
	sieve_deinit(&groups->sieve);
}

static void add_account(struct groups *groups, const struct slice *slice)
{
	const event_vector *const events = groups->sieve.profile->config.events;
	const uint64_t length_ns = slice->to_ns - slice->from_ns;

	groups->from_ns = MIN(groups->from_ns, slice->from_ns);
	account_add(&groups->account, &slice->account);
	vector_for_each(event, events)
		groups->open_ns[event->id] += slice->events & EVENT_BIT(event->id) ? length_ns : 0;
	vector_for_each(layer, &groups->layers) {
		if (layer->events & ~slice->events)
			continue;
		layer->length_ns += length_ns;
		vector_for_each(event, events) {
			const struct reading reading = account_of(&slice->account, event->id).reading;

			if (event->counts_only)
				layer->totals[groups->places[event->id]].count +=
					(uint64_t)((double)reading.count * reading_factor(&reading));
		}
	}
}

void groups_set_window(struct groups *groups, struct span window)
{
	const struct profile *const profile = groups->sieve.profile;

	groups->from_ns = groups->to_ns = window.to_ns;
	groups->trend_step = minus_or_zero(window.to_ns, 1) / profile->timeline.step_ns;
	account_deinit(&groups->account);
	groups->account = (struct account){ 0 };
	memset(groups->open_ns, 0, sizeof(groups->open_ns));
	memset(groups->trend_seconds, 0, sizeof(groups->trend_seconds));
	vector_for_each(layer, &groups->layers) {
		layer->length_ns = 0;
		vector_for_each(event, profile->config.events)
			if (event->counts_only)
				layer->totals[groups->places[event->id]].count = 0;
	}
	vector_for_each(slice, &profile->timeline.slices) {
		const uint64_t age = groups->trend_step - slice->from_ns / profile->timeline.step_ns;

		if (slice_is_in(slice, window))
			add_account(groups, slice);
		if (slice->to_ns <= window.to_ns && age < TREND_POINTS)
			groups->trend_seconds[age] += (float)seconds_of(slice->to_ns - slice->from_ns);
	}
}

static void mark(const struct groups *groups, struct cell_key *cell)
{
	cell_key_mark(cell);
	details_at(&groups->sieve.profile->details, cell->detail)->in_use = true;
}

void groups_sweep(struct groups *groups)
{
	for (size_t i = groups->rows.count; i--;) {
		struct group *const group = map_at(&groups->rows, i);

		if (group_is_row(groups, group) || group->inclusive ||
		    group->trend_step + TREND_POINTS > groups->trend_step) {
			mark(groups, &group->latest);
			continue;
		}
		free(group->details);
		map_remove(&groups->rows, &(uint64_t){ group->key });
	}
	groups->frames.count = 0; /* groups have moved, and frames are about to get new numbers */
	map_for_each(struct traced, traced, &groups->traced)
		mark(groups, &traced->cell);
	map_for_each(struct unnamed_code, code, &groups->lineless)
		code->dso->in_use = true;
	if (groups->in_zoom.dso)
		mark(groups, &groups->in_zoom);
}

struct row_id group_id(struct groups *groups, const struct group *group)
{
	return sieve_id(&groups->sieve, groups->query.keys, &group->latest);
}

enum code_kind groups_code_kind(const struct dso *dso)
{
	if (dso_is_kernel(dso))
		return CODE_KERNEL;
	if (dso->kind == DSO_JIT)
		return CODE_GENERATED;
	return dso->kind == DSO_FILE || dso->kind == DSO_VDSO ? CODE_USER : CODE_OTHER;
}
