#include "src/profile/profile.h"

#include <math.h>

#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/profile/fold.h"

/* Reading /proc hangs while a process is stuck in the kernel. After this long its samples count as unknown. */
#define PARKING_NS SECOND

/* No record tells when a process changes its user or, on old kernels, its cgroup. */
#define RECHECK_NS SECOND

/* Samples can come after their thread's EXIT record. */
#define AFTERLIFE_NS SECOND
#define SWEEP_NS (2 * SECOND)
#define VERIFY_NS (30 * SECOND)

static struct scan_request request_for(const struct profile *profile, int32_t pid)
{
	const struct task_filter *const filter = profile->config.filter;
	const struct process *const process = tasks_find_process(&profile->tasks, pid);

	return (struct scan_request){
		.pid = pid,
		.only_user = filter->kind == FILTER_USER && !(process && process->is_target) ? filter->user : ANY_USER,
		.wants_maps = !process || process->unread,
		.wants_children = filter->kind == FILTER_TASKS && filter->inherit && process && process->unread,
		.wants_cgroup = !profile->config.samples_have_cgroup,
	};
}

static void ask_for_scan(struct profile *profile, struct process *process)
{
	if (process->scanning)
		return;

	const struct scan_request request = request_for(profile, process->pid);
	process->scanning = true;
	scanner_ask(&profile->scanner, &request);
}

static void ask_for_wanted_scans(struct profile *profile)
{
	vector_for_each(pid, &profile->tasks.to_scan) {
		struct process *const process = tasks_find_process(&profile->tasks, *pid);

		if (process)
			ask_for_scan(profile, process);
	}
	profile->tasks.to_scan.count = 0;
}

void profile_expect(struct profile *profile, int32_t pid)
{
	const struct scan_request request = request_for(profile, pid);

	scanner_ask_later(&profile->scanner, &request);
}

void profile_init(struct profile *profile, const struct profile_config *config, struct workers *workers)
{
	*profile = (struct profile){
		.config = *config,
		.images = images_create(workers, &config->search),
		.cgroups = cgroups_create(workers),
		.scanner.workers = workers,
		.swept_ns = config->grid.origin_ns,
		.verified_ns = config->grid.origin_ns,
	};
	tasks_init(&profile->tasks, config->filter, profile->images, profile->cgroups);
	actors_init(&profile->actors);
	timeline_init(&profile->timeline, config->grid.step_ns, events_mask(config->events));
	ask_for_wanted_scans(profile);
}

void profile_deinit(struct profile *profile)
{
	vector_deinit(&profile->parked);
	timeline_deinit(&profile->timeline);
	actors_deinit(&profile->actors);
	tasks_deinit(&profile->tasks);
	scanner_deinit(&profile->scanner);
	cgroups_destroy(profile->cgroups);
	images_destroy(profile->images);
}

static struct slice *slice_at(struct profile *profile, uint64_t time_ns)
{
	return timeline_slice(&profile->timeline, minus_or_zero(time_ns, profile->config.grid.origin_ns));
}

static struct location locate(struct profile *profile, const struct thread *thread, const struct histogram_entry *entry)
{
	const struct histogram_key *const key = &entry->key;
	struct mapping *mapping;

	switch (key->mode) {
	case MODE_KERNEL:
		return images_locate_kernel(profile->images, key->ip, entry->first_ns, entry->last_ns);
	case MODE_USER:
		/* A mapping newer than the first sample was made meanwhile on another CPU. */
		mapping = space_find(&thread->process->mappings, key->ip);
		if (!mapping || mapping->since_ns > entry->first_ns || thread->process->program_ns > entry->last_ns ||
		    profile->tasks.open_gaps)
			break;
		return images_locate_user(profile->images, mapping, key->ip, key->pid, key->tid);
	case MODE_GUEST_USER:
		return images_stand_in(profile->images, STAND_IN_GUEST_USER);
	case MODE_GUEST_KERNEL:
		return images_stand_in(profile->images, STAND_IN_GUEST_KERNEL);
	case MODE_HYPERVISOR:
		return images_stand_in(profile->images, STAND_IN_HYPERVISOR);
	default:
		break;
	}
	return images_stand_in(profile->images, STAND_IN_UNKNOWN);
}

static struct actor *actor_of(struct profile *profile, struct thread *thread, const struct histogram_entry *entry)
{
	const struct process *const process = thread->process;
	struct actor_labels labels = {
		.process = process->serial,
		.thread = thread->serial,
		.cgroup = profile->config.samples_have_cgroup ? entry->key.cgroup : process->cgroup,
		.pid = process->pid,
		.tid = thread->tid,
	};

	if (process->program_ns > entry->last_ns) { /* it waited for a scan, and the process has moved on */
		text_copy(labels.comm, COMM_SIZE, "[unknown]");
		text_copy(labels.process_comm, COMM_SIZE, "[unknown]");
	} else {
		memcpy(labels.comm, thread->comm, COMM_SIZE);
		memcpy(labels.process_comm, process->comm, COMM_SIZE);
	}
	if (!thread->actor || memcmp(&thread->actor->labels, &labels, sizeof(labels)) != 0) {
		thread->actor = actors_add(&profile->actors, &labels);
		cgroups_use(profile->cgroups, labels.cgroup);
	}
	return thread->actor;
}

static bool is_due_for_recheck(const struct process *process, uint64_t time_ns)
{
	return process->scanned_ns <= process->program_ns || process->scanned_ns + RECHECK_NS < time_ns;
}

/* Whether /proc could tell something that the sample needs. */
static bool needs_scan(const struct profile *profile, const struct thread *thread, const struct histogram_entry *entry)
{
	const struct process *const process = thread->process;

	if (process->pid <= 0 || process->scanned_ns > entry->last_ns || profile->tasks.open_gaps)
		return false;
	if (!thread_is_target(thread))
		return profile->config.filter->kind == FILTER_USER && !thread->exited &&
		       is_due_for_recheck(process, entry->last_ns);
	if (!thread->named || (process->unread && entry->key.mode == MODE_USER))
		return true;
	return !profile->config.samples_have_cgroup && !thread->exited && is_due_for_recheck(process, entry->last_ns);
}

/* False if they have to wait for a look at the process's generated code. */
static bool prepare_generated(struct profile *profile, struct process *process, const struct histogram_entry *entry)
{
	const struct witness witness = { .pid = entry->key.pid,
		                         .tid = entry->key.tid > 0 ? entry->key.tid : entry->key.pid };

	if (!process->jit)
		process->jit = images_add_jit(profile->images, &witness, process->comm, process->program_ns);
	process->jit->jit->witness = witness;
	images_look_at_jit(profile->images, process->jit, &process->mappings, entry->last_ns + 1);
	return jit_is_current(process->jit->jit, entry->last_ns);
}

/* Without a current look, a name that is known may have been overwritten, so the samples get none. */
static void add_generated(struct profile *profile, struct cell whole, const struct histogram_entry *entry,
                          bool is_current)
{
	struct jit_part parts[MAX_JIT_PARTS] = { { 0, 1 } };
	const size_t count =
		is_current ? jit_locate(whole.key.image, entry->key.ip, entry->first_ns, entry->last_ns, parts) : 1;
	struct weight left = entry->weight;
	double share = 0;

	for (size_t i = 0; i < count && left.samples; i++) {
		const uint64_t taken = entry->weight.samples - left.samples;
		const uint64_t due = (uint64_t)llround((share += parts[i].share) * (double)entry->weight.samples);
		const uint64_t samples = i + 1 == count ? left.samples : MIN(minus_or_zero(due, taken), left.samples);
		const double part = (double)samples / (double)left.samples;

		whole.key.offset = parts[i].offset;
		whole.weight = samples == left.samples ? left
		                                       : (struct weight){ samples, (uint64_t)((double)left.sum * part),
			                                                  left.squares * part };
		left = (struct weight){ left.samples - samples, left.sum - whole.weight.sum,
			                left.squares - whole.weight.squares };
		if (samples)
			timeline_add(&profile->timeline, slice_at(profile, entry->first_ns), whole);
	}
}

/* False if it has to wait. */
static bool add_cell(struct profile *profile, struct thread *thread, const struct histogram_entry *entry, bool may_wait)
{
	struct process *const process = thread->process;

	if (process->jit)
		images_apply_remaps(profile->images, process->jit, &process->mappings);

	const struct location location = locate(profile, thread, entry);
	const bool is_generated = location.image->kind == IMAGE_JIT;
	const bool is_known =
		is_generated ? prepare_generated(profile, process, entry) : !images_kind_is_open(location.image);

	if (!is_known && may_wait)
		return false;

	const struct cell cell = {
		.key = { is_generated ? process->jit : location.image, actor_of(profile, thread, entry),
		         location.offset, entry->key.cpu, entry->key.event, false },
		.weight = entry->weight,
	};
	if (is_generated)
		add_generated(profile, cell, entry, is_known);
	else
		timeline_add(&profile->timeline, slice_at(profile, entry->first_ns), cell);
	return true;
}

/* Puts the entry into its slice, unless it is no target's. False if it has to wait. */
static bool place_entry(struct profile *profile, const struct histogram_entry *entry)
{
	const struct histogram_key *const key = &entry->key;
	const bool is_idle = key->pid == 0 && profile->config.pid_0_is_idle;
	const bool may_wait = entry->last_ns + PARKING_NS > profile->time_ns;
	struct thread *const thread = is_idle ? NULL : tasks_thread(&profile->tasks, key->pid, key->tid);

	if (!thread)
		return true;
	thread->seen_ns = MAX(thread->seen_ns, entry->last_ns);
	if (may_wait && needs_scan(profile, thread, entry)) {
		ask_for_scan(profile, thread->process);
		return false;
	}

	/* A thread that started while we attached can have inherited counters beside its own, which are the later. */
	if (!origin_is_superseded(key->origin, thread->origin))
		thread->origin = key->origin;
	if (!thread_is_target(thread) || (key->origin != thread->origin && thread->tid > 0))
		return true;

	return add_cell(profile, thread, entry, may_wait);
}

/* Those of one process, or with NO_ID those that have waited long enough. */
static void retry_parked(struct profile *profile, int32_t pid)
{
	size_t kept = 0;

	vector_for_each(entry, &profile->parked) {
		const bool due = pid == NO_ID ? entry->last_ns + PARKING_NS <= profile->time_ns : entry->key.pid == pid;

		if (!due || !place_entry(profile, entry))
			profile->parked.items[kept++] = *entry;
	}
	profile->parked.count = kept;
}

void profile_retry(struct profile *profile)
{
	size_t kept = 0;

	vector_for_each(entry, &profile->parked)
		if (!place_entry(profile, entry))
			profile->parked.items[kept++] = *entry;
	profile->parked.count = kept;
}

static void apply_scans(struct profile *profile, uint64_t until_ns)
{
	struct scan scan;

	while (scanner_take(&profile->scanner, until_ns, &scan)) {
		tasks_apply_scan(&profile->tasks, &scan);
		retry_parked(profile, scan.request.pid);
		scan_deinit(&scan);
	}
}

/* Applies the changes from *next on, and the scans, up to a time. */
static void apply_until(struct profile *profile, const change_vector *changes, size_t *next, uint64_t until_ns)
{
	for (; *next < changes->count && changes->items[*next].time_ns <= until_ns; ++*next) {
		const struct change *const change = &changes->items[*next];

		apply_scans(profile, change->time_ns);
		tasks_apply_change(&profile->tasks, change);
		if (change->kind == CHANGE_GAP_BEGIN || change->kind == CHANGE_GAP_END) {
			struct account *const account = &slice_at(profile, change->time_ns)->account;

			*(change->is_hotplug ? &account->cpu_came : &account->has_gap) = true;
		}
		free(change->name);
	}
	apply_scans(profile, until_ns);
	profile->time_ns = MAX(profile->time_ns, until_ns);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *const a = left, *const b = right;

	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->sequence, b->sequence);
}

static int compare_entries(const void *a, const void *b)
{
	return COMPARE(((const struct histogram_entry *)a)->last_ns, ((const struct histogram_entry *)b)->last_ns);
}

void profile_advance(struct profile *profile, struct harvest *harvest)
{
	const uint64_t until_ns = harvest->complete_ns;
	size_t applied = 0, kept = 0;

	/* Each entry is placed as of its last sample. With nothing to apply in between, their order does not matter. */
	vector_sort(&harvest->changes, compare_changes);
	if (harvest->changes.count || profile->scanner.done.count)
		vector_sort(&harvest->entries, compare_entries);
	vector_for_each(entry, &harvest->entries) {
		if (entry->last_ns > until_ns) {
			harvest->entries.items[kept++] = *entry;
			continue;
		}
		apply_until(profile, &harvest->changes, &applied, entry->last_ns);

		struct event_account *const account =
			account_at(&slice_at(profile, entry->first_ns)->account, entry->key.event);
		account->samples += entry->weight.samples;
		account->sampled += entry->weight.sum;
		if (!place_entry(profile, entry))
			vector_push(&profile->parked, *entry);
	}
	harvest->entries.count = kept;
	apply_until(profile, &harvest->changes, &applied, until_ns);
	vector_splice(&harvest->changes, 0, applied, NULL, 0);
	retry_parked(profile, NO_ID);
	ask_for_wanted_scans(profile);

	losses_add(&timeline_slice(&profile->timeline, profile->timeline.closed_ns)->account.losses, &harvest->losses);
	harvest->losses = (struct losses){ 0 };
}

bool profile_has_parked(const struct profile *profile, uint64_t before_ns)
{
	vector_for_each(entry, &profile->parked)
		if (minus_or_zero(entry->first_ns, profile->config.grid.origin_ns) < before_ns)
			return true;
	return false;
}

bool profile_has_names(const struct profile *profile, uint64_t asked_before_ns)
{
	return images_settled(profile->images, asked_before_ns) && cgroups_settled(profile->cgroups) &&
	       inspector_is_idle(images_inspector(profile->images));
}

static void sweep(struct profile *profile)
{
	if (profile->time_ns > profile->verified_ns + VERIFY_NS) {
		tasks_verify(&profile->tasks);
		profile->verified_ns = profile->time_ns;
	}
	tasks_sweep(&profile->tasks, minus_or_zero(profile->time_ns, AFTERLIFE_NS + PARKING_NS));
	timeline_mark(&profile->timeline);
	actors_sweep(&profile->actors);
	images_sweep(profile->images);
	vector_for_each(actor, &profile->actors.all)
		cgroups_use(profile->cgroups, (*actor)->labels.cgroup);
	cgroups_sweep(profile->cgroups);
	profile->swept_ns = profile->time_ns;
}

static size_t bytes_used(const struct profile *profile)
{
	return timeline_bytes(&profile->timeline) + profile->actors.all.count * sizeof(struct actor);
}

void profile_tidy(struct profile *profile, const struct keep *keeps, size_t count)
{
	/* Adding up the cells of a slice needs as much room again. */
	const size_t limit = profile->config.memory_budget / 2;

	timeline_tidy(&profile->timeline, keeps, count);
	if (profile->time_ns > profile->swept_ns + SWEEP_NS)
		sweep(profile);
	if (bytes_used(profile) <= limit)
		return;
	for (uint32_t level = 0; level <= FOLD_LAST_LEVEL && bytes_used(profile) > limit / 4 * 3; level++) {
		fold(profile, level);
		sweep(profile);
	}
}
