/*
 * What a walk of an interpreter's frames starts from, and the records that it writes. BPF programs and ptop's own
 * threads run the same walk, so this header uses only fixed-width integers.
 */
#pragma once

#include "events/bpf/shared.h"

enum {
	MAX_RUNTIME_FRAMES = 1024, /* including the boundaries between them */
	MAX_CODE_BYTES = 32000,    /* a value of a per-CPU map has at most 32 KiB */
	RUNTIME_LAYOUT_WORDS = 16,

	/* A code object is described again in each period of 2^32 ns in which it is sampled. */
	DESCRIPTION_PERIOD_SHIFT = 32
};

enum runtime_id {
	RUNTIME_PYTHON,
	RUNTIME_JAVA,
	RUNTIME_NODE,
	RUNTIME_PYPY,
	RUNTIME_RUBY,
	RUNTIME_PHP,
	RUNTIME_PERL,
	RUNTIME_GO,
	RUNTIME_COUNT
};

/*
 * Identifies a running program, by three fields of the kernel's mm_struct that /proc/PID/stat shows too. A fork keeps
 * them and an exec changes them, so forked workers need no registration, and pid namespaces do not matter.
 */
struct program_key {
	uint64_t code_start, code_end, stack_start;
};

/* All that a walk needs to know of one interpreter. */
struct runtime_instance {
	uint32_t number;  /* is never reused */
	uint32_t runtime; /* enum runtime_id */
	uint64_t code_offset,
		code_size; /* a part of the runtime's file that its unwinder takes, beside all generated code */
	uint64_t layout[RUNTIME_LAYOUT_WORDS]; /* the runtime's own */
};

/* A function's frame, or a boundary: the frames since the last boundary were all run by one native frame. */
struct runtime_frame {
	/* The id of the code, or 0 if it is unreadable. For a boundary: an address in that native frame, or 0. */
	uint64_t code;
	int32_t position; /* in the code; negative before its first instruction */
	uint32_t is_boundary;
};

enum frames_end {
	FRAMES_COMPLETE,
	FRAMES_CUT,   /* at a limit, or because only the innermost frame was wanted */
	FRAMES_BROKEN /* memory could not be read */
};

/* A record of RUNTIME_RECORD_FRAMES. The frames follow, innermost first. A thread outside the interpreter has none. */
struct frames_record {
	struct runtime_record header;
	uint32_t instance;
	uint32_t end;  /* enum frames_end */
	uint64_t lock; /* the address of the interpreter's global lock, or 0 */
};

/* A record of RUNTIME_RECORD_CODE. The runtime's own description of the code follows. */
struct code_record {
	struct runtime_record header;
	uint32_t instance;
	uint32_t unused;
	uint64_t id;
};
