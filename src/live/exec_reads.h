/*
 * Has the command line of a target read as soon as it execs, as a short process is gone before the next round. The task
 * table is behind by then, so this module follows the forks in between. Only the collector uses it.
 */
#pragma once

#include "src/profile/tasks/command_reads.h"

/* A zeroed one is valid. */
struct exec_reads {
	sideband_vector records; /* without their names */
	struct map forked;       /* the tasks that the table does not have yet */
};

void exec_reads_deinit(struct exec_reads *execs);

/* Notes a record of the exec watch. They may come in any order. */
void exec_reads_note(struct exec_reads *execs, const struct sideband_record *record);

/* Asks for the targets that have exec'd. The task table is complete up to the clock time `applied_ns`. */
void exec_reads_submit(struct exec_reads *execs, const struct command_reads *reads, uint64_t applied_ns);
