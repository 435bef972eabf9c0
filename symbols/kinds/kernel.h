/* The DSOs of the kernel: its own text, its modules, and the BPF programs and trampolines that it generates. */
#pragma once

#include "symbols/dso/address_space.h"
#include "symbols/kernel/recorded_kernel.h"

/* The `data` of all of them. It must not move. */
struct kernel {
	struct dso_pool *pool;
	struct recorded_kernel *recorded; /* NULL for the running kernel */
	struct dso *dso;
	struct kernel_text text; /* known once that has loaded */
	address_space ksymbols;  /* and the modules of a recording */

	/* Of the running kernel. */
	bool follows_modules;      /* addresses outside the text are known to be theirs */
	struct dso *modules;       /* the latest that was asked for */
	char *module_list;         /* /proc/modules when it was last read */
	struct dso *named_modules; /* has the symbols of all in that list; NULL if none has */
};

void kernel_init(struct kernel *kernel, struct dso_pool *pool, struct recorded_kernel *recorded);
void kernel_deinit(struct kernel *kernel);

/* Starts to read its symbols, unless that has been done. */
void kernel_prepare(struct kernel *kernel);

/* For samples taken between the two times. The DSO is NULL if the address may have been other code then. */
struct dso_offset kernel_locate(struct kernel *kernel, uint64_t address, uint64_t first_ns, uint64_t last_ns);

/* From KSYMBOL records. */
void kernel_add_ksymbol(struct kernel *kernel, uint64_t start, uint64_t end, const char *name, bool is_bpf,
                        uint64_t time_ns);
void kernel_remove_ksymbol(struct kernel *kernel, uint64_t start, uint64_t end);

void kernel_mark(const struct kernel *kernel);
