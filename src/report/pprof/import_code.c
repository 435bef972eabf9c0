/* Reads a pprof file's mappings, functions and locations. */
#include <ctype.h>
#include <inttypes.h>

#include "src/base/hash.h"
#include "src/base/text.h"
#include "src/report/pprof/import.h"

enum {
	NUMBERS_OF_FUNCTION = 3
};

/* From an id of the file's, or a hash of what makes a function one, to a place. */
struct known {
	uint64_t key;
	size_t place;
};

struct code_import {
	struct import *import;
	struct map mappings, our_dsos, their_functions, our_functions;
};

static size_t place_of(struct code_import *code, const struct map *map, uint64_t id)
{
	const struct known *const known = map_find(map, &id);

	code->import->is_damaged |= !known;
	return known ? known->place : SIZE_MAX;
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

/* Another program's file may have a DSO once for each process. */
static void add_dso(struct code_import *code, uint64_t id, const char *path, const char *build_id)
{
	struct archive *const archive = code->import->archive;
	const uint64_t key = code->import->notes ? id : hash_string(hash_string(1, path), build_id);
	bool added;
	struct known *const same = map_insert(&code->our_dsos, &key, &added);

	if (added) {
		same->place = archive->dsos.count;
		vector_push(&archive->dsos, (struct archived_dso){ .path = *path ? path : "[unknown]",
		                                                   .kind = *path ? kind_of(path) : DSO_OTHER,
		                                                   .build_id = build_id_of(build_id) });
	}
	((struct known *)map_insert(&code->mappings, &id, NULL))->place = same->place;
}

static uint32_t add_function(struct code_import *code, struct archived_function function)
{
	struct archive *const archive = code->import->archive;
	const uint64_t key = hash_word(hash_word(function.dso, !function.size), function.size ? function.start : 0);
	bool added;
	struct known *const known = map_insert(&code->our_functions, &key, &added);

	if (added) {
		known->place = archive->functions.count;
		vector_push(&archive->functions, function);
	}
	return (uint32_t)known->place;
}

/* `line` is NULL for a location without one. */
static void add_place(struct code_import *code, uint32_t dso, uint64_t address, const Pprof__Line *line)
{
	struct import *const import = code->import;
	const size_t index = line ? place_of(code, &code->their_functions, line->function_id) : SIZE_MAX;
	const Pprof__Function *const theirs = index == SIZE_MAX ? NULL : import->file.tables->function[index];
	const char *const name = theirs ? import_string(import, theirs->name ? theirs->name : theirs->system_name) : "";
	const char *const file = theirs ? import_string(import, theirs->filename) : "";
	struct archived_function function = { dso,           *name ? name : "[unknown]",
		                              *name,         hash_string(0, name),
		                              *name != '\0', NULL };
	json_t *const bounds = json_object_get(import->notes, "functions");

	if (import->notes && theirs) {
		const size_t at = (size_t)(theirs->id - 1) * NUMBERS_OF_FUNCTION;

		import->is_damaged |= theirs->id - 1 >= json_array_size(bounds) / NUMBERS_OF_FUNCTION;
		function.start = (uint64_t)json_integer_value(json_array_get(bounds, at));
		function.size = (uint32_t)json_integer_value(json_array_get(bounds, at + 1));
		function.is_named = json_integer_value(json_array_get(bounds, at + 2));

		char id[24];
		snprintf(id, sizeof(id), "%" PRIu64, theirs->id);
		function.aliases = strings_intern(
			&import->archive->strings,
			json_string_value(json_object_get(json_object_get(import->notes, "aliases"), id)));
	}

	const bool has_line = *file && line && line->line > 0;
	vector_push(&import->archive->places,
	            (struct archived_location){
			    add_function(code, function),
			    address,
			    { .file = has_line ? file : NULL, .line = has_line ? (uint32_t)line->line : 0 } });
}

static void add_location(struct code_import *code, const Pprof__Location *location)
{
	struct import *const import = code->import;
	struct imported_location *const imported = map_insert(&import->locations, &location->id, NULL);

	if (!location->mapping_id && !map_find(&code->mappings, &location->mapping_id))
		add_dso(code, 0, "", "");

	const size_t dso = place_of(code, &code->mappings, location->mapping_id);
	if (dso == SIZE_MAX)
		return;
	imported->first = (uint32_t)import->archive->places.count;
	imported->count = (uint32_t)CLAMP(location->n_line, 1, (size_t)MAX_STACK_DEPTH);
	for (size_t i = 0; i < imported->count; i++)
		add_place(code, (uint32_t)dso, location->address, location->n_line ? location->line[i] : NULL);
}

static void add_inlined(struct import *import)
{
	struct strings *const strings = &import->archive->strings;
	const char *chain;
	json_t *ids;

	json_object_foreach(json_object_get(import->notes, "inlined"), chain, ids)
	{
		const char *const kept = strings_intern(strings, chain), *const last = strrchr(kept, '\n');

		for (size_t i = 0; i < json_array_size(ids); i++) {
			const uint64_t id = (uint64_t)json_integer_value(json_array_get(ids, i));
			const struct imported_location *const location = map_find(&import->locations, &id);

			if (!location || !location->count)
				continue;
			import->archive->places.items[location->first].srcline.chain = kept;
			import->archive->places.items[location->first].srcline.inlined = last ? last + 1 : kept;
		}
	}
}

void import_code(struct import *import)
{
	const Pprof__Profile *const tables = import->file.tables;
	struct code_import code = { .import = import };

	map_init(&code.mappings, sizeof(uint64_t), sizeof(struct known));
	map_init(&code.our_dsos, sizeof(uint64_t), sizeof(struct known));
	map_init(&code.their_functions, sizeof(uint64_t), sizeof(struct known));
	map_init(&code.our_functions, sizeof(uint64_t), sizeof(struct known));
	for (size_t i = 0; i < tables->n_mapping; i++)
		add_dso(&code, tables->mapping[i]->id, import_string(import, tables->mapping[i]->filename),
		        import_string(import, tables->mapping[i]->build_id));
	import->is_damaged |= import->notes && !pprof_notes_read_dsos(import->notes, import->archive);
	for (size_t i = 0; i < tables->n_function; i++)
		((struct known *)map_insert(&code.their_functions, &tables->function[i]->id, NULL))->place = i;
	if (!import->notes)
		add_location(&code, &(Pprof__Location)PPROF__LOCATION__INIT);
	for (size_t i = 0; i < tables->n_location && !import->is_damaged; i++)
		add_location(&code, tables->location[i]);
	add_inlined(import);
	map_deinit(&code.mappings);
	map_deinit(&code.our_dsos);
	map_deinit(&code.their_functions);
	map_deinit(&code.our_functions);
}
