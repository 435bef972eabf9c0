#include "src/profile/archive/merge_tables.h"

#include "src/base/hash.h"

struct known {
	uint64_t hash;
	uint32_t index;
};

/* The copy of one archive. Its arrays have the new index plus one for each old index, or 0 until that is needed. */
struct copy {
	struct merged_tables *tables;
	const struct archive *from;
	uint64_t run;
	uint32_t *dsos, *functions, *locations, *stacks, *tasks;
};

void merged_tables_init(struct merged_tables *tables, struct archive *archive)
{
	struct map *const maps[] = { &tables->dsos, &tables->functions, &tables->locations, &tables->stacks,
		                     &tables->tasks };

	tables->archive = archive;
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		map_init(maps[i], sizeof(uint64_t), sizeof(struct known));
}

void merged_tables_deinit(struct merged_tables *tables)
{
	map_deinit(&tables->dsos);
	map_deinit(&tables->functions);
	map_deinit(&tables->locations);
	map_deinit(&tables->stacks);
	map_deinit(&tables->tasks);
}

/* Returns the index that goes with the hash. A new hash gets the index `count`. */
static uint32_t index_of(struct map *map, uint64_t hash, size_t count)
{
	bool added;
	struct known *const known = map_insert(map, &hash, &added);

	known->index = added ? (uint32_t)count : known->index;
	return known->index;
}

static const char *intern(const struct copy *copy, const char *text)
{
	return strings_intern(&copy->tables->archive->strings, text);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	return hash_string(hash, text ? text : "");
}

static uint32_t copy_dso(struct copy *copy, uint32_t old)
{
	struct archive *const archive = copy->tables->archive;
	struct archived_dso dso = copy->from->dsos.items[old];

	if (copy->dsos[old])
		return copy->dsos[old] - 1;

	const uint32_t index = index_of(&copy->tables->dsos, archived_dso_id(&dso), archive->dsos.count);
	copy->dsos[old] = index + 1;
	if (index < archive->dsos.count)
		return index;
	if (dso.segment_count)
		vector_append(&archive->segments, copy->from->segments.items + dso.first_segment, dso.segment_count);
	dso.first_segment = (uint32_t)archive->segments.count - dso.segment_count;
	dso.path = intern(copy, dso.path);
	vector_push(&archive->dsos, dso);
	return index;
}

/* Only in a file's code do addresses mean the same in each archive. Other functions are known by their names. */
static uint64_t hash_function(const struct archived_function *function, const struct archived_dso *dso, uint32_t index)
{
	const uint64_t hash = hash_word(index, !function->size);

	if (!dso->has_bounds)
		return hash_text(hash_text(hash, function->name), function->file);
	if (dso->kind == DSO_INTERPRETED)
		return hash_text(hash_text(hash_word(hash, source_line_at(function->start)), function->name),
		                 function->file);
	return hash_word(hash, function->size ? function->start : 0);
}

static uint32_t copy_function(struct copy *copy, uint32_t old)
{
	struct archive *const archive = copy->tables->archive;
	struct archived_function function = copy->from->functions.items[old];
	const struct archived_dso *const dso = &copy->from->dsos.items[function.dso];

	if (copy->functions[old])
		return copy->functions[old] - 1;
	function.dso = copy_dso(copy, function.dso);

	const uint32_t index = index_of(&copy->tables->functions, hash_function(&function, dso, function.dso),
	                                archive->functions.count);
	copy->functions[old] = index + 1;
	if (!dso->has_bounds || !function.size)
		function.start = index;
	else if (dso->kind == DSO_INTERPRETED)
		function.start = source_offset(index, source_line_at(function.start));

	/* Debug information may have been installed in between. */
	const struct archived_function *const known =
		index < archive->functions.count ? &archive->functions.items[index] : NULL;
	if (known && known->size >= function.size && (known->is_named || !function.is_named))
		return index;
	function.name = intern(copy, function.name);
	function.aliases = intern(copy, function.aliases);
	function.file = intern(copy, function.file);
	vector_splice(&archive->functions, index, known != NULL, &function, 1);
	return index;
}

static uint32_t copy_location(struct copy *copy, uint32_t old)
{
	struct archive *const archive = copy->tables->archive;

	if (copy->locations[old])
		return copy->locations[old] - 1;

	struct archived_location location = copy->from->locations.items[old];
	const struct archived_function *const function = &copy->from->functions.items[location.function];
	const struct archived_dso *const dso = &copy->from->dsos.items[function->dso];
	const struct srcline line = location.srcline;

	location.function = copy_function(copy, location.function);
	if (!dso->has_bounds)
		location.offset = 0;
	else if (dso->kind == DSO_INTERPRETED)
		location.offset =
			function->size ? source_offset(location.function, source_line_at(location.offset)) : 0;

	const uint64_t hash = hash_word(hash_word(location.function, location.offset), line.line);
	const uint32_t index = index_of(&copy->tables->locations,
	                                dso->has_bounds ? hash : hash_text(hash_text(hash, line.file), line.chain),
	                                archive->locations.count);
	copy->locations[old] = index + 1;
	if (index == archive->locations.count) {
		location.srcline = (struct srcline){ intern(copy, line.file), intern(copy, line.inlined),
			                             intern(copy, line.chain), line.line };
		vector_push(&archive->locations, location);
	}
	return index;
}

static uint32_t copy_stack(struct copy *copy, uint32_t old)
{
	struct archive *const archive = copy->tables->archive;
	uint32_t frames[MAX_STACK_DEPTH];

	if (old == NO_STACK || copy->stacks[old])
		return old == NO_STACK ? NO_STACK : copy->stacks[old] - 1;

	struct archived_stack stack = copy->from->stacks.items[old];
	for (uint32_t depth = 0; depth < stack.depth; depth++)
		frames[depth] = copy_location(copy, copy->from->frames.items[stack.first + depth]);

	const uint32_t index =
		index_of(&copy->tables->stacks,
	                 hash_bytes(hash_word(stack.callee_depth, (uint64_t)stack.end << 32 | stack.depth), frames,
	                            stack.depth * sizeof(*frames)),
	                 archive->stacks.count);
	copy->stacks[old] = index + 1;
	if (index == archive->stacks.count) {
		stack.first = (uint32_t)archive->frames.count;
		vector_push(&archive->stacks, stack);
		vector_append(&archive->frames, frames, stack.depth);
	}
	return index;
}

/* A process that has not ended in one archive may end unseen, so it is known to have lived only until then. */
static struct lifetime shift_lifetime(const struct copy *copy, struct lifetime lifetime)
{
	const int64_t shift_ns = (int64_t)(copy->from->info.began_ns - copy->tables->archive->info.began_ns);

	lifetime.start_ns = lifetime_shift(lifetime.start_ns, shift_ns);
	lifetime.end_ns = lifetime_shift(MIN(lifetime.end_ns, (int64_t)archive_span(copy->from).to_ns), shift_ns);
	return lifetime;
}

static uint32_t copy_task(struct copy *copy, uint32_t old)
{
	struct archive *const archive = copy->tables->archive;
	struct archived_task task = copy->from->task_labels.items[old];
	struct task_names *const names = &task.labels;

	names->host = intern(copy, names->host ? names->host : copy->from->info.host);
	names->process = copy->run && names->process ? hash_word(copy->run, names->process) | 1 : names->process;
	names->thread = copy->run && names->thread ? hash_word(copy->run, names->thread) | 1 : names->thread;
	names->cgroup = 0;
	task.cgroup = intern(copy, task.cgroup);
	task.command_line = intern(copy, task.command_line);
	task.lifetime = shift_lifetime(copy, task.lifetime);

	const uint64_t hash =
		hash_bytes(hash_word((uintptr_t)task.cgroup, (uintptr_t)task.command_line), names, sizeof(*names));
	const uint32_t index = index_of(&copy->tables->tasks, hash, archive->task_labels.count);
	vector_splice(&archive->task_labels, index, index < archive->task_labels.count, &task, 1);
	return index;
}

static bool is_taken(const struct cell_mapping *mapping, const struct archived_cell *cell)
{
	return mapping->slices[cell->slice] != UINT32_MAX && mapping->events[cell->event] < MAX_EVENTS;
}

/* Tasks are copied in their own order, which says what name is the newest. */
static void copy_tasks(struct copy *copy, const struct cell_mapping *mapping)
{
	vector_for_each(cell, &copy->from->cells)
		copy->tasks[cell->task] |= is_taken(mapping, cell);
	for (uint32_t old = 0; old < copy->from->task_labels.count; old++)
		copy->tasks[old] = copy->tasks[old] ? copy_task(copy, old) + 1 : 0;
}

void merged_tables_add(struct merged_tables *tables, const struct archive *from, const struct cell_mapping *mapping)
{
	AUTO_FREE uint32_t *dsos = ecalloc(from->dsos.count, sizeof(uint32_t)),
			   *functions = ecalloc(from->functions.count, sizeof(uint32_t)),
			   *locations = ecalloc(from->locations.count, sizeof(uint32_t)),
			   *stacks = ecalloc(from->stacks.count, sizeof(uint32_t)),
			   *tasks = ecalloc(from->task_labels.count, sizeof(uint32_t));
	struct copy copy = { tables, from, mapping->run, dsos, functions, locations, stacks, tasks };

	copy_tasks(&copy, mapping);
	vector_for_each(old, &from->cells) {
		struct archived_cell cell = *old;

		if (!is_taken(mapping, old))
			continue;
		cell.slice = mapping->slices[old->slice];
		cell.event = mapping->events[old->event];
		cell.task = tasks[old->task] - 1;
		cell.location = copy_location(&copy, old->location);
		cell.stack = copy_stack(&copy, old->stack);
		for (size_t i = 0; i < TEXT_COUNT; i++)
			cell.attr.texts[i] = intern(&copy, old->attr.texts[i]);
		vector_push(&tables->archive->cells, cell);
	}
}
