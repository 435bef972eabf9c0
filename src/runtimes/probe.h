/* Looks for an interpreter in a running process, from /proc and the interpreter's file. Workers only: it can hang. */
#pragma once

#include "src/runtimes/core/runtime.h"

/* One running program with an interpreter that ptop can read. A process and its forks share it. */
struct interpreter {
	struct runtime_instance instance;
	const struct runtime *runtime;
	const char *path; /* of the runtime's file; set and owned by the table of interpreters */
	struct program_key key;
	struct source_owner owner;
	uint64_t owner_id;    /* the same for processes that have the same files and rights */
	bool may_read_memory; /* without BPF */
	bool has_own_ids;     /* it is in another pid namespace than ptop */
};

struct probe {
	int32_t pid;
	char *path;                    /* a mapped file that holds a runtime though its name does not say so, or NULL */
	const struct runtime *runtime; /* of that file */
	struct program_key known;      /* if the process still runs this program, nothing is looked for */

	/* The results. `found_path` is NULL if the process has no runtime, or has gone. */
	char *found_path;
	char *failure; /* why ptop cannot read it, going on from "It"; NULL if it can */
	struct interpreter interpreter;
};

void probe_run(struct probe *probe);
void probe_deinit(struct probe *probe);

/* Returns the runtime that the name of a process's executable suggests, or NULL. It cannot hang. */
const struct runtime *probe_executable(int32_t pid);
