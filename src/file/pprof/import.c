#include "src/file/pprof/import.h"

#include "src/base/text.h"
#include "src/report/pprof/schema.h"

/* Longer strings are truncated, because a name is hashed for each line and each sample that uses it. */
#define MAX_NAME_BYTES (64 * KIB)

static char *copy_string(const ProtobufCBinaryData *bytes, size_t limit)
{
	return estrndup(bytes->len ? (const char *)bytes->data : "", MIN(bytes->len, limit));
}

static void intern_strings(struct import *import)
{
	const Pprof__Profile *const tables = import->file.tables;

	import->strings = ecalloc(tables->n_string_table, sizeof(*import->strings));
	for (size_t i = 0; i < tables->n_string_table; i++) {
		AUTO_FREE char *text = copy_string(&tables->string_table[i], MAX_NAME_BYTES);

		import->strings[i] = strings_intern(&import->archive->strings, text);
	}
}

/* Returns an upper bound of the number of values in a JSON text. Each value costs Jansson tens or hundreds of bytes. */
static size_t count_items(const char *json)
{
	size_t count = 0;

	for (; *json; json++)
		count += *json == ',' || *json == '[' || *json == '{';
	return count;
}

/*
 * Sets import->notes if the file has exactly one comment with ptop's notes, as a merged file has several, and if the
 * digest shows that no tool has renumbered the locations.
 */
static bool find_notes(struct import *import, struct error *error)
{
	const Pprof__Profile *const tables = import->file.tables;
	int64_t comment = 0;
	uint64_t digest = 0;
	size_t count = 0;

	for (size_t i = 0; i < tables->n_comment; i++)
		if (text_starts_with(import_string(import, tables->comment[i]), NOTES_PREFIX) && !count++)
			comment = tables->comment[i];
	if (count != 1)
		return true;

	AUTO_FREE char *text = copy_string(&tables->string_table[comment], SIZE_MAX);
	if (count_items(text) > MAX_PPROF_ITEMS)
		return FAIL(error, ERROR_SYSTEM, "it is too large: the limit is 16 million items in ptop's notes");
	import->notes = json_loads(text + strlen(NOTES_PREFIX), 0, NULL);

	const json_int_t version = json_integer_value(json_object_get(import->notes, "format"));
	if (version > SAVED_FORMAT_VERSION)
		return FAIL(error, ERROR_SYSTEM,
		            "it is in format %lld, and this ptop knows those up to %d. Open it with a later one",
		            (long long)version, SAVED_FORMAT_VERSION);
	import_check(import, version >= 1);
	for (size_t i = 0; i < tables->n_location; i++)
		digest = pprof_digest(digest, tables->location[i]);
	if (digest != (uint64_t)json_integer_value(json_object_get(import->notes, "digest"))) {
		json_decref(import->notes);
		import->notes = NULL;
	}
	return true;
}

bool import_init(struct import *import, int fd, struct archive *archive, struct error *error)
{
	*import = (struct import){ .archive = archive };
	if (!pprof_file_read(&import->file, fd, error))
		return false;
	intern_strings(import);
	return find_notes(import, error);
}

void import_deinit(struct import *import)
{
	pprof_file_deinit(&import->file);
	json_decref(import->notes);
	free(import->strings);
}
