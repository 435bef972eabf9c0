#include "src/profile/resolve/offcpu.h"

#include "src/base/clock.h"
#include "src/profile/resolve/callchain.h"
#include "src/profile/resolve/sample.h"

/* Under overload records are lost all the time, and each loss calls for new scans. */
#define SEEK_NS SECOND

/* A wait that has lasted so long is unlikely to end just while records are lost. */
#define STEADY_NS (100 * MILLISECOND)
/* A thread that runs has had a sample of a clock by then. */
#define PRESUMED_PERIODS 20

void offcpu_init(struct offcpu *waits, uint64_t began_ns)
{
	*waits = (struct offcpu){ .began_ns = began_ns };
	map_init(&waits->open, sizeof(int32_t), sizeof(struct wait));
	run_delays_init(&waits->delays);
}

void offcpu_deinit(struct offcpu *waits)
{
	map_for_each(struct wait, wait, &waits->open)
		free(wait->site.raw_stack);
	vector_for_each(wait, &waits->ended)
		free(wait->site.raw_stack);
	map_deinit(&waits->open);
	vector_deinit(&waits->ended);
	run_delays_deinit(&waits->delays);
}

static void drop_raw_stack(struct profile *profile, struct wait *wait)
{
	profile->parked_bytes -= raw_stack_size(wait->site.raw_stack);
	free(wait->site.raw_stack);
	wait->site.raw_stack = NULL;
}

/* One that is no target's is placed too, with no task label. */
static bool place(struct profile *profile, struct wait *wait)
{
	if (wait->is_resolved || !wait->since_ns)
		return wait->is_resolved;
	if (!wait->kernel_frames) {
		const enum resolve_result placing =
			resolve_wait(profile, &wait->site, wait->kind, &wait->key, &wait->kernel_frames);

		if (placing != RESOLVED)
			wait->key = (struct cell_key){ 0 };
		if (placing == RESOLVE_LATER)
			return false;
		drop_raw_stack(profile, wait);
	}
	if (wait->kernel_frames)
		wait->key.wait = callchain_wait_kind(&profile->stacks.frames, wait->kernel_frames->frames,
		                                     wait->kernel_frames->depth) &
		                 WAIT_BITS;
	wait->kernel_frames = wait->key.wait ? NULL : wait->kernel_frames;
	return wait->is_resolved = !wait->kernel_frames;
}

/* One thread may name another that is blocked, as many do with those that they have just started. */
static void follow_name(struct profile *profile, struct wait *wait)
{
	struct thread *const thread = tasks_find_thread(&profile->tasks, wait->tid);

	if (!wait->key.task || !thread || thread->serial != wait->key.task->labels.thread || !thread->named ||
	    thread->process->program_ns > wait->site.last_ns || strcmp(thread->comm, wait->key.task->labels.comm) == 0)
		return;

	struct task_names labels = wait->key.task->labels;
	memcpy(labels.comm, thread->comm, COMM_SIZE);
	memcpy(labels.process_comm, thread->process->comm, COMM_SIZE);
	wait->key.task = thread->task = task_labels_add(&profile->task_labels, &labels);
}

/* Time in a slice that has been discarded is gone with it. */
static void add_span(struct profile *profile, struct cell_key key, enum wait_event which, struct span span)
{
	const struct event *const event =
		span.from_ns < span.to_ns ? events_find_wait(profile->config.events, which) : NULL;
	const uint64_t origin_ns = profile->config.grid.origin_ns, to_ns = minus_or_zero(span.to_ns, origin_ns);

	if (!event || !key.task)
		return;
	key.event = (uint8_t)event->id;
	if (which == WAIT_EVENT_QUEUED)
		key.wait = WAIT_CPU;
	for (uint64_t from_ns = minus_or_zero(span.from_ns, origin_ns); from_ns < to_ns;) {
		struct slice *const slice = timeline_slice(&profile->timeline, from_ns);
		const uint64_t length_ns = minus_or_zero(MIN(to_ns, slice->to_ns), MAX(from_ns, slice->from_ns));

		from_ns = slice->to_ns;
		if (length_ns)
			profile_add_cell(profile, slice,
			                 (struct cell){ key, { 1, length_ns, (double)length_ns * (double)length_ns } });
	}
}

static void add_time(struct profile *profile, struct wait *wait, uint64_t until_ns)
{
	const uint64_t woken_ns = wait->queued_ns ? MIN(MAX(wait->queued_ns, wait->since_ns), until_ns) : until_ns;

	follow_name(profile, wait);
	add_span(profile, wait->key, WAIT_EVENT_BLOCKED, (struct span){ wait->since_ns, woken_ns });
	add_span(profile, wait->key, WAIT_EVENT_QUEUED, (struct span){ MAX(woken_ns, wait->since_ns), until_ns });
	wait->since_ns = MAX(wait->since_ns, until_ns);
}

/* With a time of 0, what is not yet in the slices does not count. */
static void end(struct profile *profile, struct wait *wait, uint64_t time_ns)
{
	struct offcpu *const waits = &profile->waits;
	const int32_t tid = wait->tid;
	const bool counts = wait->since_ns && time_ns, is_resolved = counts && place(profile, wait);

	wait->until_ns = time_ns;
	if (!counts)
		drop_raw_stack(profile, wait);
	else if (profile->config.lacks_wakeups && (!is_resolved || wait->key.task))
		run_delays_take(&waits->delays, wait, &waits->ended);
	else if (is_resolved)
		add_time(profile, wait, time_ns);
	else
		vector_push(&waits->ended, *wait);
	map_remove(&waits->open, &tid);
}

static void set_srcline(struct profile *profile, struct wait *wait, const struct histogram_entry *site)
{
	const struct event *const event = events_first_wait(profile->config.events);

	wait->site = *site;
	wait->site.key.event = (uint8_t)(event ? event->id : 0);
	profile->parked_bytes += raw_stack_size(site->raw_stack);
}

static struct wait *add(struct profile *profile, const struct histogram_entry *site)
{
	struct wait *const wait = map_insert(&profile->waits.open, &site->key.tid, NULL);

	set_srcline(profile, wait, site);
	return wait;
}

static bool lacks_sample(const struct wait *wait)
{
	return wait->site.kind != ENTRY_LEAVES && wait->site.key.lost_stack;
}

static void begin(struct profile *profile, struct wait *wait, enum wait_kind kind, uint64_t time_ns)
{
	wait->kind = kind;
	wait->since_ns = MAX(time_ns, 1);
	wait->queued_ns = kind == WAIT_CPU ? wait->since_ns : 0;
	profile->waits.unplaced += lacks_sample(wait) || !place(profile, wait);
}

static bool is_on_sampled_cpu(const struct profile *profile, uint16_t cpu)
{
	return !profile->config.cpus || id_vector_has(profile->config.cpus, cpu);
}

/* A new thread is in the run queue from its fork until it first runs. */
static void add_first_wait(struct profile *profile, const struct thread *thread, const struct histogram_entry *entry)
{
	if (profile->config.lacks_wakeups)
		run_delays_start_thread(&profile->waits.delays, entry->key.pid, entry->key.tid);
	if (!is_on_sampled_cpu(profile, entry->key.cpu))
		return;

	struct wait *const wait = add(profile, entry);
	begin(profile, wait, WAIT_CPU, thread->born_ns);
	end(profile, wait, entry->last_ns);
}

/* A thread that two attachments cover has each record twice, which changes nothing. */
static void apply_switch(struct profile *profile, struct wait *wait, const struct histogram_entry *entry)
{
	const struct histogram_key *const key = &entry->key;
	struct thread *const thread =
		key->pid > 0 && key->tid > 0 ? tasks_thread(&profile->tasks, key->pid, key->tid) : NULL;
	const bool is_watched =
		thread && !thread->exited && !profile->waits.pauses && events_have_wait(profile->config.events);

	if (wait &&
	    (entry->kind == ENTRY_RESUMES || entry->kind == ENTRY_LEAVES || wait->is_doubted || wait->is_presumed)) {
		end(profile, wait, entry->kind == ENTRY_RESUMES ? entry->last_ns : 0);
		wait = NULL;
	}
	if (is_watched && entry->kind == ENTRY_RESUMES && !thread->switched_ns &&
	    thread->born_ns > profile->waits.began_ns)
		add_first_wait(profile, thread, entry);
	if (thread)
		thread->switched_ns = entry->last_ns;
	if (!is_watched || entry->kind == ENTRY_RESUMES || (wait && wait->since_ns)) {
		free(entry->raw_stack);
		return;
	}
	if (!wait) {
		wait = add(profile, entry);
		wait->began_ns = entry->last_ns;
		wait->site.key.lost_stack = profile->config.sees_kernel;
	}
	if (entry->kind != ENTRY_LEAVES)
		begin(profile, wait, entry->kind == ENTRY_IS_PREEMPTED ? WAIT_CPU : WAIT_NONE, entry->last_ns);
}

/* BPF reports a switch just before the sample that says where it happened. */
static void take_late_sample(struct profile *profile, struct wait *wait, const struct histogram_entry *entry)
{
	set_srcline(profile, wait, entry);
	wait->site.key.lost_stack = true;
	wait->is_resolved = false;
	profile->waits.unplaced += !place(profile, wait);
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

void offcpu_apply_entry(struct profile *profile, const struct histogram_entry *entry)
{
	struct offcpu *const waits = &profile->waits;
	struct wait *const wait = map_find(&waits->open, &entry->key.tid);

	switch (entry->kind) {
	case ENTRY_IS_WOKEN:
	case ENTRY_IS_ASLEEP:
	case ENTRY_IS_RUNNABLE:
		if (wait && wait->since_ns && !wait->queued_ns)
			apply_state(wait, entry);
		break;
	case ENTRY_RUN_DELAY:
		run_delays_apply(&waits->delays, entry->key.pid, entry->key.tid, entry->weight.sum, &waits->ended);
		break;
	default:
		if (wait && entry->kind == ENTRY_LEAVES && lacks_sample(wait) && !wait->is_doubted)
			take_late_sample(profile, wait, entry);
		else
			apply_switch(profile, wait, entry);
	}
}

/* How long a thread that runs can go without a sample; NEVER if no clock would show that it runs. */
static uint64_t longest_silence_ns(const struct profile *profile)
{
	vector_for_each(event, profile->config.events)
		if (event_is_clock(event) && !event->modifiers.levels && !event->counts_only)
			return PRESUMED_PERIODS *
			       MIN(event->rate.period ? event->rate.period : SECOND / event->rate.frequency,
			           3600 * SECOND);
	return NEVER;
}

static bool has_run(const struct profile *profile, const struct wait *wait)
{
	const struct thread *const thread = tasks_find_thread(&profile->tasks, wait->tid);

	return !thread || thread->seen_ns > wait->site.last_ns;
}

/* A runnable thread with no switch record is in the run queue, if it has had no sample for long. */
static bool is_believed(const struct profile *profile, const struct wait *wait, uint64_t time_ns)
{
	return !wait->is_presumed ||
	       (!has_run(profile, wait) && minus_or_zero(time_ns, wait->site.last_ns) > longest_silence_ns(profile));
}

/* A steady wait goes on through a loss, until a record or the scan that follows says otherwise. */
static void pause_waits(struct profile *profile, const struct sideband_record *sideband)
{
	profile->waits.pauses++;
	for (size_t i = profile->waits.open.count; i--;) {
		struct wait *const wait = map_at(&profile->waits.open, i);

		wait->is_doubted = true;
		if (wait->is_presumed || !sideband->is_loss ||
		    (wait->began_ns && wait->began_ns + STEADY_NS > sideband->time_ns))
			end(profile, wait, is_believed(profile, wait, sideband->time_ns) ? sideband->time_ns : 0);
	}
}

void offcpu_apply_sideband(struct profile *profile, const struct sideband_record *sideband)
{
	if (sideband->kind == SIDEBAND_WAITS_END)
		pause_waits(profile, sideband);
	if (sideband->kind == SIDEBAND_WAITS_BEGIN) {
		profile->waits.pauses--;
		run_delays_forget_readings(&profile->waits.delays);
		profile->waits.began_ns = MAX(sideband->time_ns, profile->time_ns);
	}
}

static void settle_doubt(struct profile *profile, const struct scanned_thread *found)
{
	struct wait *const wait = map_find(&profile->waits.open, &found->tid);

	if (wait && wait->is_doubted && (!found->sleeper.kind || found->sleeper.kind == WAIT_CPU))
		end(profile, wait, profile->waits.began_ns);
	else if (wait)
		wait->is_doubted = false;
}

void offcpu_apply_scan(struct profile *profile, struct scan *scan)
{
	const struct process *const process = tasks_find_process(&profile->tasks, scan->request.pid);
	struct offcpu *const waits = &profile->waits;

	if (!process || !scan->request.sleepers.is_wanted || waits->pauses ||
	    MAX(waits->began_ns, process->program_ns) > scan->began_ns)
		return;
	vector_for_each(found, &scan->threads) {
		const struct thread *const thread =
			found->sleeper.kind ? tasks_thread(&profile->tasks, process->pid, found->tid) : NULL;
		const struct histogram_entry site = {
			.key = { .pid = process->pid, .tid = found->tid, .cpu = found->sleeper.cpu, .mode = MODE_USER },
			.first_ns = scan->ended_ns,
			.last_ns = scan->ended_ns,
			.raw_stack = found->sleeper.raw_stack,
		};

		settle_doubt(profile, found);
		if (!thread || thread->exited || !thread_is_target(thread) ||
		    MAX(thread->switched_ns, thread->born_ns) > waits->began_ns ||
		    map_find(&waits->open, &found->tid) || !is_on_sampled_cpu(profile, found->sleeper.cpu))
			continue;
		found->sleeper.raw_stack = NULL;

		struct wait *const wait = add(profile, &site);
		wait->is_presumed = found->sleeper.kind == WAIT_CPU;
		begin(profile, wait, found->sleeper.kind, waits->began_ns);
	}
}

bool offcpu_want_scans(struct profile *profile)
{
	struct offcpu *const waits = &profile->waits;
	const uint64_t now = MAX(profile->time_ns, waits->began_ns);

	if (waits->pauses || !events_have_wait(profile->config.events) || waits->sought_ns >= waits->began_ns ||
	    (waits->sought_ns && now < waits->sought_ns + SEEK_NS))
		return false;
	waits->sought_ns = now;
	return true;
}

void offcpu_retry(struct profile *profile)
{
	struct offcpu *const waits = &profile->waits;
	size_t kept = 0;

	vector_for_each(wait, &waits->ended) {
		if (place(profile, wait))
			add_time(profile, wait, wait->until_ns);
		else
			waits->ended.items[kept++] = *wait;
	}
	waits->ended.count = kept;
	if (!waits->unplaced)
		return;
	waits->unplaced = 0;
	map_for_each(struct wait, wait, &waits->open) {
		if (wait->is_resolved || !wait->since_ns)
			continue;
		if (!place(profile, wait))
			waits->unplaced++;
		else if (!wait->is_presumed)
			add_time(profile, wait, profile->config.grid.origin_ns + profile->timeline.closed_ns);
	}
}

static void release_held(struct profile *profile, uint64_t until_ns)
{
	struct run_delays *const delays = &profile->waits.delays;

	run_delays_release(delays, until_ns, &profile->waits.ended);
	offcpu_retry(profile);
	for (size_t i = delays->threads.count; i--;) {
		const struct thread_delay *const thread = map_at(&delays->threads, i);

		if (!thread->held.count && !tasks_find_thread(&profile->tasks, thread->tid))
			run_delays_remove(delays, thread->tid);
	}
}

void offcpu_flush(struct profile *profile, uint64_t until_ns)
{
	release_held(profile, until_ns);
	for (size_t i = profile->waits.open.count; i--;) {
		struct wait *const wait = map_at(&profile->waits.open, i);
		const struct thread *const thread = tasks_find_thread(&profile->tasks, wait->tid);

		if (!thread || thread->exited || (wait->is_presumed && has_run(profile, wait)))
			end(profile, wait, 0);
		else if (wait->is_resolved && is_believed(profile, wait, until_ns))
			add_time(profile, wait, until_ns);
	}
}

bool offcpu_are_parked(const struct offcpu *waits, uint64_t before_ns)
{
	vector_for_each(wait, &waits->ended)
		if (wait->since_ns < before_ns)
			return true;
	if (waits->unplaced)
		map_for_each(const struct wait, wait, &waits->open)
			if (!wait->is_resolved && wait->since_ns && wait->since_ns < before_ns)
				return true;
	return false;
}

static void mark(struct wait *wait)
{
	if (wait->key.task)
		cell_key_mark(&wait->key);
	if (wait->kernel_frames)
		wait->kernel_frames->in_use = true;
}

void offcpu_mark(struct offcpu *waits)
{
	map_for_each(struct wait, wait, &waits->open)
		mark(wait);
	vector_for_each(wait, &waits->ended)
		mark(wait);
	map_for_each(struct thread_delay, thread, &waits->delays.threads)
		vector_for_each(wait, &thread->held)
			mark(wait);
}
