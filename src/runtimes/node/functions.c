#include "src/runtimes/node/functions.h"

#include "src/base/hash.h"
#include "src/runtimes/node/v8_string.h"

struct known_shared {
	uint64_t shared;
	uint64_t fingerprint, batch;
	const struct v8_function *function;
};

struct known_bytecode {
	uint64_t bytecode;
	uint64_t shared, table, batch;
	const struct v8_function *function;
	uint32_t length;
	position_vector positions;
};

/* What a function's ScopeInfo says. The names are objects that may be no strings. */
struct scope {
	uint64_t name, inferred_name, start, end;
};

void functions_init(struct v8_functions *functions)
{
	*functions = (struct v8_functions){ 0 };
	scripts_init(&functions->scripts);
	map_init(&functions->by_shared, sizeof(uint64_t), sizeof(struct known_shared));
	map_init(&functions->by_bytecode, sizeof(uint64_t), sizeof(struct known_bytecode));
}

void functions_deinit(struct v8_functions *functions)
{
	vector_for_each(function, &functions->all) {
		runtime_function_deinit(&(*function)->names);
		free(*function);
	}
	vector_deinit(&functions->all);
	map_for_each(struct known_bytecode, known, &functions->by_bytecode)
		vector_deinit(&known->positions);
	map_deinit(&functions->by_bytecode);
	map_deinit(&functions->by_shared);
	scripts_deinit(&functions->scripts);
}

/* The members that follow the variables are there only if the flags say so. */
static bool read_scope(struct v8_heap *heap, uint64_t info, struct scope *scope)
{
	enum {
		HAS_NAME = 3 << 12,
		HAS_INFERRED_NAME = 1 << 14,
		MIN_NAMES_IN_TABLE = 75 /* so many names of variables are in one hash table */
	};
	const bool has_fixed_range = heap->layout.at.has_fixed_scope_range;
	const uint32_t flags = heap_u32(heap, info, V8_SCOPE_FLAGS + (has_fixed_range ? 0 : sizeof(uint32_t)));
	const uint64_t locals = (uint32_t)v8_smi(heap_word(heap, info, V8_SCOPE_LOCAL_COUNT));
	uint64_t next = V8_SCOPE_REST +
	                ((has_fixed_range ? 2 : 0) + (locals < MIN_NAMES_IN_TABLE ? locals : 1) + locals) * V8_WORD;

	*scope = (struct scope){ 0 };
	if (flags & HAS_NAME) {
		scope->name = heap_word(heap, info, next);
		next += 2 * (uint64_t)V8_WORD;
	}
	if (flags & HAS_INFERRED_NAME) {
		scope->inferred_name = heap_word(heap, info, next);
		next += V8_WORD;
	}
	next = has_fixed_range ? V8_SCOPE_REST : next;
	scope->start = heap_word(heap, info, next);
	scope->end = heap_word(heap, info, next + V8_WORD);
	return heap_type(heap, info) == heap->layout.at.scope_type && v8_is_smi(scope->start) &&
	       v8_is_smi(scope->end) && v8_smi(scope->start) <= v8_smi(scope->end);
}

/* Removes the spaces at the end of the text, and then this word if it is there. */
static bool strip(utf16_vector *text, const char *word)
{
	const size_t length = strlen(word);

	while (text->count && text->items[text->count - 1] <= ' ')
		text->count--;
	for (size_t i = 0; i < length; i++)
		if (text->count < length || text->items[text->count - length + i] != (uint8_t)word[i])
			return false;
	text->count -= length;
	return true;
}

/* A function starts at its parameters. */
static bool is_assigned(struct v8_heap *heap, uint64_t script, int32_t start)
{
	enum {
		HEAD_UNITS = 64
	};
	const uint32_t count = (uint32_t)CLAMP(start, 0, HEAD_UNITS);
	utf16_vector head = { 0 };

	if (!string_read(heap, heap_word(heap, script, V8_SCRIPT_SOURCE), (uint32_t)start - count, count, &head))
		head.count = 0;
	strip(&head, "*");
	strip(&head, "function");
	strip(&head, "async");

	const bool follows_equals = strip(&head, "=");
	vector_deinit(&head);
	return follows_equals;
}

/*
 * V8 infers a name such as Cart.total for a function that is assigned to a member. For others it joins any names that
 * are near, which would mislead, so their name is empty. Returns NULL if a read fails.
 */
static char *name_of(struct v8_heap *heap, uint64_t script, const struct scope *scope)
{
	const uint64_t names[] = { scope->name, scope->inferred_name };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (v8_is_object(names[i]) && heap_type(heap, names[i]) == HEAP_NO_TYPE)
			return NULL;
		if (string_is(heap, names[i]) && string_length(heap, names[i]) &&
		    (!i || is_assigned(heap, script, v8_smi(scope->start))))
			return string_text(heap, names[i]);
	}
	return estrdup("");
}

static const struct v8_function *read_function(struct v8_functions *functions, struct v8_heap *heap, uint64_t info,
                                               uint64_t script)
{
	static const struct v8_function builtin;
	const struct v8_constants *const at = &heap->layout.at;
	struct scope scope;

	if (heap_type(heap, script) == at->debug_info_type)
		script = heap_word(heap, script, V8_DEBUG_INFO_SCRIPT);
	if (heap_type(heap, script) != at->script_type)
		return heap_type(heap, script) == at->oddball_type ? &builtin : NULL;
	if (!read_scope(heap, info, &scope))
		return NULL;

	AUTO_FREE char *name = name_of(heap, script, &scope);
	struct v8_function function = { .script = scripts_find(&functions->scripts, heap, script),
		                        .start = v8_smi(scope.start),
		                        .end = v8_smi(scope.end) };
	if (!name || !function.script || heap_has_gone(heap))
		return NULL;

	const char *const file = function.script->file;
	const uint32_t line = script_line(function.script, function.start);
	AUTO_FREE char *label = *name ? estrdup(name) : easprintf("(anonymous) %s:%u", basename(file), line);

	runtime_function_init(&function.names, label, file, line, script_line(function.script, function.end));
	heap->cached_bytes += sizeof(function) + strlen(label) + strlen(function.names.file);
	vector_push(&functions->all, memcpy(emalloc(sizeof(function)), &function, sizeof(function)));
	return functions->all.items[functions->all.count - 1];
}

const struct v8_function *functions_of_shared(struct v8_functions *functions, struct v8_heap *heap, uint64_t shared)
{
	const struct v8_constants *const at = &heap->layout.at;
	struct known_shared *known = map_find(&functions->by_shared, &shared);

	if (known && known->batch == heap->batch)
		return known->function;

	const bool is_shared = heap_type(heap, shared) == at->shared_type;
	const uint64_t info = heap_word(heap, shared, at->shared_name),
		       script = heap_word(heap, shared, at->shared_script);
	const uint64_t fingerprint = hash_word(hash_word(info, script), heap_word(heap, script, V8_SCRIPT_ID));
	if (heap_has_gone(heap))
		return known ? known->function : NULL;
	if (!is_shared || !heap_may_cache(heap))
		return NULL;
	if (!known) {
		known = map_insert(&functions->by_shared, &shared, NULL);
		heap->cached_bytes += 2 * sizeof(*known);
	}
	if (!known->function || known->fingerprint != fingerprint)
		known->function = read_function(functions, heap, info, script);
	known->fingerprint = fingerprint;
	known->batch = heap->batch;
	return known->function;
}

/*
 * A young closure soon moves, but its old copy stays until that space is used again. So it is its context that tells
 * whether it is still the frame's, and not its map, which the move has overwritten.
 */
const struct v8_function *functions_of_closure(struct v8_functions *functions, struct v8_heap *heap,
                                               const struct frame_slots *slots)
{
	const struct v8_constants *const at = &heap->layout.at;

	return v8_is_object(slots->context) && heap_word(heap, slots->closure, at->closure_context) == slots->context
	               ? functions_of_shared(functions, heap, heap_word(heap, slots->closure, at->closure_shared))
	               : NULL;
}

uint64_t bytecode_in(struct v8_heap *heap, uint64_t object)
{
	const struct v8_constants *const at = &heap->layout.at;

	if (heap_type(heap, object) == at->code_type)
		object = heap_word(heap, object, at->code_data);
	if (heap_type(heap, object) == at->interpreter_data_type)
		object = heap_word(heap, object, V8_WRAPPED);
	return heap_type(heap, object) == at->bytecode_type ? object : 0;
}

/* Bytecode does not point to its function. Any SharedFunctionInfo that points to the bytecode is the right one. */
static uint64_t find_owner(struct v8_heap *heap, const struct frame_slots *slots, uint64_t last_owner)
{
	const struct v8_constants *const at = &heap->layout.at;
	const struct {
		uint64_t object, offset;
	} ways[] = { { slots->closure, at->closure_shared },
		     { slots->feedback, V8_FEEDBACK_SHARED },
		     { slots->offset, V8_FEEDBACK_SHARED } };

	for (size_t i = 0; i <= ARRAY_SIZE(ways); i++) {
		const uint64_t shared = i ? heap_word(heap, ways[i - 1].object, ways[i - 1].offset) : last_owner;

		if (heap_type(heap, shared) == at->shared_type &&
		    bytecode_in(heap, heap_word(heap, shared, V8_SHARED_DATA)) == slots->bytecode)
			return shared;
	}
	return 0;
}

/* V8 may put off making the table of positions, and then has another object in its place. */
static void read_positions(struct v8_heap *heap, struct known_bytecode *known)
{
	byte_vector table = { 0 };

	vector_deinit(&known->positions);
	if (heap_bytes(heap, known->table, V8_ARRAY_DATA, &table))
		positions_decode(cursor_over(table.items, table.count), heap->layout.at.has_position_flags,
		                 &known->positions);
	heap->cached_bytes += 2 * sizeof(*known) + known->positions.capacity * sizeof(struct position_entry);
	vector_deinit(&table);
}

static const struct known_bytecode *find_bytecode(struct v8_functions *functions, struct v8_heap *heap,
                                                  const struct frame_slots *slots)
{
	struct known_bytecode *known = map_find(&functions->by_bytecode, &slots->bytecode);

	if (known && known->batch == heap->batch)
		return known;

	const bool is_bytecode = heap_type(heap, slots->bytecode) == heap->layout.at.bytecode_type;
	const uint64_t shared = is_bytecode ? find_owner(heap, slots, known ? known->shared : 0) : 0;
	const struct v8_function *const function = shared ? functions_of_shared(functions, heap, shared) : NULL;
	const uint64_t table = shared ? heap_word(heap, slots->bytecode, heap->layout.at.bytecode_positions) : 0;
	if (heap_has_gone(heap))
		return known;
	if (!function || !function->script || !heap_may_cache(heap))
		return NULL;
	known = map_insert(&functions->by_bytecode, &slots->bytecode, NULL);
	if (known->function != function || known->table != table) {
		known->table = table;
		read_positions(heap, known);
	}
	known->function = function;
	known->length = (uint32_t)v8_smi(heap_word(heap, slots->bytecode, V8_ARRAY_LENGTH));
	known->shared = shared;
	known->batch = heap->batch;
	return known;
}

const struct v8_function *functions_of_bytecode(struct v8_functions *functions, struct v8_heap *heap,
                                                const struct frame_slots *slots, int32_t offset, uint32_t *line)
{
	const struct known_bytecode *const known = find_bytecode(functions, heap, slots);
	const struct position_entry *const entry =
		known && (uint32_t)offset < known->length ? positions_find(&known->positions, offset) : NULL;

	*line = entry ? function_line(known->function, entry->position.offset) : 0;
	return known ? known->function : NULL;
}

uint32_t function_line(const struct v8_function *function, int32_t position)
{
	return function->script && position >= function->start && position <= function->end
	               ? script_line(function->script, position)
	               : 0;
}
