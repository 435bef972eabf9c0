#include "src/profile/archive/restore.h"

#include "symbols/dso/labels.h"
#include "symbols/kinds/saved.h"

/* In a DSO without bounds, each function gets a made-up range of this size, and each location an offset in it. */
#define MADE_UP_SIZE UINT32_MAX

struct restorer {
	struct store *store;
	const struct archive *archive;
	struct dso **dsos;
	uint64_t *starts;             /* by the index of the archived function */
	struct dso_offset *locations; /* by the index of the archived location */
	struct stack **stacks;
	struct task_label **task_labels;
};

/* Returns the first of the ids from `wanted` on that is not in the set yet, and adds it. */
static uint64_t claim(struct map *taken, uint64_t wanted, uint64_t step)
{
	while (map_find(taken, &wanted))
		wanted += step;
	map_insert(taken, &wanted, NULL);
	return wanted;
}

/* Ids are made of starts. They follow from the names, so that a row keeps its id when another stretch is loaded. */
static void choose_starts(struct restorer *restorer)
{
	const struct archive *const archive = restorer->archive;
	struct map taken;

	map_init(&taken, sizeof(uint64_t), sizeof(uint64_t));
	for (size_t i = 0; i < archive->functions.count; i++) {
		const struct archived_function *const function = &archive->functions.items[i];
		const struct archived_dso *const dso = &archive->dsos.items[function->dso];

		restorer->starts[i] =
			dso->has_bounds
				? function->start
				: claim(&taken,
		                        ((hash_string(hash_string(0, dso->path), function->name) >> 34) + 1) << 32,
		                        UINT64_C(1) << 32);
	}
	map_deinit(&taken);
}

static int compare_starts(const void *a, const void *b)
{
	const struct symbol *const one = a, *const other = b;

	return one->start != other->start ? COMPARE(one->start, other->start) : COMPARE(one->name, other->name);
}

/* Fills a symbol table for each DSO. */
static void restore_symbols(const struct restorer *restorer, struct symtab *tables)
{
	const struct archive *const archive = restorer->archive;

	for (uint32_t i = 0; i < archive->functions.count; i++) {
		const struct archived_function *const function = &archive->functions.items[i];
		const bool has_size = archive->dsos.items[function->dso].has_bounds || !function->size;

		symtab_add(&tables[function->dso],
		           &(struct symbol_source){ .start = restorer->starts[i],
		                                    .size = has_size ? function->size : MADE_UP_SIZE,
		                                    .name = function->is_named ? function->name : NULL,
		                                    .module = function->file,
		                                    .is_verbatim = true });
	}
	for (size_t i = 0; i < archive->dsos.count; i++)
		symtab_finish(&tables[i]);
	for (uint32_t i = 0; i < archive->functions.count; i++) {
		const struct archived_function *const function = &archive->functions.items[i];
		AUTO_FREE char *aliases = function->aliases ? estrdup(function->aliases) : NULL;

		for_each_alias(alias, aliases)
			symtab_add_alias(&tables[function->dso], restorer->starts[i], alias);
	}
	for (size_t i = 0; i < archive->dsos.count; i++)
		vector_sort(&tables[i].aliases, compare_starts);
}

static void restore_dsos(struct restorer *restorer)
{
	const struct archive *const archive = restorer->archive;
	AUTO_FREE struct symtab *tables = ecalloc(archive->dsos.count + 1, sizeof(*tables));

	struct map ids;

	map_init(&ids, sizeof(uint64_t), sizeof(uint64_t));
	restore_symbols(restorer, tables);
	for (size_t i = 0; i < archive->dsos.count; i++) {
		const struct archived_dso *const dso = &archive->dsos.items[i];
		struct located_file file = { .build_id = dso->build_id, .stamp = dso->stamp };

		if (dso->has_bounds && dso->segment_count)
			vector_append(&tables[i].segments, archive->segments.items + dso->first_segment,
			              dso->segment_count);
		if (tables[i].symbols.count &&
		    tables[i].symbols.items[tables[i].symbols.count - 1].start == FOLDED_ADDRESS &&
		    !symtab_to_address(&tables[i], &(uint64_t){ FOLDED_ADDRESS }))
			vector_push(&tables[i].segments, (struct segment){ FOLDED_ADDRESS, 1, FOLDED_ADDRESS });
		restorer->dsos[i] =
			saved_dso_create(dso_cache_pool(restorer->store->dsos), claim(&ids, archived_dso_id(dso), 1),
		                         dso->kind, dso->path, &tables[i], dso->error, &file);
	}
	map_deinit(&ids);
}

static void restore_locations(struct restorer *restorer)
{
	const struct archive *const archive = restorer->archive;
	struct dso *const folded = dso_cache_pseudo(restorer->store->dsos, PSEUDO_FOLDED);

	for (size_t i = 0; i < archive->locations.count; i++) {
		const struct archived_location *const archived = &archive->locations.items[i];
		const uint32_t dso = archive->functions.items[archived->function].dso;
		const struct dso_offset location = { restorer->dsos[dso],
			                             archive->dsos.items[dso].has_bounds
			                                     ? archived->offset
			                                     : restorer->starts[archived->function] + i };

		restorer->locations[i] = location;
		if (archive->dsos.items[dso].kind == DSO_LABEL &&
		    strcmp(archive->dsos.items[dso].path, dso_name(folded)) == 0)
			restorer->locations[i] = (struct dso_offset){ folded, 0 };
		if (archived->srcline.file || archived->srcline.inlined)
			annotation_cache_restore_srcline(dso_cache_annotations(restorer->store->dsos), location.dso,
			                                 location.offset, &archived->srcline);
	}
}

static void restore_stacks(struct restorer *restorer)
{
	const struct archive *const archive = restorer->archive;
	struct stacks *const stacks = &restorer->store->stacks;
	uint32_t numbers[MAX_STACK_DEPTH];

	for (size_t i = 0; i < archive->stacks.count; i++) {
		const struct archived_stack *const stack = &archive->stacks.items[i];

		for (uint32_t depth = 0; depth < stack->depth; depth++) {
			const struct dso_offset *const location =
				&restorer->locations[archive->frames.items[stack->first + depth]];

			numbers[depth] = frames_intern(&stacks->frames, location->dso, location->offset);
		}
		restorer->stacks[i] = stacks_intern(stacks, numbers, stack->depth, stack->callee_depth, stack->end);
	}
}

/* The labels of all threads of a process share one text. */
struct restored_line {
	const char *text; /* interned */
	struct command_line *line;
};

static struct command_line *restore_command_line(struct process_infos *infos, struct map *lines, const char *text)
{
	struct restored_line *const restored = map_insert(lines, &text, NULL);

	if (!restored->line) {
		restored->line = process_infos_add_command_line(infos);
		process_infos_set_text(infos, restored->line, text);
	}
	return restored->line;
}

static void restore_task_labels(struct restorer *restorer)
{
	struct process_infos *const infos = &restorer->store->task_labels.processes;
	struct map lines;

	map_init(&lines, sizeof(const char *), sizeof(struct restored_line));
	for (size_t i = 0; i < restorer->archive->task_labels.count; i++) {
		const struct archived_task *const task = &restorer->archive->task_labels.items[i];
		struct task_names labels = task->labels;

		labels.cgroup = task->cgroup ? hash_string(0, task->cgroup) : 0;
		labels.lifetime = task->has_lifetime ? process_infos_add_lifetime(infos, task->lifetime) : NULL;
		labels.command_line =
			task->command_line ? restore_command_line(infos, &lines, task->command_line) : NULL;
		if (task->cgroup)
			cgroups_name(restorer->store->cgroups, labels.cgroup, task->cgroup);
		restorer->task_labels[i] = task_labels_add(&restorer->store->task_labels, &labels);
	}
	map_deinit(&lines);
}

static void restore_slices(struct restorer *restorer)
{
	const struct archive *const archive = restorer->archive;
	struct timeline *const timeline = &restorer->store->timeline;

	vector_for_each(archived, &archive->slices) {
		struct slice *const slice = timeline_restore_slice(
			timeline, (struct span){ archived->from_ns, archived->to_ns }, archived->events);

		slice_stats_add(&slice->stats, &archived->stats);
		vector_for_each(event, &slice->stats.events)
			event->total = 0;
	}
	vector_for_each(cell, &archive->cells) {
		struct slice *const slice = &timeline->slices.items[cell->slice];
		const struct cell_key key = {
			.dso = restorer->locations[cell->location].dso,
			.task = restorer->task_labels[cell->task],
			.stack = cell->stack == NO_STACK ? NULL : restorer->stacks[cell->stack],
			.offset = restorer->locations[cell->location].offset,
			.attr = sample_attrs_intern(&restorer->store->attrs, cell->attr),
			.cpu = cell->cpu,
			.event = cell->event,
			.is_wait = cell->attr.wait,
			.role = cell->role & 15U,
			.is_cpu_apart = cell->is_cpu_apart,
			.counts_for_dso = cell->counts_for_dso,
			.is_coarse = cell->is_coarse,
		};

		vector_push(&slice->cells, cell->role == CELL_OF_TIMING
		                                   ? (struct cell){ key, .durations = cell->durations }
		                                   : (struct cell){ key, .weight = cell->weight });
		if (cell_is_in_total(&slice->cells.items[slice->cells.count - 1]))
			slice_stats_at(&slice->stats, cell->event)->total += cell->weight.sum;
	}
}

void archive_restore(struct archive *archive, struct store *store)
{
	AUTO_FREE struct dso **dsos = ecalloc(archive->dsos.count + 1, sizeof(struct dso *));
	AUTO_FREE struct dso_offset *locations = ecalloc(archive->locations.count + 1, sizeof(*locations));
	AUTO_FREE struct stack **stacks = ecalloc(archive->stacks.count + 1, sizeof(struct stack *));
	AUTO_FREE struct task_label **task_labels =
		ecalloc(archive->task_labels.count + 1, sizeof(struct task_label *));
	AUTO_FREE uint64_t *starts = ecalloc(archive->functions.count + 1, sizeof(*starts));
	struct restorer restorer = { store, archive, dsos, starts, locations, stacks, task_labels };

	choose_starts(&restorer);
	restore_dsos(&restorer);
	restore_locations(&restorer);
	restore_stacks(&restorer);
	restore_task_labels(&restorer);
	restore_slices(&restorer);
	vector_deinit(&archive->functions);
	vector_deinit(&archive->locations);
	vector_deinit(&archive->frames);
	vector_deinit(&archive->stacks);
	vector_deinit(&archive->task_labels);
	vector_deinit(&archive->cells);
}
