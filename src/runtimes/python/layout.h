/* Where CPython keeps what a walk reads. The BPF programs read this header too. */
#pragma once

#include <stdint.h>

/* These are the same in every supported version, on 64-bit machines. */
enum {
	PYTHON_OBJECT_TYPE = 8,
	PYTHON_OBJECT_LENGTH = 16, /* of a str or a bytes; their hash follows, and then a str's state */
	PYTHON_BYTES_DATA = 32,
	PYTHON_TYPE_NAME = 24,
	PYTHON_STR_WIDTH_SHIFT = 2,
	PYTHON_STR_IS_COMPACT = 0x20,
	PYTHON_STR_IS_ASCII = 0x40,

	/* No member that is read of a thread state, a frame or a code object lies beyond this. */
	PYTHON_MAX_MEMBER = 247
};

/* What tells which native frame runs a Python frame, and where the frame is in its code. */
enum python_frames {
	PYTHON_FRAME_OBJECTS,  /* 3.9: each frame has a native one, and f_lasti counts bytes */
	PYTHON_LINKED_CFRAMES, /* 3.10: so it is, each native frame holds a CFrame, and f_lasti counts instructions */
	PYTHON_ENTRY_FLAGS,    /* 3.11: a native frame holds a CFrame, and runs the frames up to one with is_entry */
	PYTHON_ENTRY_FRAMES    /* 3.12 on: a native frame holds an entry frame, which is in the chain of frames */
};

enum python_lines {
	PYTHON_LNOTAB,    /* 3.9 */
	PYTHON_LINETABLE, /* 3.10 */
	PYTHON_LOCATIONS  /* 3.11 on */
};

/* The offsets of members in CPython's structs, in bytes. Where a comment allows it, 0 means that there is no such
 * member. */
struct python_offsets {
	uint16_t runtime_interpreters;
	uint16_t runtime_gil;     /* or 0 */
	uint16_t interpreter_gil; /* a pointer, if runtime_gil is 0 */
	uint16_t interpreter_next, interpreter_threads;
	uint16_t thread_next, thread_interpreter, thread_pthread;
	uint16_t thread_tid;    /* or 0 */
	uint16_t thread_frame;  /* or 0, if the CFrame has the current frame */
	uint16_t thread_cframe; /* or 0 */
	uint16_t cframe_frame, cframe_previous;
	uint16_t frame_previous, frame_code, frame_position;
	uint16_t frame_entry; /* is_entry, or the owner */
	uint16_t code_name;   /* co_qualname, where there is one */
	uint16_t code_file, code_lines, code_first_line;
	uint16_t code_version;      /* or 0 */
	uint16_t code_instructions; /* with PYTHON_ENTRY_FLAGS and PYTHON_ENTRY_FRAMES */
	uint16_t ascii_data, compact_data;
};

/* The `layout` of a struct runtime_instance. */
struct python_layout {
	uint64_t runtime, code_type; /* the addresses of _PyRuntime and PyCode_Type */
	struct python_offsets at;
	uint16_t thread_size, frame_size, code_size; /* how much of each struct is read */
	uint16_t pthread_tids[2]; /* where glibc and musl keep the tid in what a pthread_t points to */
	uint8_t frames;           /* enum python_frames */
	uint8_t lines;            /* enum python_lines */
	uint8_t has_qualified_names;
} __attribute__((may_alias));

enum {
	PYTHON_MAX_NAME_BYTES = 512,
	PYTHON_MAX_FILE_BYTES = 2048,
	PYTHON_MAX_LINES_BYTES = 29000
};

/* The description of a code object. Its name, its file name and its line table follow, as CPython stores them. */
struct python_code {
	int32_t first_line;
	uint16_t name_bytes, file_bytes, lines_bytes;
	uint8_t name_width, file_width; /* the bytes of one character */
	uint8_t lines;                  /* enum python_lines */
	uint8_t has_all_lines, has_qualified_name;
	uint8_t unused;
} __attribute__((may_alias));
