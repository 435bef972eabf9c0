#include "src/runtimes/node/scripts.h"

#include <ctype.h>

#include "src/base/text.h"
#include "src/runtimes/node/v8_string.h"

enum {
	MAX_SOURCE_UNITS = 64 << 20,
	MAX_LINES = 4 << 20,
	CHUNK_UNITS = 256 << 10
};

/* Each worker thread numbers its scripts anew, and an address is used again, so neither is enough alone. */
struct script_key {
	uint64_t object;
	uint32_t id, source_length;
};

struct known_script {
	struct script_key key;
	struct v8_script *script;
};

void scripts_init(struct v8_scripts *scripts)
{
	map_init(&scripts->known, sizeof(struct script_key), sizeof(struct known_script));
}

static void free_script(struct v8_script *script)
{
	free(script->file);
	vector_deinit(&script->lines);
	free(script);
}

void scripts_deinit(struct v8_scripts *scripts)
{
	map_for_each(struct known_script, known, &scripts->known)
		free_script(known->script);
	map_deinit(&scripts->known);
}

/* An ES module is named by its URL. */
static void url_to_path(char *name)
{
	static const char scheme[] = "file://";
	char *to = name;

	if (!text_starts_with(name, "file:///"))
		return;
	for (const char *from = name + strlen(scheme); *from && *from != '?' && *from != '#'; from++) {
		if (*from == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2])) {
			*to++ = (char)strtoul((const char[]){ from[1], from[2], '\0' }, NULL, 16);
			from += 2;
		} else {
			*to++ = *from;
		}
	}
	*to = '\0';
}

/*
 * V8 finds the ends of lines only when it needs them itself, so they are taken from the source. That is also right if
 * the file has changed since.
 */
static bool find_lines(struct v8_heap *heap, uint64_t source, uint32_t length, struct v8_script *script)
{
	enum {
		LINE_SEPARATOR = 0x2028,
		PARAGRAPH_SEPARATOR = 0x2029
	};
	utf16_vector units = { 0 };
	uint16_t previous = 0;
	bool is_read = true;

	vector_push(&script->lines, (struct line_start){ 0 });
	for (uint32_t start = 0; is_read && start < length; start += CHUNK_UNITS) {
		units.count = 0;
		is_read = string_read(heap, source, start, MIN(length - start, (uint32_t)CHUNK_UNITS), &units) &&
		          script->lines.count < MAX_LINES;
		for (uint32_t i = 0; is_read && i < units.count; previous = units.items[i++]) {
			const uint16_t unit = units.items[i];

			if (unit == '\n' && previous == '\r')
				script->lines.items[script->lines.count - 1].offset++;
			else if (unit == '\n' || unit == '\r' || unit == LINE_SEPARATOR || unit == PARAGRAPH_SEPARATOR)
				vector_push(&script->lines, (struct line_start){ start + i + 1 });
		}
	}
	vector_deinit(&units);
	return is_read;
}

/* If the collector has moved a string in the meantime, what was read of it cannot be trusted. */
static bool is_still_at(struct v8_heap *heap, uint64_t object, uint64_t offset, uint64_t string)
{
	uint64_t now;

	unwinder_forget_reads(heap->remote);
	return unwinder_read(heap->remote, object - 1 + offset, &now, sizeof(now)) && now == string;
}

static struct v8_script *read_script(struct v8_heap *heap, const struct script_key *key, uint64_t source)
{
	const uint64_t name = heap_word(heap, key->object, V8_SCRIPT_NAME);
	struct v8_script *const script = ecalloc(1, sizeof(*script));

	script->file = string_is(heap, name) ? string_text(heap, name) : estrdup("");
	script->line_offset = v8_smi(heap_word(heap, key->object, V8_SCRIPT_LINE_OFFSET));
	if (!key->source_length || key->source_length > MAX_SOURCE_UNITS ||
	    !find_lines(heap, source, key->source_length, script))
		vector_deinit(&script->lines);
	if (!script->file || heap_type(heap, name) == HEAP_NO_TYPE || heap_type(heap, source) == HEAP_NO_TYPE ||
	    !is_still_at(heap, key->object, V8_SCRIPT_SOURCE, source)) {
		free_script(script);
		return NULL;
	}
	url_to_path(script->file);
	vector_shrink(&script->lines);
	heap->cached_bytes += sizeof(*script) + strlen(script->file) + script->lines.count * sizeof(struct line_start);
	return script;
}

const struct v8_script *scripts_find(struct v8_scripts *scripts, struct v8_heap *heap, uint64_t object)
{
	const uint64_t source = heap_word(heap, object, V8_SCRIPT_SOURCE);
	const struct script_key key = { object, (uint32_t)v8_smi(heap_word(heap, object, V8_SCRIPT_ID)),
		                        string_is(heap, source) ? string_length(heap, source) : 0 };
	const struct known_script *const known = map_find(&scripts->known, &key);

	if (known)
		return known->script;

	struct v8_script *const script = heap_may_cache(heap) ? read_script(heap, &key, source) : NULL;
	if (script)
		((struct known_script *)map_insert(&scripts->known, &key, NULL))->script = script;
	return script;
}

uint32_t script_line(const struct v8_script *script, int32_t position)
{
	const int64_t index =
		position < 0 ? 0 : (int64_t)vector_upper_bound(&script->lines, offset, (uint32_t)position);

	return index ? (uint32_t)CLAMP(index + script->line_offset, 0, INT32_MAX) : 0;
}
