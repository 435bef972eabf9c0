#include "src/profile/reclaim/split.h"

#include "src/base/cpus.h"
#include "src/profile/keys/key_context.h"

enum {
	CROWDED_CPUS = 8,    /* the number of CPUs that makes a slice crowded */
	SLICES_IN_VIEW = 8,  /* so many slices should fit the memory budget */
	RARE_WHILE_OPEN = 4, /* the most samples that a rare cell has */
	RARE_WHEN_CLOSED = 16
};

bool slice_is_crowded(const struct slice *slice)
{
	uint64_t cpus = 0;

	/* The modulus is a prime, as CPUs are often chosen in strides. */
	for (size_t i = 0; i < slice->cells.count && __builtin_popcountll(cpus) < CROWDED_CPUS; i++)
		cpus |= UINT64_C(1) << slice->cells.items[i].key.cpu % 61;
	return __builtin_popcountll(cpus) >= CROWDED_CPUS;
}

/* The task half of all split cells with one thread, CPU, event and folded attributes. */
struct task_half {
	uint64_t id[2];
	struct task_label *folded; /* the label that the code halves get; NULL for cells in the focus */
	struct cell cell;
};

static void init_task_half(struct store *store, struct task_half *half, const struct cell_key *key)
{
	half->folded = task_labels_fold(&store->task_labels, key->task, false);
	half->cell.key =
		(struct cell_key){ .dso = dso_cache_pseudo(store->dsos, PSEUDO_FOLDED),
		                   .task = key->task,
		                   .stack = key->stack ? stacks_intern(&store->stacks, NULL, 0, 0, STACK_FOLDED) : NULL,
		                   .attr = sample_attrs_fold(&store->attrs, key->attr),
		                   .cpu = key->cpu,
		                   .event = key->event,
		                   .is_wait = key->is_wait,
		                   .role = CELL_OF_TASK };
}

void split_slice(const struct reclaim *reclaim, struct slice *slice, uint64_t most_samples)
{
	struct store *const store = reclaim->store;
	struct key_context context = { .store = store };
	struct map halves;
	bool added;

	map_init(&halves, offsetof(struct task_half, folded), sizeof(struct task_half));
	vector_for_each(cell, &slice->cells) {
		struct cell_key *const key = &cell->key;

		if (key->role != CELL_WHOLE || cell_samples(cell) > most_samples || !cell->weight.samples)
			continue;

		const uint64_t attr = key->attr ? sample_attrs_fold(&store->attrs, key->attr) : 0;
		const uint64_t id[] = { (uintptr_t)key->task, attr << 32 | (uint64_t)key->cpu << 8 | key->event };
		struct task_half *const half = map_insert(&halves, id, &added);
		if (added && !(reclaim->focus.keys & KEYS_TASK &&
		               zoom_has_cell(&context, &reclaim->focus, KEYS_TASK, key, NULL)))
			init_task_half(store, half, key);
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
	key_context_deinit(&context);
	slice_compact(slice);
	aggregate_cache_forget(reclaim->aggregates, slice);
}

void split_large_slices(const struct reclaim *reclaim, struct span window)
{
	const struct store *const store = reclaim->store;
	const size_t most_cells = store->config.memory_budget / SLICES_IN_VIEW / (2 * sizeof(struct cell));

	vector_for_each(slice, &store->timeline.slices)
		if (slice_is_in(slice, window) && slice->cells.count > most_cells && !store->config.unasked_keys &&
		    slice_is_crowded(slice))
			split_slice(reclaim, slice,
			            slice->to_ns <= store->timeline.closed_ns ? RARE_WHEN_CLOSED : RARE_WHILE_OPEN);
}
