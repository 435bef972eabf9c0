#include "src/session.h"

#include <signal.h>
#include <sys/resource.h>

#include "events/plan.h"
#include "src/base/file.h"

#define DEFAULT_RING_BYTES (512 * KIB)
#define DEFAULT_MEMORY_BYTES (32 * MIB)
#define MEMORY_BYTES_PER_CPU (512 * KIB)

/* In these two namespaces, ptop would take one process or one time for another. */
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

static bool prepare_command(struct session *session, struct error *error)
{
	const struct options *const options = session->options;
	enum command_streams streams = STREAMS_SHARED;

	if (session->is_live)
		streams = STREAMS_CAPTURED;
	else if (options->format->for_programs && !options->output)
		streams = STREAMS_STDOUT_TO_STDERR;
	return !options->target.command || command_prepare(&session->command, options->target.command, streams, error);
}

/* After the command is forked, so that it inherits neither these settings nor the raised limit. */
static bool prepare_process(struct session *session, struct error *error)
{
	struct sigaction hangup;
	struct rlimit files;
	sigset_t signals;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	if (session->is_live || (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)) /* nohup */
		sigaddset(&signals, SIGHUP);
	if (session->is_live) {
		sigaddset(&signals, SIGWINCH);
		sigaddset(&signals, SIGTSTP);
		sigaddset(&signals, SIGCONT);
	}
	sigprocmask(SIG_BLOCK, &signals, NULL);
	session->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	return session->signal_fd >= 0 || FAIL(error, ERROR_SYSTEM, "cannot watch for signals: %m");
}

static bool choose_events(struct session *session, struct error *error)
{
	const struct options *const options = session->options;
	const struct plan_request request = { &options->events, options->rate, options->companions };

	if (!plan_events(&request, &session->features, &session->events, &session->notices, error))
		return false;

	const int32_t sorting = options->order ? events_find(&session->events, options->order) : 0;
	if (sorting < 0)
		return FAIL(error, ERROR_USAGE,
		            "--order names '%s', which is not being measured. Add it with -e, or order by %s",
		            options->order, session->events.items[0].name);
	session->query.event = (uint32_t)sorting;
	return true;
}

static bool open_counters(struct session *session, struct error *error)
{
	const struct options *const options = session->options;
	const struct counters_config config = {
		.features = &session->features,
		.events = &session->events,
		.online_cpus = &session->target.online_cpus,
		.sampled_cpus = &session->target.cpus,
		.ring_pages =
			options->ring_pages ? options->ring_pages : MAX(DEFAULT_RING_BYTES / (size_t)getpagesize(), 1),
		.inherit = options->target.inherit,
	};

	session->counters = counters_create(&config, error);
	return session->counters && attacher_start(&session->attacher, session->counters, &session->target, error);
}

static void report_attr(const char *name, struct perf_event_attr attr)
{
	AUTO_FREE char *line = plan_describe_attr(name, &attr);

	report_message(line);
}

static void report_setup(const struct session *session)
{
	size_t count;
	const struct cpu_ring *const rings = counters_rings(session->counters, &count);
	AUTO_FREE char *line = easprintf("%zu rings of %zu KiB", count, rings->ring.size / KIB);

	for (enum feature feature = 0; feature < FEATURE_COUNT; feature++)
		if (!session->features.has[feature])
			report_message(feature_fallback(feature));
	report_message(line);
	report_attr("dummy", plan_tracking_attr(&session->features));
	vector_for_each(event, &session->events)
		report_attr(event->name, plan_sampling_attr(event, &session->features));
}

static void watch_target(struct session *session)
{
	vector_for_each(pid, &session->target.filter.pids)
		watch_add(&session->watch, *pid, false);
	vector_for_each(thread, &session->target.filter.threads)
		watch_add(&session->watch, thread->tid, true);
	if (session->command.pid)
		watch_add_command(&session->watch, session->command.pid);
}

bool session_init(struct session *session, const struct options *options, bool is_live, struct error *error)
{
	*session = (struct session){
		.options = options,
		.is_live = is_live,
		.target.cgroup_fd = -1,
		.command = COMMAND_NONE,
		.query = options->query,
		.signal_fd = -1,
	};
	schedule_init(&session->schedule, options->interval_ns, options->query.window_ns, is_live);
	if (!mailbox_init(&session->mailbox, error) || !check_namespaces(error) ||
	    !target_init(&session->target, &options->target, error) ||
	    !features_probe(&session->features, session->target.cpus.items[0], error) ||
	    !choose_events(session, error) || !prepare_command(session, error) || !prepare_process(session, error) ||
	    !target_choose_reach(&session->target, &options->target, session->command.pid, &session->features,
	                         &session->notices, error))
		return false;
	watch_target(session);
	if (!open_counters(session, error))
		return false;
	if (options->verbose)
		report_setup(session);
	return true;
}

bool session_start(struct session *session, const struct query *query, struct error *error)
{
	const uint64_t asked_bytes = session->options->memory_bytes;
	const struct collector_config config = {
		.mailbox = &session->mailbox,
		.counters = session->counters,
		.attacher = &session->attacher,
		.watch = &session->watch,
		.target = &session->target,
		.features = &session->features,
		.events = &session->events,
		.notices = &session->notices,
		.schedule = session->schedule,
		.query = *query,
		.memory_budget =
			asked_bytes ? (size_t)asked_bytes
				    : DEFAULT_MEMORY_BYTES + session->target.online_cpus.count * MEMORY_BYTES_PER_CPU,
	};

	session->collector = collector_start(&config, error);
	return session->collector && (!session->command.pid || command_release(&session->command, error));
}

bool session_take_signal(const struct session *session, struct signalfd_siginfo *signal)
{
	return read(session->signal_fd, signal, sizeof(*signal)) == sizeof(*signal);
}

void session_deinit(struct session *session)
{
	collector_destroy(session->collector);
	command_deinit(&session->command);
	watch_deinit(&session->watch);
	attacher_deinit(&session->attacher);
	counters_destroy(session->counters);
	mailbox_deinit(&session->mailbox);
	notices_deinit(&session->notices);
	vector_deinit(&session->events);
	target_deinit(&session->target);
	close_fd(&session->signal_fd);
}
