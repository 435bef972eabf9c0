#include "src/file/pprof/import_code.h"

#include <ctype.h>
#include <inttypes.h>

#include "src/base/hash.h"
#include "src/base/text.h"
#include "src/file/pprof/notes_read.h"
#include "src/runtimes/registry.h"

enum {
	NUMBERS_PER_FUNCTION = 3
};

/* A map entry from a pprof id, or from a hash that identifies a DSO or function, to an index in a table. */
struct entry {
	uint64_t key;
	size_t index;
};

struct code_import {
	struct import *import;
	struct map *locations;
	struct map mappings, archived_dsos, pprof_functions, archived_functions;
};

/* For an unknown id, marks the file as damaged and returns SIZE_MAX. */
static size_t index_of(struct code_import *code, const struct map *map, uint64_t id)
{
	const struct entry *const entry = map_find(map, &id);

	return import_check(code->import, entry) ? entry->index : SIZE_MAX;
}

static struct build_id build_id_of(const char *hex)
{
	struct build_id id = { 0 };

	for (; id.size < MAX_BUILD_ID && isxdigit((unsigned char)hex[0]) && isxdigit((unsigned char)hex[1]); hex += 2)
		id.bytes[id.size++] = (uint8_t)strtoul((char[]){ hex[0], hex[1], '\0' }, NULL, 16);
	return *hex ? (struct build_id){ 0 } : id;
}

static enum dso_kind kind_of(const char *path)
{
	if (text_starts_with(path, "[kernel"))
		return DSO_KERNEL;
	return strcmp(path, "[jit]") == 0 ? DSO_JIT : *path == '[' ? DSO_OTHER : DSO_FILE;
}

/*
 * Another program's file may map a DSO once for each process. Mappings with the same path and build id become one DSO.
 */
static void add_dso(struct code_import *code, uint64_t id, const char *path, const char *build_id)
{
	struct archive *const archive = code->import->archive;
	const uint64_t key = code->import->notes ? id : hash_string(hash_string(1, path), build_id);
	bool added;
	struct entry *const same = map_insert(&code->archived_dsos, &key, &added);

	if (added) {
		same->index = archive->dsos.count;
		vector_push(&archive->dsos, (struct archived_dso){ .path = *path ? path : "[unknown]",
		                                                   .kind = *path ? kind_of(path) : DSO_OTHER,
		                                                   .build_id = build_id_of(build_id) });
	}
	((struct entry *)map_insert(&code->mappings, &id, NULL))->index = same->index;
}

static uint32_t add_function(struct code_import *code, struct archived_function function)
{
	struct archive *const archive = code->import->archive;
	const uint64_t key = hash_word(hash_word(function.dso, !function.size), function.size ? function.start : 0);
	bool added;
	struct entry *const entry = map_insert(&code->archived_functions, &key, &added);

	if (added) {
		entry->index = archive->functions.count;
		vector_push(&archive->functions, function);
	}
	return (uint32_t)entry->index;
}

static bool is_of_runtime(const struct archived_dso *dso)
{
	for (const struct runtime *runtime = runtime_table; runtime < runtime_table + RUNTIME_COUNT; runtime++)
		if (runtime->dso_name && strcmp(dso->path, runtime->dso_name) == 0)
			return true;
	return false;
}

/* Appends an archive location for one line of a pprof location. `line` is NULL if the pprof location has no lines. */
static void add_line(struct code_import *code, uint32_t dso, uint64_t address, const Pprof__Line *line)
{
	struct import *const import = code->import;
	const size_t index = line ? index_of(code, &code->pprof_functions, line->function_id) : SIZE_MAX;
	const Pprof__Function *const pprof_function = index == SIZE_MAX ? NULL : import->file.tables->function[index];
	const char *const name = pprof_function
	                                 ? import_string(import, pprof_function->name ? pprof_function->name
	                                                                              : pprof_function->system_name)
	                                 : "";
	const char *const file = pprof_function ? import_string(import, pprof_function->filename) : "";
	const struct archived_dso *const owner = &import->archive->dsos.items[dso];

	/* In a merged file, interpreted functions of one name are told apart by their files. */
	struct archived_function function = { .dso = dso,
		                              .name = *name ? name : "[unknown]",
		                              .is_named = *name,
		                              .start = hash_string(is_of_runtime(owner) ? hash_string(0, file) : 0,
		                                                   name),
		                              .size = *name != '\0',
		                              .file = owner->kind == DSO_INTERPRETED && *file ? file : NULL };
	json_t *const bounds = json_object_get(import->notes, "functions");

	if (import->notes && pprof_function) {
		const size_t at = (size_t)(pprof_function->id - 1) * NUMBERS_PER_FUNCTION;

		import_check(import, pprof_function->id - 1 < json_array_size(bounds) / NUMBERS_PER_FUNCTION);
		function.start = (uint64_t)json_integer_value(json_array_get(bounds, at));
		function.size = (uint32_t)json_integer_value(json_array_get(bounds, at + 1));
		function.is_named = json_integer_value(json_array_get(bounds, at + 2));

		char id[24];
		snprintf(id, sizeof(id), "%" PRIu64, pprof_function->id);
		function.aliases = strings_intern(
			&import->archive->strings,
			json_string_value(json_object_get(json_object_get(import->notes, "aliases"), id)));
	}

	const bool has_line = *file && line && line->line > 0;
	vector_push(&import->archive->locations,
	            (struct archived_location){
			    add_function(code, function),
			    address,
			    { .file = has_line ? file : NULL, .line = has_line ? (uint32_t)line->line : 0 } });
}

static void add_location(struct code_import *code, const Pprof__Location *location)
{
	struct import *const import = code->import;
	struct imported_location *const imported = map_insert(code->locations, &location->id, NULL);

	if (!location->mapping_id && !map_find(&code->mappings, &location->mapping_id))
		add_dso(code, 0, "", "");

	const size_t dso = index_of(code, &code->mappings, location->mapping_id);
	if (dso == SIZE_MAX)
		return;
	imported->first = (uint32_t)import->archive->locations.count;
	imported->count = (uint32_t)CLAMP(location->n_line, 1, (size_t)MAX_STACK_DEPTH);
	for (size_t i = 0; i < imported->count; i++)
		add_line(code, (uint32_t)dso, location->address, location->n_line ? location->line[i] : NULL);
}

/* Attaches the chains of inlined functions in the notes to their locations. */
static void add_inlined(struct import *import, const struct map *locations)
{
	struct strings *const strings = &import->archive->strings;
	const char *chain;
	json_t *ids;

	json_object_foreach(json_object_get(import->notes, "inlined"), chain, ids)
	{
		const char *const kept = strings_intern(strings, chain), *const last = strrchr(kept, '\n');

		for (size_t i = 0; i < json_array_size(ids); i++) {
			const uint64_t id = (uint64_t)json_integer_value(json_array_get(ids, i));
			const struct imported_location *const location = map_find(locations, &id);

			if (!location || !location->count)
				continue;
			import->archive->locations.items[location->first].srcline.chain = kept;
			import->archive->locations.items[location->first].srcline.inlined = last ? last + 1 : kept;
		}
	}
}

void import_code(struct import *import, struct map *locations)
{
	const Pprof__Profile *const tables = import->file.tables;
	struct code_import code = { .import = import, .locations = locations };

	map_init(&code.mappings, sizeof(uint64_t), sizeof(struct entry));
	map_init(&code.archived_dsos, sizeof(uint64_t), sizeof(struct entry));
	map_init(&code.pprof_functions, sizeof(uint64_t), sizeof(struct entry));
	map_init(&code.archived_functions, sizeof(uint64_t), sizeof(struct entry));
	for (size_t i = 0; i < tables->n_mapping; i++)
		add_dso(&code, tables->mapping[i]->id, import_string(import, tables->mapping[i]->filename),
		        import_string(import, tables->mapping[i]->build_id));
	import_check(import, !import->notes || pprof_notes_read_dsos(import->notes, import->archive));
	for (size_t i = 0; i < tables->n_function; i++)
		((struct entry *)map_insert(&code.pprof_functions, &tables->function[i]->id, NULL))->index = i;
	if (!import->notes)
		add_location(&code, &(Pprof__Location)PPROF__LOCATION__INIT);
	for (size_t i = 0; i < tables->n_location && !import->is_damaged; i++)
		add_location(&code, tables->location[i]);
	add_inlined(import, locations);
	map_deinit(&code.mappings);
	map_deinit(&code.archived_dsos);
	map_deinit(&code.pprof_functions);
	map_deinit(&code.archived_functions);
}
