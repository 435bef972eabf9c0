#include "src/profile/archive/load.h"

/* Where there are no bounds, each function gets so many offsets, and each of its places the next. */
#define MADE_UP_SIZE UINT32_MAX

struct restorer {
	struct profile *profile;
	const struct archive *archive;
	struct dso **dsos;
	struct dso_offset *locations; /* by place */
	struct stack **stacks;
	struct task_label **task_labels;
};

static uint64_t start_of(const struct archive *archive, uint32_t index)
{
	const struct archived_function *const function = &archive->functions.items[index];

	return archive->dsos.items[function->dso].has_bounds ? function->start : (index + UINT64_C(1)) << 32;
}

static int compare_starts(const void *a, const void *b)
{
	const struct symbol *const one = a, *const other = b;

	return one->start != other->start ? COMPARE(one->start, other->start) : COMPARE(one->name, other->name);
}

static void restore_aliases(struct restorer *restorer)
{
	const struct archive *const archive = restorer->archive;

	for (uint32_t i = 0; i < archive->functions.count; i++) {
		const struct archived_function *const function = &archive->functions.items[i];
		AUTO_FREE char *lines = function->aliases ? estrdup(function->aliases) : NULL;

		for (char *rest = lines; rest;)
			symtab_add_alias(&restorer->dsos[function->dso]->table, start_of(archive, i),
			                 strsep(&rest, "\n"));
	}
	for (size_t i = 0; i < archive->dsos.count; i++)
		vector_sort(&restorer->dsos[i]->table.aliases, compare_starts);
}

static void restore_dsos(struct restorer *restorer)
{
	const struct archive *const archive = restorer->archive;

	for (size_t i = 0; i < archive->dsos.count; i++) {
		const struct archived_dso *const archived = &archive->dsos.items[i];
		struct dso *const dso = restorer->dsos[i] =
			dso_cache_add_saved(restorer->profile->dsos, archived->kind, archived->path);

		dso->dso_error = archived->dso_error;
		dso->file.build_id = archived->build_id;
		dso->file.stamp = archived->stamp;
		if (archived->has_bounds && archived->segment_count)
			vector_append(&dso->table.segments, archive->segments.items + archived->first_segment,
			              archived->segment_count);
	}
	for (uint32_t i = 0; i < archive->functions.count; i++) {
		const struct archived_function *const function = &archive->functions.items[i];

		symtab_add(&restorer->dsos[function->dso]->table,
		           &(struct symbol_source){
				   .start = start_of(archive, i),
				   .size = archive->dsos.items[function->dso].has_bounds || !function->size
		                                   ? function->size
		                                   : MADE_UP_SIZE,
				   .name = function->is_named ? function->name : NULL,
				   .is_verbatim = true,
			   });
	}
	for (size_t i = 0; i < archive->dsos.count; i++)
		symtab_finish(&restorer->dsos[i]->table);
	restore_aliases(restorer);
}

static void restore_places(struct restorer *restorer)
{
	const struct archive *const archive = restorer->archive;

	for (size_t i = 0; i < archive->places.count; i++) {
		const struct archived_location *const place = &archive->places.items[i];
		const uint32_t dso = archive->functions.items[place->function].dso;
		const struct dso_offset location = { restorer->dsos[dso],
			                             archive->dsos.items[dso].has_bounds
			                                     ? place->offset
			                                     : start_of(archive, place->function) + i };

		restorer->locations[i] = location;
		if (place->srcline.file || place->srcline.inlined)
			annotation_cache_restore_srcline(dso_cache_annotations(restorer->profile->dsos), location.dso,
			                                 location.offset, &place->srcline);
	}
}

static void restore_stacks(struct restorer *restorer)
{
	const struct archive *const archive = restorer->archive;
	struct stacks *const stacks = &restorer->profile->stacks;
	uint32_t numbers[MAX_STACK_DEPTH];

	for (size_t i = 0; i < archive->stacks.count; i++) {
		const struct archived_stack *const stack = &archive->stacks.items[i];

		for (uint32_t depth = 0; depth < stack->depth; depth++) {
			const struct dso_offset *const location =
				&restorer->locations[archive->frames.items[stack->first + depth]];

			numbers[depth] = frames_intern(&stacks->frames, location->dso, location->offset);
		}
		restorer->stacks[i] = stacks_intern(stacks, numbers, stack->depth, stack->below, stack->end);
	}
}

static void restore_task_labels(struct restorer *restorer)
{
	for (size_t i = 0; i < restorer->archive->task_labels.count; i++) {
		const struct archived_task *const task = &restorer->archive->task_labels.items[i];
		struct task_names labels = task->labels;

		labels.cgroup = task->cgroup ? hash_string(0, task->cgroup) : 0;
		if (task->cgroup)
			cgroups_name(restorer->profile->cgroups, labels.cgroup, task->cgroup);
		restorer->task_labels[i] = task_labels_add(&restorer->profile->task_labels, &labels);
	}
}

static void restore_slices(struct restorer *restorer)
{
	const struct archive *const archive = restorer->archive;
	struct timeline *const timeline = &restorer->profile->timeline;

	vector_for_each(archived, &archive->slices) {
		struct slice slice = { .from_ns = archived->from_ns,
			               .to_ns = archived->to_ns,
			               .events = archived->events };

		slice_stats_add(&slice.stats, &archived->stats);
		vector_for_each(event, &slice.stats.events)
			event->total = 0;
		vector_push(&timeline->slices, slice);
		timeline->closed_ns = slice.to_ns;
	}
	vector_for_each(cell, &archive->cells) {
		struct slice *const slice = &timeline->slices.items[cell->slice];
		const struct cell_key key = {
			.dso = restorer->locations[cell->place].dso,
			.task = restorer->task_labels[cell->task],
			.stack = cell->stack == NO_STACK ? NULL : restorer->stacks[cell->stack],
			.offset = restorer->locations[cell->place].offset,
			.detail = cell->detail.kind ? sample_attrs_intern(&restorer->profile->details, cell->detail,
			                                                  cell->names[0], cell->names[1])
			                            : NO_SAMPLE_ATTR,
			.cpu = cell->cpu,
			.event = cell->event,
			.wait = cell->wait & WAIT_BITS,
			.role = cell->role & 3U,
			.counts_for_dso = cell->counts_for_dso,
			.is_coarse = cell->is_coarse,
		};

		vector_push(&slice->cells, (struct cell){ key, cell->weight });
		if (cell_is_in_total(&slice->cells.items[slice->cells.count - 1]))
			slice_stats_at(&slice->stats, cell->event)->total += cell->weight.sum;
	}
}

static void restore(struct profile *profile, struct archive *archive)
{
	AUTO_FREE struct dso **dsos = ecalloc(archive->dsos.count + 1, sizeof(struct dso *));
	AUTO_FREE struct dso_offset *locations = ecalloc(archive->places.count + 1, sizeof(*locations));
	AUTO_FREE struct stack **stacks = ecalloc(archive->stacks.count + 1, sizeof(struct stack *));
	AUTO_FREE struct task_label **task_labels =
		ecalloc(archive->task_labels.count + 1, sizeof(struct task_label *));
	struct restorer restorer = { profile, archive, dsos, locations, stacks, task_labels };

	restore_dsos(&restorer);
	restore_places(&restorer);
	restore_stacks(&restorer);
	restore_task_labels(&restorer);
	restore_slices(&restorer);
	vector_deinit(&archive->functions);
	vector_deinit(&archive->places);
	vector_deinit(&archive->frames);
	vector_deinit(&archive->stacks);
	vector_deinit(&archive->task_labels);
	vector_deinit(&archive->cells);
}

struct loaded_profile *loaded_profile_create(struct archive *archive, const char *name, struct workers *workers,
                                             const struct search_paths *search)
{
	struct loaded_profile *const saved = ecalloc(1, sizeof(*saved));
	const struct profile_config config = {
		.filter = &saved->filter,
		.events = &archive->events,
		.metrics = &archive->metrics,
		.sockets = &archive->facts.sockets,
		.search = *search,
		.grid = { 0, archive->facts.step_ns },
		.samples_have_cgroup = true,
		.sees_kernel = archive->facts.sees_kernel,
		.clocks_count_idle = archive->facts.clocks_count_idle,
	};

	saved->archive = archive;
	saved->name = estrdup(name);
	saved->filter.kind = archive->facts.has_targets ? FILTER_TASKS : FILTER_NONE;
	profile_init(&saved->profile, &config, workers);
	restore(&saved->profile, archive);
	saved->profile.whole_run_ns = archive->facts.is_whole_run ? saved->profile.timeline.closed_ns : 0;
	return saved;
}

void loaded_profile_destroy(struct loaded_profile *saved)
{
	if (!saved)
		return;
	profile_deinit(&saved->profile);
	archive_destroy(saved->archive);
	free(saved->name);
	free(saved);
}
