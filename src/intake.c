#include "src/intake.h"

#include <sys/stat.h>

#include "events/probe/attr.h"
#include "src/base/file.h"

#define FIRST_READING_NS (10 * MILLISECOND)
#define LONGEST_READING_NS (1500 * MILLISECOND)

/* Who may not sample the kernel cannot count the target's switches, but those of the machine are no fewer. */
static uint64_t take_switches(struct intake *intake)
{
	const uint64_t before = intake->switches;
	AUTO_FREE char *stat =
		intake->rig->lineup.config.features->has[FEATURE_KERNEL] ? NULL : file_read("/proc/stat");
	const char *const line = stat ? strstr(stat, "\nctxt ") : NULL;

	intake->switches = line ? strtoull(line + strlen("\nctxt "), NULL, 10) : before;
	return minus_or_zero(intake->switches, before);
}

bool intake_init(struct intake *intake, struct rig *rig, struct profile *profile, struct grid grid, struct error *error)
{
	*intake = (struct intake){ .rig = rig,
		                   .profile = profile,
		                   .read_ns = grid.origin_ns,
		                   .edited_ns = grid.origin_ns,
		                   .batch.complete_ns = grid.origin_ns };
	counters_enable(rig->attacher.counters, true);
	counters_zero(rig->attacher.counters);
	take_switches(intake);
	intake->readers = reader_pool_create(&rig->rings, grid, error);
	return intake->readers;
}

void intake_deinit(struct intake *intake)
{
	reader_pool_destroy(intake->readers);
	sample_batch_deinit(&intake->batch);
	free(intake->failure);
}

bool intake_gather(struct intake *intake)
{
	reader_pool_gather(intake->readers, intake->rig->attacher.counters, &intake->batch);
	return intake->batch.sideband.count;
}

static void flush(struct intake *intake, uint64_t until_ns)
{
	reader_pool_flush(intake->readers, intake->rig->attacher.counters, until_ns, &intake->batch);
}

/* Only where counters may follow tasks does it matter which tasks there are by now. */
static const struct tasks *current_tasks(struct intake *intake)
{
	if (intake->rig->target->filter.kind == FILTER_TASKS) {
		flush(intake, now_ns());
		profile_advance(intake->profile, &intake->batch);
	}
	return &intake->profile->tasks;
}

static bool renew_counters(struct intake *intake, struct lineup *lineup, struct error *error)
{
	lineup_lower_rates(lineup);
	if (!rig_prepare(intake->rig, &lineup->events, current_tasks(intake), error))
		return false;
	if (!reader_pool_extend(intake->readers, error)) {
		rig_abandon(intake->rig);
		return false;
	}
	const struct tasks *const tasks = current_tasks(intake);
	const uint64_t from_ns = now_ns();

	rig_take_over(intake->rig, tasks);
	sample_batch_add_switch_gap(&intake->batch, (struct span){ from_ns, now_ns() }, false);
	return true;
}

void intake_enable(struct intake *intake, bool enable)
{
	const uint64_t before_ns = now_ns();

	counters_enable(intake->rig->attacher.counters, enable);
	if (enable == intake->is_stopped)
		sample_batch_add_sideband(
			&intake->batch,
			(struct sideband_record){ .kind = enable ? SIDEBAND_WAITS_BEGIN : SIDEBAND_WAITS_END,
		                                  .time_ns = enable ? now_ns() : before_ns });
	intake->is_stopped = !enable;
}

void intake_seek_sleepers(struct intake *intake)
{
	const struct rig *const rig = intake->rig;
	struct stat cgroup = { 0 };
	id_vector pids = { 0 };

	if (!waits_want_scans(intake->profile))
		return;

	/* /proc gives a user the stacks of their own threads, though the kernel's samples do not. */
	const struct event *const event = events_first_wait(&rig->lineup.events);
	const struct features with_kernel = { .has[FEATURE_KERNEL] = true };
	fstat(rig->target->cgroup_fd, &cgroup);
	rig_list_processes(rig, &intake->profile->tasks, &pids);
	vector_for_each(pid, &pids)
		profile_seek_sleepers(intake->profile, *pid,
		                      &(struct sleeper_request){ true, cgroup.st_ino,
		                                                 attr_copied_bytes(event, &with_kernel),
		                                                 event->stacks.mode == STACKS_NONE });
	vector_deinit(&pids);
}

static void set_gap(struct intake *intake, bool has_gap, uint64_t time_ns)
{
	if (intake->has_gap != has_gap)
		sample_batch_add_sideband(&intake->batch, (struct sideband_record){ .kind = has_gap ? SIDEBAND_GAP_BEGIN
		                                                                                    : SIDEBAND_GAP_END,
		                                                                    .time_ns = time_ns,
		                                                                    .is_hotplug = true });
	intake->has_gap = has_gap;
}

/*
 * What ran on a CPU before it had counters may have mapped other code, which makes a gap in the records. A first
 * failure is no trouble yet: a CPU counts as online a moment before it takes events, and after it has dropped them.
 */
static void follow_cpus(struct intake *intake)
{
	struct rig *const rig = intake->rig;
	const uint64_t last_look_ns = rig->hotplug.looked_ns;
	const bool has_failed = intake->has_gap;
	struct error error;

	if (!hotplug_look(&rig->hotplug) && !(has_failed && now_ns() >= intake->retry_ns))
		return;
	free(intake->failure);
	intake->failure = NULL;
	if (counters_miss_any(rig->attacher.counters, &rig->hotplug.online)) {
		set_gap(intake, true, last_look_ns);
		if (!renew_counters(intake, &rig->lineup, &error)) {
			intake->failure = has_failed ? estrdup(error.message) : NULL;
			intake->retry_ns = now_ns() + (has_failed ? 2 * SECOND : 0);
			return;
		}
		rig_configure(rig, &intake->profile->config);
	}
	set_gap(intake, false, now_ns());
}

static bool was_throttled(const struct sample_batch *batch)
{
	vector_for_each(timed, &batch->losses)
		if (timed->losses.throttled)
			return true;
	return false;
}

/* Readings come at growing distances, until those that close the slices are enough. */
static bool tuning_wants_reading(const struct intake *intake)
{
	const uint64_t age_ns = intake->read_ns - intake->edited_ns;

	vector_for_each(event, &intake->rig->lineup.events)
		if (event_is_tuned(event))
			return now_ns() - intake->read_ns >= CLAMP(age_ns / 2, FIRST_READING_NS, LONGEST_READING_NS);
	return false;
}

/* If new counters do not open, the old ones go on as they are. */
static void adapt_rates(struct intake *intake, bool is_throttled)
{
	struct rig *const rig = intake->rig;
	struct error ignored;

	if ((is_throttled && lineup_lower_rates(&rig->lineup)) || intake->has_stale_periods) {
		intake->has_stale_periods = false;
		if (renew_counters(intake, &rig->lineup, &ignored))
			rig_configure(rig, &intake->profile->config);
	}
}

/* The CPUs are looked at before any sample of the time since the last look gets its meaning. */
bool intake_advance(struct intake *intake, uint64_t until_ns)
{
	flush(intake, until_ns);
	follow_cpus(intake);

	const bool has_sideband = intake->batch.sideband.count, is_throttled = was_throttled(&intake->batch);
	profile_advance(intake->profile, &intake->batch);
	adapt_rates(intake, is_throttled);
	intake_seek_sleepers(intake);
	if (intake->profile->config.lacks_wakeups) {
		run_delays_read(&intake->profile->waits.delays, &intake->profile->waits.open, &intake->batch);
		flush(intake, now_ns());
		profile_advance(intake->profile, &intake->batch);
	}
	/* A thread's run delay cannot be read once it has gone, so rounds must not become rare. */
	return has_sideband || is_throttled || intake->profile->config.lacks_wakeups;
}

void intake_read_counters(struct intake *intake, bool closes_slice)
{
	struct counters *const counters = intake->rig->attacher.counters;

	if (!closes_slice && !tuning_wants_reading(intake))
		return;
	counters_read(counters, &intake->rig->readings);
	intake->read_ns = now_ns();
	intake->has_stale_periods |= counters_tune(counters);
}

void intake_close(struct intake *intake, uint64_t until_ns, const load_vector *load)
{
	struct rig *const rig = intake->rig;

	intake->profile->unsampled.switches += take_switches(intake);
	intake->profile->unsampled.is_in_step = intake->batch.complete_ns >= intake->read_ns;
	profile_close(intake->profile, until_ns, &rig->readings, load);
	readings_restart(&rig->readings);
}

bool intake_edit(struct intake *intake, const struct edit *edit, struct error *error)
{
	struct lineup *const lineup = &intake->rig->lineup;
	struct lineup edited;

	follow_cpus(intake);
	if (!lineup_edit(lineup, edit, &edited, error) ||
	    !(lineup_has_same_events(lineup, &edited) || renew_counters(intake, &edited, error))) {
		lineup_deinit(&edited);
		return false;
	}
	lineup_deinit(lineup);
	*lineup = edited;
	intake->edited_ns = intake->read_ns;
	rig_configure(intake->rig, &intake->profile->config);
	profile_set_events(intake->profile, now_ns());
	return true;
}
