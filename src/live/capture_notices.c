#include "src/live/capture_notices.h"

#include "events/probe/probe.h"
#include "src/base/cpus.h"
#include "src/base/text.h"
#include "src/runtimes/interpreters.h"

static void describe_bpf(const struct capture *capture, notice_vector *notices)
{
	const struct tracers *const tracers = &capture->tracers;
	const event_vector *const events = &capture->evlist.events;
	const bool lacks_causes = events_have_wait(events) && !tracers->waits,
		   lacks_syscalls = events_find_computed(events, COMPUTED_SYSCALLS) && !tracers->syscalls;
	const char *const failure = capture->bpf_failure                          ? capture->bpf_failure
	                            : lacks_syscalls && tracers->syscalls_failure ? tracers->syscalls_failure
	                            : lacks_causes && tracers->waits_failure      ? tracers->waits_failure
	                            : capture->frames_failure                     ? capture->frames_failure
	                            : capture->target->reach != REACH_CPUS ? "it needs the right to sample whole CPUs"
	                                                                   : "another event rules it out";
	const bool lacks_filter = (capture->bpf_failure || (lacks_syscalls && tracers->syscalls_failure)) &&
	                          capture_needs_bpf(capture, events);
	char loss[KIB] = "";

	if (lacks_filter && capture->attacher.reach != REACH_CPUS)
		text_append(loss, sizeof(loss), " Counters follow each thread, and miss those that run briefly.");
	if (lacks_filter && events_have_wait(&capture->evlist.events))
		text_append(loss, sizeof(loss), " Wake-ups are estimated.");
	if (lacks_filter && capture->target->filter.kind == FILTER_USER)
		text_append(loss, sizeof(loss), " A process that becomes this user may be missed for two seconds.");
	if (lacks_causes && capture->evlist.config.features->has[FEATURE_KERNEL])
		text_append(loss, sizeof(loss),
		            " Waits have no waker and no file, and throttling looks like a busy CPU.");
	if (lacks_syscalls)
		text_append(loss, sizeof(loss),
		            " System calls come from tracepoints, which have no file names, cost more and lose calls "
		            "at high rates.");
	if ((capture->bpf_failure || capture->frames_failure) && capture->runtime_needs & NEED_FRAMES)
		text_append(loss, sizeof(loss), " Python is read after each sample, which costs more and misses some.");
	if (lacks_filter || *loss)
		notices_add(notices, NOTICE_NO_BPF, "Less exact without BPF: %s.%s", failure, loss);
}

static void describe_cpus(const struct capture *capture, struct snapshot *snapshot)
{
	id_vector offline = { 0 };

	capture_sampled_cpus(capture, &snapshot->cpus);
	vector_for_each(cpu, &capture->target->cpus)
		if (capture->target->has_own_cpus && !id_vector_has(&snapshot->cpus, *cpu))
			vector_push(&offline, *cpu);

	AUTO_FREE char *list = cpus_format(&offline), *target = target_describe(capture->target, snapshot->cpus.count);
	snapshot->target = snapshot_copy_text(snapshot, target);
	if (offline.count)
		notices_add(&snapshot->notices, NOTICE_CPUS_CHANGED,
		            "Offline, and sampled again on its return: CPU %s.", list);
	vector_deinit(&offline);
}

void capture_describe(const struct capture *capture, struct snapshot *snapshot)
{
	event_vector events = { 0 };

	vector_for_each(summary, &snapshot->events)
		vector_push(&events, summary->event);
	probe_add_notices(&events, &snapshot->notices);
	vector_deinit(&events);
	describe_cpus(capture, snapshot);
	describe_bpf(capture, &snapshot->notices);
	if (counters_lack_threads(capture->attacher.counters))
		notices_add(
			&snapshot->notices, NOTICE_NOT_COUNTED,
			"Intel's slots group is not counted: it needs counters on each thread, for at most %d threads. "
			"Top-down analysis takes its totals from the samples.",
			MAX_COUNTED_THREADS);
	if (capture->attacher.denied_processes)
		notices_add(&snapshot->notices, NOTICE_NOT_ATTACHED,
		            "Run ptop with sudo: %zu of the target's descendants may not be profiled by this user.",
		            capture->attacher.denied_processes);
	if (capture->attacher.missed_threads)
		notices_add(&snapshot->notices, NOTICE_NOT_ATTACHED,
		            "Raise ulimit -n, or choose processes with -p: up to %zu threads are not profiled, for "
		            "want of descriptors.",
		            capture->attacher.missed_threads);
}
