/*
 * A made-up process with V8's objects and one stack. Innermost first, that has the optimised `total`, into which
 * `price` is inlined; the baseline `serve`; a builtin; the interpreted top level; and the entry from C++.
 */
#pragma once

#include "src/runtimes/core/remote.h"
#include "src/runtimes/node/unwind.h"
#include "src/runtimes/node/versions.h"

#define MADE_SOURCE                                                                                                    \
	"serve();\nfunction serve() {\r\n  total(); }\nfunction total() {\n  price(); }\nfunction price() {\n  1; }\n"

enum {
	MADE_BASE = 0x100000,
	MADE_WORDS = 2048,
	MADE_TEXT = 0x10000,
	MADE_BUILTINS = 0x18000,
	MADE_STACK = 0x700000,
	MADE_STACK_WORDS = 40,
	MADE_CODE_SIZE = 64,
	MADE_INLINED = 32, /* the offset of the code of `price` */
	MADE_RETURN = 24   /* the offset after a call, in all code */
};

enum made_type {
	TYPE_TWO_BYTE = 0,
	TYPE_CONS = 1,
	TYPE_SLICED = 3,
	TYPE_ONE_BYTE = 8,
	TYPE_MAP = 200,
	TYPE_ODDBALL,
	TYPE_SHARED,
	TYPE_SCOPE,
	TYPE_SCRIPT,
	TYPE_DEBUG_INFO,
	TYPE_BYTECODE,
	TYPE_INTERPRETER_DATA,
	TYPE_CODE,
	TYPE_INSTRUCTIONS,
	TYPE_OTHER,
	TYPE_COUNT
};

struct made_v8 {
	uint64_t words[MADE_WORDS], stack[MADE_STACK_WORDS];
	size_t used;
	uint64_t maps[TYPE_COUNT];
	struct v8_layout layout;
	bool has_gone;
	uint64_t script, context;
	uint64_t total, optimised_code, optimised, baseline; /* the last two are addresses of instructions */
};

static inline size_t made_read(void *context, UNUSED int32_t tid, uint64_t address, void *to, size_t size)
{
	const struct made_v8 *const v8 = context;
	const uint64_t offset = address - MADE_BASE;

	errno = v8->has_gone ? ESRCH : EFAULT;
	if (v8->has_gone || offset > sizeof(v8->words) || size > sizeof(v8->words) - offset)
		return 0;
	memcpy(to, (const uint8_t *)v8->words + offset, size);
	return size;
}

static inline uint64_t made_smi(int64_t value)
{
	return (uint64_t)value << 32;
}

static inline void made_put(struct made_v8 *v8, uint64_t object, size_t offset, const void *bytes, size_t size)
{
	memcpy((uint8_t *)v8->words + (object - 1 - MADE_BASE) + offset, bytes, size);
}

static inline void made_set(struct made_v8 *v8, uint64_t object, size_t offset, uint64_t word)
{
	made_put(v8, object, offset, &word, sizeof(word));
}

static inline uint64_t made_object(struct made_v8 *v8, enum made_type type, size_t size)
{
	const uint64_t object = MADE_BASE + v8->used * V8_WORD + 1;

	v8->words[v8->used] = v8->maps[type];
	v8->used += (size + V8_WORD - 1) / V8_WORD;
	return object;
}

static inline uint64_t made_bytes(struct made_v8 *v8, const void *bytes, size_t size)
{
	const uint64_t array = made_object(v8, TYPE_OTHER, V8_ARRAY_DATA + size);

	made_set(v8, array, V8_ARRAY_LENGTH, made_smi((int64_t)size));
	made_put(v8, array, V8_ARRAY_DATA, bytes, size);
	return array;
}

static inline uint64_t made_array(struct made_v8 *v8, const uint64_t *elements, size_t count)
{
	const uint64_t array = made_bytes(v8, elements, count * V8_WORD);

	made_set(v8, array, V8_ARRAY_LENGTH, made_smi((int64_t)count));
	return array;
}

/* A string has its length where an array has the upper half of its own. */
static inline uint64_t made_string_of(struct made_v8 *v8, enum made_type type, size_t length, const void *body,
                                      size_t size)
{
	const uint64_t string = made_bytes(v8, body, size);

	made_set(v8, string, 0, v8->maps[type]);
	made_set(v8, string, V8_ARRAY_LENGTH, made_smi((int64_t)length));
	return string;
}

static inline uint64_t made_string(struct made_v8 *v8, const char *text)
{
	return made_string_of(v8, TYPE_ONE_BYTE, strlen(text), text, strlen(text));
}

static inline int64_t made_position(const char *text)
{
	return strstr(MADE_SOURCE, text) - MADE_SOURCE;
}

static inline int64_t made_packed(const char *text, int64_t inlining)
{
	return (made_position(text) + 1) << 1 | (inlining + 1) << 31;
}

static inline void made_leb128(byte_vector *bytes, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		vector_push(bytes, (uint8_t)(value | 0x80));
	vector_push(bytes, (uint8_t)value);
}

/* Each entry is an offset in the code and a packed position. */
static inline uint64_t made_positions(struct made_v8 *v8, const int64_t (*entries)[2], size_t count)
{
	byte_vector bytes = { 0 };

	for (size_t i = 0; i < count; i++) {
		const int64_t step = entries[i][0] - (i ? entries[i - 1][0] : -1),
			      change = entries[i][1] - (i ? entries[i - 1][1] : 0);

		made_leb128(&bytes, (uint64_t)step << (v8->layout.at.has_position_flags ? 2 : 1) | i % 2);
		made_leb128(&bytes, (uint64_t)(change < 0 ? -2 * change - 1 : 2 * change));
	}

	const uint64_t table = made_bytes(v8, bytes.items, bytes.count);
	vector_deinit(&bytes);
	return table;
}

/* The function has one variable, and three bytecodes of two bytes, of which the second is at `body`. */
static inline uint64_t made_function(struct made_v8 *v8, const char *name, const char *head, const char *body,
                                     uint64_t *bytecode)
{
	const struct v8_constants *const at = &v8->layout.at;
	const uint64_t flags = 7 << 12, start = made_smi(made_position(head)),
		       end = made_smi(made_position(body) + (int64_t)strlen(body));
	const uint64_t text = made_string(v8, name), variable = made_string(v8, "variable");
	const uint64_t fixed[] = { flags, 0, made_smi(1), start, end, variable, 0, text, 0, 0 },
		       trailing[] = { flags << 32, 0, made_smi(1), variable, 0, text, 0, 0, start, end };
	const uint64_t scope = made_object(v8, TYPE_SCOPE, V8_WORD + sizeof(fixed)),
		       shared = made_object(v8, TYPE_SHARED, 48);
	const int64_t positions[][2] = { { -1, made_packed(head, -1) }, { 2, made_packed(body, -1) } };

	made_put(v8, scope, V8_WORD, at->has_fixed_scope_range ? fixed : trailing, sizeof(fixed));
	*bytecode = made_object(v8, TYPE_BYTECODE, at->bytecode_data + 6U);
	made_set(v8, *bytecode, V8_ARRAY_LENGTH, made_smi(6));
	made_set(v8, *bytecode, at->bytecode_positions, made_positions(v8, positions, ARRAY_SIZE(positions)));
	made_put(v8, *bytecode, at->bytecode_data, "\4\0\4\0\4\0", 6);
	made_set(v8, shared, V8_SHARED_DATA, *bytecode);
	made_set(v8, shared, at->shared_name, scope);
	made_set(v8, shared, at->shared_script, v8->script);
	return shared;
}

static inline uint64_t made_closure(struct made_v8 *v8, uint64_t shared)
{
	const uint64_t closure = made_object(v8, TYPE_OTHER, 48);

	made_set(v8, closure, v8->layout.at.closure_shared, shared);
	made_set(v8, closure, v8->layout.at.closure_context, v8->context);
	return closure;
}

/* Returns the address of the instructions, and sets `code` to the Code object. */
static inline uint64_t made_code(struct made_v8 *v8, uint32_t kind, uint64_t data, uint64_t positions, uint64_t *code)
{
	const struct v8_constants *const at = &v8->layout.at;
	const bool is_one_object = at->instructions_type == at->code_type;

	while ((v8->used * V8_WORD + at->instructions_start) % V8_CODE_ALIGNMENT)
		v8->used++;

	const uint64_t instructions = made_object(v8, is_one_object ? TYPE_CODE : TYPE_INSTRUCTIONS,
	                                          (size_t)at->instructions_start + MADE_CODE_SIZE);
	*code = is_one_object ? instructions : made_object(v8, TYPE_CODE, 64);
	made_set(v8, instructions, V8_WRAPPED, *code);
	made_set(v8, *code, 32, instructions);
	made_set(v8, *code, at->code_data, data);
	made_set(v8, *code, at->code_positions, positions);
	made_put(v8, *code, at->code_flags, &kind, sizeof(kind));
	made_put(v8, *code, at->code_size, &(uint32_t){ MADE_CODE_SIZE }, sizeof(uint32_t));
	made_put(v8, instructions, at->instructions_start, "\x90\x55\x48\x89\xe5", 5);
	made_put(v8, instructions, at->instructions_start + MADE_RETURN - 5U, "\xe8", 1);
	return instructions - 1 + at->instructions_start;
}

/* `version` is 0 for V8 10.2, 1 for 12.4 and 2 for 14.6. What V8 would publish is made up too. */
static inline void made_layout(struct made_v8 *v8, size_t version)
{
	static const uint8_t numbers[][2] = { { 10, 2 }, { 12, 4 }, { 14, 6 } };
	struct v8_constants known;

	if (!v8_constants_of(numbers[version][0], numbers[version][1], &known))
		abort();
	v8->layout = (struct v8_layout){ MADE_TEXT,
		                         0x10000,
		                         MADE_BUILTINS,
		                         0x1000,
		                         0,
		                         5,
		                         { TYPE_MAP,
		                           TYPE_ODDBALL,
		                           TYPE_SHARED,
		                           TYPE_SCOPE,
		                           TYPE_SCRIPT,
		                           TYPE_DEBUG_INFO,
		                           TYPE_BYTECODE,
		                           TYPE_INTERPRETER_DATA,
		                           TYPE_CODE,
		                           version ? TYPE_INSTRUCTIONS : TYPE_CODE,
		                           .entry_frame = 1,
		                           .construct_entry_frame = 2,
		                           .wasm_frame = 4,
		                           .js_to_wasm_frame = 6,
		                           .baseline_kind = 11,
		                           .closure_shared = 24,
		                           .closure_context = 32,
		                           .shared_name = 16,
		                           .shared_script = 32,
		                           .bytecode_positions = known.bytecode_positions,
		                           .bytecode_data = 56,
		                           .code_data = known.code_data,
		                           .code_positions = known.code_positions,
		                           .code_flags = 48,
		                           .code_size = 40,
		                           .instructions_start = version ? 32 : 128,
		                           .literals_index = 0,
		                           .shared_index = 1,
		                           .inlinings_index = 2,
		                           .has_fixed_scope_range = known.has_fixed_scope_range,
		                           .has_position_flags = known.has_position_flags } };
}

static inline void made_optimised(struct made_v8 *v8)
{
	uint64_t bytecode;
	const uint64_t price = made_function(v8, "price", "function price", "1; }", &bytecode);
	const int64_t positions[][2] = { { 8, made_packed("price();", -1) }, { MADE_INLINED, made_packed("1; }", 0) } },
		      call[] = { made_packed("price();", -1), 0 };

	v8->total = made_function(v8, "total", "function total", "price();", &bytecode);

	const uint64_t data[] = { made_array(v8, &(uint64_t){ price | 2 }, 1), v8->total,
		                  made_bytes(v8, call, sizeof(call)) };
	const uint64_t table = made_positions(v8, positions, ARRAY_SIZE(positions));
	v8->optimised = made_code(v8, 13, made_array(v8, data, ARRAY_SIZE(data)), table, &v8->optimised_code);
}

static inline uint64_t made_slot(size_t index)
{
	return MADE_STACK + index * V8_WORD;
}

/* The innermost frame has its frame pointer at slot 4. */
static inline void made_v8_init(struct made_v8 *v8, size_t version)
{
	uint64_t serve_bytecode, top_bytecode, code;

	*v8 = (struct made_v8){ .maps[TYPE_MAP] = MADE_BASE + 1, .used = 2 };
	made_layout(v8, version);
	v8->words[0] = v8->maps[TYPE_MAP];
	v8->words[1] = made_smi(TYPE_MAP);
	for (int32_t type = 0; type < TYPE_COUNT; type = type == TYPE_ONE_BYTE ? TYPE_ODDBALL : type + 1) {
		v8->maps[type] = made_object(v8, TYPE_MAP, 16);
		made_set(v8, v8->maps[type], V8_WORD, made_smi(type));
	}
	v8->layout.bytecode_sizes = made_bytes(v8, "\1\1\1\1\2\1\1\1\1\3\1\1\1\1\5", 15) - 1 + V8_ARRAY_DATA;
	v8->context = made_object(v8, TYPE_OTHER, 16);
	v8->script = made_object(v8, TYPE_SCRIPT, 72);
	made_set(v8, v8->script, V8_SCRIPT_SOURCE, made_string(v8, MADE_SOURCE));
	made_set(v8, v8->script, V8_SCRIPT_NAME, made_string(v8, "file:///my%20shop/cart.mjs?v=2"));
	made_optimised(v8);

	const uint64_t serve = made_function(v8, "serve", "function serve", "total();", &serve_bytecode);
	const uint64_t top = made_function(v8, "", "serve();", "();", &top_bytecode),
		       builtin = made_object(v8, TYPE_SHARED, 48);
	made_set(v8, builtin, v8->layout.at.shared_script, made_object(v8, TYPE_ODDBALL, 16));
	v8->baseline = made_code(v8, 11, serve_bytecode, made_bytes(v8, "\x08\x08\x08\x08", 4), &code);

	const uint64_t frames[MADE_STACK_WORDS] = { [2] = made_closure(v8, v8->total),
		                                    v8->context,
		                                    made_slot(12),
		                                    v8->baseline + MADE_RETURN,
		                                    [8] = serve_bytecode,
		                                    0,
		                                    made_closure(v8, serve),
		                                    v8->context,
		                                    made_slot(20),
		                                    MADE_BUILTINS + 0x100,
		                                    /* The builtin's frame has the leftovers of an interpreted one. */
		                                    [15] = made_smi(57),
		                                    serve_bytecode,
		                                    0,
		                                    made_closure(v8, builtin),
		                                    v8->context,
		                                    made_slot(28),
		                                    MADE_BUILTINS + 0x200,
		                                    [23] = made_smi(57),
		                                    top_bytecode,
		                                    0,
		                                    made_closure(v8, top),
		                                    v8->context,
		                                    made_slot(32),
		                                    MADE_BUILTINS + 0x300,
		                                    [31] = 2,
		                                    made_slot(38),
		                                    MADE_TEXT + 0x40 };
	memcpy(v8->stack, frames, sizeof(frames));
}

static inline struct unwind_request made_request(const struct made_v8 *v8, uint64_t pc, size_t sp_slot, size_t fp_slot)
{
	const struct machine_info machine = machine_info(MACHINE_X86_64);
	struct unwind_request request = { { MACHINE_X86_64, pc, { 0 } },
		                          { (const uint8_t *)v8->stack, MADE_STACK, sizeof(v8->stack), V8_WORD, 0 },
		                          true,
		                          1 };

	request.registers.values[machine.sp] = made_slot(sp_slot);
	request.registers.values[machine.fp] = made_slot(fp_slot);
	return request;
}

/* An unwinder for a made-up process. */
struct made_unwinder {
	struct remote *remote;
	void *state;
	byte_vector descriptions;
};

static inline void made_unwinder_init(struct made_unwinder *unwinder, struct made_v8 *v8)
{
	struct runtime_instance instance = { 0 };
	struct error error = { 0 };

	*unwinder = (struct made_unwinder){ .remote = remote_create(made_read, v8) };
	memcpy(instance.layout, &v8->layout, sizeof(v8->layout));
	unwinder_begin_batch(unwinder->remote, 1, 1, &unwinder->descriptions);
	unwinder->state = node_unwinder.create(unwinder->remote, &instance, &error);
}

static inline void made_unwinder_deinit(struct made_unwinder *unwinder)
{
	node_unwinder.destroy(unwinder->state);
	remote_destroy(unwinder->remote);
	vector_deinit(&unwinder->descriptions);
}

/* Runs a request in a batch of its own. */
static inline enum unwind_end made_unwind(struct made_unwinder *unwinder, struct unwind_request *request, bool is_whole,
                                          struct cursor *frames)
{
	unwinder_begin_batch(unwinder->remote, 1, 1, &unwinder->descriptions);
	node_unwinder.begin(unwinder->state);
	return unwinder_run(unwinder->remote, &node_unwinder, unwinder->state, request, is_whole, frames);
}
