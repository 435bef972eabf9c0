#include "src/profile/tasks/command_reads.h"

#include "src/base/clock.h"

/* The time between two reads doubles while the text stays the same. */
#define SHORTEST_PAUSE_NS (SECOND / 2)
#define LONGEST_PAUSE_NS (4 * SECOND)

/* The oldest are forgotten beyond this, as a read that hangs never ends. */
enum {
	MAX_AWAITED = 1024
};

void command_reads_deinit(struct command_reads *reads)
{
	vector_deinit(&reads->awaited);
	vector_deinit(&reads->asked);
}

/* A read that hangs is the last of its program, because only its result makes another one due. */
static bool ask(struct command_reads *reads, struct process *process, bool wants_text)
{
	const struct scan_request request = { .pid = process->pid,
		                              .only_user = ANY_USER,
		                              .command = { .wants_start = process->lifetime->start_ns == UNKNOWN_TIME,
		                                           .wants_text = wants_text,
		                                           .within_cgroup = reads->within_cgroup } };

	if (process->pid <= 0 || process->lifetime->end_ns != NOT_ENDED || !scan_is_of_command(&request))
		return false;
	process->command_due_ns = NEVER;
	vector_push(&reads->asked, request);
	return true;
}

void command_reads_ask(struct command_reads *reads, struct process *process, uint64_t time_ns, bool wants_text)
{
	const struct command_line *const line = process->command_line;
	struct process *const parent = tasks_find_process(reads->tasks, process->lifetime->ppid);
	const bool is_first = !process->command_pause_ns && !command_line_text(line);

	/* The child may be gone before it is read, and so may its siblings. */
	if (is_first && parent && parent->is_target && parent->command_line == line->inherited &&
	    !parent->command_due_ns)
		ask(reads, parent, wants_text);
	process->command_due_ns = time_ns + SHORTEST_PAUSE_NS;
	if (!ask(reads, process, wants_text) || !is_first)
		return;
	if (reads->awaited.count == MAX_AWAITED)
		vector_splice(&reads->awaited, 0, MAX_AWAITED / 2, NULL, 0);
	vector_push(&reads->awaited, (struct awaited_read){ process->pid, time_ns });
}

static void stop_awaiting(struct command_reads *reads, int32_t pid)
{
	size_t kept = 0;

	vector_for_each(awaited, &reads->awaited)
		if (awaited->pid != pid)
			reads->awaited.items[kept++] = *awaited;
	reads->awaited.count = kept;
}

void command_reads_submit(struct command_reads *reads)
{
	vector_for_each(request, &reads->asked) {
		const struct process *const process = tasks_find_process(reads->tasks, request->pid);

		if (process && process->lifetime->end_ns == NOT_ENDED)
			scanner_ask(reads->scanner, request);
		else
			stop_awaiting(reads, request->pid);
	}
	reads->asked.count = 0;
}

void command_reads_ask_at_exec(const struct command_reads *reads, const id_vector *pids)
{
	const struct task_filter *const filter = reads->tasks->filter;
	VECTOR(struct scan_request) requests = { 0 };

	vector_for_each(pid, pids)
		vector_push(&requests,
		            (struct scan_request){ .pid = *pid,
		                                   .only_user = filter->kind == FILTER_USER ? filter->user : ANY_USER,
		                                   .command = { .wants_text = true,
		                                                .follows_exec = true,
		                                                .within_cgroup = reads->within_cgroup } });
	if (requests.count)
		scanner_ask_all(reads->scanner, requests.items, requests.count);
	vector_deinit(&requests);
}

void command_reads_apply(struct command_reads *reads, const struct scan *scan)
{
	struct tasks *const tasks = reads->tasks;
	struct process_infos *const infos = &tasks->labels->processes;
	struct process *const process = tasks_find_process(tasks, scan->request.pid);
	const bool is_at_exec = scan->request.command.follows_exec;

	if (!is_at_exec || scan->command.text)
		stop_awaiting(reads, scan->request.pid);
	if (!process)
		return;

	/* After a fork, an exec, an exit or a gap, the pid may have meant another program while it was read. */
	if (MAX(process->program_ns, tasks->gap_ns) > scan->began_ns || tasks->open_gaps ||
	    process->lifetime->end_ns < (int64_t)scan->began_ns) {
		process->command_due_ns = is_at_exec ? process->command_due_ns : scan->ended_ns;
		return;
	}
	process_infos_set_start(infos, process->lifetime, scan->command.ppid, scan->command.start_ns);

	const bool has_changed =
		scan->command.text && process_infos_set_text(infos, process->command_line, scan->command.text);
	if (is_at_exec) /* A server sets its title only after this, so its first sample asks again. */
		return;
	process->command_pause_ns = has_changed
	                                    ? SHORTEST_PAUSE_NS
	                                    : CLAMP(2 * process->command_pause_ns, SHORTEST_PAUSE_NS, LONGEST_PAUSE_NS);
	process->command_due_ns = scan->began_ns + process->command_pause_ns;
}

bool command_reads_are_awaited(const struct command_reads *reads, uint64_t from_ns, uint64_t to_ns)
{
	vector_for_each(awaited, &reads->awaited)
		if (awaited->sampled_ns >= from_ns && awaited->sampled_ns < to_ns)
			return true;
	return false;
}
