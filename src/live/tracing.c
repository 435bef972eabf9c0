#include "src/live/tracing.h"

#include <errno.h>
#include <inttypes.h>

#include "events/probe/attr.h"
#include "events/trace/tracer.h"
#include "src/base/text.h"

/* Returns the path of the target's executable, to free, or NULL. A command is looked for as the shell would. */
static char *program_of(const struct target *target, const struct options *options)
{
	const struct task_filter *const filter = &target->filter;
	string_vector folders = { 0 };
	char *path = NULL;

	if (!target->is_command)
		return filter->pids.count || filter->threads.count
		               ? easprintf("/proc/%d/exe",
		                           filter->pids.count ? filter->pids.items[0] : filter->threads.items->pid)
		               : NULL;
	if (strchr(options->target.command[0], '/'))
		return estrdup(options->target.command[0]);
	text_split(getenv("PATH") ? getenv("PATH") : "", ":", &folders);
	for (size_t i = 0; i < folders.count && !(path && access(path, X_OK) == 0); i++) {
		free(path);
		path = easprintf("%s/%s", folders.items[i], options->target.command[0]);
	}
	string_vector_deinit(&folders);
	return path;
}

static bool parse_filter(struct tracing *tracing, const struct event *tracer, const struct target *target,
                         const struct options *options, struct error *error)
{
	AUTO_FREE char *program = program_of(target, options);
	const uint64_t most = tracer_filter_count(tracer);

	return addr_filter_parse(&tracing->filter, options->addr_filter, program, error) &&
	       (tracing->filter.count <= most ||
	        FAIL(error, ERROR_USAGE, "--addr-filter takes %zu address filter%s, and this CPU has %" PRIu64 "%s",
	             tracing->filter.count, tracing->filter.count == 1 ? "" : "s", most,
	             most ? ". FIRST/LAST is one for the functions from FIRST to LAST" : ""));
}

bool tracing_init(struct tracing *tracing, const struct evlist *evlist, const struct target *target,
                  const struct options *options, struct error *error)
{
	const struct event *const tracer = &evlist->tracer;

	if (!tracer_format(tracer))
		return !options->addr_filter ||
		       FAIL(error, ERROR_USAGE,
		            "--addr-filter narrows a hardware trace. Add -e intel_pt// or -e cs_etm//");
	if (target->cgroup_fd >= 0 || !(target->is_command || target->filter.kind == FILTER_TASKS))
		return FAIL(error, ERROR_USAGE, "%s follows threads. Name a process (-p), a thread (-t) or a command",
		            tracer->name);
	if (options->addr_filter && !parse_filter(tracing, tracer, target, options, error))
		return false;

	struct perf_event_attr attr = attr_for_event(tracer, tracer->encodings, evlist->config.features);
	attr.inherit = options->target.inherit;
	tracer_describe(tracer, evlist->config.pmus, &target->cpus, &tracing->config);
	aux_rings_init(&tracing->rings, &attr, tracing->filter.text, &target->cpus, evlist->config.features);
	return true;
}

void tracing_deinit(struct tracing *tracing)
{
	aux_rings_deinit(&tracing->rings);
	addr_filter_deinit(&tracing->filter);
	vector_deinit(&tracing->config.units);
}

bool tracing_explain(const struct tracing *tracing, int code, struct error *error)
{
	return FAIL(error, ERROR_SYSTEM, "cannot trace the target: %s",
	            code == EBUSY     ? "another program is tracing it"
	            : code == ENOBUFS ? "there is no room for the trace. Allow more locked memory (ulimit -l), or make "
	                                "the rings smaller (-m)"
	            : code == EINVAL || code == EOPNOTSUPP
	                    ? tracing->filter.count
	                              ? "the PMU does not take the event's terms, or such an --addr-filter"
	                              : "the PMU does not take the event's terms"
	            : code == EACCES || code == EPERM
	                    ? "this user may not. Run ptop with sudo, or with the capability CAP_PERFMON"
	            : code == EMFILE ? "each thread needs a descriptor for each CPU. Raise the limit (ulimit -n)"
	                             : strerror(code));
}
