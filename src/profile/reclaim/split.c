#include "src/profile/reclaim/split.h"

#include "src/base/cpus.h"
#include "src/profile/aggregate/cache.h"
#include "src/profile/keys/sieve.h"

enum {
	CROWD = 8,
	SLICES_IN_VIEW = 8,
	RARE_IN_ROUND = 4,
	RARE_IN_SLICE = 16
};

bool slice_is_crowded(const struct slice *slice)
{
	uint64_t cpus = 0;

	for (size_t i = 0; i < slice->cells.count && __builtin_popcountll(cpus) < CROWD; i++)
		cpus |= UINT64_C(1) << slice->cells.items[i].key.cpu %
		                               61; /* a prime, as CPUs are often chosen in strides */
	return __builtin_popcountll(cpus) >= CROWD;
}

/* All that is split off for one thread, CPU, event and kind of wait. */
struct task_half {
	uint64_t id[2];
	struct task_label *folded; /* NULL if the cells are of the focus */
	struct cell cell;
};

static void begin_half(struct profile *profile, struct task_half *half, const struct cell_key *key, struct sieve *sieve)
{
	const struct dso_offset nowhere = dso_cache_pseudo(profile->dsos, PSEUDO_FOLDED);

	if (sieve->query->zoom.keys && sieve_in_zoom(sieve, KEYS_TASK, key, NULL))
		return;
	half->folded = task_labels_fold(&profile->task_labels, key->task, false);
	half->cell.key = (struct cell_key){
		.dso = nowhere.dso,
		.task = key->task,
		.stack = key->stack ? stacks_intern(&profile->stacks, NULL, 0, 0, STACK_FOLDED) : NULL,
		.detail = key->detail ? sample_attrs_fold(&profile->details, key->detail) : NO_SAMPLE_ATTR,
		.cpu = key->cpu,
		.event = key->event,
		.wait = key->wait,
		.role = CELL_OF_TASK
	};
}

void split_slice(struct profile *profile, struct slice *slice, uint64_t most_samples)
{
	const struct query query = { .zoom = { .keys = profile->focus_keys & KEYS_TASK, .id = profile->focus } };
	struct sieve sieve = { .profile = profile, .query = &query };
	struct map halves;
	bool added;

	map_init(&halves, offsetof(struct task_half, folded), sizeof(struct task_half));
	vector_for_each(cell, &slice->cells) {
		struct cell_key *const key = &cell->key;
		const uint64_t id[] = { (uintptr_t)key->task,
			                (uint64_t)key->cpu << 16 | (uint64_t)key->event << 8 | key->wait };

		if (key->role != CELL_WHOLE || cell_samples(cell) > most_samples || !cell->weight.samples)
			continue;

		struct task_half *const half = map_insert(&halves, id, &added);
		if (added)
			begin_half(profile, half, key, &sieve);
		if (!half->folded)
			continue;
		weight_add(&half->cell.weight, &cell->weight);
		key->task = half->folded;
		key->cpu = NO_CPU;
		key->role = CELL_OF_CODE;
	}
	map_for_each(const struct task_half, half, &halves) {
		if (half->folded)
			vector_push(&slice->cells, half->cell);
		slice->stats.was_split |= half->folded != NULL;
	}
	map_deinit(&halves);
	sieve_deinit(&sieve);
	slice_compact(slice);
	aggregate_cache_forget(profile->aggregate_cache, slice);
}

void split_large_slices(struct profile *profile, struct span window)
{
	const size_t most_cells = profile->config.memory_budget / SLICES_IN_VIEW / (2 * sizeof(struct cell));

	vector_for_each(slice, &profile->timeline.slices)
		if (slice_is_in(slice, window) && slice->cells.count > most_cells && !profile->config.unasked_keys &&
		    slice_is_crowded(slice))
			split_slice(profile, slice,
			            slice->to_ns <= profile->timeline.closed_ns ? RARE_IN_SLICE : RARE_IN_ROUND);
}

enum cell_role split_unused_half(const struct query *query)
{
	const bool is_of_tasks =
		query->zoom.keys & KEYS_TASK || !(query_needed_keys(query) & (KEYS_CODE | KEYS_SAMPLE_ATTR));

	return is_of_tasks ? CELL_OF_CODE : CELL_OF_TASK;
}
