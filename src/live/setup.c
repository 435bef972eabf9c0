#include "src/live/setup.h"

#include "src/base/file.h"
#include "src/cli/sort_option.h"
#include "src/evlist/build.h"
#include "src/live/runtime_watch.h"
#include "src/live/verbose.h"

/* With another pid namespace's /proc, or a shifted time namespace, ptop would mix up processes or times. */
static bool check_namespaces(struct error *error)
{
	AUTO_FREE char *offsets = file_read("/proc/self/timens_offsets");
	const char *const offset = offsets ? strstr(offsets, "monotonic") : NULL;

	if (file_read_number(0, "/proc/self/stat") != getpid())
		return FAIL(error, ERROR_SYSTEM,
		            "/proc is missing, or belongs to another pid namespace. Mount this one's: mount -t proc "
		            "proc /proc");
	if (offset && strcspn(offset, "123456789") < strcspn(offset, "\n"))
		return FAIL(error, ERROR_SYSTEM,
		            "this time namespace shifts the clock that samples are stamped with. Run ptop outside it");
	return true;
}

/* Only kernel symbols distinguish the idle loop from the interrupts that an idle CPU serves. */
static bool samples_idle(const struct live_setup *setup)
{
	return setup->target.filter.kind == FILTER_NONE && setup->target.cgroup_fd < 0 &&
	       setup->features.has[FEATURE_CPU_WIDE] && setup->features.has[FEATURE_KERNEL_NAMES];
}

static bool choose_evlist(struct live_setup *setup, const struct options *options, struct query *query,
                          struct error *error)
{
	const struct evlist_config config = { options->pmus,
		                              &setup->features,
		                              options->rate,
		                              options->companions,
		                              options->stacks,
		                              options->computed,
		                              keys_sample_attr(options->query.keys) == SAMPLE_ATTR_DATA,
		                              options->branch_filter,
		                              samples_idle(setup),
		                              options->runtimes,
		                              false,
		                              setup->target.cpus.count,
		                              options->topdown_level,
		                              setup->target.filter.kind == FILTER_TASKS &&
		                                      !setup->target.has_own_cpus };
	struct evlist *const evlist = &setup->capture.evlist;

	if (!evlist_build(evlist, &config, &options->events, &options->metrics, &setup->notices, error)) {
		if (options->events_line || options->metrics_line)
			error_append(error, "\n%s:%u chooses what to measure. Leave the file out with --no-config",
			             options->config.path,
			             options->events_line ? options->events_line : options->metrics_line);
		return false;
	}
	if (!setup->features.has[FEATURE_KERNEL]) {
		AUTO_FREE char *cause = features_explain(&setup->features, PARANOID_KERNEL);

		notices_add_remedy_first(&setup->notices, NOTICE_USER_ONLY, "Kernel time is not measured: %s", cause);
	}
	query->sort_event = events_first_sampled(&evlist->events)->id;
	if (!sort_option_apply(options, &evlist->events, &evlist->metrics, query, error))
		return false;
	if (options->stacks.mode != STACKS_NONE && events_find_id(&evlist->events, query->sort_event)->is_traced)
		return FAIL(error, ERROR_USAGE,
		            "a hardware trace has no call stacks. Leave them out (--call-graph none), or put a sampled "
		            "event first");
	if (options->stacks.mode != STACKS_NONE)
		evlist_add_stacks(evlist, query->sort_event);
	return true;
}

bool live_setup_init(struct live_setup *setup, const struct options *options, struct query *query, struct error *error)
{
	*setup = (struct live_setup){ .target.cgroup_fd = -1 };
	return check_namespaces(error) && target_init(&setup->target, &options->target, error) &&
	       features_probe(&setup->features, error) && choose_evlist(setup, options, query, error) &&
	       tracing_init(&setup->capture.tracing, &setup->capture.evlist, &setup->target, options, error);
}

bool live_setup_attach(struct live_setup *setup, const struct options *options, int32_t command_pid,
                       struct error *error)
{
	if (!target_choose_reach(&setup->target, &options->target, command_pid, &setup->features, &setup->notices,
	                         error))
		return false;
	vector_for_each(pid, &setup->target.filter.pids)
		target_exit_add(&setup->target_exit, *pid, false);
	vector_for_each(thread, &setup->target.filter.threads)
		target_exit_add(&setup->target_exit, thread->tid, true);
	if (command_pid)
		target_exit_add_command(&setup->target_exit, command_pid);
	if (options->runtimes)
		capture_serve_runtimes(&setup->capture,
		                       runtime_watch_expects(&setup->target, setup->target.is_command
		                                                                     ? options->target.command[0]
		                                                                     : NULL));
	if (!capture_open(&setup->capture, &setup->target, options->ring_pages, error))
		return false;
	if (options->verbose)
		verbose_report(&setup->capture);
	return true;
}

void live_setup_deinit(struct live_setup *setup)
{
	target_exit_deinit(&setup->target_exit);
	capture_deinit(&setup->capture);
	notices_deinit(&setup->notices);
	target_deinit(&setup->target);
}
