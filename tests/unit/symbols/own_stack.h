/* Copies the calling thread's stack as the kernel would, and knows this process's code well enough to unwind it. */
#pragma once

#include <ucontext.h>

#include "src/base/file.h"
#include "symbols/dso/dso_ops.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/find/proc_maps.h"
#include "symbols/unwind/unwind.h"
#include "tests/unit/symbols/pool.h"

enum {
	OWN_STACK_BYTES = 60000
};

struct own_stack {
	struct test_pool pool;
	address_space mappings;
	struct frames frames;
	struct registers registers;
	uint8_t bytes[OWN_STACK_BYTES];
	size_t size;
	uint64_t top;
	uint32_t numbers[MAX_STACK_DEPTH], depth;
};

static inline void own_stack_map(struct own_stack *own, const struct proc_maps_line *line)
{
	struct dso *const dso = load_file(own->pool.dsos, DSO_FILE, line->path, line->path);

	address_space_map(&own->mappings, &(struct mapping){ .start = line->range.start,
	                                                     .end = line->range.end,
	                                                     .bias = line->range.start - line->range.offset,
	                                                     .dso = dso });
}

static inline struct own_stack *own_stack_create(void)
{
	struct own_stack *const own = ecalloc(1, sizeof(*own));
	AUTO_FCLOSE FILE *maps = file_open("/proc/self/maps");
	AUTO_FREE char *text = NULL;
	size_t capacity = 0;
	struct proc_maps_line line;

	own->pool = test_pool_create();
	frames_init(&own->frames);
	while (getline(&text, &capacity, maps) > 0) {
		if (!proc_maps_parse_line(text, &line))
			continue;
		if (line.is_executable && *line.path == '/')
			own_stack_map(own, &line);
		if (strcmp(line.path, "[stack]") == 0)
			own->top = line.range.end;
	}
	return own;
}

static inline void own_stack_destroy(struct own_stack *own)
{
	test_pool_destroy(own->pool);
	vector_deinit(&own->mappings);
	frames_deinit(&own->frames);
	free(own);
}

/*
 * Copies the stack, and the registers that a call preserves. Sanitizers would object to reading other functions'
 * frames.
 */
__attribute__((noinline, no_sanitize("address", "thread"))) static void own_stack_take(struct own_stack *own)
{
	uint64_t *const values = own->registers.values;
	ucontext_t context;

	getcontext(&context);
	own->registers.machine = MACHINE_HOST;
#if defined(__x86_64__)
	own->registers.pc = context.uc_mcontext.gregs[REG_RIP];
	values[3] = context.uc_mcontext.gregs[REG_RBX];
	values[6] = context.uc_mcontext.gregs[REG_RBP];
	values[7] = context.uc_mcontext.gregs[REG_RSP];
#elif defined(__aarch64__)
	memcpy(values, context.uc_mcontext.regs, sizeof(context.uc_mcontext.regs));
	values[31] = context.uc_mcontext.sp;
	own->registers.pc = values[30];
#endif

	const uint64_t sp = values[machine_info(MACHINE_HOST).sp];
	own->size = sp ? MIN(own->top - sp, sizeof(own->bytes)) : 0;
	for (size_t i = 0; i < own->size; i++)
		own->bytes[i] = ((const volatile uint8_t *)(uintptr_t)sp)[i];
}

__attribute__((noinline)) static void own_stack_descend(struct own_stack *own, uint32_t depth)
{
	if (depth)
		own_stack_descend(own, depth - 1);
	else
		own_stack_take(own);
	__asm__ volatile("");
}

static inline enum stack_end own_stack_find_code(void *context, uint64_t address, struct mapping *code)
{
	const struct mapping *const mapping = address_space_find(&((struct own_stack *)context)->mappings, address);

	if (mapping)
		*code = *mapping;
	return mapping ? STACK_COMPLETE : STACK_UNMAPPED;
}

/* Unwinds the first `size` bytes of the copy. */
static inline enum stack_end own_stack_unwind(struct own_stack *own, size_t size)
{
	struct walk walk = {
		.frames = &own->frames, .find_code = own_stack_find_code, .context = own, .numbers = own->numbers
	};
	const enum stack_end end =
		unwind_and_wait(own->pool.workers, &walk, &own->registers, own->bytes, size, size < own->size);

	own->depth = walk.depth;
	return end;
}
