/* What the walk of a Go program starts from, and the record that it writes. The BPF programs include this too. */
#pragma once

#include "src/runtimes/core/records.h"

enum {
	GO_PAGE_BYTES = 4096,
	GO_MAX_COPY_BYTES = 6 * GO_PAGE_BYTES
};

/* Offsets in the runtime's struct m, which describes a thread. */
struct go_offsets {
	uint16_t m_gsignal, m_curg;
};

/* The `layout` of a struct runtime_instance. */
struct go_instance {
	uint64_t tls_offset;         /* of the pointer to the current g, from the thread pointer */
	uint64_t tls_offset_address; /* in a shared library, where the dynamic linker has put that offset; or 0 */
	struct go_offsets offsets;
};

_Static_assert(sizeof(struct go_instance) <= RUNTIME_LAYOUT_WORDS * sizeof(uint64_t), "it must fit in an instance");

/*
 * A record of RUNTIME_RECORD_FRAMES, of a thread that has left its goroutine's stack. In place of frames, a copy of
 * that stack follows. The other members are those of struct goroutine (symbols/unwind/walk.h).
 */
struct goroutine_record {
	struct frames_record frames;
	uint64_t g, stack_end;
	uint64_t sp, pc;
	uint64_t system_sp;
	uint64_t copy_address;
};
