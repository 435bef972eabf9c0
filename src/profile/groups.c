#include "src/profile/groups.h"

#include "src/profile/inclusive.h"
#include "src/profile/sieve.h"

struct collection {
	const struct profile *profile;
	struct groups *groups;
	const struct query *query;
	const event_vector *events;
	uint64_t slice_events; /* that count in the slice at hand */
	struct sieve sieve;
};

static void tally_add(struct tally *tally, const struct weight *weight)
{
	tally->samples += weight->samples;
	tally->count += weight->sum;
	tally->squares += weight->squares;
}

/* Adds the cell to the layers that its slice is in: to a group's tallies or, if that is NULL, to the totals. */
static void add_to_layers(const struct collection *collection, struct group *group, const struct cell *cell)
{
	const struct groups *const groups = collection->groups;
	const size_t place = groups->places[cell->key.event];

	for (size_t i = 0; i < groups->layers.count; i++)
		if (!(groups->layers.items[i].events & ~collection->slice_events))
			tally_add(group ? &group->tallies[i * collection->events->count + place]
			                : &groups->layers.items[i].totals[place],
			          &cell->weight);
}

static void cast_vote(struct vote *vote, uint64_t id, const struct cell *cell, uint64_t weight)
{
	if (vote->cell && vote->id == id)
		*vote = (struct vote){ cell, id, vote->margin + weight };
	else if (vote->cell && vote->margin >= weight)
		vote->margin -= weight;
	else
		*vote = (struct vote){ cell, id, weight - vote->margin };
}

static void add_to_group(const struct query *query, struct group *group, const struct cell *cell,
                         const struct place *place)
{
	const uint64_t votes = cell->key.event == query->event ? cell->weight.sum : 0;

	if (!group->latest || cell->key.actor->age_order > group->latest->key.actor->age_order)
		group->latest = cell;
	if (query->wants_trend) {
		cast_vote(&group->thread, cell->key.actor->labels.thread, cell, votes);
		cast_vote(&group->dso, place->dso_id, cell, votes);
		cast_vote(&group->function, place->dso_id ^ place->symbol_id, cell, votes);
	}
}

/* Keeps those that stacks will be needed of. Returns whether the cell itself belongs in a row. */
static bool sift(struct collection *collection, const struct cell *cell, const struct place *place, bool is_shared)
{
	struct groups *const groups = collection->groups;
	const struct zoom *const zoom = &collection->query->zoom;

	if ((zoom->kernel_only && !image_is_kernel(cell->key.image)) ||
	    !sieve_in_zoom(&collection->sieve, zoom->is_of_frames ? ~KEYS_CODE : UINT32_MAX, cell, place))
		return false;

	const bool is_in_zoom = !zoom->is_of_frames || sieve_in_zoom(&collection->sieve, KEYS_CODE, cell, place);
	groups->in_zoom = groups->in_zoom || !is_in_zoom ? groups->in_zoom : cell;
	if (is_shared && is_in_zoom) {
		weight_add(&groups->zoomed, &cell->weight);
		groups->stack_ends[stack_end_of(cell->key.stack)] += cell->weight.sum;
	}
	if (!sieve_passes_actor(&collection->sieve, cell))
		return false;
	if (is_shared && (groups->has_stacks || collection->query->calls.shape))
		vector_push(&groups->traced, cell);
	return is_in_zoom && sieve_passes_code(&collection->sieve, cell, place);
}

static void add_detail(struct collection *collection, struct group *group, const struct cell *cell)
{
	const struct detail_facts *const facts = &details_at(&collection->profile->details, cell->key.detail)->facts;

	if (!group->details)
		group->details = ecalloc(1, sizeof(*group->details));
	detail_sums_add(group->details, facts, cell->weight.samples);
	detail_sums_add(&collection->groups->details, facts, cell->weight.samples);
}

static void add_lacking(struct map *codes, uint64_t key, const struct cell *cell)
{
	struct unnamed_code *const code = map_insert(codes, &key, NULL);

	code->image = image_original(cell->key.image);
	code->offset = cell->key.offset;
	tally_add(&code->tally, &cell->weight);
}

/* `point` is the slice's place in the trend, or -1. A slice before the window only adds to the trend. */
static void add_cell(struct collection *collection, const struct cell *cell, bool in_window, int32_t point)
{
	struct groups *const groups = collection->groups;
	const struct query *const query = collection->query;
	const bool is_sorting_event = cell->key.event == query->event;

	if ((!in_window && !is_sorting_event) || !(collection->slice_events & EVENT_BIT(cell->key.event)))
		return;
	if (in_window)
		add_to_layers(collection, NULL, cell);
	if (!(groups->row_events & EVENT_BIT(cell->key.event)))
		return;

	struct image *const image = image_original(cell->key.image);
	const struct place place = image_find_place(image, cell->key.offset);

	if (!sift(collection, cell, &place, in_window && is_sorting_event))
		return;

	const struct row_id id = sieve_id(&collection->sieve, query->keys, cell, &place);
	struct group *const group = in_window ? map_insert(&groups->rows, &id, NULL) : map_find(&groups->rows, &id);

	if (!group)
		return;
	if (is_sorting_event && point >= 0)
		group->trend[point] += (float)cell->weight.sum;
	if (!in_window)
		return;
	add_to_layers(collection, group, cell);
	add_to_group(query, group, cell, &place);
	if (is_sorting_event && cell->key.detail)
		add_detail(collection, group, cell);
	if (is_sorting_event && !place_is_named(&place))
		add_lacking(&groups->unnamed, (uintptr_t)image, cell);

	const struct line_info *const info =
		is_sorting_event && query->keys & (BIT(KEY_LINE) | BIT(KEY_INLINE)) && !cell->key.is_coarse
			? sieve_line_of(collection->profile, &cell->key, &place)
			: NULL;
	if (info && !info->site.file && place_is_named(&place))
		add_lacking(&groups->lineless, place.dso_id, cell);
}

/* Makes rates of the counts: the newest point, and the first of a run, may cover less time than the others. */
static void level_trend(struct groups *groups, const uint64_t lengths_ns[TREND_POINTS])
{
	for (size_t point = 0; point < TREND_POINTS; point++) {
		if (!lengths_ns[point])
			continue;
		map_for_each(struct group, group, &groups->rows)
			group->trend[point] /= (float)seconds_of(lengths_ns[point]);
	}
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

static void init_groups(struct groups *groups, const struct profile *profile, uint64_t from_ns, uint64_t to_ns)
{
	const event_vector *const events = profile->config.events;

	*groups = (struct groups){ .from_ns = to_ns, .to_ns = to_ns, .steady_events = UINT64_MAX };
	for (size_t place = 0; place < events->count; place++)
		groups->places[events->items[place].id] = place;
	vector_for_each(slice, &profile->timeline.slices)
		if (slice->to_ns > from_ns && slice->to_ns <= to_ns)
			groups->steady_events &= slice->events;
	vector_push(&groups->layers, (struct layer){ 0 });
	vector_for_each(metric, profile->config.metrics)
		if (metric_is_shown(metric) && !groups_layer(groups, metric))
			vector_push(&groups->layers,
			            (struct layer){ .events = metric_events(metric) & ~groups->steady_events });
	map_init(&groups->rows, sizeof(struct row_id),
	         sizeof(struct group) + groups->layers.count * events->count * sizeof(struct tally));
	map_init(&groups->unnamed, sizeof(uint64_t), sizeof(struct unnamed_code));
	map_init(&groups->lineless, sizeof(uint64_t), sizeof(struct unnamed_code));
}

static void add_account(const struct collection *collection, const struct slice *slice)
{
	struct groups *const groups = collection->groups;
	const uint64_t length_ns = slice->to_ns - slice->from_ns;

	groups->from_ns = slice->from_ns;
	account_add(&groups->account, &slice->account);
	vector_for_each(event, collection->events)
		groups->open_ns[event->id] += slice->events & EVENT_BIT(event->id) ? length_ns : 0;
	vector_for_each(layer, &groups->layers) {
		if (layer->events & ~slice->events)
			continue;
		layer->length_ns += length_ns;
		vector_for_each(event, collection->events) {
			const struct reading reading = account_of(&slice->account, event->id).reading;

			if (event->counts_only)
				layer->totals[groups->places[event->id]].count +=
					(uint64_t)((double)reading.count * reading_factor(&reading));
		}
	}
}

void groups_collect(struct groups *groups, const struct profile *profile, const struct query *query, uint64_t from_ns,
                    uint64_t to_ns)
{
	const struct timeline *const timeline = &profile->timeline;
	struct collection collection = { .profile = profile,
		                         .groups = groups,
		                         .query = query,
		                         .events = profile->config.events,
		                         .sieve = { .profile = profile, .query = query } };
	const uint64_t newest_step = minus_or_zero(to_ns, 1) / timeline->step_ns;
	uint64_t lengths_ns[TREND_POINTS] = { 0 };

	init_groups(groups, profile, from_ns, to_ns);
	groups->row_events = query_row_events(query, profile->config.events);
	groups->has_stacks = events_find_id(profile->config.events, query->event)->stacks.mode != STACKS_NONE;

	/* From the newest, so that every row exists before the slices that only add to trends. */
	for (size_t i = timeline->slices.count; i--;) {
		const struct slice *const slice = &timeline->slices.items[i];
		const uint64_t age = newest_step - slice->from_ns / timeline->step_ns;
		const int32_t point = query->wants_trend && age < TREND_POINTS ? TREND_POINTS - 1 - (int32_t)age : -1;
		const bool in_window = slice->to_ns > from_ns;

		if (slice->to_ns > to_ns || (!in_window && point < 0))
			continue;
		if (point >= 0)
			lengths_ns[point] += slice->to_ns - slice->from_ns;
		if (in_window)
			add_account(&collection, slice);
		collection.slice_events = slice->events & timeline->open_events;
		vector_for_each(cell, &slice->cells)
			add_cell(&collection, cell, in_window, point);
	}
	level_trend(groups, lengths_ns);
	sieve_deinit(&collection.sieve);
	if (groups->has_stacks && query->keys & KEYS_CODE && query_wants_rows(query))
		inclusive_add(groups, profile, query);
}

enum code_kind groups_code_kind(const struct image *image)
{
	if (image_is_kernel(image))
		return CODE_KERNEL;
	if (image->kind == IMAGE_JIT)
		return CODE_GENERATED;
	return image->kind == IMAGE_FILE || image->kind == IMAGE_VDSO ? CODE_USER : CODE_OTHER;
}

void groups_deinit(struct groups *groups)
{
	vector_for_each(cell, &groups->made)
		free(*cell);
	vector_deinit(&groups->made);
	vector_deinit(&groups->traced);
	map_for_each(struct group, group, &groups->rows)
		free(group->details);
	map_deinit(&groups->rows);
	map_deinit(&groups->unnamed);
	map_deinit(&groups->lineless);
	account_deinit(&groups->account);
	vector_deinit(&groups->layers);
}
