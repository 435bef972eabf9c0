/*
 * The memory of a made-up JVM of any version, with one stack: native code has called the interpreted method Cart.main,
 * and that the compiled Cart.total, into which Cart.price is inlined.
 */
#pragma once

#include "src/runtimes/core/remote.h"
#include "src/runtimes/java/java.h"
#include "src/runtimes/java/layout.h"

#define MADE_BASE UINT64_C(0x7000000)
#define MADE_NATIVE_CALLER UINT64_C(0x401000)

/* Offsets in the memory. What a walk reads comes first, and then the tables that describe it. */
enum {
	MADE_SEGMENT_SHIFT = 7,
	MADE_BLOB_BYTES = 512,
	MADE_CODE = 256, /* from the start of a blob's block */
	MADE_COMPILED = 0,
	MADE_COMPILED_DATA = MADE_BLOB_BYTES,
	MADE_INTERPRETER = 2 * MADE_BLOB_BYTES,
	MADE_STUBS = 3 * MADE_BLOB_BYTES,
	MADE_HEAP_END = 4 * MADE_BLOB_BYTES,
	MADE_STACK = MADE_HEAP_END,
	MADE_STACK_BYTES = 256,
	MADE_WALKED_BYTES = 4096,
	MADE_BYTES = 16384,

	/* Offsets in the compiled code, whose frame has 32 bytes. */
	AT_PUSH = 7,
	AT_SUBTRACT = 8,
	AT_BODY = 12,
	AT_POINT = 18,
	AT_POP = 22,
	AT_POLL = 23,
	AT_RETURN = 33,
	AT_DEOPT_HANDLER = 40,

	/* Words of the stack. */
	WORD_ORIGINAL_PC = 1,
	WORD_SAVED_FP = 2,
	WORD_RETURN = 3,
	WORD_INTERPRETED_FP = 14,
	WORD_CALL_STUB_FP = 18
};

struct made_jvm {
	uint8_t memory[MADE_BYTES];
	size_t used;
	uint32_t version;
	bool has_gone;
	uint64_t pool, class_name;
	struct runtime_instance instance;
};

static inline size_t made_read(void *context, UNUSED int32_t tid, uint64_t address, void *to, size_t size)
{
	const struct made_jvm *const jvm = context;
	const uint64_t offset = address - MADE_BASE;

	errno = jvm->has_gone ? ESRCH : EFAULT;
	if (jvm->has_gone || offset > MADE_BYTES || size > MADE_BYTES - offset)
		return 0;
	memcpy(to, jvm->memory + offset, size);
	return size;
}

static inline void made_put(struct made_jvm *jvm, uint64_t address, const void *bytes, size_t size)
{
	memcpy(jvm->memory + (address - MADE_BASE), bytes, size);
}

static inline void made_word(struct made_jvm *jvm, uint64_t address, uint64_t value)
{
	made_put(jvm, address, &value, sizeof(value));
}

static inline uint64_t made_new(struct made_jvm *jvm, size_t size)
{
	const uint64_t address = MADE_BASE + jvm->used;

	jvm->used += (size + 7) / 8 * 8;
	return address;
}

static inline uint64_t made_text(struct made_jvm *jvm, const char *text)
{
	const uint64_t address = made_new(jvm, strlen(text) + 1);

	made_put(jvm, address, text, strlen(text));
	return address;
}

static inline bool made_is_static(enum java_field field)
{
	return field <= CODE_HEAPS || field == INTERPRETER_CODE;
}

/* Each field has a word of its own, in the order of the enum, and each size is where its type's fields end. */
static inline uint64_t made_offset(enum java_field field)
{
	static const enum java_field firsts[] = { SYMBOL_LENGTH, KLASS_NAME,   POOL_HOLDER, CONST_POOL, METHOD_CONST,
		                                  CODELET_SIZE,  QUEUE_BUFFER, PC_DESC_PC,  BLOB_NAME,  BLOCK_USED,
		                                  SPACE_LOW,     HEAP_MEMORY,  ARRAY_LENGTH };
	size_t group = 0;

	if (made_is_static(field))
		return MADE_BASE + MADE_STACK + MADE_STACK_BYTES + UINT64_C(8) * MIN(field, CODE_HEAPS + 1);
	while (field < firsts[group])
		group++;
	return (uint64_t)(field - firsts[group]) * (firsts[group] == HEAP_MEMORY ? 16 : 8);
}

static inline void made_set(struct made_jvm *jvm, uint64_t object, enum java_field field, uint64_t value)
{
	made_word(jvm, object + made_offset(field), value);
}

static inline uint64_t made_symbol(struct made_jvm *jvm, const char *text)
{
	const uint64_t symbol = made_new(jvm, made_offset(SYMBOL_BODY));

	made_set(jvm, symbol, SYMBOL_LENGTH, strlen(text));
	made_text(jvm, text);
	return symbol;
}

static inline void made_class(struct made_jvm *jvm)
{
	static const char *const names[] = { "Cart.java", "main", "total", "price" };
	const uint64_t klass = made_new(jvm, 16);

	jvm->pool = made_new(jvm, made_offset(POOL_SIZEOF) + 8 * (1 + ARRAY_SIZE(names)));
	made_set(jvm, jvm->pool, POOL_HOLDER, klass);
	made_set(jvm, jvm->pool, POOL_LENGTH, 1 + ARRAY_SIZE(names));
	made_set(jvm, jvm->version > 11 ? jvm->pool : klass, jvm->version > 11 ? POOL_SOURCE_INDEX : KLASS_SOURCE_INDEX,
	         1);
	made_set(jvm, klass, KLASS_NAME, jvm->class_name = made_symbol(jvm, "com/shop/Cart"));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		made_word(jvm, jvm->pool + made_offset(POOL_SIZEOF) + 8 * (i + 1), made_symbol(jvm, names[i]));
}

/* It has 8 bytecodes. Those from 4 on are on the line after the first. */
static inline uint64_t made_method(struct made_jvm *jvm, uint64_t name_index, uint8_t first_line)
{
	const uint8_t shift = jvm->version >= 20;
	const uint8_t table[] = { 0xff, shift, (uint8_t)(2 * first_line + shift), 4 << 3 | 1, 0 };
	const uint64_t size = made_offset(CONST_SIZEOF) + 16, method = made_new(jvm, 8), constant = made_new(jvm, size);

	made_set(jvm, method, METHOD_CONST, constant);
	made_set(jvm, constant, CONST_POOL, jvm->pool);
	made_set(jvm, constant, CONST_WORDS, size / 8);
	made_set(jvm, constant, CONST_FLAGS, 1);
	made_set(jvm, constant, CONST_CODE_SIZE, 8);
	made_set(jvm, constant, CONST_NAME_INDEX, name_index);
	made_put(jvm, constant + size - 8, table, sizeof(table));
	return method;
}

static inline uint64_t made_blob_at(uint64_t block)
{
	return MADE_BASE + block + made_offset(BLOCK_SIZEOF);
}

static inline uint64_t made_blob(struct made_jvm *jvm, uint64_t map, uint64_t block, uint64_t size, const char *name)
{
	const uint64_t blob = made_blob_at(block), header = made_offset(BLOCK_SIZEOF);

	for (uint64_t i = 0; i < size >> MADE_SEGMENT_SHIFT; i++)
		made_put(jvm, map + (block >> MADE_SEGMENT_SHIFT) + i, &(uint8_t){ (uint8_t)i }, 1);
	made_set(jvm, MADE_BASE + block, BLOCK_USED, true);
	made_set(jvm, blob, BLOB_NAME, made_text(jvm, name));
	made_set(jvm, blob, BLOB_SIZE, size - header);
	made_set(jvm, blob, BLOB_CODE_BEGIN, MADE_BASE + block + MADE_CODE);
	made_set(jvm, blob, BLOB_CODE_OFFSET, MADE_CODE - header);
	made_set(jvm, blob, BLOB_DATA_OFFSET, MADE_BLOB_BYTES - header);
	return blob;
}

/* Its one point is in price at bci 5, which total calls at bci 0. */
static inline void made_compiled(struct made_jvm *jvm, uint64_t blob)
{
	static const uint8_t code[] = "\x89\x84\x24\x00\xc0\xfe\xff\x55\x48\x83\xec\x10" /* the prologue */
				      "\x90\xe8\x00\x10\x00\x00"                         /* nop; call */
				      "\x48\x83\xc4\x10\x5d\x49\x3b\x67\x28\x0f\x87\x01\x00\x00\x00\xc3";
	const uint64_t start = MADE_BASE + MADE_COMPILED + MADE_CODE, data = MADE_BASE + MADE_COMPILED_DATA;
	const uint64_t total = made_method(jvm, 3, 20), metadata[] = { total, made_method(jvm, 4, 30) };
	const int64_t points[] = { -1, 0, AT_POINT, 4, 200, 0 };
	const bool is_apart = jvm->version >= 23;
	const uint64_t scopes_at = data + 16 + (is_apart ? sizeof(points) : 0), points_at = data + (is_apart ? 16 : 24);
	uint8_t scopes[] = { 0, 0, 1, 1, 1, 2, 6, 0 };

	for (size_t i = 0; i < sizeof(scopes); i++)
		scopes[i] = (uint8_t)(scopes[i] + (jvm->version >= 20));
	made_put(jvm, start, code, sizeof(code));
	made_put(jvm, data, metadata, sizeof(metadata));
	made_put(jvm, scopes_at, scopes, sizeof(scopes));
	made_put(jvm, points_at, points, sizeof(points));
	made_set(jvm, blob, BLOB_FRAME_SIZE, 4);
	made_set(jvm, blob, BLOB_FRAME_COMPLETE, AT_BODY);
	made_set(jvm, blob, BLOB_MUTABLE_DATA, data - 8);
	made_set(jvm, blob, BLOB_RELOCATION_SIZE, 8);
	made_set(jvm, blob, BLOB_MUTABLE_SIZE, 8 + sizeof(metadata));
	made_set(jvm, blob, NMETHOD_METHOD, total);
	made_set(jvm, blob, NMETHOD_COMPILE_ID, 7);
	made_set(jvm, blob, NMETHOD_STUB_OFFSET, start + AT_DEOPT_HANDLER - blob);
	made_set(jvm, blob, NMETHOD_ORIGINAL_PC, UINT64_C(8) * WORD_ORIGINAL_PC);
	made_set(jvm, blob, NMETHOD_DEOPT_BEGIN, start + AT_DEOPT_HANDLER);
	made_set(jvm, blob, NMETHOD_DEOPT_OFFSET, start + AT_DEOPT_HANDLER - blob);
	made_set(jvm, blob, NMETHOD_METADATA_OFFSET, is_apart ? 0 : data - blob);
	made_set(jvm, blob, NMETHOD_SCOPES_BEGIN, scopes_at);
	made_set(jvm, blob, NMETHOD_SCOPES_OFFSET, scopes_at - (is_apart ? data : blob));
	made_set(jvm, blob, NMETHOD_PCS_OFFSET, points_at - (is_apart ? data : blob));
	made_set(jvm, blob, NMETHOD_DEPENDENCIES_OFFSET, points_at + sizeof(points) - blob);
	made_set(jvm, blob, NMETHOD_IMMUTABLE_DATA, data);
	made_set(jvm, blob, NMETHOD_IMMUTABLE_SIZE, scopes_at + sizeof(scopes) - data);
}

/* It has one entry of 64 bytes, and returns go to the code after that. */
static inline void made_interpreter(struct made_jvm *jvm)
{
	const uint64_t queue = made_new(jvm, 16), codelet = MADE_BASE + MADE_INTERPRETER + MADE_CODE;

	made_set(jvm, 0, INTERPRETER_CODE, queue);
	made_set(jvm, queue, QUEUE_BUFFER, codelet);
	made_set(jvm, queue, QUEUE_END, 64);
	made_set(jvm, codelet, CODELET_SIZE, 64);
	made_set(jvm, codelet, CODELET_DESCRIPTION, made_text(jvm, "method entry point (kind = zerolocals)"));
	made_put(jvm, codelet + 32, "\x50\x55\x48\x8b\xec\x41\x55", 7);
}

static inline uint64_t made_stack_word(uint64_t index)
{
	return MADE_BASE + MADE_STACK + 8 * index;
}

/* Cart.main is at bci 4. */
static inline void made_stack(struct made_jvm *jvm)
{
	const uint64_t method = made_method(jvm, 2, 10), fp = made_stack_word(WORD_INTERPRETED_FP);
	const uint64_t call_stub_return = MADE_BASE + MADE_STUBS + MADE_CODE + 8;

	made_set(jvm, 0, CALL_STUB_RETURN, call_stub_return);
	made_word(jvm, made_stack_word(WORD_ORIGINAL_PC), MADE_BASE + MADE_COMPILED + MADE_CODE + AT_POINT);
	made_word(jvm, made_stack_word(WORD_SAVED_FP), fp);
	made_word(jvm, made_stack_word(WORD_RETURN), MADE_BASE + MADE_INTERPRETER + MADE_CODE + 128);
	made_word(jvm, fp - (jvm->version == 8 ? 56 : 64), method + 8 + made_offset(CONST_SIZEOF) + 4);
	made_word(jvm, fp - 24, method);
	made_word(jvm, fp - 8, fp + 16);
	made_word(jvm, fp, made_stack_word(WORD_CALL_STUB_FP));
	made_word(jvm, fp + 8, call_stub_return);
	made_word(jvm, made_stack_word(WORD_CALL_STUB_FP + 1), MADE_NATIVE_CALLER);
}

static inline void made_code_cache(struct made_jvm *jvm)
{
	const uint64_t heap = made_new(jvm, 40), array = made_new(jvm, 24);
	const uint64_t map = made_new(jvm, MADE_HEAP_END >> MADE_SEGMENT_SHIFT);

	made_set(jvm, 0, CODE_HEAP, heap);
	made_set(jvm, 0, CODE_HEAPS, array);
	made_set(jvm, array, ARRAY_LENGTH, 1);
	made_set(jvm, array, ARRAY_DATA, array + 16);
	made_word(jvm, array + 16, heap);
	made_set(jvm, heap + made_offset(HEAP_MEMORY), SPACE_LOW, MADE_BASE);
	made_set(jvm, heap + made_offset(HEAP_MEMORY), SPACE_HIGH, MADE_BASE + MADE_HEAP_END);
	made_set(jvm, heap + made_offset(HEAP_SEGMENT_MAP), SPACE_LOW, map);
	made_set(jvm, heap, HEAP_SEGMENT_SHIFT, MADE_SEGMENT_SHIFT);
	made_compiled(jvm, made_blob(jvm, map, MADE_COMPILED, MADE_INTERPRETER, "nmethod"));
	made_blob(jvm, map, MADE_INTERPRETER, MADE_BLOB_BYTES, "Interpreter");
	made_blob(jvm, map, MADE_STUBS, MADE_BLOB_BYTES, "StubRoutines");
}

/* An entry of either table has four words: the type, the field, whether it is static, and the value. */
static inline void made_tables(struct made_jvm *jvm, enum java_field left_out)
{
	uint64_t ends[] = { made_new(jvm, 32 * java_field_row_count), made_new(jvm, 256) };
	const uint64_t exports[EXPORT_COUNT] = { ends[0], 32, 0, 8, 16, 24, 24, ends[1], 32, 0, 24 };

	for (size_t i = 0; i < EXPORT_COUNT; i++)
		made_word(jvm, jvm->instance.layout[i] = made_new(jvm, 8), exports[i]);
	for (const struct java_field_row *row = java_field_rows; row < java_field_rows + java_field_row_count; row++) {
		if (jvm->version < row->first || jvm->version > row->last || row->field == left_out)
			continue;

		const uint64_t type = made_text(jvm, row->type), name = made_text(jvm, row->name);
		const uint64_t entry[] = { type, name, made_is_static(row->field), made_offset(row->field) };
		made_put(jvm, ends[row->width == AS_SIZEOF], entry, sizeof(entry));
		ends[row->width == AS_SIZEOF] += sizeof(entry);
	}
}

/* `left_out` is a field that the JVM does not describe, or JAVA_FIELD_COUNT. */
static inline void made_jvm_init(struct made_jvm *jvm, uint32_t version, enum java_field left_out)
{
	*jvm = (struct made_jvm){ .used = MADE_STACK + MADE_STACK_BYTES + 40, .version = version };
	made_set(jvm, 0, VM_MAJOR_VERSION, version == 8 ? 25 : version);
	made_class(jvm);
	made_code_cache(jvm);
	made_interpreter(jvm);
	made_stack(jvm);
	jvm->used = MADE_WALKED_BYTES;
	made_tables(jvm, left_out);
}

/* A sample at this offset of the memory, with the stack from this word on. */
static inline struct unwind_request made_request(const struct made_jvm *jvm, uint64_t offset, uint64_t word,
                                                 uint64_t time_ns)
{
	struct unwind_request request = { .registers = { MACHINE_X86_64, MADE_BASE + offset, { 0 } },
		                          .copy = { jvm->memory + MADE_STACK + 8 * word, made_stack_word(word),
		                                    MADE_STACK_BYTES - 8 * word, 8, 0 },
		                          .is_interrupted = true,
		                          .time_ns = time_ns };

	request.registers.values[machine_info(MACHINE_X86_64).sp] = made_stack_word(word);
	request.registers.values[machine_info(MACHINE_X86_64).fp] = made_stack_word(WORD_INTERPRETED_FP);
	return request;
}
