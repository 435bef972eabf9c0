/* The job that reads the symbols of a DSO from an ELF file, in the steps that files and the vdso share. */
#pragma once

#include <gelf.h>

#include "symbols/dso/dso.h"
#include "symbols/find/simpleperf.h"

struct elf_job {
	struct dso_job base;
	const struct simpleperf_tables *fallback; /* for `finish` alone */
	struct dso_file *file;
	struct symtab table;
};

/* Takes over the file. The type's `destroy` is elf_job_destroy. */
void elf_job_start(struct dso *dso, const struct job_type *type, struct dso_file *file,
                   const struct simpleperf_tables *fallback);

/* Worker. Reads the functions of `elf`, with its debug file. */
void elf_job_read_symbols(struct elf_job *job, Elf *elf);

/* Worker. The same for the job's file, which has been located. */
void elf_job_read_file(struct job *base);

/* Gives the DSO its symbols and its file. If there was an error, a table that simpleperf has embedded serves. */
void elf_job_finish(struct job *base);

void elf_job_destroy(struct job *base);
