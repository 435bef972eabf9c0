/* The steps of the job that reads a DSO's symbols from an ELF file. Files and the vdso share them. */
#pragma once

#include <gelf.h>

#include "symbols/dso/dso.h"
#include "symbols/find/simpleperf.h"

struct elf_job {
	struct dso_job base;
	const struct simpleperf_tables *fallback; /* only `finish` may use it */
	struct dso_file *file;
	struct symtab table;
};

/* Submits a job, which takes over the file. The type's `destroy` must be elf_job_destroy. */
void elf_job_start(struct dso *dso, const struct job_type *type, struct dso_file *file,
                   const struct simpleperf_tables *fallback);

/* Reads the functions of the job's file, which must have been located, and of its debug file. Runs on a worker. */
void elf_job_read_file(struct job *base);

/* Gives the DSO its symbols and its file. After an error, it falls back to a table that simpleperf has embedded. */
void elf_job_finish(struct job *base);

void elf_job_destroy(struct job *base);
