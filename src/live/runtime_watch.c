#include "src/live/runtime_watch.h"

#include "src/base/file.h"
#include "src/base/thread.h"
#include "src/profile/tasks/proc_scan.h"
#include "src/runtimes/registry.h"

/* Changing the counters disturbs a run a little, so frames are still read this long after the last interpreter. */
#define LINGER_NS (30 * SECOND)

#define FIRST_PROBES_NS (100 * MILLISECOND)

/* While programs keep starting that are no interpreters, each pause of the exec watch is twice as long as the last. */
#define SHORTEST_PAUSE_NS (MILLISECOND / 2)
#define LONGEST_PAUSE_NS (128 * MILLISECOND)
/* A process must outlive this to have its command line read. */
#define LONGEST_PAUSE_FOR_COMMANDS_NS (4 * MILLISECOND)
/*
 * Such short pauses cost ten times as much as all else in a storm of tiny processes, whose arguments tell little. So
 * they are rationed: time earns a few, and each process that has lasted earns enough for the next like it.
 */
#define SHORT_PAUSE_EVERY_NS (250 * MILLISECOND)
enum {
	MAX_SHORT_PAUSES = 256,
	SHORT_PAUSES_PER_EXIT = 16
};

static bool admits(const struct probe_filter *filter, int32_t pid)
{
	AUTO_FREE char *text = filter->cgroup ? file_read("/proc/%d/cgroup", pid) : NULL;
	AUTO_FREE char *cgroup = text ? cgroup_of_task(text) : NULL;
	uint64_t id;

	return (filter->user == ANY_USER || scan_user(pid) == filter->user) &&
	       (!filter->cgroup ||
	        proc_blocked_in_cgroup(cgroup, &(struct blocked_request){ .within_cgroup = filter->cgroup }, &id));
}

static struct probe_filter filter_of(const struct target *target)
{
	return (struct probe_filter){ admits, target->filter.kind == FILTER_USER ? target->filter.user : ANY_USER,
		                      target_cgroup_id(target) };
}

static void list_named_processes(const struct task_filter *filter, id_vector *pids)
{
	vector_append(pids, filter->pids.items, filter->pids.count);
	vector_for_each(thread, &filter->threads)
		vector_push(pids, thread->pid);
}

static void list_candidates(const struct target *target, id_vector *pids)
{
	if (target->filter.kind == FILTER_TASKS)
		list_named_processes(&target->filter, pids);
	else
		file_list_ids(pids, "/proc");
}

uint32_t runtime_watch_expects(const struct target *target, const char *command)
{
	const struct probe_filter filter = filter_of(target);
	uint32_t needs = command ? runtime_need_of(runtime_of_path(command)) : 0;
	id_vector pids = { 0 };

	list_candidates(target, &pids);
	vector_for_each(pid, &pids) {
		const uint32_t need = runtime_need_of(probe_executable(*pid));

		needs |= need & ~needs && admits(&filter, *pid) ? need : 0;
	}
	vector_deinit(&pids);
	return needs;
}

static void note_needs(struct runtime_watch *watch, uint32_t needs)
{
	watch->frames_ns = needs & NEED_FRAMES ? now_ns() : watch->frames_ns;
	watch->tops_ns = needs & NEED_TOPS ? now_ns() : watch->tops_ns;
	watch->goroutines_ns = needs & NEED_GOROUTINES ? now_ns() : watch->goroutines_ns;
}

/* A probe can hang, so the wait has a limit. */
static void probe_running(struct runtime_watch *watch)
{
	const id_vector *const descendants = &watch->capture->attacher.descendants;
	struct interpreters *const interpreters = &watch->runtimes.interpreters;
	const uint64_t deadline_ns = now_ns() + FIRST_PROBES_NS;
	id_vector pids = { 0 };

	list_candidates(watch->capture->target, &pids);
	vector_append(&pids, descendants->items, descendants->count);
	vector_for_each(pid, &pids)
		if (probe_executable(*pid))
			interpreters_suspect(interpreters, *pid);
	vector_for_each(pid, &pids)
		while (interpreters_are_probing(interpreters, *pid) && now_ns() < deadline_ns)
			if (!workers_finish(interpreters->workers))
				poll_until(NULL, 0, now_ns() + SHORTEST_PAUSE_NS);
	vector_deinit(&pids);
}

static bool lingers(uint64_t needed_ns)
{
	return needed_ns && now_ns() - needed_ns < LINGER_NS;
}

static bool wants_goroutines(const struct runtime_watch *watch)
{
	vector_for_each(event, &watch->capture->evlist.events)
		if (event->stacks.mode == STACKS_COPIED)
			return lingers(watch->goroutines_ns);
	return false;
}

uint32_t runtime_watch_needs(struct runtime_watch *watch)
{
	note_needs(watch, interpreters_needs(&watch->runtimes.interpreters));
	if (!watch->capture->evlist.config.runtimes)
		return 0;
	return (lingers(watch->frames_ns) ? NEED_FRAMES : 0U) | (lingers(watch->tops_ns) ? NEED_TOPS : 0U) |
	       (wants_goroutines(watch) ? NEED_GOROUTINES : 0U);
}

static void set_top_pids(const struct interpreters *interpreters, struct reader_pool *pool)
{
	struct pid_set pids = { 0 };

	map_for_each(const struct probed_process, process, &interpreters->processes) {
		const struct interpreter *const interpreter = interpreters_of_number(interpreters, process->number);

		if (interpreter ? interpreter->runtime->ops->unwinder != NULL : process->is_probing)
			pid_set_add(&pids, process->pid);
	}
	reader_pool_set_top_pids(pool, &pids);
}

static void open_exec_watch(struct runtime_watch *watch)
{
	const struct capture *const capture = watch->capture;
	const struct task_filter *const filter = &capture->target->filter;
	id_vector pids = { 0 };

	list_named_processes(filter, &pids);
	if (filter->command_pid)
		vector_push(&pids, filter->command_pid);
	if (capture->target->reach == REACH_CPUS || pids.count)
		exec_watch_open(&watch->execs, capture->evlist.config.features, &capture->hotplug.online,
		                capture->target->reach == REACH_CPUS ? NULL : &pids);
	vector_deinit(&pids);
}

/* An instance that has lost its key to a newer one is removed before that one is added. */
static void publish(struct runtime_watch *watch, const struct frames_bpf *bpf)
{
	const struct interpreters *const interpreters = &watch->runtimes.interpreters;
	uint32_t last_number = 0;
	size_t kept = 0;

	vector_for_each(published, &watch->published) {
		last_number = MAX(last_number, published->number);
		if (interpreters_for_bpf(interpreters, published->number))
			watch->published.items[kept++] = *published;
		else
			frames_bpf_set_instance(bpf, &published->key, NULL);
	}
	watch->published.count = kept;
	map_for_each(const struct known_interpreter, known, &interpreters->all) {
		const struct interpreter *const interpreter = &known->interpreter;

		if (known->number > last_number && interpreters_for_bpf(interpreters, known->number) &&
		    !frames_bpf_set_instance(bpf, &interpreter->key, &interpreter->instance))
			vector_push(&watch->published, (struct published_instance){ known->number, interpreter->key });
	}
}

static bool watches_execs(const struct runtime_watch *watch)
{
	return watch->runtimes.is_enabled ||
	       (watch->exec_reads && command_lines_are_read(&watch->capture->target->filter, false));
}

/* Does the part of runtime_watch_follow that needs no readers. */
static void follow_capture(struct runtime_watch *watch)
{
	const struct capture *const capture = watch->capture;
	struct interpreters *const interpreters = &watch->runtimes.interpreters;

	runtimes_configure(&watch->runtimes, capture->evlist.config.runtimes, capture_frameless_events(capture));
	if (watches_execs(watch) && !watch->has_tried_execs)
		open_exec_watch(watch);
	watch->has_tried_execs |= watches_execs(watch);
	if (!interpreters->needs_ptrace && !capture_may_have_bpf(capture))
		interpreters_need_ptrace(interpreters);
	if (capture->frames.bpf && watch->published_changes != interpreters->changes) {
		watch->published_changes = interpreters->changes;
		publish(watch, capture->frames.bpf);
	}
}

void runtime_watch_init(struct runtime_watch *watch, struct capture *capture, struct workers *workers,
                        struct dso_pool *dsos, struct exec_reads *exec_reads)
{
	*watch = (struct runtime_watch){
		.capture = capture, .execs.fd = -1, .exec_reads = exec_reads, .short_pauses = MAX_SHORT_PAUSES
	};
	note_needs(watch, capture->runtime_needs);
	runtimes_init(&watch->runtimes, workers, dsos, filter_of(capture->target));
	if (capture->runtime_needs)
		probe_running(watch);
	follow_capture(watch);
}

void runtime_watch_deinit(struct runtime_watch *watch)
{
	frame_readers_destroy(watch->readers);
	exec_watch_close(&watch->execs);
	vector_deinit(&watch->published);
	runtimes_deinit(&watch->runtimes);
}

void runtime_watch_follow(struct runtime_watch *watch, struct reader_pool *pool)
{
	const struct capture *const capture = watch->capture;
	const struct interpreters *const interpreters = &watch->runtimes.interpreters;
	const bool starts_readers = capture->frames.waking_events && !watch->readers;

	follow_capture(watch);
	if (capture->runtime_needs & NEED_TOPS)
		set_top_pids(interpreters, pool);
	if (!capture->frames.waking_events) {
		frame_readers_destroy(watch->readers);
		watch->readers = NULL;
		return;
	}
	if (starts_readers)
		watch->readers = frame_readers_create(&capture->rings, pool);
	frame_readers_extend(watch->readers);
	if (starts_readers || watch->published_changes != interpreters->changes)
		frame_readers_set_processes(watch->readers, interpreters);
	watch->published_changes = interpreters->changes;
}

int runtime_watch_fd(const struct runtime_watch *watch, uint64_t *deadline_ns)
{
	if (!watches_execs(watch))
		return -1;
	if (now_ns() >= watch->paused_until_ns)
		return watch->execs.fd;
	*deadline_ns = MIN(*deadline_ns, watch->paused_until_ns);
	return -1;
}

/* With BPF a fork needs no haste, as it shares its parent's key. */
static bool is_wanted(void *context, const struct sideband_record *record)
{
	const struct runtime_watch *const watch = context;

	if (watch->exec_reads)
		exec_reads_note(watch->exec_reads, record);
	return watch->runtimes.is_enabled && record->kind != SIDEBAND_EXEC && record->kind != SIDEBAND_COMM &&
	       (record->kind == SIDEBAND_MAP || !watch->capture->frames.bpf) &&
	       interpreters_want(&watch->runtimes.interpreters, record);
}

static bool take_short_pause(struct runtime_watch *watch, uint64_t lasting_exits, uint64_t now)
{
	const uint64_t earned = (lasting_exits - watch->lasting_exits) * SHORT_PAUSES_PER_EXIT +
	                        minus_or_zero(now, watch->paused_until_ns) / SHORT_PAUSE_EVERY_NS;
	const uint64_t left = MIN(watch->short_pauses + earned, (uint64_t)MAX_SHORT_PAUSES);

	watch->lasting_exits = lasting_exits;
	watch->short_pauses = minus_or_zero(left, 1);
	return left;
}

bool runtime_watch_take_execs(struct runtime_watch *watch, uint64_t lasting_exits)
{
	const bool has_wanted = exec_watch_take(&watch->execs, is_wanted, watch);
	const uint64_t now = now_ns();
	const bool may_be_short = take_short_pause(watch, lasting_exits, now);

	if (has_wanted || (may_be_short && now > watch->paused_until_ns + 4 * watch->pause_ns))
		watch->pause_ns = SHORTEST_PAUSE_NS;
	else
		watch->pause_ns =
			MIN(2 * watch->pause_ns,
		            may_be_short && watch->exec_reads ? LONGEST_PAUSE_FOR_COMMANDS_NS : LONGEST_PAUSE_NS);
	watch->paused_until_ns = now + watch->pause_ns;
	return has_wanted;
}
