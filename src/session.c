#include "src/session.h"

#include <signal.h>
#include <sys/resource.h>

#include "events/grammar.h"
#include "src/base/file.h"
#include "src/base/typo.h"
#include "src/verbose.h"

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

static bool order_by_metric(struct session *session, const struct metric *metric, struct error *error)
{
	const struct lineup *const lineup = &session->rig.lineup;

	session->query.order = (struct order){ .kind = BY_METRIC, .index = (uint32_t)(metric - lineup->metrics.items) };
	vector_for_each(event, &lineup->events)
		if (event->counts_only && metric_events(metric) & EVENT_BIT(event->id))
			return FAIL(error, ERROR_USAGE,
			            "--order names '%s', which has no value for rows: %s only counts", metric->name,
			            event->name);
	return metric_fits_keys(metric, query_needed_keys(&session->query)) ||
	       FAIL(error, ERROR_USAGE, "--order names '%s', which means nothing by code. Add -s thread or -s process",
	            metric->name);
}

static bool choose_order(struct session *session, const char *name, struct error *error)
{
	const struct lineup *const lineup = &session->rig.lineup;
	const struct metric *const metric =
		events_find_name(&lineup->events, name) ? NULL : metrics_find(&lineup->metrics, name);
	const struct event *const event = events_find(lineup->config.pmus, &lineup->events, name);

	if (metric)
		return order_by_metric(session, metric, error);
	if (event && event->counts_only)
		return FAIL(error, ERROR_USAGE, "--order names '%s', which only counts and so is in no row",
		            event->name);
	if (event) {
		session->query.event = event->id;
		return true;
	}

	string_vector names = { 0 };
	vector_for_each(open, &lineup->events)
		vector_push(&names, estrdup(open->name));
	vector_for_each(shown, &lineup->metrics)
		if (metric_is_shown(shown))
			vector_push(&names, estrdup(shown->name));
	error_set(error, ERROR_USAGE, "--order names '%.100s', which is not being measured", name);
	typo_suggest(error, name, &names, "Add it with -e or --metric, or order by one of");
	string_vector_deinit(&names);
	return false;
}

static bool choose_lineup(struct session *session, struct error *error)
{
	const struct options *const options = session->options;
	const struct lineup_config config = { options->pmus,       &session->features, options->rate,
		                              options->companions, options->stacks,    options->off_cpu };
	struct lineup *const lineup = &session->rig.lineup;

	if (!lineup_init(lineup, &config, &options->events, &options->metrics, &session->notices, error)) {
		if (options->events_line || options->metrics_line)
			error_append(error, "\n%s:%u chooses what to measure. Leave the file out with --no-config",
			             options->config.path,
			             options->events_line ? options->events_line : options->metrics_line);
		return false;
	}
	if (!session->features.has[FEATURE_KERNEL]) {
		AUTO_FREE char *remedy = features_remedy(PARANOID_KERNEL);

		notices_add(&session->notices, NOTICE_USER_ONLY,
		            "Kernel time is not measured: kernel.perf_event_paranoid is %d. %s",
		            session->features.paranoid, remedy);
	}
	session->query.event = events_first_sampled(&lineup->events)->id;
	if (session->query.keys & BIT(KEY_WAIT))
		session->query.event = events_find_wait(&lineup->events, WAIT_EVENT_BLOCKED)->id;
	if (options->order && !choose_order(session, options->order, error)) {
		if (options->order_line)
			config_file_blame(&options->config, options->order_line, error);
		return false;
	}
	if (options->stacks.mode != STACKS_NONE)
		lineup_trace(lineup, session->query.event);
	return true;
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
	    !target_init(&session->target, &options->target, error) || !features_probe(&session->features, error) ||
	    !choose_lineup(session, error) || !prepare_command(session, error) || !prepare_process(session, error) ||
	    !target_choose_reach(&session->target, &options->target, session->command.pid, &session->features,
	                         &session->notices, error))
		return false;
	watch_target(session);
	if (!rig_open(&session->rig, &session->target, options->ring_pages, error))
		return false;
	if (options->verbose)
		verbose_report(&session->rig);
	return true;
}

bool session_start(struct session *session, const struct query *query, struct error *error)
{
	const uint64_t asked_bytes = session->options->memory_bytes;
	const struct collector_config config = {
		.mailbox = &session->mailbox,
		.rig = &session->rig,
		.watch = &session->watch,
		.notices = &session->notices,
		.search = &session->options->search,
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
	rig_deinit(&session->rig);
	mailbox_deinit(&session->mailbox);
	notices_deinit(&session->notices);
	target_deinit(&session->target);
	close_fd(&session->signal_fd);
}
