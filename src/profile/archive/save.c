#include "src/profile/archive/save.h"

#include "src/base/cpus.h"
#include "src/profile/keys/task_keys.h"

/* From what the profile has to its place in the archive. */
struct known {
	uint64_t key[3];
	uint32_t place;
};

struct archiver {
	const struct store *store;
	struct archive *archive;
	struct map dsos, functions, places, stacks, task_labels;
	uint32_t *of_frames;        /* places plus one, by number */
	uint8_t events[MAX_EVENTS]; /* places, by id */
};

/* Returns whether it is new. Then it has the place `count`. */
static bool find(struct map *map, struct known wanted, size_t count, uint32_t *place)
{
	bool added;
	struct known *const known = map_insert(map, wanted.key, &added);

	known->place = added ? (uint32_t)count : known->place;
	*place = known->place;
	return added;
}

static const char *keep(struct archiver *archiver, const char *text)
{
	return strings_intern(&archiver->archive->strings, text);
}

static uint32_t add_dso(struct archiver *archiver, const struct dso *dso, const struct sym_location *sym)
{
	struct archive *const archive = archiver->archive;
	const bool has_bounds =
		(dso_kind(dso) == DSO_FILE || dso_kind(dso) == DSO_VDSO) && dso_symtab(dso)->segments.count;
	struct label_buffer buffer;
	uint32_t index;

	if (!find(&archiver->dsos, (struct known){ { sym->dso_id }, 0 }, archive->dsos.count, &index))
		return index;
	vector_push(&archive->dsos,
	            (struct archived_dso){
			    .path = keep(archiver,
	                                 dso_kind(dso) == DSO_FILE ? dso_path(dso) : dso_label(dso, sym, &buffer)),
			    .kind = dso_is_kernel(dso) ? DSO_KERNEL : dso_kind(dso),
			    .dso_error = dso_error(dso),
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

	if (!find(&archiver->functions, (struct known){ { sym->dso_id, sym->symbol ? sym->symbol_id : 0 }, 0 },
	          archive->functions.count, &index))
		return index;

	const uint32_t home = add_dso(archiver, dso, sym);
	AUTO_FREE char *aliases = dso_aliases(dso, sym);

	vector_push(&archive->functions,
	            (struct archived_function){
			    .dso = home,
			    .name = keep(archiver, dso_state(dso) == DSO_LOADED ? dso_symbol_label(dso, sym, &buffer)
	                                                                        : "[unknown]"),
			    .is_named = sym_is_named(sym),
			    .start = archive->dsos.items[home].has_bounds && sym->symbol ? sym->symbol->start : index,
			    .size = sym->symbol ? sym->symbol->size : 0,
			    .aliases = aliases ? keep(archiver, aliases) : NULL,
		    });
	return index;
}

/* Generated code has no offsets that would mean anything later. */
static uint32_t add_place(struct archiver *archiver, const struct cell_key *key)
{
	struct archive *const archive = archiver->archive;
	struct dso *const dso = dso_canonical(key->dso);
	const struct sym_location sym = dso_resolve(dso, key->offset);
	const uint32_t function = add_function(archiver, dso, &sym);
	const uint64_t offset = dso_is_generated(dso) ? 0 : key->offset;
	uint32_t index;

	if (!find(&archiver->places, (struct known){ { function, offset, key->is_coarse }, 0 }, archive->places.count,
	          &index))
		return index;

	const struct line_info *const info = store_line_of(archiver->store, key, &sym);
	const struct srcline srcline = info ? info->srcline : (struct srcline){ 0 };

	vector_push(&archive->places,
	            (struct archived_location){ function,
	                                        offset,
	                                        { keep(archiver, srcline.file), keep(archiver, srcline.inlined),
	                                          keep(archiver, srcline.chain), srcline.line } });
	return index;
}

static uint32_t add_stack(struct archiver *archiver, const struct stack *stack)
{
	struct archive *const archive = archiver->archive;
	uint32_t index = NO_STACK;

	if (!stack ||
	    !find(&archiver->stacks, (struct known){ { (uintptr_t)stack }, 0 }, archive->stacks.count, &index))
		return index;
	vector_push(&archive->stacks, (struct archived_stack){ (uint32_t)archive->frames.count, stack->depth,
	                                                       stack->below, stack_end_of(stack) });
	for (uint32_t depth = 0; depth < stack->depth; depth++) {
		const struct frame *const frame = &archiver->store->stacks.frames.all.items[stack->frames[depth]];
		uint32_t *const position = &archiver->of_frames[stack->frames[depth]];

		if (!*position)
			*position =
				add_place(archiver, &(struct cell_key){ .dso = frame->dso, .offset = frame->offset }) +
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
		                          .weight = cell->weight };

	find(&archiver->task_labels, (struct known){ { (uintptr_t)key->task }, 0 }, archiver->task_labels.count,
	     &archived.task);
	archived.attr = *sample_attr_at(&archiver->store->attrs, key->attr);
	archived.attr.name = keep(archiver, archived.attr.name);
	archived.attr.other = keep(archiver, archived.attr.other);
	archived.place = add_place(archiver, key);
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
	for (uint32_t place = 0; place < events->count; place++) {
		const uint32_t id = events->items[place].id;

		archived.events |= slice->events & EVENT_BIT(id) ? EVENT_BIT(place) : 0;
		archived.stats.losses.throttles[place] = slice->stats.losses.throttles[id];
		*slice_stats_at(&archived.stats, place) = slice_stats_of(&slice->stats, id);
	}
	vector_push(&archiver->archive->slices, archived);
	vector_for_each(cell, &slice->cells)
		if (slice->events & archiver->store->timeline.open_events & EVENT_BIT(cell->key.event))
			add_cell(archiver, cell);
}

/* The profile's are in the order in which they were made, and the cells have them as they were met. */
static void add_task_labels(struct archiver *archiver)
{
	struct archive *const archive = archiver->archive;
	AUTO_FREE uint32_t *places = ecalloc(archiver->task_labels.count + 1, sizeof(*places));

	vector_for_each(task, &archiver->store->task_labels.all) {
		const struct known *const known =
			map_find(&archiver->task_labels, &(struct known){ { (uintptr_t)*task }, 0 });
		const char *const path = cgroups_path(archiver->store->cgroups, (*task)->labels.cgroup);

		if (!known)
			continue;
		places[known->place] = (uint32_t)archive->task_labels.count;
		vector_push(&archive->task_labels,
		            (struct archived_task){ (*task)->labels, *path == '/' ? keep(archiver, path) : NULL });
	}
	vector_for_each(cell, &archive->cells)
		cell->task = places[cell->task];
}

/* pprof takes the first mapping for the program's. */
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
	archive->facts = (struct run_facts){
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
		                     .of_frames = ecalloc(store->stacks.frames.all.count + 1, sizeof(uint32_t)) };
	struct map *const maps[] = { &archiver.dsos, &archiver.functions, &archiver.places, &archiver.stacks,
		                     &archiver.task_labels };
	struct key_context context = { .store = store };
	id_vector *const sockets = &archiver.archive->facts.sockets;

	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		map_init(maps[i], offsetof(struct known, place), sizeof(struct known));
	add_events(&archiver, event, is_whole_run);
	add_program(&archiver);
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
	free(archiver.of_frames);
	return archiver.archive;
}
