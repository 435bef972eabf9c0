/* The DSOs of programs and libraries. Those that turn out to be the same file share the symbols of the first. */
#pragma once

#include "symbols/dso/dso.h"
#include "symbols/dso/dso_ops.h"
#include "symbols/find/simpleperf.h"

/* The `data` of all such DSOs of a pool. */
struct file_dsos {
	const struct simpleperf_tables *tables;
	struct map canonical; /* by id */
};

/* For the files of processes on this machine, and for those of a recording. */
extern const struct dso_ops running_file_ops, recorded_file_ops;

void file_dsos_init(struct file_dsos *files, const struct simpleperf_tables *tables);
void file_dsos_deinit(struct file_dsos *files);

/* Call between marking and the pool's sweep. */
void file_dsos_sweep(struct file_dsos *files);

/* Whether it is a memfd that is still being opened, and so may turn out to be generated code. */
bool file_dso_may_be_generated(const struct dso *dso);
