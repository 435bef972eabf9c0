/* The memory of a made-up CPython process, in the layout of any version, and a walk of it. */
#pragma once

#include "src/runtimes/core/remote.h"
#include "src/runtimes/python/python.h"
#include "src/runtimes/python/versions.h"

enum {
	FIRST_MINOR = 9,
	LAST_MINOR = 14,
	MEMORY_START = 0x10000000,
	MEMORY_BYTES = 1 << 20,
	PYTHON_PID = 100,
	PYTHON_TID = 101
};

struct python_memory {
	struct python_layout layout;
	uint64_t interpreter;
	uint32_t used, code_versions;
	size_t reads;
	uint8_t bytes[MEMORY_BYTES];
};

static inline uint64_t allocate(struct python_memory *memory, size_t size)
{
	const uint64_t address = MEMORY_START + memory->used;

	memory->used += (uint32_t)(size + 15) / 16 * 16;
	return address;
}

static inline void put(struct python_memory *memory, uint64_t address, uint64_t value, size_t size)
{
	memcpy(memory->bytes + (address - MEMORY_START), &value, size);
}

static inline void put_text(struct python_memory *memory, uint64_t object, size_t offset, const void *text, size_t size)
{
	put(memory, object + PYTHON_OBJECT_LENGTH, size, 8);
	put(memory, object + PYTHON_OBJECT_LENGTH + 8, UINT64_MAX, 8);
	memcpy(memory->bytes + (object + offset - MEMORY_START), text, size);
}

static inline uint64_t new_str(struct python_memory *memory, const char *text)
{
	const uint64_t str = allocate(memory, memory->layout.at.ascii_data + strlen(text) + 1);

	put_text(memory, str, memory->layout.at.ascii_data, text, strlen(text));
	put(memory, str + PYTHON_OBJECT_LENGTH + 16,
	    1 << PYTHON_STR_WIDTH_SHIFT | PYTHON_STR_IS_COMPACT | PYTHON_STR_IS_ASCII, 4);
	return str;
}

/* Its first four bytes of instructions are on its first line, and the next four are two lines further on. */
static inline uint64_t new_code(struct python_memory *memory, const char *name, const char *file, uint32_t first_line)
{
	static const char *const tables[] = { [PYTHON_LNOTAB] = "\x04\x02\x04\x00",
		                              [PYTHON_LINETABLE] = "\x04\x00\x04\x02",
		                              [PYTHON_LOCATIONS] = "\xe9\x00\xe9\x04" };
	const struct python_offsets *const at = &memory->layout.at;
	const uint64_t code = allocate(memory, 256), table = allocate(memory, PYTHON_BYTES_DATA + 4);

	put_text(memory, table, PYTHON_BYTES_DATA, tables[memory->layout.lines], 4);
	put(memory, code + PYTHON_OBJECT_TYPE, memory->layout.code_type, 8);
	put(memory, code + at->code_lines, table, 8);
	put(memory, code + at->code_name, new_str(memory, name), 8);
	put(memory, code + at->code_file, new_str(memory, file), 8);
	put(memory, code + at->code_first_line, first_line, 4);
	if (at->code_version)
		put(memory, code + at->code_version, ++memory->code_versions, 4);
	return code;
}

/* `position` is in bytes. */
static inline uint64_t new_frame(struct python_memory *memory, uint64_t caller, uint64_t code, uint32_t position)
{
	const struct python_layout *const layout = &memory->layout;
	const uint64_t frame = allocate(memory, 112);

	put(memory, frame + layout->at.frame_previous, caller, 8);
	put(memory, frame + layout->at.frame_code, code, 8);
	if (layout->frames <= PYTHON_LINKED_CFRAMES)
		put(memory, frame + layout->at.frame_position, position >> (layout->frames == PYTHON_LINKED_CFRAMES),
		    4);
	else
		put(memory, frame + layout->at.frame_position, code + layout->at.code_instructions + position, 8);
	return frame;
}

/* The new thread comes first in the interpreter's list. */
static inline uint64_t new_thread(struct python_memory *memory, int32_t tid, uint64_t frame)
{
	const struct python_offsets *const at = &memory->layout.at;
	const uint64_t thread = allocate(memory, 192), pthread = allocate(memory, 8), cframe = allocate(memory, 32);
	const uint64_t head = memory->interpreter + at->interpreter_threads;

	memcpy(memory->bytes + (thread + at->thread_next - MEMORY_START), memory->bytes + (head - MEMORY_START), 8);
	put(memory, head, thread, 8);
	put(memory, thread + at->thread_interpreter, memory->interpreter, 8);
	put(memory, thread + at->thread_pthread, pthread - memory->layout.pthread_tids[0], 8);
	put(memory, pthread, (uint32_t)tid, 4);
	if (at->thread_tid)
		put(memory, thread + at->thread_tid, (uint32_t)tid, 8);
	if (at->thread_cframe)
		put(memory, thread + at->thread_cframe, cframe, 8);
	put(memory, at->thread_frame ? thread + at->thread_frame : cframe + at->cframe_frame, frame, 8);
	return thread;
}

/* Returns a process with one interpreter and no thread, to free. */
static inline struct python_memory *new_python(uint32_t minor)
{
	struct python_memory *const memory = ecalloc(1, sizeof(*memory));
	struct python_layout *const layout = &memory->layout;

	if (!python_layout_of(minor, layout))
		abort();
	layout->runtime = allocate(memory, 1024);
	memory->interpreter = allocate(memory, 8192);
	layout->code_type = allocate(memory, 32);
	put(memory, layout->runtime + layout->at.runtime_interpreters, memory->interpreter, 8);
	return memory;
}

static inline size_t read_python(void *context, UNUSED int32_t tid, uint64_t address, void *to, size_t size)
{
	struct python_memory *const memory = context;
	const uint64_t offset = address - MEMORY_START;

	memory->reads++;
	if (offset >= MEMORY_BYTES || size > MEMORY_BYTES - offset)
		return 0;
	memcpy(to, memory->bytes + offset, size);
	return size;
}

/* Walks the thread PYTHON_TID, as remote_walk does. */
static inline struct cursor walk_python(struct remote *remote, const struct python_memory *memory, bool is_whole,
                                        byte_vector *descriptions)
{
	struct remote_thread thread = { .pid = PYTHON_PID, .tid = PYTHON_TID, .ops = &python_ops };

	memcpy(thread.instance.layout, &memory->layout, sizeof(memory->layout));
	return remote_walk(remote, &thread, is_whole, descriptions);
}

/* Splits off the next description, and returns what the runtime decodes of it. */
static inline struct cursor next_description(struct cursor *descriptions, uint64_t *id)
{
	struct code_record record;

	cursor_read(descriptions, &record, sizeof(record));
	*id = record.id;
	return cursor_split(descriptions, record.header.size - sizeof(record));
}
