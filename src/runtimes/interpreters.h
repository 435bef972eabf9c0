/*
 * The table of the target's processes that run an interpreter. A process is probed as soon as there is a sign of one:
 * the name of a mapped file, or a sample in a file that turns out to hold a runtime. Collector only.
 */
#pragma once

#include "events/record/record.h"
#include "src/base/map.h"
#include "src/base/workers.h"
#include "src/runtimes/core/remote.h"
#include "src/runtimes/probe.h"

/* Limits the probes to some processes, where the caller cannot tell yet which are targets. It is a plain value. */
struct probe_filter {
	bool (*admits)(const struct probe_filter *filter, int32_t pid); /* runs on a worker; NULL admits all */
	uid_t user;
	uint64_t cgroup;
};

struct probed_process {
	int32_t pid;
	uint32_t number;             /* of its interpreter's instance; 0 if it has none that can be read */
	uint64_t since_ns;           /* the entry holds for the program that ran at this time */
	struct program_key found_in; /* the program in which a probe has found a runtime, readable or not */
	bool is_probing;
	bool needs_another_probe; /* it has mapped a likely file since the running probe began */
	bool knows_file;          /* the last probe was told a file that holds a runtime */
	bool has_tried_go;
	bool has_gone;
};

struct known_interpreter {
	uint32_t number;
	uint64_t used_ns; /* when a process last had it */
	char *path;
	bool is_rejected; /* its unwinder cannot read it */
	struct interpreter interpreter;
};

struct unreadable_file {
	char *path, *reason;
};

/* It must not move, and must outlive the workers. Other modules may read it. */
struct interpreters {
	struct workers *workers;
	struct probe_filter filter;
	struct map processes; /* struct probed_process */
	struct map all;       /* struct known_interpreter */
	VECTOR(struct unreadable_file) unreadable;
	uint32_t last_number;
	uint64_t changes;  /* grows when a process gets or loses an interpreter, or an interpreter goes */
	bool needs_ptrace; /* there is no BPF, so only interpreters with may_read_memory can be read */
};

void interpreters_init(struct interpreters *table, struct workers *workers, struct probe_filter filter);
void interpreters_deinit(struct interpreters *table);

static inline void interpreters_need_ptrace(struct interpreters *table)
{
	table->needs_ptrace = true;
	table->changes++;
}

/* Probes a process that has mapped a file for which runtime_of_path is not NULL, unless its interpreter is known. */
void interpreters_suspect(struct interpreters *table, int32_t pid);

/* Follows forks and execs, and calls interpreters_suspect for mappings. */
void interpreters_apply_sideband(struct interpreters *table, const struct sideband_record *sideband);

/* Whether the record is one that interpreters_apply_sideband would act on by adding a process. */
bool interpreters_want(const struct interpreters *table, const struct sideband_record *sideband);

/*
 * Call this for a sample without frames in a DSO that holds a runtime with operations. It probes the process if that
 * has not been done, and again from time to time, in case records were lost.
 */
void interpreters_expect(struct interpreters *table, int32_t pid, const struct dso *dso, const struct runtime *runtime);

/*
 * Call this for a sample whose stack has Go code in this DSO. It probes the process once, if there is BPF. A process
 * has only one instance, so Go gives way to any interpreter. A Go program is no interpreter that can be read.
 */
void interpreters_expect_go(struct interpreters *table, int32_t pid, const struct dso *dso, const struct runtime *go);

bool interpreters_is_go(const struct interpreters *table, uint32_t number);

/* Returns the interpreter or Go program of this number if the BPF programs are to know it, or NULL. */
const struct interpreter *interpreters_for_bpf(const struct interpreters *table, uint32_t number);

/* Whether the process's first probe is under way. */
bool interpreters_are_probing(const struct interpreters *table, int32_t pid);

/* These return an interpreter that can be read, or NULL. It is valid until the table changes. */
const struct interpreter *interpreters_of_process(const struct interpreters *table, int32_t pid);
const struct interpreter *interpreters_of_number(const struct interpreters *table, uint32_t number);

/* Returns a mask of enum runtime_need for the interpreters that can be read, and for Go. */
uint32_t interpreters_needs(const struct interpreters *table);

/* Gives up on an interpreter. `reason` goes on from "It". */
void interpreters_reject(struct interpreters *table, uint32_t number, const char *reason);

/* Returns why the runtime in this file was not read, going on from "It", or NULL. */
const char *interpreters_failure(const struct interpreters *table, const char *path);

/* Forgets the processes that have gone, and some time later their interpreters. */
void interpreters_sweep(struct interpreters *table);

static inline struct remote_thread interpreter_thread(const struct interpreter *interpreter, int32_t pid, int32_t tid)
{
	return (struct remote_thread){ pid, tid, interpreter->has_own_ids, interpreter->runtime->ops,
		                       interpreter->instance };
}
