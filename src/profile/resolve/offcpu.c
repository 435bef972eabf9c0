#include "src/profile/resolve/offcpu.h"

#include "src/profile/resolve/callchain.h"
#include "src/profile/resolve/sample.h"

/* Under overload records are lost all the time, and each loss calls for new scans. */
#define SEEK_NS SECOND

/* A wait that has lasted so long is unlikely to end just while records are lost. */
#define STEADY_NS (100 * MILLISECOND)
/* A thread that runs has had a sample of a clock by then. */
#define PRESUMED_PERIODS 20

void offcpu_init(struct offcpu *offcpu, struct resolver *resolver)
{
	*offcpu = (struct offcpu){ .resolver = resolver,
		                   .store = resolver->store,
		                   .began_ns = resolver->store->config.grid.origin_ns };
	map_init(&offcpu->open, sizeof(int32_t), sizeof(struct wait));
	run_delays_init(&offcpu->delays);
}

void offcpu_deinit(struct offcpu *offcpu)
{
	map_for_each(struct wait, wait, &offcpu->open)
		free(wait->site.raw_stack);
	vector_for_each(wait, &offcpu->ended)
		free(wait->site.raw_stack);
	map_deinit(&offcpu->open);
	vector_deinit(&offcpu->ended);
	run_delays_deinit(&offcpu->delays);
}

static void drop_raw_stack(struct offcpu *offcpu, struct wait *wait)
{
	resolver_free_stack(offcpu->resolver, wait->site.raw_stack);
	wait->site.raw_stack = NULL;
}

/* One that is no target's is placed too, with no task label. */
static bool place(struct offcpu *offcpu, struct wait *wait)
{
	if (wait->is_resolved || !wait->since_ns)
		return wait->is_resolved;
	if (!wait->kernel_frames) {
		const enum resolve_result placing =
			resolve_wait(offcpu->resolver, &wait->site, wait->kind, &wait->key, &wait->kernel_frames);

		if (placing != RESOLVED)
			wait->key = (struct cell_key){ 0 };
		if (placing == RESOLVE_LATER)
			return false;
		drop_raw_stack(offcpu, wait);
	}
	if (wait->kernel_frames)
		wait->key.attr = callchain_wait_kind(&offcpu->store->stacks.frames, wait->kernel_frames->frames,
		                                     wait->kernel_frames->depth);
	wait->kernel_frames = wait->key.attr ? NULL : wait->kernel_frames;
	return wait->is_resolved = !wait->kernel_frames;
}

/* One thread may name another that is blocked, as many do with those that they have just started. */
static void follow_name(struct offcpu *offcpu, struct wait *wait)
{
	struct thread *const thread = tasks_find_thread(&offcpu->resolver->tasks, wait->tid);

	if (!wait->key.task || !thread || thread->serial != wait->key.task->labels.thread || !thread->named ||
	    thread->process->program_ns > wait->site.last_ns || strcmp(thread->comm, wait->key.task->labels.comm) == 0)
		return;

	struct task_names labels = wait->key.task->labels;
	memcpy(labels.comm, thread->comm, COMM_SIZE);
	memcpy(labels.process_comm, thread->process->comm, COMM_SIZE);
	wait->key.task = tasks_label_thread(&offcpu->resolver->tasks, thread, &labels);
}

/* Time in a slice that has been discarded is gone with it. */
static void add_span(struct offcpu *offcpu, struct cell_key key, enum wait_event which, struct span span)
{
	const struct event *const event =
		span.from_ns < span.to_ns ? events_find_wait(offcpu->store->config.events, which) : NULL;
	const uint64_t origin_ns = offcpu->store->config.grid.origin_ns, to_ns = minus_or_zero(span.to_ns, origin_ns);

	if (!event || !key.task)
		return;
	key.event = (uint8_t)event->id;
	if (which == WAIT_EVENT_QUEUED)
		key.attr = WAIT_CPU;
	for (uint64_t from_ns = minus_or_zero(span.from_ns, origin_ns); from_ns < to_ns;) {
		struct slice *const slice = timeline_slice(&offcpu->store->timeline, from_ns);
		const uint64_t length_ns = minus_or_zero(MIN(to_ns, slice->to_ns), MAX(from_ns, slice->from_ns));

		from_ns = slice->to_ns;
		if (length_ns)
			resolver_add_cell(
				offcpu->resolver, slice,
				(struct cell){ key, { 1, length_ns, (double)length_ns * (double)length_ns } });
	}
}

static void add_time(struct offcpu *offcpu, struct wait *wait, uint64_t until_ns)
{
	const uint64_t woken_ns = wait->queued_ns ? MIN(MAX(wait->queued_ns, wait->since_ns), until_ns) : until_ns;

	follow_name(offcpu, wait);
	add_span(offcpu, wait->key, WAIT_EVENT_BLOCKED, (struct span){ wait->since_ns, woken_ns });
	add_span(offcpu, wait->key, WAIT_EVENT_QUEUED, (struct span){ MAX(woken_ns, wait->since_ns), until_ns });
	wait->since_ns = MAX(wait->since_ns, until_ns);
}

/* With a time of 0, what is not yet in the slices does not count. */
static void end(struct offcpu *offcpu, struct wait *wait, uint64_t time_ns)
{
	const int32_t tid = wait->tid;
	const bool counts = wait->since_ns && time_ns, is_resolved = counts && place(offcpu, wait);

	wait->until_ns = time_ns;
	if (!counts)
		drop_raw_stack(offcpu, wait);
	else if (offcpu->store->config.counters.lacks_wakeups && (!is_resolved || wait->key.task))
		run_delays_take(&offcpu->delays, wait, &offcpu->ended);
	else if (is_resolved)
		add_time(offcpu, wait, time_ns);
	else
		vector_push(&offcpu->ended, *wait);
	map_remove(&offcpu->open, &tid);
}

static void set_site(struct offcpu *offcpu, struct wait *wait, const struct histogram_entry *site)
{
	const struct event *const event = events_first_wait(offcpu->store->config.events);

	wait->site = *site;
	wait->site.key.event = (uint8_t)(event ? event->id : 0);
	resolver_hold_stack(offcpu->resolver, site->raw_stack);
}

static struct wait *add(struct offcpu *offcpu, const struct histogram_entry *site)
{
	struct wait *const wait = map_insert(&offcpu->open, &site->key.tid, NULL);

	set_site(offcpu, wait, site);
	return wait;
}

static bool lacks_sample(const struct wait *wait)
{
	return wait->site.kind != ENTRY_SWITCH_SAMPLE && wait->site.key.lost_stack;
}

static void begin(struct offcpu *offcpu, struct wait *wait, enum wait_kind kind, uint64_t time_ns)
{
	wait->kind = kind;
	wait->since_ns = MAX(time_ns, 1);
	wait->queued_ns = kind == WAIT_CPU ? wait->since_ns : 0;
	offcpu->unplaced += lacks_sample(wait) || !place(offcpu, wait);
}

static bool is_on_sampled_cpu(const struct offcpu *offcpu, uint16_t cpu)
{
	return !offcpu->store->config.cpus || id_vector_has(offcpu->store->config.cpus, cpu);
}

/* A new thread is in the run queue from its fork until it first runs. */
static void add_first_wait(struct offcpu *offcpu, const struct thread *thread, const struct histogram_entry *entry)
{
	if (offcpu->store->config.counters.lacks_wakeups)
		run_delays_start_thread(&offcpu->delays, entry->key.pid, entry->key.tid);
	if (!is_on_sampled_cpu(offcpu, entry->key.cpu))
		return;

	struct wait *const wait = add(offcpu, entry);
	begin(offcpu, wait, WAIT_CPU, thread->born_ns);
	end(offcpu, wait, entry->last_ns);
}

/* A thread that two attachments cover has each record twice, which changes nothing. */
static void apply_switch(struct offcpu *offcpu, struct wait *wait, const struct histogram_entry *entry)
{
	const struct histogram_key *const key = &entry->key;
	struct thread *const thread =
		key->pid > 0 && key->tid > 0 ? tasks_thread(&offcpu->resolver->tasks, key->pid, key->tid) : NULL;
	const bool is_watched =
		thread && !thread->exited && !offcpu->pauses && events_have_wait(offcpu->store->config.events);

	if (wait && (entry->kind == ENTRY_RESUMES || entry->kind == ENTRY_SWITCH_SAMPLE || wait->is_doubted ||
	             wait->is_presumed)) {
		end(offcpu, wait, entry->kind == ENTRY_RESUMES ? entry->last_ns : 0);
		wait = NULL;
	}
	if (is_watched && entry->kind == ENTRY_RESUMES && !thread->switched_ns && thread->born_ns > offcpu->began_ns)
		add_first_wait(offcpu, thread, entry);
	if (thread)
		thread_note_switch(thread, entry->last_ns);
	if (!is_watched || entry->kind == ENTRY_RESUMES || (wait && wait->since_ns)) {
		free(entry->raw_stack);
		return;
	}
	if (!wait) {
		wait = add(offcpu, entry);
		wait->began_ns = entry->last_ns;
		wait->site.key.lost_stack = offcpu->store->config.sees_kernel;
	}
	if (entry->kind != ENTRY_SWITCH_SAMPLE)
		begin(offcpu, wait, entry->kind == ENTRY_IS_PREEMPTED ? WAIT_CPU : WAIT_NONE, entry->last_ns);
}

/* BPF reports a switch just before the sample that says where it happened. */
static void take_late_sample(struct offcpu *offcpu, struct wait *wait, const struct histogram_entry *entry)
{
	set_site(offcpu, wait, entry);
	wait->site.key.lost_stack = true;
	wait->is_resolved = false;
	offcpu->unplaced += !place(offcpu, wait);
}

/* One that is found runnable was woken some time after it was last known to sleep. */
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

void offcpu_apply_entry(struct offcpu *offcpu, const struct histogram_entry *entry)
{
	struct wait *const wait = map_find(&offcpu->open, &entry->key.tid);

	switch (entry->kind) {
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
		if (wait && entry->kind == ENTRY_SWITCH_SAMPLE && lacks_sample(wait) && !wait->is_doubted)
			take_late_sample(offcpu, wait, entry);
		else
			apply_switch(offcpu, wait, entry);
	}
}

/* How long a thread that runs can go without a sample; NEVER if no clock would show that it runs. */
static uint64_t longest_silence_ns(const struct offcpu *offcpu)
{
	vector_for_each(event, offcpu->store->config.events)
		if (event_is_clock(event) && !event->modifiers.levels && !event->counts_only)
			return PRESUMED_PERIODS *
			       MIN(event->rate.period ? event->rate.period : SECOND / event->rate.frequency,
			           3600 * SECOND);
	return NEVER;
}

static bool has_run(const struct offcpu *offcpu, const struct wait *wait)
{
	const struct thread *const thread = tasks_find_thread(&offcpu->resolver->tasks, wait->tid);

	return !thread || thread->seen_ns > wait->site.last_ns;
}

/* A runnable thread with no switch record is in the run queue, if it has had no sample for long. */
static bool is_believed(const struct offcpu *offcpu, const struct wait *wait, uint64_t time_ns)
{
	return !wait->is_presumed ||
	       (!has_run(offcpu, wait) && minus_or_zero(time_ns, wait->site.last_ns) > longest_silence_ns(offcpu));
}

/* A steady wait goes on through a loss, until a record or the scan that follows says otherwise. */
static void pause_waits(struct offcpu *offcpu, const struct sideband_record *sideband)
{
	offcpu->pauses++;
	for (size_t i = offcpu->open.count; i--;) {
		struct wait *const wait = map_at(&offcpu->open, i);

		wait->is_doubted = true;
		if (wait->is_presumed || !sideband->is_loss ||
		    (wait->began_ns && wait->began_ns + STEADY_NS > sideband->time_ns))
			end(offcpu, wait, is_believed(offcpu, wait, sideband->time_ns) ? sideband->time_ns : 0);
	}
}

void offcpu_apply_sideband(struct offcpu *offcpu, const struct sideband_record *sideband)
{
	if (sideband->kind == SIDEBAND_WAITS_END)
		pause_waits(offcpu, sideband);
	if (sideband->kind == SIDEBAND_WAITS_BEGIN) {
		offcpu->pauses--;
		run_delays_forget_readings(&offcpu->delays);
		offcpu->began_ns = MAX(sideband->time_ns, offcpu->store->time_ns);
	}
}

static void settle_doubt(struct offcpu *offcpu, const struct scanned_thread *found)
{
	struct wait *const wait = map_find(&offcpu->open, &found->tid);

	if (wait && wait->is_doubted && (!found->sleeper.kind || found->sleeper.kind == WAIT_CPU))
		end(offcpu, wait, offcpu->began_ns);
	else if (wait)
		wait->is_doubted = false;
}

void offcpu_apply_scan(struct offcpu *offcpu, struct scan *scan)
{
	const struct process *const process = tasks_find_process(&offcpu->resolver->tasks, scan->request.pid);

	if (!process || !scan->request.sleepers.is_wanted || offcpu->pauses ||
	    MAX(offcpu->began_ns, process->program_ns) > scan->began_ns)
		return;
	vector_for_each(found, &scan->threads) {
		const struct thread *const thread =
			found->sleeper.kind ? tasks_thread(&offcpu->resolver->tasks, process->pid, found->tid) : NULL;
		const struct histogram_entry site = {
			.key = { .pid = process->pid, .tid = found->tid, .cpu = found->sleeper.cpu, .mode = MODE_USER },
			.first_ns = scan->ended_ns,
			.last_ns = scan->ended_ns,
			.raw_stack = found->sleeper.raw_stack,
		};

		settle_doubt(offcpu, found);
		if (!thread || thread->exited || !thread_is_target(thread) ||
		    MAX(thread->switched_ns, thread->born_ns) > offcpu->began_ns ||
		    map_find(&offcpu->open, &found->tid) || !is_on_sampled_cpu(offcpu, found->sleeper.cpu))
			continue;
		found->sleeper.raw_stack = NULL;

		struct wait *const wait = add(offcpu, &site);
		wait->is_presumed = found->sleeper.kind == WAIT_CPU;
		begin(offcpu, wait, found->sleeper.kind, offcpu->began_ns);
	}
}

bool offcpu_want_scans(struct offcpu *offcpu)
{
	const uint64_t now = MAX(offcpu->store->time_ns, offcpu->began_ns);

	if (offcpu->pauses || !events_have_wait(offcpu->store->config.events) ||
	    offcpu->sought_ns >= offcpu->began_ns || (offcpu->sought_ns && now < offcpu->sought_ns + SEEK_NS))
		return false;
	offcpu->sought_ns = now;
	return true;
}

void offcpu_retry(struct offcpu *offcpu)
{
	size_t kept = 0;

	vector_for_each(wait, &offcpu->ended) {
		if (place(offcpu, wait))
			add_time(offcpu, wait, wait->until_ns);
		else
			offcpu->ended.items[kept++] = *wait;
	}
	offcpu->ended.count = kept;
	if (!offcpu->unplaced)
		return;
	offcpu->unplaced = 0;
	map_for_each(struct wait, wait, &offcpu->open) {
		if (wait->is_resolved || !wait->since_ns)
			continue;
		if (!place(offcpu, wait))
			offcpu->unplaced++;
		else if (!wait->is_presumed)
			add_time(offcpu, wait,
			         offcpu->store->config.grid.origin_ns + offcpu->store->timeline.closed_ns);
	}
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

		if (!thread || thread->exited || (wait->is_presumed && has_run(offcpu, wait)))
			end(offcpu, wait, 0);
		else if (wait->is_resolved && is_believed(offcpu, wait, until_ns))
			add_time(offcpu, wait, until_ns);
	}
}

void offcpu_read_delays(struct offcpu *offcpu, struct sample_batch *batch)
{
	run_delays_read(&offcpu->delays, &offcpu->open, batch);
}

bool offcpu_are_parked(const struct offcpu *offcpu, uint64_t before_ns)
{
	vector_for_each(wait, &offcpu->ended)
		if (wait->since_ns < before_ns)
			return true;
	if (offcpu->unplaced)
		map_for_each(const struct wait, wait, &offcpu->open)
			if (!wait->is_resolved && wait->since_ns && wait->since_ns < before_ns)
				return true;
	return false;
}

static void mark(struct store *store, struct wait *wait)
{
	if (wait->key.task)
		store_mark_cell(store, &wait->key);
	if (wait->kernel_frames)
		stacks_mark(&store->stacks, wait->kernel_frames);
}

void offcpu_mark(struct offcpu *offcpu)
{
	map_for_each(struct wait, wait, &offcpu->open)
		mark(offcpu->store, wait);
	vector_for_each(wait, &offcpu->ended)
		mark(offcpu->store, wait);
	map_for_each(struct thread_delay, thread, &offcpu->delays.threads)
		vector_for_each(wait, &thread->held)
			mark(offcpu->store, wait);
}
