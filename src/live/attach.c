#include "src/live/attach.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "events/open/counters.h"
#include "src/base/file.h"
#include "src/live/descendants.h"
#include "src/live/target_exit.h"
#include "src/profile/tasks/tasks.h"

/* Descriptors that are reserved for reading /proc and binaries. Without them, samples would have no symbols. */
enum {
	SPARE_DESCRIPTORS = 48
};

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

static bool has_sorted(const id_vector *ids, size_t count, int32_t id)
{
	return count && bsearch(&id, ids->items, count, sizeof(id), compare_ids);
}

static enum attach_mode mode_for(const struct attacher *attacher, const struct tasks *tasks, int32_t pid, int32_t tid)
{
	const struct task_filter *const filter = &attacher->target->filter;

	if (tasks && filter->kind == FILTER_TASKS)
		return tasks_is_excluded(tasks, tid) ? ATTACH_TRACK_ONLY : ATTACH_SAMPLE;
	if (filter->kind != FILTER_TASKS || id_vector_has(&filter->pids, pid) ||
	    id_vector_has(&attacher->descendants, pid))
		return ATTACH_SAMPLE;
	vector_for_each(chosen, &filter->threads)
		if (chosen->tid == tid)
			return ATTACH_SAMPLE;
	return ATTACH_TRACK_ONLY;
}

/* Returns 0 or an errno. */
static int mark(const struct attacher *attacher, int32_t tid)
{
	return attacher->marks && attacher->target->filter.kind == FILTER_TASKS ? target_bpf_mark(attacher->marks, tid)
	                                                                        : 0;
}

/* A thread that has exited, or may not be profiled, is left out as it is by the counters. */
static void trace(struct attacher *attacher, int32_t tid, bool from_exec)
{
	const int code = attacher->tracing && !attacher->trace_code
	                         ? aux_rings_attach(&attacher->tracing->rings, tid, from_exec)
	                         : 0;

	if (code && code != ESRCH && !(code == EACCES && (attacher->descendants.count || !task_is_alive(tid, true))))
		attacher->trace_code = code;
}

static int attach_thread(struct attacher *attacher, const struct tasks *tasks, int32_t pid, int32_t tid)
{
	const enum attach_mode mode = mode_for(attacher, tasks, pid, tid);
	struct rlimit limit;

	const int code = mode == ATTACH_SAMPLE ? mark(attacher, tid) : 0;
	if (mode == ATTACH_SAMPLE) {
		counters_count_thread(attacher->counters, tid, false);
		trace(attacher, tid, false);
	}
	if (code || attacher->reach == REACH_CPUS)
		return code;
	getrlimit(RLIMIT_NOFILE, &limit);
	if (counters_descriptors(attacher->counters, 1) + SPARE_DESCRIPTORS > limit.rlim_cur)
		return EMFILE;
	return counters_attach_thread(attacher->counters, tid, mode);
}

/*
 * Returns 0 or an errno. A thread that is started by a thread not yet attached inherits no counters, so the list of
 * threads is read again. A thread that did inherit counters is then attached twice, which thread_accepts_origin sorts
 * out.
 */
static int attach_process(struct attacher *attacher, const struct tasks *tasks, int32_t pid, size_t *thread_count)
{
	enum {
		MAX_PASSES = 4
	};
	id_vector done = { 0 }, listed = { 0 };
	int code = 0;

	for (size_t pass = 0, before = 0; pass < MAX_PASSES && !code && (!pass || done.count > before); pass++) {
		before = done.count;
		listed.count = 0;
		file_list_ids(&listed, "/proc/%d/task", pid);
		vector_for_each(tid, &listed) {
			if (code || has_sorted(&done, before, *tid))
				continue;
			code = attach_thread(attacher, tasks, pid, *tid);

			/* An exiting thread has released its memory, and the kernel then denies access to it. */
			if (code == ESRCH || (code == EACCES && !task_is_alive(*tid, true)))
				code = 0;
			vector_push(&done, *tid);
		}
		vector_sort(&done, compare_ids);
	}
	*thread_count = listed.count;
	vector_deinit(&done);
	vector_deinit(&listed);
	return code;
}

static bool attach_named(struct attacher *attacher, int32_t pid, struct error *error)
{
	size_t threads;

	if (id_vector_has(&attacher->pids, pid))
		return true;
	vector_push(&attacher->pids, pid);

	const int code = attach_process(attacher, NULL, pid, &threads);
	if (code == EACCES || code == EPERM)
		return FAIL(error, ERROR_SYSTEM,
		            "you may not profile process %d: it is another user's, or has privileges that ptop "
		            "lacks.\nRun ptop with sudo, or with the capability CAP_PERFMON",
		            pid);
	if (code == EMFILE)
		return FAIL(error, ERROR_SYSTEM,
		            "the %zu threads of process %d need a descriptor for each CPU and event, more than the "
		            "limit allows.\n"
		            "Raise it (ulimit -n), ask for fewer events or threads (-e, -t), or %s",
		            threads, pid,
		            attacher->target->reach == REACH_CPUS
		                    ? "use --call-graph fp and no off-cpu, which sample whole CPUs without BPF"
		                    : "run ptop with sudo");
	return !code || FAIL(error, ERROR_SYSTEM, "cannot attach to process %d: %s", pid, strerror(code));
}

/* Returns whether each thread must be attached, counted or marked. Mere sampling of whole CPUs needs none of that. */
static bool reaches_each_thread(const struct attacher *attacher)
{
	return attacher->reach == REACH_TASKS || attacher->tracing || counters_need_threads(attacher->counters) ||
	       (target_bpf_filters(attacher->bpf) && attacher->target->filter.kind == FILTER_TASKS);
}

static bool attach_roots(struct attacher *attacher, struct error *error)
{
	const struct task_filter *const filter = &attacher->target->filter;

	vector_for_each(pid, &filter->pids)
		if (!attach_named(attacher, *pid, error))
			return false;
	vector_for_each(thread, &filter->threads)
		if (!attach_named(attacher, thread->pid, error))
			return false;

	int code = filter->command_pid ? mark(attacher, filter->command_pid) : 0;
	if (filter->command_pid) {
		counters_count_thread(attacher->counters, filter->command_pid, true);
		trace(attacher, filter->command_pid, true);
	}
	if (!code && filter->command_pid && attacher->reach != REACH_CPUS)
		code = counters_attach_thread(attacher->counters, filter->command_pid, ATTACH_FROM_EXEC);
	return !code || FAIL(error, ERROR_SYSTEM, "cannot open counters for the command: %s", strerror(code));
}

/* A descendant that cannot be attached is left out, and a notice says so. */
static void attach_existing_descendant(struct attacher *attacher, int32_t pid)
{
	size_t threads;

	vector_push(&attacher->descendants, pid);

	const int code = reaches_each_thread(attacher) ? attach_process(attacher, NULL, pid, &threads) : 0;
	vector_push(&attacher->pids, pid);
	attacher->denied_processes += code == EACCES || code == EPERM;
	attacher->missed_threads += code == EMFILE || code == ENOMEM ? threads : 0;
}

/* A process that is forked before its parent has been attached inherits nothing, so /proc is read again. */
static bool attach_tasks(struct attacher *attacher, struct error *error)
{
	enum {
		MAX_PASSES = 3
	};
	const struct task_filter *const filter = &attacher->target->filter;
	struct descendants descendants;

	descendants_init(&descendants);

	bool has_more = filter->inherit && descendants_find(&descendants, &filter->pids);
	const bool ok = !reaches_each_thread(attacher) || attach_roots(attacher, error);
	for (size_t pass = 0; ok && filter->inherit && (has_more || !pass); pass++) {
		while (attacher->descendants.count < descendants.found.count)
			attach_existing_descendant(attacher, descendants.found.items[attacher->descendants.count]);
		has_more = pass < MAX_PASSES && reaches_each_thread(attacher) &&
		           descendants_find(&descendants, &filter->pids);
	}
	descendants_deinit(&descendants);
	return ok && (!attacher->trace_code || tracing_explain(attacher->tracing, attacher->trace_code, error));
}

static bool is_own(const struct task_filter *filter, int32_t pid)
{
	char path[32];
	struct stat status;

	snprintf(path, sizeof(path), "/proc/%d", pid);
	return stat(path, &status) == 0 && status.st_uid == (filter->kind == FILTER_USER ? filter->user : geteuid());
}

static void attach_own(struct attacher *attacher, const struct tasks *tasks)
{
	id_vector pids = { 0 };
	size_t kept = 0, threads;

	attacher->missed_threads = 0;
	file_list_ids(&pids, "/proc");
	vector_sort(&pids, compare_ids);
	vector_for_each(pid, &pids) {
		const struct process *const known = tasks ? tasks_find_process(tasks, *pid) : NULL;
		const bool covered =
			has_sorted(&attacher->pids, attacher->pids.count, *pid) ||
			(known && known->program_ns > attacher->renewed_ns && attacher->target->filter.inherit);
		const int code = covered ? 0
		                 : is_own(&attacher->target->filter, *pid)
		                         ? attach_process(attacher, NULL, *pid, &threads)
		                         : EACCES;

		if (!code)
			pids.items[kept++] = *pid;
		else if (code == EMFILE || code == ENOMEM)
			attacher->missed_threads += threads;
	}
	pids.count = kept;
	vector_deinit(&attacher->pids);
	attacher->pids = pids;
}

/* A process that has exited, or now belongs to another user, is skipped without an error. */
static void attach_descendants(struct attacher *attacher, const struct tasks *tasks, uint64_t born_before_ns)
{
	const size_t done = attacher->pids.count;
	id_vector pids = { 0 };
	size_t threads;

	tasks_list_targets(tasks, born_before_ns, &pids);
	vector_sort(&pids, compare_ids);
	for (size_t i = 0; i < pids.count; i++) {
		const int32_t pid = pids.items[i];

		if ((i && pid == pids.items[i - 1]) || has_sorted(&attacher->pids, done, pid))
			continue;

		const int code = attach_process(attacher, tasks, pid, &threads);
		if (code == EMFILE || code == ENOMEM)
			attacher->missed_threads += threads;
		vector_push(&attacher->pids, pid);
	}
	vector_sort(&attacher->pids, compare_ids);
	vector_deinit(&pids);
}

void attacher_catch_up(struct attacher *attacher, const struct tasks *tasks)
{
	if (attacher->reach == REACH_OWN)
		attach_own(attacher, tasks);
	else if (reaches_each_thread(attacher) && attacher->renewed_ns)
		attach_descendants(attacher, tasks, attacher->renewed_ns);
}

bool attacher_start(struct attacher *attacher, const struct tasks *tasks, struct error *error)
{
	if (attacher->reach == REACH_CPUS &&
	    !counters_attach_cpus(attacher->counters, attacher->target->cgroup_fd, error))
		return false;
	if (attacher->reach == REACH_OWN)
		attach_own(attacher, NULL);
	else if (!tasks)
		return attach_tasks(attacher, error);
	else if (reaches_each_thread(attacher))
		attach_descendants(attacher, tasks, NEVER);
	attacher->renewed_ns = tasks ? now_ns() : 0;
	return true;
}

void attacher_replace(struct attacher *attacher, struct attacher *successor, const struct tasks *tasks,
                      struct readings *readings)
{
	attacher_catch_up(successor, successor->reach == REACH_OWN ? NULL : tasks);
	counters_take_over(successor->counters, attacher->counters, readings);
	successor->denied_processes = attacher->denied_processes;
	attacher_deinit(attacher);
	*attacher = *successor;
	*successor = (struct attacher){ 0 };
}

void attacher_deinit(struct attacher *attacher)
{
	counters_destroy(attacher->counters);
	vector_deinit(&attacher->descendants);
	vector_deinit(&attacher->pids);
	*attacher = (struct attacher){ 0 };
}
