#include "src/profile/groups.h"

#include "src/base/file.h"
#include "src/base/hash.h"
#include "src/profile/filter.h"

struct collection {
	const struct profile *profile;
	struct groups *groups;
	const struct query *query;
	const event_vector *events;
	uint64_t slice_events; /* that count in the slice at hand */
	id_vector sockets;     /* by CPU, as far as they have been looked up */
};

static uint64_t socket_of(struct collection *collection, uint32_t cpu)
{
	for (id_vector *const sockets = &collection->sockets; sockets->count <= cpu;) {
		const int64_t socket = file_read_number(
			NO_ID, "/sys/devices/system/cpu/cpu%zu/topology/physical_package_id", sockets->count);

		vector_push(sockets, (int32_t)socket);
	}
	return (uint64_t)collection->sockets.items[cpu];
}

const struct line_info *groups_line_of(const struct profile *profile, const struct cell_key *cell,
                                       const struct place *place)
{
	static const struct line_info none;

	return cell->is_coarse ? &none
	                       : inspector_line(images_inspector(profile->images), image_original(cell->image), place);
}

/* Code without lines has a row for each function. A function is one row, whether it is inlined or called. */
static uint64_t part_in_function(const struct profile *profile, enum row_key key, const struct cell_key *cell,
                                 const struct place *place)
{
	struct image *const image = image_original(cell->image);
	struct label_buffer buffer;

	if (key == KEY_ADDRESS) {
		const uint64_t start = symtab_function_offset(&image->table, place->offset);
		const uint64_t version = image->jit ? hash_word((uintptr_t)image, start) : 0;

		return version << 32 | (cell->is_coarse ? UINT32_MAX : (uint32_t)(place->offset - start));
	}

	const struct line_info *const info = groups_line_of(profile, cell, place);
	if (!info)
		return 0;
	if (key == KEY_LINE)
		return info->line_id ? info->line_id : place->symbol_id + 1;
	return info->inlined_id ? info->inlined_id : hash_string(0, image_symbol_label(image, place, &buffer));
}

static uint64_t part_of(struct collection *collection, enum row_key key, const struct cell *cell,
                        const struct place *place)
{
	const struct actor_labels *const actor = &cell->key.actor->labels;

	switch (key) {
	case KEY_SYMBOL:
		return place->symbol_id;
	case KEY_DSO:
		return place->dso_id;
	case KEY_THREAD:
		return actor->thread;
	case KEY_PROCESS:
		return actor->process;
	case KEY_COMM:
		return hash_string(0, actor->comm);
	case KEY_CPU:
		return cell->key.cpu;
	case KEY_SOCKET:
		return socket_of(collection, cell->key.cpu);
	case KEY_CGROUP:
		return actor->cgroup;
	default:
		return part_in_function(collection->profile, key, &cell->key, place);
	}
}

static struct row_id id_of(struct collection *collection, uint32_t keys, const struct cell *cell,
                           const struct place *place)
{
	struct row_id id = { 0 };

	for (; keys; keys &= keys - 1) {
		const enum row_key key = (enum row_key)__builtin_ctz(keys);

		id.parts[key] = part_of(collection, key, cell, place);
	}
	return id;
}

static bool is_in_zoom(struct collection *collection, const struct cell *cell, const struct place *place)
{
	const struct zoom *const zoom = &collection->query->zoom;

	if (zoom->kernel_only && !image_is_kernel(cell->key.image))
		return false;
	if (!zoom->keys)
		return true;

	const struct row_id id = id_of(collection, zoom->keys, cell, place);
	return memcmp(&id, &zoom->id, sizeof(id)) == 0;
}

static bool passes(const struct sample_filter *filter, const struct cell *cell, const struct place *place)
{
	struct image *const image = image_original(cell->key.image);
	struct label_buffer buffer;

	if (!filter)
		return true;
	if (image_is_kernel(image) ? filter->hide_kernel : filter->hide_user)
		return false;
	return names_allow(&filter->comms, cell->key.actor->labels.comm) &&
	       (!filter->dsos.count || names_allow(&filter->dsos, image_dso_label(image, place, &buffer)) ||
	        names_allow(&filter->dsos, image->path)) &&
	       (!filter->symbols.count || names_allow(&filter->symbols, image_symbol_label(image, place, &buffer)));
}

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

	struct image *const image = image_original(cell->key.image);
	const struct place place = image_find_place(image, cell->key.offset);

	if (!is_in_zoom(collection, cell, &place))
		return;
	if (in_window && is_sorting_event)
		weight_add(&groups->zoomed, &cell->weight);
	if (!passes(query->samples, cell, &place))
		return;

	const struct row_id id = id_of(collection, query->keys, cell, &place);
	struct group *const group = in_window ? map_insert(&groups->rows, &id, NULL) : map_find(&groups->rows, &id);

	if (!group)
		return;
	if (is_sorting_event && point >= 0)
		group->trend[point] += (float)cell->weight.sum;
	if (!in_window)
		return;
	add_to_layers(collection, group, cell);
	add_to_group(query, group, cell, &place);
	if (is_sorting_event && !place_is_named(&place))
		tally_add(&((struct unnamed_code *)map_insert(&groups->unnamed, &image, NULL))->tally, &cell->weight);

	const struct line_info *const info =
		is_sorting_event && query->keys & (BIT(KEY_LINE) | BIT(KEY_INLINE)) && !cell->key.is_coarse
			? groups_line_of(collection->profile, &cell->key, &place)
			: NULL;
	if (info && !info->site.file && place_is_named(&place))
		tally_add(&((struct unnamed_code *)map_insert(&groups->lineless, &image, NULL))->tally, &cell->weight);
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
	map_init(&groups->unnamed, sizeof(struct image *), sizeof(struct unnamed_code));
	map_init(&groups->lineless, sizeof(struct image *), sizeof(struct unnamed_code));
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
	struct collection collection = {
		.profile = profile, .groups = groups, .query = query, .events = profile->config.events
	};
	const uint64_t newest_step = minus_or_zero(to_ns, 1) / timeline->step_ns;
	uint64_t lengths_ns[TREND_POINTS] = { 0 };

	init_groups(groups, profile, from_ns, to_ns);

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
	vector_deinit(&collection.sockets);
}

void groups_deinit(struct groups *groups)
{
	map_deinit(&groups->rows);
	map_deinit(&groups->unnamed);
	map_deinit(&groups->lineless);
	account_deinit(&groups->account);
	vector_deinit(&groups->layers);
}
