#include "src/profile/store/slice.h"

struct event_stats *slice_stats_at(struct slice_stats *stats, uint32_t event)
{
	while (stats->events.count <= event)
		vector_push(&stats->events, (struct event_stats){ 0 });
	return &stats->events.items[event];
}

struct event_stats slice_stats_of(const struct slice_stats *stats, uint32_t event)
{
	return event < stats->events.count ? stats->events.items[event] : (struct event_stats){ 0 };
}

void slice_stats_add(struct slice_stats *sum, const struct slice_stats *more)
{
	for (uint32_t id = 0; id < more->events.count; id++) {
		struct event_stats *const event = slice_stats_at(sum, id);

		reading_add(&event->reading, &more->events.items[id].reading);
		event->samples += more->events.items[id].samples;
		event->sampled += more->events.items[id].sampled;
		event->total += more->events.items[id].total;
		event->unsampled += more->events.items[id].unsampled;
		event->bias += more->events.items[id].bias;
		event->open_ns += more->events.items[id].open_ns;
		event->sources += more->events.items[id].sources;
		event->is_filtered |= more->events.items[id].is_filtered;
	}
	losses_add(&sum->losses, &more->losses);
	trace_stats_add(&sum->trace, &more->trace);
	cpu_load_add(&sum->load, &more->load);
	sum->has_gap |= more->has_gap;
	sum->has_hotplug_gap |= more->has_hotplug_gap;
	sum->folded |= more->folded;
	sum->lacks_callers |= more->lacks_callers;
	sum->is_summary |= more->is_summary;
	sum->was_split |= more->was_split;
}

bool slice_compares(const struct slice *slice, uint64_t events)
{
	const uint32_t sources = events ? slice_stats_of(&slice->stats, (uint32_t)__builtin_ctzll(events)).sources : 0;

	for (uint64_t rest = events & (events - 1); rest; rest &= rest - 1)
		if (slice_stats_of(&slice->stats, (uint32_t)__builtin_ctzll(rest)).sources != sources)
			return false;
	return !(events & ~slice->events);
}

double slice_stats_lost_share(const struct slice_stats *stats)
{
	const double missing = (double)stats->losses.lost + (double)stats->losses.dropped;
	double all = missing;

	vector_for_each(event, &stats->events)
		all += (double)event->samples;
	return missing > 0 ? missing / all : 0;
}

void slice_stats_deinit(struct slice_stats *stats)
{
	vector_deinit(&stats->events);
	vector_deinit(&stats->load);
}

void slice_deinit(struct slice *slice)
{
	vector_deinit(&slice->cells);
	slice_stats_deinit(&slice->stats);
}

static inline bool add_if_same(struct cell *sum, const struct cell *cell)
{
	if (memcmp(&sum->key, &cell->key, sizeof(cell->key)) != 0 || cell_bucket(sum) != cell_bucket(cell))
		return false;
	if (cell->key.role == CELL_OF_TIMING)
		durations_add(&sum->durations, &cell->durations);
	else
		weight_add(&sum->weight, &cell->weight);
	return true;
}

/* Adds `cell` to the kept cell with the same key. If there is none, stores it as cells[kept] and returns true. */
static bool keep_cell(struct cell *cells, uint32_t kept, const struct cell *cell, uint32_t *index, uint32_t mask,
                      uint32_t hash)
{
	for (uint32_t slot = hash;; slot++) {
		const uint32_t found = index[slot & mask];

		if (!found) {
			index[slot & mask] = (hash & ~mask) | (kept + 1);
			cells[kept] = *cell;
			return true;
		}
		if (!((found ^ hash) & ~mask) && add_if_same(&cells[(found & mask) - 1], cell))
			return false;
	}
}

/* Works in place. Each slot of the hash table holds the top bits of a hash, and below them a cell's index plus one. */
void slice_compact(struct slice *slice)
{
	enum {
		AHEAD = 8
	};
	struct cell *const cells = slice->cells.items;
	const size_t count = slice->cells.count;
	const uint32_t mask = (uint32_t)(UINT32_MAX >> __builtin_clz((uint32_t)(count + count / 2) | 1));
	AUTO_FREE uint32_t *index = ecalloc((size_t)mask + 1, sizeof(*index));
	uint32_t kept = 0, hashes[AHEAD];

	for (size_t i = 0; i < count + AHEAD; i++) {
		const uint32_t hash = i >= AHEAD ? hashes[i % AHEAD] : 0;

		if (i < count) {
			cells[i].key.dso = dso_canonical(cells[i].key.dso);
			hashes[i % AHEAD] = (uint32_t)hash_slot(&cells[i].key, sizeof(struct cell_key)) +
			                    cell_bucket(&cells[i]) * UINT32_C(0x9e3779b9);
			__builtin_prefetch(&index[hashes[i % AHEAD] & mask]);
		}
		if (i >= AHEAD)
			kept += keep_cell(cells, kept, &cells[i - AHEAD], index, mask, hash);
	}
	slice->distinct = slice->cells.count = kept;
	if (slice->events) /* the slice is closed */
		vector_shrink(&slice->cells);
}
