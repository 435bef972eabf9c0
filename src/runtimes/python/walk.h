/*
 * Walks the frames of one CPython thread, and describes the code objects that they run. The thread must hold still.
 * All that is read is untrusted: no size and no number of steps depends on it without a limit.
 *
 * A host calls python_begin, and then python_step until that returns false. After each step it sends any description.
 */
#pragma once

#include "src/runtimes/core/walk.h"
#include "src/runtimes/python/layout.h"

enum {
	PYTHON_MAX_SEARCHES = 2048, /* one for each thread state and each interpreter */
	PYTHON_MAX_FRAMES = 512,
	PYTHON_FIRST_ENTRY_OWNER = 3, /* an owner of 3 or more is the C stack */
	PYTHON_TAG_BITS = 3           /* of a frame's reference to its code, from 3.14 on */
};

typedef uint64_t __attribute__((may_alias, aligned(1))) python_word;
typedef int32_t __attribute__((may_alias, aligned(1))) python_int;

struct python_walk {
	struct python_layout layout;
	uint64_t next_interpreter, next_thread; /* of the search */
	uint32_t searches, frames;
	uint64_t frame, cframe; /* the next frame; 0 if there is none */

	/* The last code object and the last file name, which the next frame often has too. */
	uint64_t code, code_id, file, file_hash;

	uint64_t words[4];                     /* for the ends of strings */
	uint8_t object[PYTHON_MAX_MEMBER + 9]; /* a copy of the struct that was read last */
};

/* A str or a bytes object. */
struct python_text {
	uint64_t length, hash;
	uint32_t state;
};

WALK_INLINE bool python_read_object(struct walk_host *host, struct python_walk *walk, uint64_t address, uint16_t size)
{
	return host_read(host, walk->object, (uint32_t)at_most(size, sizeof(walk->object)), address);
}

WALK_INLINE uint64_t python_pointer(const struct python_walk *walk, uint16_t offset)
{
	return *(const python_word *)&walk->object[at_most(offset, PYTHON_MAX_MEMBER)];
}

WALK_INLINE int32_t python_number(const struct python_walk *walk, uint16_t offset)
{
	return *(const python_int *)&walk->object[at_most(offset, PYTHON_MAX_MEMBER)];
}

/* Returns 0 if the word cannot be read. */
WALK_INLINE uint64_t python_read_word(struct walk_host *host, uint64_t address)
{
	uint64_t word = 0;

	return host_read(host, &word, sizeof(word), address) ? word : 0;
}

WALK_INLINE void python_note_lock(struct walk_host *host, struct walk_state *state, const struct python_walk *walk,
                                  uint64_t interpreter)
{
	const struct python_offsets *const at = &walk->layout.at;

	state->record.lock = at->runtime_gil ? walk->layout.runtime + at->runtime_gil
	                                     : python_read_word(host, interpreter + at->interpreter_gil);
}

/*
 * Whether the thread state in `object` is that of the sampled thread. Before 3.11 it has no tid, and early releases of
 * 3.11 keep the parent's after a fork. The C library knows it in any case.
 */
WALK_INLINE bool python_is_own_thread(struct walk_host *host, const struct walk_state *state,
                                      const struct python_walk *walk)
{
	const struct python_layout *const layout = &walk->layout;
	const uint64_t pthread = python_pointer(walk, layout->at.thread_pthread);

	if (layout->at.thread_tid && python_number(walk, layout->at.thread_tid) == state->tid)
		return true;
	if (layout->at.thread_tid && state->tid != state->pid)
		return false;
	return (int32_t)python_read_word(host, pthread + layout->pthread_tids[0]) == state->tid ||
	       (int32_t)python_read_word(host, pthread + layout->pthread_tids[1]) == state->tid;
}

/* Takes the current frame of the thread state in `object`, if that is the sampled thread's and has one. */
WALK_INLINE bool python_take_thread(struct walk_host *host, struct walk_state *state, struct python_walk *walk)
{
	const struct python_offsets *const at = &walk->layout.at;

	if (!python_is_own_thread(host, state, walk))
		return false;
	walk->cframe = at->thread_cframe ? python_pointer(walk, at->thread_cframe) : 0;
	walk->frame = at->thread_frame ? python_pointer(walk, at->thread_frame)
	                               : python_read_word(host, walk->cframe + at->cframe_frame);
	if (!walk->frame)
		return false;
	if (!state->count)
		python_note_lock(host, state, walk, python_pointer(walk, at->thread_interpreter));
	walk->next_thread = 0;
	return true;
}

WALK_INLINE uint64_t *python_thread_slot(struct walk_host *host, const struct walk_state *state)
{
	return &host_cache(host)->threads[((uint32_t)state->tid + state->record.instance * 31) % THREAD_SLOTS];
}

/*
 * Starts a walk. A thread has a state in each interpreter that it has entered, and the one in the newest interpreter is
 * the innermost. So the state that was found last time serves only if there is a single interpreter.
 */
WALK_INLINE void python_begin(struct walk_host *host, struct walk_state *state, struct python_walk *walk,
                              const struct runtime_instance *instance)
{
	const struct python_layout *const layout = &walk->layout;

	__builtin_memcpy(&walk->layout, instance->layout, sizeof(walk->layout));
	walk->searches = walk->frames = 0;
	walk->frame = walk->code = walk->file = walk->next_thread = walk->next_interpreter = 0;
	if (!host_read(host, &walk->next_interpreter, sizeof(uint64_t),
	               layout->runtime + layout->at.runtime_interpreters)) {
		walk_stop(state, FRAMES_BROKEN);
		return;
	}

	const uint64_t thread = *python_thread_slot(host, state), interpreter = walk->next_interpreter;
	if (thread && interpreter && !python_read_word(host, interpreter + layout->at.interpreter_next) &&
	    python_read_object(host, walk, thread, layout->thread_size) &&
	    python_pointer(walk, layout->at.thread_interpreter) == interpreter && python_take_thread(host, state, walk))
		walk->next_interpreter = 0;
}

/* Looks at one thread state or one interpreter. Returns false when the walk is over. */
WALK_INLINE bool python_search(struct walk_host *host, struct walk_state *state, struct python_walk *walk)
{
	const struct python_offsets *const at = &walk->layout.at;
	const uint64_t thread = walk->next_thread, interpreter = walk->next_interpreter;

	if (walk->searches++ >= PYTHON_MAX_SEARCHES)
		return walk_stop(state, FRAMES_BROKEN);
	if (!thread && !interpreter)
		return walk_stop(state, FRAMES_COMPLETE);
	if (!thread) {
		if (!host_read(host, &walk->next_thread, sizeof(uint64_t), interpreter + at->interpreter_threads))
			return walk_stop(state, FRAMES_BROKEN);
		walk->next_interpreter = python_read_word(host, interpreter + at->interpreter_next);
		if (!state->count)
			python_note_lock(host, state, walk, interpreter);
		return true;
	}
	if (!python_read_object(host, walk, thread, walk->layout.thread_size))
		return walk_stop(state, FRAMES_BROKEN);
	walk->next_thread = python_pointer(walk, at->thread_next);
	if (python_take_thread(host, state, walk))
		*python_thread_slot(host, state) = thread;
	return true;
}

WALK_INLINE bool python_read_text(struct walk_host *host, uint64_t address, struct python_text *text, bool is_str)
{
	return host_read(host, text, is_str ? 20 : 16, address + PYTHON_OBJECT_LENGTH);
}

WALK_INLINE uint8_t python_width_of(const struct python_text *text)
{
	return text->state >> PYTHON_STR_WIDTH_SHIFT & 7;
}

WALK_INLINE uint64_t python_data_of(const struct python_walk *walk, uint64_t address, const struct python_text *text)
{
	return address +
	       (text->state & PYTHON_STR_IS_ASCII ? walk->layout.at.ascii_data : walk->layout.at.compact_data);
}

/*
 * Returns a hash of the contents of a str or a bytes, or 0 if it cannot be read. Unless CPython has hashed it, that is
 * a hash of its length and of the end of a str or the start of a bytes.
 */
WALK_INLINE uint64_t python_hash_text(struct walk_host *host, struct python_walk *walk, uint64_t address, bool is_str)
{
	struct python_text text = { 0 };

	if (!python_read_text(host, address, &text, is_str))
		return 0;
	if (text.hash != UINT64_MAX)
		return text.hash | 1;

	const uint64_t bytes = is_str ? text.length * python_width_of(&text) : text.length;
	const uint64_t size = at_most(bytes, sizeof(walk->words));
	walk->words[0] = walk->words[1] = walk->words[2] = walk->words[3] = 0;
	if (!host_read(host, walk->words, (uint32_t)size,
	               is_str ? python_data_of(walk, address, &text) + bytes - size : address + PYTHON_BYTES_DATA))
		return 0;
	return mix(mix(mix(mix(bytes, walk->words[0]), walk->words[1]), walk->words[2]), walk->words[3]) | 1;
}

/*
 * Returns the id of the code object in `object`, or 0. New code often gets the very addresses of code that has just
 * been freed, and so do its strings. From 3.12 on a counter tells them apart, and before that only their contents do.
 */
WALK_INLINE uint64_t python_identify(struct walk_host *host, const struct walk_state *state, struct python_walk *walk)
{
	const struct python_offsets *const at = &walk->layout.at;
	const uint64_t name = python_pointer(walk, at->code_name), file = python_pointer(walk, at->code_file);
	const uint64_t lines = python_pointer(walk, at->code_lines);
	uint64_t id = mix(mix(mix(mix(state->record.instance, walk->code), name), file), lines);

	id = mix(mix(id, python_pointer(walk, PYTHON_OBJECT_TYPE)), (uint32_t)python_number(walk, at->code_first_line));
	if (at->code_version && python_number(walk, at->code_version))
		return mix(mix(id, (uint32_t)state->pid), (uint32_t)python_number(walk, at->code_version)) | 1;
	if (file != walk->file)
		walk->file_hash = python_hash_text(host, walk, file, true);
	walk->file = file;

	const uint64_t name_hash = python_hash_text(host, walk, name, true);
	const uint64_t lines_hash = python_hash_text(host, walk, lines, false);
	return name_hash && lines_hash && walk->file_hash
	               ? mix(mix(mix(id, name_hash), lines_hash), walk->file_hash) | 1
	               : 0;
}

/* Copies at most `limit` bytes of a str. Returns their number, or -1. */
WALK_INLINE int64_t python_copy_str(struct walk_host *host, const struct python_walk *walk, uint64_t address,
                                    uint8_t *to, uint64_t limit, uint8_t *width)
{
	struct python_text text = { 0 };

	if (!python_read_text(host, address, &text, true) || !(text.state & PYTHON_STR_IS_COMPACT))
		return -1;
	*width = python_width_of(&text);

	const uint64_t size = at_most(text.length * *width, limit);
	return host_read(host, to, (uint32_t)size, python_data_of(walk, address, &text)) ? (int64_t)size : -1;
}

/* A program that embeds Python may have its own copy of PyCode_Type, so types are compared by their names' addresses.
 */
WALK_INLINE bool python_is_code(struct walk_host *host, const struct python_walk *walk)
{
	const uint64_t type = python_pointer(walk, PYTHON_OBJECT_TYPE), wanted = walk->layout.code_type;
	const uint64_t name = type == wanted ? 0 : python_read_word(host, type + PYTHON_TYPE_NAME);

	return type == wanted || (name && name == python_read_word(host, wanted + PYTHON_TYPE_NAME));
}

/* Describes the code object in `object`. Returns false if it is none. */
WALK_INLINE bool python_describe(struct walk_host *host, struct walk_state *state, const struct python_walk *walk)
{
	const struct python_offsets *const at = &walk->layout.at;
	struct code_buffer *const buffer = host_code_buffer(host);

	if (!buffer || !python_is_code(host, walk))
		return false;

	struct python_code *const code = (struct python_code *)buffer->bytes;
	uint8_t *const data = (uint8_t *)(code + 1);
	const int64_t name = python_copy_str(host, walk, python_pointer(walk, at->code_name), data,
	                                     PYTHON_MAX_NAME_BYTES, &code->name_width);
	if (name < 0)
		return false;

	const int64_t file = python_copy_str(host, walk, python_pointer(walk, at->code_file), data + name,
	                                     PYTHON_MAX_FILE_BYTES, &code->file_width);
	if (file < 0)
		return false;

	const uint64_t lines = python_pointer(walk, at->code_lines);
	const uint64_t length = python_read_word(host, lines + PYTHON_OBJECT_LENGTH);
	const uint64_t size = at_most(length, PYTHON_MAX_LINES_BYTES);
	if (!host_read(host, data + name + file, (uint32_t)size, lines + PYTHON_BYTES_DATA))
		return false;
	code->first_line = python_number(walk, at->code_first_line);
	code->name_bytes = (uint16_t)name;
	code->file_bytes = (uint16_t)file;
	code->lines_bytes = (uint16_t)size;
	code->lines = walk->layout.lines;
	code->has_all_lines = size == length;
	code->has_qualified_name = walk->layout.has_qualified_names;
	walk_describe(state, buffer, walk->code_id, sizeof(*code) + (uint64_t)(name + file) + size);
	return true;
}

/* Sets `code_id` for the code object at an address, and describes the object if that is due. */
WALK_INLINE void python_visit_code(struct walk_host *host, struct walk_state *state, struct python_walk *walk,
                                   uint64_t code)
{
	if (code == walk->code && code)
		return;
	walk->code = code;
	walk->code_id =
		python_read_object(host, walk, code, walk->layout.code_size) ? python_identify(host, state, walk) : 0;
	if (walk->code_id && !walk_has_described(host, state, walk->code_id) && !python_describe(host, state, walk))
		walk->code_id = 0;
}

/* Returns the offset in its code of the instruction that the frame in `object` is at. */
WALK_INLINE int32_t python_position(const struct python_walk *walk, uint64_t code)
{
	const struct python_layout *const layout = &walk->layout;
	const uint32_t last = (uint32_t)python_number(walk, layout->at.frame_position);

	if (layout->frames <= PYTHON_LINKED_CFRAMES)
		return (int32_t)(last << (layout->frames == PYTHON_LINKED_CFRAMES));
	return (int32_t)(last - (uint32_t)code - layout->at.code_instructions);
}

/* Adds one frame, or searches on for the thread's next state. Returns false when the walk is over. */
WALK_INLINE bool python_step(struct walk_host *host, struct walk_state *state, struct python_walk *walk)
{
	const struct python_layout *const layout = &walk->layout;
	const uint64_t frame = walk->frame;

	if (state->record.end != FRAMES_CUT || (state->count && !state->is_whole))
		return false;
	if (!frame)
		return python_search(host, state, walk);
	if (walk->frames++ >= PYTHON_MAX_FRAMES)
		return false;
	if (!python_read_object(host, walk, frame, layout->frame_size))
		return walk_stop(state, FRAMES_BROKEN);
	walk->frame = python_pointer(walk, layout->at.frame_previous);

	const uint8_t entry = (uint8_t)python_number(walk, layout->at.frame_entry);
	if (layout->frames == PYTHON_ENTRY_FRAMES && entry >= PYTHON_FIRST_ENTRY_OWNER) {
		if (state->is_whole)
			walk_add(state, frame, 0, true);
		return true;
	}

	const uint64_t code = python_pointer(walk, layout->at.frame_code) & ~(uint64_t)PYTHON_TAG_BITS;
	const int32_t position = python_position(walk, code);
	python_visit_code(host, state, walk, code);
	walk_add(state, walk->code_id, position, false);
	if (state->is_whole &&
	    (layout->frames <= PYTHON_LINKED_CFRAMES || (layout->frames == PYTHON_ENTRY_FLAGS && entry))) {
		walk_add(state, walk->cframe, 0, true);
		walk->cframe = walk->cframe ? python_read_word(host, walk->cframe + layout->at.cframe_previous) : 0;
	}
	return true;
}
