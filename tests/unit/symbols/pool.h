/* A pool of DSOs with workers of its own, and files that are loaded into it at once. */
#pragma once

#include <fcntl.h>

#include "src/base/text.h"
#include "src/base/thread.h"
#include "symbols/dso/dso_ops.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/elf_symbols.h"
#include "symbols/unwind/unwind.h"

struct test_pool {
	int wakeup_fd;
	struct workers *workers;
	struct dso_pool *dsos;
};

static inline struct test_pool test_pool_create(void)
{
	struct test_pool pool;
	struct error error;

	if (!wakeup_open(&pool.wakeup_fd, &error) || !(pool.workers = workers_create(pool.wakeup_fd, &error)))
		abort();
	pool.dsos = dso_pool_create(pool.workers, &(struct search_paths){ .symfs = "" }, &(struct code_origin){ 0 });
	return pool;
}

static inline void test_pool_destroy(struct test_pool pool)
{
	workers_destroy(pool.workers);
	dso_pool_destroy(pool.dsos);
	close(pool.wakeup_fd);
}

/* Loads a file with its functions, variables and call frame information. The DSO's name comes from `name`. */
static inline struct dso *load_file(struct dso_pool *dsos, enum dso_kind kind, const char *path, const char *name)
{
	struct dso *const dso = dso_create(dsos, &(struct dso_config){ .kind = kind, .path = name });
	AUTO_FREE char *own_path = text_starts_with(path, "/proc/self/")
	                                   ? easprintf("/proc/%d/%s", getpid(), path + strlen("/proc/self/"))
	                                   : estrdup(path);
	struct located_file file = { .file = held_file_open(OWN_ACCESS, NULL, own_path) };
	struct symtab table = { 0 };

	dso_set_symbols(dso, &table, file.file ? parse_functions(file.file, NULL, &table) : DSO_ERROR_NOT_ELF);
	file.stamp = locate_stamp(file.file);
	dso_set_file(dso, &file);
	while (!dso_prepare(dso, SECTION_CFI) || !dso_prepare(dso, SECTION_VARIABLES))
		workers_wait(dso_pool_loader(dsos)->workers);
	return dso;
}

/* As unwind_copy, but it waits for the code that the unwinder wants to read. */
static inline enum stack_end unwind_and_wait(struct workers *workers, struct walk *walk,
                                             const struct registers *registers, const uint8_t *bytes, size_t size,
                                             bool is_cut)
{
	const struct walk fresh = *walk;
	enum stack_end end;

	while ((end = unwind_copy(walk, registers, bytes, size, is_cut)) == STACK_DROPPED && workers_wait(workers))
		*walk = fresh;
	return end;
}
