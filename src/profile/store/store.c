#include "src/profile/store/store.h"

/* Command lines may take one part in so many of the budget, so that a long build's do not push out its samples. */
enum {
	COMMAND_LINES_PART = 4
};

void store_init(struct store *store, const struct profile_config *config, struct dso_cache *dsos,
                struct workers *workers)
{
	*store = (struct store){ .config = *config,
		                 .dsos = dsos,
		                 .cgroups = cgroups_create(config->is_offline ? NULL : workers) };
	timeline_init(&store->timeline, config->grid.step_ns, events_mask(config->events));
	task_labels_init(&store->task_labels);
	stacks_init(&store->stacks);
	sample_attrs_init(&store->attrs);
}

void store_deinit(struct store *store)
{
	sample_attrs_deinit(&store->attrs);
	stacks_deinit(&store->stacks);
	task_labels_deinit(&store->task_labels);
	timeline_deinit(&store->timeline);
	cgroups_destroy(store->cgroups);
	dso_cache_destroy(store->dsos);
}

void store_set_grid(struct store *store, struct grid grid)
{
	if (grid.step_ns != store->config.grid.step_ns)
		timeline_coarsen(&store->timeline, grid.step_ns);
	store->config.grid = grid;
}

const struct line_info *store_line_of(const struct store *store, const struct cell_key *cell,
                                      const struct sym_location *sym)
{
	static const struct line_info none;

	return cell->is_coarse
	               ? &none
	               : annotation_cache_line(dso_cache_annotations(store->dsos), dso_canonical(cell->dso), sym);
}

/* A file may have any times. */
static int64_t run_time_of(const struct store *store, int64_t time_ns)
{
	int64_t run_ns;

	if (time_ns == UNKNOWN_TIME || time_ns == NOT_ENDED)
		return time_ns;
	return __builtin_sub_overflow(time_ns, store->config.grid.origin_ns, &run_ns) || run_ns > MAX_LIFETIME_NS ||
	                       run_ns < -MAX_LIFETIME_NS
	               ? UNKNOWN_TIME
	               : run_ns;
}

struct lifetime store_lifetime_of(const struct store *store, const struct task_label *task)
{
	const struct lifetime *const own = task->names.lifetime;

	return own ? (struct lifetime){ run_time_of(store, own->start_ns), run_time_of(store, own->end_ns), own->ppid,
		                        false }
	           : UNKNOWN_LIFETIME;
}

size_t store_bytes(const struct store *store)
{
	return timeline_bytes(&store->timeline) + 2 * store->task_labels.all.count * sizeof(struct task_label) +
	       process_infos_bytes(&store->task_labels.processes) + stacks_bytes(&store->stacks) + store->attrs.bytes +
	       dso_pool_bytes(dso_cache_pool(store->dsos));
}

void store_mark_cell(struct store *store, struct cell_key *cell)
{
	cell->dso = dso_mark(cell->dso, cell->offset);
	task_label_mark(cell->task);
	cell->attr = sample_attrs_mark(&store->attrs, cell->attr);
	if (cell->stack && !cell->stack->is_marked)
		stacks_mark(&store->stacks, cell->stack);
}

void store_sweep(struct store *store)
{
	vector_for_each(slice, &store->timeline.slices)
		vector_for_each(cell, &slice->cells)
			store_mark_cell(store, &cell->key);
	stacks_sweep(&store->stacks);
	sample_attrs_sweep(&store->attrs);
	task_labels_sweep(&store->task_labels, store->config.memory_budget / COMMAND_LINES_PART);
	dso_cache_sweep(store->dsos);
	vector_for_each(task, &store->task_labels.all)
		cgroups_use(store->cgroups, (*task)->names.cgroup);
	cgroups_sweep(store->cgroups);
}
