#include "src/profile/waits.h"

#include "src/base/clock.h"
#include "src/profile/placing.h"
#include "src/profile/tracing.h"

/* Under overload records are lost all the time, and each loss calls for new scans. */
#define SEEK_NS SECOND

/* A wait that has lasted so long is unlikely to end just while records are lost. */
#define STEADY_NS (100 * MILLISECOND)

void waits_init(struct waits *waits, uint64_t began_ns)
{
	*waits = (struct waits){ .began_ns = began_ns };
	map_init(&waits->open, sizeof(int32_t), sizeof(struct wait));
}

void waits_deinit(struct waits *waits)
{
	map_for_each(struct wait, wait, &waits->open)
		free(wait->site.trace);
	vector_for_each(wait, &waits->ended)
		free(wait->site.trace);
	map_deinit(&waits->open);
	vector_deinit(&waits->ended);
}

static void drop_trace(struct profile *profile, struct wait *wait)
{
	profile->parked_bytes -= trace_size(wait->site.trace);
	free(wait->site.trace);
	wait->site.trace = NULL;
}

/* One that is no target's is placed too, with no actor. */
static bool place(struct profile *profile, struct wait *wait)
{
	if (wait->is_placed || !wait->since_ns)
		return wait->is_placed;
	if (!wait->untold) {
		const enum placing placing =
			placing_find_wait(profile, &wait->site, wait->kind, &wait->key, &wait->untold);

		if (placing != PLACED)
			wait->key = (struct cell_key){ 0 };
		if (placing == PLACED_LATER)
			return false;
		drop_trace(profile, wait);
	}
	if (wait->untold)
		wait->key.wait = tracing_tell_kind(&profile->stacks.frames, wait->untold->frames, wait->untold->depth) &
		                 WAIT_BITS;
	wait->untold = wait->key.wait ? NULL : wait->untold;
	return wait->is_placed = !wait->untold;
}

/* One thread may name another that is blocked, as many do with those that they have just started. */
static void follow_name(struct profile *profile, struct wait *wait)
{
	struct thread *const thread = tasks_find_thread(&profile->tasks, wait->tid);

	if (!wait->key.actor || !thread || thread->serial != wait->key.actor->labels.thread || !thread->named ||
	    thread->process->program_ns > wait->site.last_ns || strcmp(thread->comm, wait->key.actor->labels.comm) == 0)
		return;

	struct actor_labels labels = wait->key.actor->labels;
	memcpy(labels.comm, thread->comm, COMM_SIZE);
	memcpy(labels.process_comm, thread->process->comm, COMM_SIZE);
	wait->key.actor = thread->actor = actors_add(&profile->actors, &labels);
}

/* Time in a slice that has been discarded is gone with it. */
static void add_time(struct profile *profile, struct wait *wait, uint64_t until_ns)
{
	const uint64_t origin_ns = profile->config.grid.origin_ns, to_ns = minus_or_zero(until_ns, origin_ns);

	follow_name(profile, wait);
	for (uint64_t from_ns = minus_or_zero(wait->since_ns, origin_ns); wait->key.actor && from_ns < to_ns;) {
		struct slice *const slice = timeline_slice(&profile->timeline, from_ns);
		const uint64_t length_ns = minus_or_zero(MIN(to_ns, slice->to_ns), MAX(from_ns, slice->from_ns));

		from_ns = slice->to_ns;
		if (length_ns)
			profile_add_cell(
				profile, slice,
				(struct cell){ wait->key, { 1, length_ns, (double)length_ns * (double)length_ns } });
	}
	wait->since_ns = MAX(wait->since_ns, until_ns);
}

/* With a time of 0, what is not yet in the slices does not count. */
static void end(struct profile *profile, struct wait *wait, uint64_t time_ns)
{
	const int32_t tid = wait->tid;

	wait->until_ns = time_ns;
	if (!wait->since_ns || !time_ns)
		drop_trace(profile, wait);
	else if (place(profile, wait))
		add_time(profile, wait, time_ns);
	else
		vector_push(&profile->waits.ended, *wait);
	map_remove(&profile->waits.open, &tid);
}

static struct wait *add(struct profile *profile, const struct histogram_entry *site)
{
	struct wait *const wait = map_insert(&profile->waits.open, &site->key.tid, NULL);

	wait->site = *site;
	profile->parked_bytes += trace_size(site->trace);
	return wait;
}

static void begin(struct profile *profile, struct wait *wait, enum wait_kind kind, uint64_t time_ns)
{
	const struct event *const event =
		events_find_wait(profile->config.events, kind == WAIT_CPU ? WAIT_EVENT_PREEMPTED : WAIT_EVENT_BLOCKED);

	if (!event) {
		end(profile, wait, 0);
		return;
	}
	wait->site.key.event = (uint8_t)event->id;
	wait->kind = kind;
	wait->since_ns = MAX(time_ns, 1);
	profile->waits.unplaced += !place(profile, wait);
}

/* A thread that two attachments cover has each record twice, which changes nothing. */
void waits_apply_entry(struct profile *profile, const struct histogram_entry *entry)
{
	const struct histogram_key *const key = &entry->key;
	struct thread *const thread =
		key->pid > 0 && key->tid > 0 ? tasks_thread(&profile->tasks, key->pid, key->tid) : NULL;
	struct wait *wait = map_find(&profile->waits.open, &key->tid);

	if (thread)
		thread->switched_ns = entry->last_ns;
	if (wait && (entry->kind == ENTRY_RESUMES || entry->kind == ENTRY_LEAVES || wait->is_doubted)) {
		end(profile, wait, entry->kind == ENTRY_RESUMES ? entry->last_ns : 0);
		wait = NULL;
	}
	if (!thread || thread->exited || profile->waits.pauses || entry->kind == ENTRY_RESUMES ||
	    (wait && wait->since_ns)) {
		free(entry->trace);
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

/* A steady wait goes on through a loss, until a record or the scan that follows says otherwise. */
static void pause_waits(struct profile *profile, const struct change *change)
{
	profile->waits.pauses++;
	for (size_t i = profile->waits.open.count; i--;) {
		struct wait *const wait = map_at(&profile->waits.open, i);

		wait->is_doubted = true;
		if (!change->is_loss || (wait->began_ns && wait->began_ns + STEADY_NS > change->time_ns))
			end(profile, wait, change->time_ns);
	}
}

void waits_apply_change(struct profile *profile, const struct change *change)
{
	if (change->kind == CHANGE_WAITS_END)
		pause_waits(profile, change);
	if (change->kind == CHANGE_WAITS_BEGIN) {
		profile->waits.pauses--;
		profile->waits.began_ns = MAX(change->time_ns, profile->time_ns);
	}
}

static void settle_doubt(struct profile *profile, const struct scanned_thread *found)
{
	struct wait *const wait = map_find(&profile->waits.open, &found->tid);

	if (wait && wait->is_doubted && !found->sleeper.kind)
		end(profile, wait, profile->waits.began_ns);
	else if (wait)
		wait->is_doubted = false;
}

void waits_apply_scan(struct profile *profile, struct scan *scan)
{
	const struct process *const process = tasks_find_process(&profile->tasks, scan->request.pid);
	const id_vector *const cpus = profile->config.cpus;
	struct waits *const waits = &profile->waits;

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
			.trace = found->sleeper.trace,
		};

		settle_doubt(profile, found);
		if (!thread || thread->exited || !thread_is_target(thread) ||
		    MAX(thread->switched_ns, thread->born_ns) > waits->began_ns ||
		    map_find(&waits->open, &found->tid) || (cpus && !id_vector_has(cpus, found->sleeper.cpu)))
			continue;
		found->sleeper.trace = NULL;
		begin(profile, add(profile, &site), found->sleeper.kind, waits->began_ns);
	}
}

bool waits_want_scans(struct profile *profile)
{
	struct waits *const waits = &profile->waits;
	const uint64_t now = MAX(profile->time_ns, waits->began_ns);

	if (waits->pauses || !events_find_wait(profile->config.events, WAIT_EVENT_BLOCKED) ||
	    waits->sought_ns >= waits->began_ns || (waits->sought_ns && now < waits->sought_ns + SEEK_NS))
		return false;
	waits->sought_ns = now;
	return true;
}

void waits_retry(struct profile *profile)
{
	struct waits *const waits = &profile->waits;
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
		if (wait->is_placed || !wait->since_ns)
			continue;
		if (place(profile, wait))
			add_time(profile, wait, profile->config.grid.origin_ns + profile->timeline.closed_ns);
		else
			waits->unplaced++;
	}
}

void waits_flush(struct profile *profile, uint64_t until_ns)
{
	for (size_t i = profile->waits.open.count; i--;) {
		struct wait *const wait = map_at(&profile->waits.open, i);
		const struct thread *const thread = tasks_find_thread(&profile->tasks, wait->tid);

		if (!thread || thread->exited)
			end(profile, wait, 0);
		else if (wait->is_placed)
			add_time(profile, wait, until_ns);
	}
}

bool waits_are_parked(const struct waits *waits, uint64_t before_ns)
{
	vector_for_each(wait, &waits->ended)
		if (wait->since_ns < before_ns)
			return true;
	if (waits->unplaced)
		map_for_each(const struct wait, wait, &waits->open)
			if (!wait->is_placed && wait->since_ns && wait->since_ns < before_ns)
				return true;
	return false;
}

static void mark(struct wait *wait)
{
	if (wait->key.actor)
		cell_key_mark(&wait->key);
	if (wait->untold)
		wait->untold->in_use = true;
}

void waits_mark(struct waits *waits)
{
	map_for_each(struct wait, wait, &waits->open)
		mark(wait);
	vector_for_each(wait, &waits->ended)
		mark(wait);
}
