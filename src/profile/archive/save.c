#include "src/profile/archive/save.h"

#include "src/base/cpus.h"
#include "src/profile/keys/key_context.h"
#include "src/profile/keys/task_keys.h"

/* Maps an object of the store to its index in a table of the archive. */
struct index_slot {
	uint64_t key[3];
	uint32_t index;
};

struct archiver {
	const struct store *store;
	struct archive *archive;
	struct map dsos, functions, locations, stacks, task_labels;
	uint32_t *frame_locations;  /* by frame number: the index of its location plus one, or 0 */
	uint8_t events[MAX_EVENTS]; /* by event id: the index in the archive */
};

/* Looks up the index for a key. A new key gets the index `count`. Returns whether the key is new. */
static bool assign_index(struct map *map, struct index_slot wanted, size_t count, uint32_t *index)
{
	bool added;
	struct index_slot *const slot = map_insert(map, wanted.key, &added);

	slot->index = added ? (uint32_t)count : slot->index;
	*index = slot->index;
	return added;
}

static const char *intern(struct archiver *archiver, const char *text)
{
	return strings_intern(&archiver->archive->strings, text);
}

static uint32_t add_dso(struct archiver *archiver, const struct dso *dso, const struct sym_location *sym)
{
	struct archive *const archive = archiver->archive;
	const bool has_bounds =
		((dso_kind(dso) == DSO_FILE || dso_kind(dso) == DSO_VDSO) && dso_symtab(dso)->segments.count) ||
		dso_is_interpreted(dso);
	struct label_buffer buffer;
	uint32_t index;

	if (!assign_index(&archiver->dsos, (struct index_slot){ { sym->dso_id }, 0 }, archive->dsos.count, &index))
		return index;
	vector_push(&archive->dsos,
	            (struct archived_dso){
			    .path = intern(archiver,
	                                   dso_kind(dso) == DSO_FILE ? dso_path(dso) : dso_label(dso, sym, &buffer)),
			    .kind = dso_is_kernel(dso) ? DSO_KERNEL : dso_kind(dso),
			    .error = dso_error(dso),
			    .build_id = dso_build_id(dso),
			    .stamp = dso_located(dso)->stamp,
			    .has_bounds = has_bounds,
			    .first_segment = (uint32_t)archive->segments.count,
			    .segment_count = (uint32_t)dso_symtab(dso)->segments.count,
		    });
	vector_append(&archive->segments, dso_symtab(dso)->segments.items, dso_symtab(dso)->segments.count);
	return index;
}

static uint32_t add_function(struct archiver *archiver, struct dso *dso, const struct sym_location *sym)
{
	struct archive *const archive = archiver->archive;
	struct label_buffer buffer;
	uint32_t index;

	if (!assign_index(&archiver->functions,
	                  (struct index_slot){ { sym->dso_id, sym->symbol ? sym->symbol_id : 0 }, 0 },
	                  archive->functions.count, &index))
		return index;

	const uint32_t dso_index = add_dso(archiver, dso, sym);
	AUTO_FREE char *aliases = dso_aliases(dso, sym);

	vector_push(
		&archive->functions,
		(struct archived_function){
			.dso = dso_index,
			.name = intern(archiver, dso_state(dso) == DSO_LOADED ? dso_symbol_label(dso, sym, &buffer)
	                                                                      : "[unknown]"),
			.is_named = sym_is_named(sym),
			.start = archive->dsos.items[dso_index].has_bounds && sym->symbol ? sym->symbol->start : index,
			.size = sym->symbol ? sym->symbol->size : 0,
			.aliases = aliases ? intern(archiver, aliases) : NULL,
			.file = intern(archiver, sym->file),
		});
	return index;
}

/*
 * Returns a location's offset in the archive. Those in generated code mean nothing later. Interpreted functions may
 * come from several DSOs, and in several lengths, so they are numbered anew.
 */
static uint64_t archived_offset(struct archive *archive, uint32_t index, const struct dso *dso,
                                const struct sym_location *sym, uint64_t offset)
{
	struct archived_function *const function = &archive->functions.items[index];

	if (!dso_is_interpreted(dso) || !sym->symbol)
		return dso_is_generated(dso) ? 0 : offset;
	function->start = source_offset(index, source_line_at(sym->symbol->start));
	function->size = MAX(function->size, sym->symbol->size);
	return source_offset(index, source_line_at(offset));
}

/* Returns the index of the cell's location. */
static uint32_t add_location(struct archiver *archiver, const struct cell_key *key)
{
	struct archive *const archive = archiver->archive;
	struct dso *const dso = dso_canonical(key->dso);
	const struct sym_location sym = dso_resolve(dso, key->offset);
	const uint32_t function = add_function(archiver, dso, &sym);
	const uint64_t offset = archived_offset(archive, function, dso, &sym, key->offset);
	uint32_t index;

	if (!assign_index(&archiver->locations, (struct index_slot){ { function, offset, key->is_coarse }, 0 },
	                  archive->locations.count, &index))
		return index;

	const struct line_info *const info = store_line_of(archiver->store, key, &sym);
	const struct srcline srcline = info ? info->srcline : (struct srcline){ 0 };

	vector_push(&archive->locations,
	            (struct archived_location){ function,
	                                        offset,
	                                        { intern(archiver, srcline.file), intern(archiver, srcline.inlined),
	                                          intern(archiver, srcline.chain), srcline.line } });
	return index;
}

static uint32_t add_stack(struct archiver *archiver, const struct stack *stack)
{
	struct archive *const archive = archiver->archive;
	uint32_t index = NO_STACK;

	if (!stack || !assign_index(&archiver->stacks, (struct index_slot){ { (uintptr_t)stack }, 0 },
	                            archive->stacks.count, &index))
		return index;
	vector_push(&archive->stacks, (struct archived_stack){ (uint32_t)archive->frames.count, stack->depth,
	                                                       stack->callee_depth, stack_end_of(stack) });
	for (uint32_t depth = 0; depth < stack->depth; depth++) {
		const struct frame *const frame = &archiver->store->stacks.frames.all.items[stack->frames[depth]];
		uint32_t *const position = &archiver->frame_locations[stack->frames[depth]];

		if (!*position)
			*position = add_location(archiver,
			                         &(struct cell_key){ .dso = frame->dso, .offset = frame->offset }) +
			            1;
		vector_push(&archive->frames, *position - 1);
	}
	return index;
}

static void add_cell(struct archiver *archiver, const struct cell *cell)
{
	const struct cell_key *const key = &cell->key;
	struct archived_cell archived = { .slice = (uint32_t)archiver->archive->slices.count - 1,
		                          .cpu = key->cpu,
		                          .event = archiver->events[key->event],
		                          .role = key->role,
		                          .is_coarse = key->is_coarse,
		                          .counts_for_dso = key->counts_for_dso,
		                          .is_cpu_apart = key->is_cpu_apart,
		                          .weight = cell->weight };

	assign_index(&archiver->task_labels, (struct index_slot){ { (uintptr_t)key->task }, 0 },
	             archiver->task_labels.count, &archived.task);
	archived.attr = *sample_attr_at(&archiver->store->attrs, key->attr);
	for (size_t i = 0; i < TEXT_COUNT; i++)
		archived.attr.texts[i] = key->attr >= WAIT_KIND_COUNT && *archived.attr.texts[i]
		                                 ? intern(archiver, archived.attr.texts[i])
		                                 : NULL;
	if (key->role == CELL_OF_TIMING)
		archived.durations = cell->durations;
	archived.location = add_location(archiver, key);
	archived.stack = add_stack(archiver, key->stack);
	vector_push(&archiver->archive->cells, archived);
}

static void add_slice(struct archiver *archiver, const struct slice *slice)
{
	const event_vector *const events = archiver->store->config.events;
	struct archived_slice archived = { slice->from_ns, slice->to_ns, 0, slice->stats };

	archived.stats.events = (__typeof__(archived.stats.events)){ 0 };
	archived.stats.load = (cpu_load_vector){ 0 };
	memset(archived.stats.losses.throttles, 0, sizeof(archived.stats.losses.throttles));
	cpu_load_add(&archived.stats.load, &slice->stats.load);
	for (uint32_t index = 0; index < events->count; index++) {
		const uint32_t id = events->items[index].id;

		archived.events |= slice->events & EVENT_BIT(id) ? EVENT_BIT(index) : 0;
		archived.stats.losses.throttles[index] = slice->stats.losses.throttles[id];
		*slice_stats_at(&archived.stats, index) = slice_stats_of(&slice->stats, id);
	}
	vector_push(&archiver->archive->slices, archived);
	vector_for_each(cell, &slice->cells)
		if (slice->events & archiver->store->timeline.open_events & EVENT_BIT(cell->key.event))
			add_cell(archiver, cell);
}

/*
 * Adds the task labels that cells use, in order of creation. The cells have numbered them in order of first use, so
 * they are renumbered.
 */
static void add_task_labels(struct archiver *archiver)
{
	struct archive *const archive = archiver->archive;
	AUTO_FREE uint32_t *indexes = ecalloc(archiver->task_labels.count + 1, sizeof(*indexes));

	vector_for_each(task, &archiver->store->task_labels.all) {
		const struct index_slot *const slot =
			map_find(&archiver->task_labels, &(struct index_slot){ { (uintptr_t)*task }, 0 });
		const char *const path = cgroups_path(archiver->store->cgroups, (*task)->names.cgroup);

		if (!slot)
			continue;
		indexes[slot->index] = (uint32_t)archive->task_labels.count;

		struct archived_task archived = { .labels = (*task)->names,
			                          .cgroup = *path == '/' ? intern(archiver, path) : NULL,
			                          .command_line = intern(
							  archiver, command_line_text((*task)->names.command_line)),
			                          .has_lifetime = true,
			                          .lifetime = store_lifetime_of(archiver->store, *task) };
		archived.labels.host = intern(archiver, archived.labels.host);
		archived.labels.lifetime = NULL;
		archived.labels.command_line = NULL;
		vector_push(&archive->task_labels, archived);
	}
	vector_for_each(cell, &archive->cells)
		cell->task = indexes[cell->task];
}

/* Adds the main executable before any other DSO, as pprof takes the first mapping to be the program. */
static void add_program(struct archiver *archiver)
{
	const struct store *const store = archiver->store;

	vector_for_each(slice, &store->timeline.slices) {
		vector_for_each(cell, &slice->cells) {
			const struct stack *const stack = cell->key.stack;
			struct dso *const dso = dso_canonical(
				stack && stack->depth
					? store->stacks.frames.all.items[stack->frames[stack->depth - 1]].dso
					: cell->key.dso);

			if (dso_kind(dso) == DSO_FILE && !strstr(dso_name(dso), ".so")) {
				add_dso(archiver, dso, &(struct sym_location){ .dso_id = dso_id(dso) });
				return;
			}
		}
	}
}

static void add_events(struct archiver *archiver, uint32_t sort_event, bool is_whole_run)
{
	const struct profile_config *const config = &archiver->store->config;
	struct archive *const archive = archiver->archive;

	vector_for_each(event, config->events) {
		archiver->events[event->id] = (uint8_t)archive->events.count;
		vector_push(&archive->events, *event);
		archive->events.items[archive->events.count - 1].id = archiver->events[event->id];
	}
	vector_for_each(metric, config->metrics)
		if (metric->is_bound)
			vector_push(&archive->metrics, *metric);
	archive->info = (struct run_info){
		.step_ns = archiver->store->timeline.step_ns,
		.event = sort_event,
		.clocks_count_idle = config->counters.clocks_count_idle,
		.sees_kernel = config->sees_kernel,
		.is_whole_run = is_whole_run,
		.has_targets = config->filter->kind != FILTER_NONE,
	};
}

struct archive *archive_create(const struct store *store, struct span window, uint32_t event, bool is_whole_run)
{
	struct archiver archiver = { .store = store,
		                     .archive = ecalloc(1, sizeof(struct archive)),
		                     .frame_locations = ecalloc(store->stacks.frames.all.count + 1, sizeof(uint32_t)) };
	struct map *const maps[] = { &archiver.dsos, &archiver.functions, &archiver.locations, &archiver.stacks,
		                     &archiver.task_labels };
	struct key_context context = { .store = store };
	id_vector *const sockets = &archiver.archive->info.sockets;

	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		map_init(maps[i], offsetof(struct index_slot, index), sizeof(struct index_slot));
	add_events(&archiver, event, is_whole_run);
	add_program(&archiver);
	vector_for_each(slice, &store->timeline.slices)
		vector_for_each(cell, &slice->cells)
			if (slice_is_in(slice, window) && cell_is_in_total(cell))
				annotation_cache_note_samples(dso_cache_annotations(store->dsos),
				                              dso_canonical(cell->key.dso), cell->key.offset,
				                              cell->weight.samples);
	vector_for_each(slice, &store->timeline.slices)
		if (slice_is_in(slice, window))
			add_slice(&archiver, slice);
	add_task_labels(&archiver);
	vector_for_each(cell, &archiver.archive->cells)
		while (sockets->count <= cell->cpu && cell->cpu != NO_CPU) {
			const int32_t socket = socket_of_cpu(&context, (uint32_t)sockets->count);

			vector_push(sockets, socket);
		}
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		map_deinit(maps[i]);
	key_context_deinit(&context);
	free(archiver.frame_locations);
	return archiver.archive;
}
