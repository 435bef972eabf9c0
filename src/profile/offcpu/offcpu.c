#include "src/profile/offcpu/offcpu.h"

#include "src/profile/offcpu/blocked_frames.h"
#include "src/profile/offcpu/wait_cells.h"
#include "src/profile/offcpu/wait_resolve.h"

/* The least time between scans for blocked threads. Under overload, losses would call for new scans all the time. */
#define RESCAN_NS SECOND

/* A wait that has lasted this long is unlikely to end just while records are being lost. */
#define LONG_WAIT_NS (100 * MILLISECOND)
/* A lock that has had no release for this long is forgotten. */
#define HOLDERS_LIFE_NS (5 * SECOND)

/* A running thread gets a clock sample within this many periods. */
#define SILENT_PERIODS 20

struct pending_waking {
	int32_t tid;
	struct waking waking;
};

void offcpu_init(struct offcpu *offcpu, struct resolver *resolver)
{
	*offcpu = (struct offcpu){ .resolver = resolver,
		                   .store = resolver->store,
		                   .began_ns = resolver->store->config.grid.origin_ns };
	map_init(&offcpu->open, sizeof(int32_t), sizeof(struct wait));
	map_init(&offcpu->wakings, sizeof(int32_t), sizeof(struct pending_waking));
	lock_holders_init(&offcpu->holders);
	run_delays_init(&offcpu->delays);
}

void offcpu_deinit(struct offcpu *offcpu)
{
	map_for_each(struct wait, wait, &offcpu->open) {
		free(wait->start.raw_stack);
		free(wait->waking.sample.raw_stack);
		free(wait->frames);
	}
	vector_for_each(wait, &offcpu->ended) {
		free(wait->start.raw_stack);
		free(wait->waking.sample.raw_stack);
	}
	map_for_each(struct pending_waking, pending, &offcpu->wakings)
		free(pending->waking.sample.raw_stack);
	map_deinit(&offcpu->wakings);
	map_deinit(&offcpu->open);
	vector_deinit(&offcpu->ended);
	lock_holders_deinit(&offcpu->holders);
	run_delays_deinit(&offcpu->delays);
}

/* Ends the wait and removes it from the open ones. If `time_ns` is 0, time that is not yet in the slices is dropped. */
static void end_wait(struct offcpu *offcpu, struct wait *wait, uint64_t time_ns)
{
	const int32_t tid = wait->tid;

	wait->until_ns = time_ns;

	const bool counts = wait->since_ns && time_ns, is_resolved = counts && wait_resolve(offcpu->resolver, wait);
	free(wait->frames);
	wait->frames = NULL;
	wait->frames_state = FRAMES_SETTLED;
	if (!counts || offcpu->store->config.counters.lacks_wakeups)
		wait_drop_stack(offcpu->resolver, &wait->waking.sample);
	if (!counts)
		wait_drop_stack(offcpu->resolver, &wait->start);
	else if (offcpu->store->config.counters.lacks_wakeups && (!is_resolved || wait->key.task))
		run_delays_take(&offcpu->delays, wait, &offcpu->ended);
	else if (is_resolved && !wait->awaits_holder && waking_resolve(offcpu->resolver, &wait->waking))
		wait_cells_finish(offcpu->resolver, wait);
	else
		vector_push(&offcpu->ended, *wait);
	offcpu->awaits_holders |= counts && wait->awaits_holder;
	map_remove(&offcpu->open, &tid);
}

static void set_start(struct offcpu *offcpu, struct wait *wait, const struct histogram_entry *start)
{
	const struct event *const event = events_first_wait(offcpu->store->config.events);

	wait->start = histogram_entry_bare(start);
	wait->start.key.event = (uint8_t)(event ? event->id : 0);
	resolver_hold_stack(offcpu->resolver, start->raw_stack);
}

static struct wait *add_wait(struct offcpu *offcpu, const struct histogram_entry *start)
{
	struct wait *const wait = map_insert(&offcpu->open, &start->key.tid, NULL);

	set_start(offcpu, wait, start);
	wait->cause.syscall = NO_SYSCALL;
	return wait;
}

static bool lacks_sample(const struct wait *wait)
{
	return wait->start.kind != ENTRY_SWITCH_SAMPLE && wait->start.key.lost_stack;
}

static void begin_wait(struct offcpu *offcpu, struct wait *wait, enum wait_kind kind, uint64_t time_ns)
{
	wait->found.kind = kind;
	wait->from_ns = wait->since_ns = MAX(time_ns, 1);
	wait->queued_ns = kind == WAIT_CPU ? wait->since_ns : 0;
	offcpu->unresolved += lacks_sample(wait) || !wait_resolve(offcpu->resolver, wait);
}

static bool is_on_sampled_cpu(const struct offcpu *offcpu, uint16_t cpu)
{
	return !offcpu->store->config.cpus || id_vector_has(offcpu->store->config.cpus, cpu);
}

static void resume(struct offcpu *offcpu, struct wait *wait, const struct histogram_entry *entry)
{
	wait->has_resumed = true;
	wait->has_rival = offcpu->store->config.counters.has_causes;
	wait->rival = entry->waker;
	end_wait(offcpu, wait, entry->last_ns);
}

/* A new thread is in the run queue from its fork until it first runs. */
static void add_first_wait(struct offcpu *offcpu, const struct thread *thread, const struct histogram_entry *entry)
{
	if (offcpu->store->config.counters.lacks_wakeups)
		run_delays_start_thread(&offcpu->delays, entry->key.pid, entry->key.tid);
	if (!is_on_sampled_cpu(offcpu, entry->key.cpu))
		return;

	struct wait *const wait = add_wait(offcpu, entry);
	wait->began_ns = thread->born_ns;
	begin_wait(offcpu, wait, WAIT_CPU, thread->born_ns);
	resume(offcpu, wait, entry);
}

/* If two attachments cover a thread, each of its records arrives twice. The duplicate has no effect. */
static void apply_switch(struct offcpu *offcpu, struct wait *wait, const struct histogram_entry *entry)
{
	const struct histogram_key *const key = &entry->key;
	struct thread *const thread =
		key->pid > 0 && key->tid > 0 ? tasks_thread(&offcpu->resolver->tasks, key->pid, key->tid) : NULL;
	const bool is_tracked =
		thread && !thread->exited && !offcpu->open_gaps && events_have_wait(offcpu->store->config.events);

	if (wait && (entry->kind == ENTRY_RESUMES || entry->kind == ENTRY_SWITCH_SAMPLE || wait->end_may_be_lost ||
	             wait->may_be_running)) {
		if (entry->kind == ENTRY_RESUMES)
			resume(offcpu, wait, entry);
		else
			end_wait(offcpu, wait, 0);
		wait = NULL;
	}
	if (is_tracked && entry->kind == ENTRY_RESUMES && !thread->switched_ns && thread->born_ns > offcpu->began_ns)
		add_first_wait(offcpu, thread, entry);
	if (thread)
		thread_note_switch(thread, entry->last_ns);
	if (!is_tracked || entry->kind == ENTRY_RESUMES || (wait && wait->since_ns)) {
		free(entry->raw_stack);
		return;
	}
	if (!wait) {
		wait = add_wait(offcpu, entry);
		wait->began_ns = entry->last_ns;
		wait->start.key.lost_stack = offcpu->store->config.sees_kernel;
	}
	if (entry->kind == ENTRY_BLOCKS && offcpu->store->config.counters.has_causes)
		wait->cause = entry->cause;
	if (entry->kind != ENTRY_SWITCH_SAMPLE)
		begin_wait(offcpu, wait, entry->kind == ENTRY_IS_PREEMPTED ? WAIT_CPU : WAIT_NONE, entry->last_ns);
}

/* BPF reports a switch just before the sample that has the switch's stack. */
static void take_late_sample(struct offcpu *offcpu, struct wait *wait, const struct histogram_entry *entry)
{
	wait_drop_stack(offcpu->resolver, &wait->start);
	set_start(offcpu, wait, entry);
	wait->start.key.lost_stack = true;
	wait->is_resolved = false;
	wait->key = (struct cell_key){ 0 };
	wait->found = (struct wait_frames){ .kind = wait->found.kind == WAIT_CPU ? WAIT_CPU : WAIT_NONE };
	offcpu->unresolved += !wait_resolve(offcpu->resolver, wait);
}

/* A thread that is found runnable is assumed to have woken halfway since it was last known to be asleep. */
static void apply_state(struct wait *wait, const struct histogram_entry *entry)
{
	const uint64_t asleep_ns = MAX(wait->asleep_ns, wait->began_ns ? wait->began_ns : wait->since_ns);

	if (entry->kind == ENTRY_IS_ASLEEP)
		wait->asleep_ns = entry->last_ns;
	else if (entry->kind == ENTRY_IS_WOKEN)
		wait->queued_ns = entry->last_ns;
	else
		wait->queued_ns = MAX(asleep_ns + minus_or_zero(entry->last_ns, asleep_ns) / 2, wait->since_ns);
}

static void drop_waking(struct offcpu *offcpu, struct pending_waking *pending)
{
	wait_drop_stack(offcpu->resolver, &pending->waking.sample);
	map_remove(&offcpu->wakings, &(int32_t){ pending->tid });
}

/* The waker's record can come before the thread has blocked, so it is kept until the thread has been woken. */
static void apply_waking(struct offcpu *offcpu, const struct histogram_entry *entry)
{
	struct waking *const waking =
		&((struct pending_waking *)map_insert(&offcpu->wakings, &entry->key.tid, NULL))->waking;

	wait_drop_stack(offcpu->resolver, &waking->sample);
	*waking = (struct waking){ .waker = entry->waker, .sample = histogram_entry_bare(entry) };
	waking->sample.key.pid = entry->waker.pid;
	waking->sample.key.tid = entry->waker.tid;
	waking->sample.key.mode = MODE_KERNEL;
	resolver_hold_stack(offcpu->resolver, entry->raw_stack);
}

static bool is_handed_a_lock(const struct offcpu *offcpu, const struct wait *wait)
{
	const enum wait_reason reason = sample_attr_at(&offcpu->store->attrs, wait->key.attr)->reason;
	const uint32_t waker = wait->waking.waker.kind;

	return (reason == REASON_MUTEX || reason == REASON_RWLOCK) && wait->cause.resource_kind == RESOURCE_ADDRESS &&
	       (waker == WAKER_TARGET || waker == WAKER_OUTSIDE);
}

static void take_waking(struct offcpu *offcpu, struct wait *wait, int32_t tid)
{
	struct pending_waking *const pending = map_find(&offcpu->wakings, &tid);

	if (!pending)
		return;
	if (wait && wait->since_ns && !wait->queued_ns) {
		wait->waking = pending->waking;
		pending->waking.sample.raw_stack = NULL;

		const bool has_waker = waking_resolve(offcpu->resolver, &wait->waking);
		if (!wait->is_resolved)
			wait->awaits_holder = wait->cause.resource_kind == RESOURCE_ADDRESS;
		else if (is_handed_a_lock(offcpu, wait) && (!has_waker || offcpu->awaits_holders))
			wait->awaits_holder = true;
		else if (is_handed_a_lock(offcpu, wait))
			lock_holders_apply(&offcpu->holders, wait, wait->waking.sample.last_ns);
	}
	drop_waking(offcpu, pending);
}

void offcpu_apply_entry(struct offcpu *offcpu, const struct histogram_entry *entry)
{
	struct wait *const wait = map_find(&offcpu->open, &entry->key.tid);

	if (entry->kind == ENTRY_IS_WOKEN)
		take_waking(offcpu, wait, entry->key.tid);
	switch (entry->kind) {
	case ENTRY_IS_WAKING:
		apply_waking(offcpu, entry);
		break;
	case ENTRY_IS_WOKEN:
	case ENTRY_IS_ASLEEP:
	case ENTRY_IS_RUNNABLE:
		if (wait && wait->since_ns && !wait->queued_ns)
			apply_state(wait, entry);
		break;
	case ENTRY_RUN_DELAY:
		run_delays_apply(&offcpu->delays, entry->key.pid, entry->key.tid, entry->weight.sum, &offcpu->ended);
		break;
	default:
		if (wait && entry->kind == ENTRY_SWITCH_SAMPLE && lacks_sample(wait) && !wait->end_may_be_lost)
			take_late_sample(offcpu, wait, entry);
		else
			apply_switch(offcpu, wait, entry);
	}
}

/* Returns how long a running thread can go without a sample, or NEVER if no clock would sample it. */
static uint64_t longest_silence_ns(const struct offcpu *offcpu)
{
	vector_for_each(event, offcpu->store->config.events)
		if (event_is_clock(event) && !event->modifiers.levels && !event->counts_only)
			return SILENT_PERIODS *
			       MIN(event->rate.period ? event->rate.period : SECOND / event->rate.frequency,
			           3600 * SECOND);
	return NEVER;
}

static bool has_run(const struct offcpu *offcpu, const struct wait *wait)
{
	const struct thread *const thread = tasks_find_thread(&offcpu->resolver->tasks, wait->tid);

	return !thread || thread->seen_ns > wait->start.last_ns;
}

/* A runnable thread with no switch record is taken to be in the run queue once it has had no sample for long. */
static bool is_off_cpu(const struct offcpu *offcpu, const struct wait *wait, uint64_t time_ns)
{
	return !wait->may_be_running ||
	       (!has_run(offcpu, wait) && minus_or_zero(time_ns, wait->start.last_ns) > longest_silence_ns(offcpu));
}

/* A long wait continues through a loss of records, until a record or the following scan shows that it has ended. */
static void begin_gap(struct offcpu *offcpu, const struct sideband_record *sideband)
{
	offcpu->open_gaps++;
	while (offcpu->wakings.count)
		drop_waking(offcpu, map_at(&offcpu->wakings, 0));
	for (size_t i = offcpu->open.count; i--;) {
		struct wait *const wait = map_at(&offcpu->open, i);

		wait->end_may_be_lost = true;
		wait->has_resumed = sideband->is_loss; /* so that its waker is unknown, and not yet to come */
		if (wait->may_be_running || !sideband->is_loss ||
		    (wait->began_ns && wait->began_ns + LONG_WAIT_NS > sideband->time_ns))
			end_wait(offcpu, wait, is_off_cpu(offcpu, wait, sideband->time_ns) ? sideband->time_ns : 0);
	}
}

void offcpu_apply_sideband(struct offcpu *offcpu, const struct sideband_record *sideband)
{
	if (sideband->kind == SIDEBAND_WAITS_END)
		begin_gap(offcpu, sideband);
	if (sideband->kind == SIDEBAND_WAITS_BEGIN) {
		offcpu->open_gaps--;
		run_delays_forget_readings(&offcpu->delays);
		offcpu->began_ns = MAX(sideband->time_ns, offcpu->store->time_ns);
	}
}

static void check_lost_end(struct offcpu *offcpu, const struct scanned_thread *found)
{
	struct wait *const wait = map_find(&offcpu->open, &found->tid);

	if (wait && wait->end_may_be_lost && (!found->blocked.kind || found->blocked.kind == WAIT_CPU))
		end_wait(offcpu, wait, offcpu->began_ns);
	else if (wait)
		wait->end_may_be_lost = wait->has_resumed = false;
}

void offcpu_apply_scan(struct offcpu *offcpu, struct scan *scan)
{
	const struct process *const process = tasks_find_process(&offcpu->resolver->tasks, scan->request.pid);

	if (!process || !scan->request.blocked.is_wanted || offcpu->open_gaps ||
	    MAX(offcpu->began_ns, process->program_ns) > scan->began_ns)
		return;
	vector_for_each(found, &scan->threads) {
		const struct thread *const thread =
			found->blocked.kind ? tasks_thread(&offcpu->resolver->tasks, process->pid, found->tid) : NULL;
		const struct histogram_entry start = {
			.key = { .pid = process->pid, .tid = found->tid, .cpu = found->blocked.cpu, .mode = MODE_USER },
			.first_ns = scan->ended_ns,
			.last_ns = scan->ended_ns,
			.raw_stack = found->blocked.raw_stack,
		};

		check_lost_end(offcpu, found);
		if (!thread || thread->exited || !thread_is_target(thread) ||
		    MAX(thread->switched_ns, thread->born_ns) > offcpu->began_ns ||
		    map_find(&offcpu->open, &found->tid) || !is_on_sampled_cpu(offcpu, found->blocked.cpu))
			continue;
		found->blocked.raw_stack = NULL;

		struct wait *const wait = add_wait(offcpu, &start);
		wait->cause = found->blocked.cause;
		if (found->blocked.resource)
			wait->cause.resource = resolver_add_resource(offcpu->resolver, found->blocked.resource);
		wait->found.of_kernel = found->blocked.reason;
		wait->may_be_running = found->blocked.kind == WAIT_CPU;
		begin_wait(offcpu, wait, found->blocked.kind, offcpu->began_ns);
	}
}

bool offcpu_want_scans(struct offcpu *offcpu)
{
	const uint64_t now = MAX(offcpu->store->time_ns, offcpu->began_ns);

	if (offcpu->open_gaps || !events_have_wait(offcpu->store->config.events) ||
	    offcpu->scanned_ns >= offcpu->began_ns || (offcpu->scanned_ns && now < offcpu->scanned_ns + RESCAN_NS))
		return false;
	offcpu->scanned_ns = now;
	return true;
}

/* A waiter resumes before it releases the lock, so the waits for one lock end in the order of its releases. */
static void retry_ended(struct offcpu *offcpu)
{
	size_t kept = 0;

	offcpu->awaits_holders = false;
	vector_for_each(wait, &offcpu->ended) {
		const bool has_waker = waking_resolve(offcpu->resolver, &wait->waking);

		if (!wait_resolve(offcpu->resolver, wait) || !has_waker ||
		    (wait->awaits_holder && offcpu->awaits_holders)) {
			offcpu->awaits_holders |= wait->awaits_holder;
			offcpu->ended.items[kept++] = *wait;
			continue;
		}
		if (wait->awaits_holder && is_handed_a_lock(offcpu, wait))
			lock_holders_apply(&offcpu->holders, wait, wait->waking.sample.last_ns);
		wait_cells_finish(offcpu->resolver, wait);
	}
	offcpu->ended.count = kept;
}

void offcpu_retry(struct offcpu *offcpu)
{
	retry_ended(offcpu);
	if (!offcpu->unresolved)
		return;
	offcpu->unresolved = 0;
	map_for_each(struct wait, wait, &offcpu->open) {
		if (wait->is_resolved || !wait->since_ns)
			continue;
		if (!wait_resolve(offcpu->resolver, wait))
			offcpu->unresolved++;
		else if (!wait->may_be_running)
			wait_cells_add(offcpu->resolver, wait,
			               offcpu->store->config.grid.origin_ns + offcpu->store->timeline.closed_ns);
	}
}

void offcpu_ask_for_frames(struct offcpu *offcpu)
{
	offcpu->awaits_records = offcpu->unresolved && blocked_frames_ask(offcpu->resolver, &offcpu->open);
}

static void release_held(struct offcpu *offcpu, uint64_t until_ns)
{
	struct run_delays *const delays = &offcpu->delays;

	run_delays_release(delays, until_ns, &offcpu->ended);
	offcpu_retry(offcpu);
	for (size_t i = delays->threads.count; i--;) {
		const struct thread_delay *const thread = map_at(&delays->threads, i);

		if (!thread->held.count && !tasks_find_thread(&offcpu->resolver->tasks, thread->tid))
			run_delays_remove(delays, thread->tid);
	}
}

void offcpu_flush(struct offcpu *offcpu, uint64_t until_ns)
{
	release_held(offcpu, until_ns);
	for (size_t i = offcpu->open.count; i--;) {
		struct wait *const wait = map_at(&offcpu->open, i);
		const struct thread *const thread = tasks_find_thread(&offcpu->resolver->tasks, wait->tid);

		if (!thread || thread->exited || (wait->may_be_running && has_run(offcpu, wait)))
			end_wait(offcpu, wait, 0);
		else if (wait->is_resolved && is_off_cpu(offcpu, wait, until_ns))
			wait_cells_add(offcpu->resolver, wait, until_ns);
	}
}

void offcpu_read_delays(struct offcpu *offcpu, struct sample_batch *batch)
{
	run_delays_read(&offcpu->delays, &offcpu->open, batch);
}

bool offcpu_has_parked(const struct offcpu *offcpu, uint64_t before_ns)
{
	vector_for_each(wait, &offcpu->ended)
		if (wait->since_ns < before_ns)
			return true;
	if (offcpu->unresolved)
		map_for_each(const struct wait, wait, &offcpu->open)
			if (!wait->is_resolved && wait->since_ns && wait->since_ns < before_ns)
				return true;
	return false;
}

void offcpu_mark(struct offcpu *offcpu)
{
	lock_holders_mark(&offcpu->holders, offcpu->store, minus_or_zero(offcpu->store->time_ns, HOLDERS_LIFE_NS));
	map_for_each(struct wait, wait, &offcpu->open)
		wait_mark(offcpu->store, wait);
	vector_for_each(wait, &offcpu->ended)
		wait_mark(offcpu->store, wait);
	map_for_each(struct thread_delay, thread, &offcpu->delays.threads)
		vector_for_each(wait, &thread->held)
			wait_mark(offcpu->store, wait);
}
