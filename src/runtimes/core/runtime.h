/*
 * A runtime is an interpreter or virtual machine whose programs have functions of their own, which native symbols do
 * not show. Each is one row of the table in registry.c. One that ptop can read also has a folder, with its operations.
 */
#pragma once

#include "src/base/cursor.h"
#include "src/base/error.h"
#include "src/runtimes/core/records.h"
#include "symbols/elf/elf_lookup.h"
#include "symbols/kinds/interpreted.h"

struct remote;
struct unwinder_ops;

/* Reads up to `size` bytes of a task's memory, and returns their number. */
typedef size_t memory_reader(void *context, int32_t tid, uint64_t address, void *to, size_t size);

/* The code up to a position, from the end of the range before, is on one line. */
struct line_range {
	uint32_t end, line;
};

/* A decoded description of code. */
struct code_info {
	char *name, *file;
	uint32_t first_line, last_line;
	VECTOR(struct line_range) lines; /* sorted; later positions have no known line */
	bool positions_are_lines;        /* in place of `lines` */
	bool is_hidden;                  /* the interpreter has made it up, and it is left out of stacks */
	bool needs_source;               /* the name lacks its class, which only the source file tells */
};

/* What a native function of the runtime is to a stack. The values are cached in a frame's `note`, so none is 0. */
enum native_role {
	NATIVE_OTHER = 1,
	NATIVE_EVALUATES, /* it runs the language's frames */
	NATIVE_API,       /* a program that embeds the runtime may call it */
	NATIVE_TRAMPOLINE /* generated code that only calls on */
};

/*
 * All operations may run on any thread. What they parse is untrusted. A runtime whose frames are on the native stack
 * has an `unwinder`, and none of the members that follow it.
 */
struct runtime_ops {
	/*
	 * Fills in the layout of an instance from the runtime's file, which is mapped with this bias. The message of a
	 * failure goes on from "It", and is empty if the file does not hold the runtime at all.
	 */
	bool (*probe)(Elf *elf, uint64_t bias, struct runtime_instance *instance, struct error *error);

	/* That runs in a parser, so this tells whether its layout is safe to use. It is NULL if any layout is. */
	bool (*check)(const struct runtime_instance *instance);

	/* Decodes what follows a struct code_record. The caller frees `code` even after a failure. */
	bool (*decode)(struct cursor description, struct code_info *code);

	const struct unwinder_ops *unwinder;

	/* Does in ptop what frames.bpf.c does in the kernel (remote.h). */
	void (*walk)(struct remote *remote, const struct runtime_instance *instance);

	/* Completes the names of those codes that the text of their common source file defines. */
	void (*qualify)(const char *source, size_t size, struct code_info *codes, size_t count);

	enum native_role (*role_of)(const char *symbol);

	const char *lock_label; /* the frame of a wait for the global lock */
	uint32_t lock_bytes;    /* the size of that lock, with all its futexes */

	bool copies_goroutines; /* it is Go, which has only this and `probe` */
};

struct runtime {
	const char *name;
	const char *file_prefixes[2]; /* how the names of its usual files begin */
	const char *marker;           /* a function that only the file with the runtime defines */
	const char *advice;           /* what its users can do where ptop does not read it; NULL with an unwinder */
	const char *dso_name;         /* NULL unless ptop reads its functions */
	const struct runtime_ops *ops;
};

static inline void code_info_deinit(struct code_info *code)
{
	free(code->name);
	free(code->file);
	vector_deinit(&code->lines);
	code->name = code->file = NULL;
}

/* What samples must bring for a runtime to be read. */
enum runtime_need {
	NEED_FRAMES = 1,    /* the frames from a walk */
	NEED_TOPS = 2,      /* the registers and at least the top of the stack */
	NEED_GOROUTINES = 4 /* the stack of a goroutine that the thread has left, which only BPF can copy */
};

static inline uint32_t runtime_need_of(const struct runtime *runtime)
{
	return !runtime ? 0 : runtime->ops->unwinder ? NEED_TOPS : NEED_FRAMES;
}
