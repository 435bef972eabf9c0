/* The DSOs of the kernel: its own text, its modules, and the BPF programs and trampolines that it generates. */
#pragma once

#include "symbols/dso/address_space.h"
#include "symbols/kernel/recorded_kernel.h"

/* The `data` of the DSOs for the kernel's text and modules. It must not move. */
struct kernel {
	struct dso_pool *pool;
	struct recorded_kernel *recorded; /* NULL for the running kernel */
	struct dso *dso;
	struct kernel_text text;     /* known once `dso` has loaded */
	bool has_kcore, has_vmlinux; /* likewise */
	address_space ksymbols;      /* BPF programs and trampolines, and the modules of a recording */

	/* The members below are for the running kernel only. */
	bool follows_modules;         /* addresses outside `text` are taken to be in modules */
	struct dso *modules;          /* the DSO_MODULES that was requested last */
	char *module_list;            /* /proc/modules when it was last read */
	struct dso *complete_modules; /* has the symbols of all modules in `module_list`; may be NULL */
};

void kernel_init(struct kernel *kernel, struct dso_pool *pool, struct recorded_kernel *recorded);
void kernel_deinit(struct kernel *kernel);

/* Starts to load the kernel's symbols, unless that has been done. */
void kernel_prepare(struct kernel *kernel);

/*
 * Returns the DSO and offset of samples taken between the two times. The DSO is NULL if the address may have held other
 * code then.
 */
struct dso_offset kernel_locate(struct kernel *kernel, uint64_t address, uint64_t first_ns, uint64_t last_ns);

/* Reads the kernel's code, as far as possible with what the kernel has patched. Only for a recording may that take
 * long. */
bool kernel_read_as_it_ran(struct kernel *kernel, uint64_t address, uint8_t *bytes, size_t size);

/* These apply PERF_RECORD_KSYMBOL records. */
void kernel_add_ksymbol(struct kernel *kernel, uint64_t start, uint64_t end, const char *name, bool is_bpf,
                        uint64_t time_ns);
void kernel_remove_ksymbol(struct kernel *kernel, uint64_t start, uint64_t end);

/* Calls dso_mark_whole for every kernel DSO that can still get samples. */
void kernel_mark(const struct kernel *kernel);
