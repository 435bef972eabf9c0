/* Where V8 keeps what the unwinder reads. Only builds for x86-64 without pointer compression are described. */
#pragma once

#include "src/runtimes/core/records.h"

/* The offsets that all known versions share. Those of members are from the start of their object. */
enum {
	V8_WORD = 8,
	V8_MAP_TYPE = 12,
	V8_ARRAY_LENGTH = 8,
	V8_ARRAY_DATA = 16,
	V8_WRAPPED = 8, /* in an InterpreterData, a SharedFunctionInfoWrapper and an InstructionStream */
	V8_SHARED_DATA = 8,
	V8_FEEDBACK_SHARED = 24,
	V8_DEBUG_INFO_SCRIPT = 24,
	V8_SCRIPT_SOURCE = 8,
	V8_SCRIPT_NAME = 16,
	V8_SCRIPT_LINE_OFFSET = 24,
	V8_SCRIPT_ID = 64,
	V8_SCOPE_FLAGS = 8,
	V8_SCOPE_LOCAL_COUNT = 24,
	V8_SCOPE_REST = 32,
	V8_CODE_ALIGNMENT = 32,
	V8_CODE_KIND_MASK = 15
};

/* The slots of a frame, in bytes below its frame pointer. */
enum {
	V8_FRAME_CONTEXT = 8, /* or the marker of a frame that is no JavaScript function's */
	V8_FRAME_CLOSURE = 16,
	V8_FRAME_BYTECODE = 32,
	V8_FRAME_OFFSET = 40,  /* up to V8 11, a baseline frame has its feedback vector here */
	V8_FRAME_FEEDBACK = 48 /* from V8 12 on */
};

/* What differs between versions. All members have one type, so that a table can fill them in. */
struct v8_constants {
	/* Instance types. That of the instructions is Code up to V8 10, and then InstructionStream. */
	uint16_t map_type, oddball_type, shared_type, scope_type, script_type, debug_info_type, bytecode_type,
		interpreter_data_type, code_type, instructions_type;

	uint16_t entry_frame, construct_entry_frame, wasm_frame, js_to_wasm_frame;
	uint16_t baseline_kind; /* the kinds of optimised code follow it */

	/* Offsets of members. */
	uint16_t closure_shared, closure_context;
	uint16_t shared_name, shared_script;
	uint16_t bytecode_positions, bytecode_data;
	uint16_t code_data, code_positions, code_flags, code_size, instructions_start;

	/* Indices in the deoptimisation data. */
	uint16_t literals_index, shared_index, inlinings_index;

	uint16_t has_fixed_scope_range; /* a ScopeInfo has its source range before its variables, and plain flags */
	uint16_t has_position_flags;    /* an entry of a position table has flags in its low bits, and no sign */
};

struct v8_layout {
	uint64_t text_start, text_size;         /* the machine code of the file with V8, in the process */
	uint64_t builtins_start, builtins_size; /* the embedded builtins, which are a part of that */
	uint64_t bytecode_sizes;                /* the address of V8's table of them, or 0 */
	uint16_t bytecode_count;
	struct v8_constants at;
};

_Static_assert(sizeof(struct v8_layout) <= sizeof(uint64_t) * RUNTIME_LAYOUT_WORDS, "the layout must fit an instance");
