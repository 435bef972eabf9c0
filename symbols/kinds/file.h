/* The DSOs of programs and libraries. Of several that turn out to be the same file, the first is canonical. */
#pragma once

#include "symbols/dso/dso.h"
#include "symbols/dso/dso_ops.h"
#include "symbols/find/simpleperf.h"

/* The `data` that all file DSOs of a pool share. */
struct file_dsos {
	const struct simpleperf_tables *tables;
	struct map canonical; /* the canonical DSO for each dso_id */
};

/* The operations for the files of processes on this machine, and for those of a recording. */
extern const struct dso_ops running_file_ops, recorded_file_ops;

void file_dsos_init(struct file_dsos *files, const struct simpleperf_tables *tables);
void file_dsos_deinit(struct file_dsos *files);

/* Forgets the canonical DSOs that will be freed or pruned. Call it between marking and dso_pool_sweep. */
void file_dsos_sweep(struct file_dsos *files);

/* Whether the DSO is a memfd that is still being opened, and so may turn out to be generated code. */
bool file_dso_may_be_generated(const struct dso *dso);
