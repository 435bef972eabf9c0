#include "src/profile/reclaim/summarize.h"

#include <math.h>

#include "src/base/cpus.h"
#include "src/base/hash.h"
#include "src/profile/archive/archive.h"
#include "src/profile/reclaim/fold_stacks.h"
#include "src/profile/reclaim/task_groups.h"

/* Cells are weighed by their share, so that events of any unit compare. This is the weight of the largest slice. */
#define WHOLE (UINT64_C(1) << 24)

/* The limits for "rare", from that for a stack. A function costs a cell for each of its stacks, so stacks go first. */
enum {
	RARE_CELL_FACTOR = 2,
	RARE_GROUP_DIVISOR = 32, /* for tasks and DSOs */
	RARE_FUNCTION_DIVISOR = 128
};

struct summarizer {
	struct store *store;
	double (*scales)[MAX_EVENTS]; /* by slice and event: the weight of one count */
	struct task_groups tasks;
	struct map sums;   /* struct sum, by function, by DSO and by attributes */
	struct map folded; /* struct folded_function */
};

struct sum {
	uint64_t key, weight;
};

struct folded_function {
	const struct dso *dso;
	uint64_t offset; /* UINT64_MAX if the DSO has none */
};

static size_t compact(struct store *store)
{
	size_t count = 0;

	vector_for_each(slice, &store->timeline.slices) {
		slice_compact(slice);
		count += slice->cells.count;
	}
	return count;
}

/* A short slice is there because it differs, so it weighs more than its length. */
static void choose_scales(struct summarizer *summarizer)
{
	const struct timeline *const timeline = &summarizer->store->timeline;

	summarizer->scales = ecalloc(timeline->slices.count, sizeof(*summarizer->scales));
	vector_for_each(event, summarizer->store->config.events) {
		double largest = 1;

		vector_for_each(slice, &timeline->slices)
			largest = fmax(largest, (double)slice_stats_of(&slice->stats, event->id).total);
		for (size_t i = 0; i < timeline->slices.count; i++) {
			const double total =
				fmax((double)slice_stats_of(&timeline->slices.items[i].stats, event->id).total, 1);

			summarizer->scales[i][event->id] = (double)WHOLE * cbrt(total / largest) / total;
		}
	}
}

static uint64_t weigh(const void *context, const struct slice *slice, const struct cell *cell)
{
	const struct summarizer *const summarizer = context;
	const double scale = summarizer->scales[slice - summarizer->store->timeline.slices.items][cell->key.event];

	return cell->key.role == CELL_OF_TIMING ? 0 : (uint64_t)fmin((double)cell->weight.sum * scale, (double)WHOLE);
}

static void set_cpus_apart(struct store *store, struct slice *slice)
{
	for (size_t i = 0, count = slice->cells.count; i < count; i++) {
		struct cell *const cell = &slice->cells.items[i];
		const struct cell repeated = {
			.key = { .dso = dso_cache_pseudo(store->dsos, PSEUDO_FOLDED),
			         .task = task_labels_fold(&store->task_labels, cell->key.task, true),
			         .stack = cell->key.stack ? stacks_intern(&store->stacks, NULL, 0, 0, STACK_FOLDED)
			                                  : NULL,
			         .cpu = cell->key.cpu,
			         .event = cell->key.event,
			         .role = CELL_OF_CPU },
			.weight = cell->weight
		};

		if (cell->key.cpu == NO_CPU || cell->key.role == CELL_OF_CPU)
			continue;
		cell->key.cpu = NO_CPU;
		if (cell->key.role != CELL_WHOLE && cell->key.role != CELL_OF_TASK)
			continue;
		cell->key.is_cpu_apart = true;
		vector_push(&slice->cells, repeated);
	}
}

static uint64_t *function_sum(struct summarizer *summarizer, const struct cell_key *cell)
{
	const struct sym_location sym = dso_resolve(cell->dso, cell->offset);
	const uint64_t key = hash_word(hash_word(sym.dso_id, sym.symbol_id), cell->role == CELL_OF_CALLER);

	return &((struct sum *)map_insert(&summarizer->sums, &key, NULL))->weight;
}

static uint64_t *dso_sum(struct summarizer *summarizer, const struct cell_key *cell)
{
	return &((struct sum *)map_insert(&summarizer->sums, &(uint64_t){ hash_word(0, dso_id(cell->dso)) }, NULL))
	                ->weight;
}

static uint64_t folded_offset(struct summarizer *summarizer, const struct dso *dso)
{
	bool added;
	struct folded_function *const folded = map_insert(&summarizer->folded, &dso, &added);

	if (!added)
		return folded->offset;
	folded->offset = UINT64_MAX;
	vector_for_each(symbol, &dso_symtab(dso)->symbols) {
		const char *const name = symtab_name(dso_symtab(dso), symbol);

		if (name && strcmp(name, FOLDED_FUNCTION) == 0)
			folded->offset = symbol->start;
	}
	return folded->offset;
}

static uint64_t *attr_sum(struct summarizer *summarizer, const struct cell_key *cell)
{
	return &((struct sum *)map_insert(&summarizer->sums, &(uint64_t){ cell->attr }, NULL))->weight;
}

static void add_up(struct summarizer *summarizer)
{
	map_deinit(&summarizer->sums);
	vector_for_each(slice, &summarizer->store->timeline.slices) {
		vector_for_each(cell, &slice->cells) {
			const uint64_t weight = weigh(summarizer, slice, cell);

			*function_sum(summarizer, &cell->key) += weight;
			*dso_sum(summarizer, &cell->key) += cell->key.role <= CELL_OF_CODE ? weight : 0;
			*attr_sum(summarizer, &cell->key) += cell->key.role <= CELL_OF_CODE ? weight : 0;
		}
	}
}

/* Returns false if the cell has no use any more. */
static bool reduce_cell(struct summarizer *summarizer, struct slice *slice, struct cell *cell, uint64_t least)
{
	struct store *const store = summarizer->store;
	struct cell_key *const key = &cell->key;
	struct dso *const folded = dso_cache_pseudo(store->dsos, PSEUDO_FOLDED);
	const uint64_t weight = weigh(summarizer, slice, cell);

	if (key->role == CELL_OF_CPU)
		return true;
	if (key->attr >= WAIT_KIND_COUNT && *attr_sum(summarizer, key) < least / RARE_GROUP_DIVISOR)
		key->attr = sample_attrs_fold(&store->attrs, key->attr);
	if (key->dso == folded)
		return key->role != CELL_OF_CALLER;
	if (*function_sum(summarizer, key) < (key->role == CELL_OF_CALLER ? least : least / RARE_FUNCTION_DIVISOR)) {
		slice->stats.lacks_callers |= key->stack || key->role == CELL_OF_CALLER;
		key->offset = *dso_sum(summarizer, key) < least / RARE_GROUP_DIVISOR
		                      ? UINT64_MAX
		                      : folded_offset(summarizer, key->dso);
		if (key->offset == UINT64_MAX) {
			key->dso = folded;
			key->offset = 0;
		}
		key->is_coarse = true;
		return key->role != CELL_OF_CALLER;
	}
	if (weight < least * RARE_CELL_FACTOR) {
		const struct sym_location sym = dso_resolve(key->dso, key->offset);

		key->offset = sym.symbol ? dso_function_offset(key->dso, key->offset) : 0;
		key->is_coarse = true;
	}
	return true;
}

static void reduce_code(struct summarizer *summarizer, uint64_t least)
{
	struct store *const store = summarizer->store;

	fold_stacks_prepare(store, least, 2, weigh, summarizer);
	vector_for_each(slice, &store->timeline.slices) {
		const bool was_folded = slice->stats.folded;

		fold_stacks(store, slice);
		slice->stats.folded = was_folded;
		slice_compact(slice);
	}
	add_up(summarizer);
	vector_for_each(slice, &store->timeline.slices) {
		size_t kept = 0;

		vector_for_each(cell, &slice->cells)
			if (reduce_cell(summarizer, slice, cell, least))
				slice->cells.items[kept++] = *cell;
		slice->cells.count = kept;
	}
}

void summarize(struct store *store, size_t max_cells)
{
	struct summarizer summarizer = { .store = store };

	if (compact(store) <= max_cells)
		return;
	vector_for_each(slice, &store->timeline.slices) {
		slice->stats.is_summary = true;
		set_cpus_apart(store, slice);
	}
	choose_scales(&summarizer);
	map_init(&summarizer.sums, sizeof(uint64_t), sizeof(struct sum));
	map_init(&summarizer.folded, sizeof(const struct dso *), sizeof(struct folded_function));
	task_groups_init(&summarizer.tasks, store);
	for (uint64_t least = WHOLE / max_cells + 2;
	     compact(store) > max_cells && least < WHOLE * 8 * RARE_FUNCTION_DIVISOR; least += least / 2) {
		task_groups_merge(&summarizer.tasks, least / RARE_GROUP_DIVISOR + 1, weigh, &summarizer);
		reduce_code(&summarizer, least);
	}
	task_groups_deinit(&summarizer.tasks);
	map_deinit(&summarizer.sums);
	map_deinit(&summarizer.folded);
	free(summarizer.scales);
}
