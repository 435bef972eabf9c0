/*
 * Decides when the command lines of targets are read, and gives each result to the program that it is of. A process is
 * read when it is first sampled, and again while samples keep coming, as a server may rewrite its arguments. Only the
 * collector uses this module.
 */
#pragma once

#include "src/profile/tasks/scanner.h"
#include "src/profile/tasks/tasks.h"

/* A read of a process that has samples and no command line yet. */
struct awaited_read {
	int32_t pid;
	uint64_t sampled_ns;
};

/* Set the first three members, and zero the others. */
struct command_reads {
	struct tasks *tasks;
	struct scanner *scanner;
	uint64_t within_cgroup; /* the id of the target's cgroup, or 0 */
	VECTOR(struct awaited_read) awaited;
	VECTOR(struct scan_request) asked; /* since command_reads_submit */
};

/* A command line is in its process's memory, and without runtimes ptop reads only that of processes that were named. */
static inline bool command_lines_are_read(const struct task_filter *filter, bool has_runtimes)
{
	return has_runtimes || filter->kind == FILTER_TASKS;
}

void command_reads_deinit(struct command_reads *reads);

/* Call this for a target's sample once `process->command_due_ns` has come. Without `wants_text`, no memory is read. */
void command_reads_ask(struct command_reads *reads, struct process *process, uint64_t time_ns, bool wants_text);

/* Starts the reads that were asked for. Call it after a batch, which shows that most short processes are gone. */
void command_reads_submit(struct command_reads *reads);

/* Reads processes that have just exec'd, which the task table need not know yet. */
void command_reads_ask_at_exec(const struct command_reads *reads, const id_vector *pids);

/* Takes the result of either. The sideband records up to the scan's end must have been applied. */
void command_reads_apply(struct command_reads *reads, const struct scan *scan);

/* Returns whether a process that was sampled between these clock times still waits for its first read. */
bool command_reads_are_awaited(const struct command_reads *reads, uint64_t from_ns, uint64_t to_ns);
