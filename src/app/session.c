#include "src/app/session.h"

#include <signal.h>
#include <sys/resource.h>

#include "src/app/output_name.h"
#include "src/app/verbose.h"
#include "src/base/file.h"
#include "src/cli/sort_option.h"
#include "src/file/open.h"

/* What follows reads files of /proc and /sys, and would take one that it cannot open for one that is not there. */
static bool check_descriptors(struct error *error)
{
	AUTO_CLOSE int first = open("/", O_PATH | O_CLOEXEC), second = open("/", O_PATH | O_CLOEXEC);

	return (first >= 0 && second >= 0) ||
	       FAIL(error, ERROR_SYSTEM, "cannot open a descriptor: %m. Raise the limit (ulimit -n)");
}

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
	enum workload_streams streams = STREAMS_SHARED;

	if (session->is_interactive)
		streams = STREAMS_CAPTURED;
	else if (options->format->for_programs && !options->output)
		streams = STREAMS_STDOUT_TO_STDERR;
	return !options->target.command ||
	       workload_prepare(&session->workload, options->target.command, streams, error);
}

/* After the command is forked, so that it does not inherit the limit. */
static void raise_file_limit(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

/* After the command is forked, so that it inherits none of this. */
static bool prepare_process(struct session *session, struct error *error)
{
	struct sigaction hangup;
	sigset_t signals;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	if (session->is_interactive ||
	    (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)) /* nohup */
		sigaddset(&signals, SIGHUP);
	if (session->is_interactive) {
		sigaddset(&signals, SIGWINCH);
		sigaddset(&signals, SIGTSTP);
		sigaddset(&signals, SIGCONT);
	}
	sigprocmask(SIG_BLOCK, &signals, NULL);
	session->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	return session->signal_fd >= 0 || FAIL(error, ERROR_SYSTEM, "cannot watch for signals: %m");
}

/* Only the kernel's names tell the idle loop from the interrupts that it serves. */
static bool samples_idle(const struct session *session)
{
	return session->target.filter.kind == FILTER_NONE && session->target.cgroup_fd < 0 &&
	       session->features.has[FEATURE_CPU_WIDE] && session->features.has[FEATURE_KERNEL_NAMES];
}

static bool choose_evlist(struct session *session, struct error *error)
{
	const struct options *const options = session->options;
	const struct evlist_config config = { options->pmus,
		                              &session->features,
		                              options->rate,
		                              options->companions,
		                              options->stacks,
		                              options->off_cpu,
		                              options->query.keys & BIT(KEY_DATA),
		                              options->branch_filter,
		                              samples_idle(session) };
	struct evlist *const evlist = &session->capture.evlist;

	if (!evlist_init(evlist, &config, &options->events, &options->metrics, &session->notices, error)) {
		if (options->events_line || options->metrics_line)
			error_append(error, "\n%s:%u chooses what to measure. Leave the file out with --no-config",
			             options->config.path,
			             options->events_line ? options->events_line : options->metrics_line);
		return false;
	}
	if (!session->features.has[FEATURE_KERNEL]) {
		AUTO_FREE char *cause = features_explain(&session->features, PARANOID_KERNEL);

		notices_add(&session->notices, NOTICE_USER_ONLY, "Kernel time is not measured: %s", cause);
	}
	session->query.event = events_first_sampled(&evlist->events)->id;
	if (!sort_option_apply(options, &evlist->events, &evlist->metrics, &session->query, error))
		return false;
	if (options->stacks.mode != STACKS_NONE)
		evlist_add_stacks(evlist, session->query.event);
	return true;
}

static void watch_target(struct session *session)
{
	vector_for_each(pid, &session->target.filter.pids)
		target_exit_add(&session->target_exit, *pid, false);
	vector_for_each(thread, &session->target.filter.threads)
		target_exit_add(&session->target_exit, thread->tid, true);
	if (session->workload.pid)
		target_exit_add_command(&session->target_exit, session->workload.pid);
}

/* It is read before signals are blocked, so that it can be interrupted. */
static bool load_input(struct session *session, struct error *error)
{
	const struct options *const options = session->options;

	raise_file_limit();
	if (!(session->workers = workers_create(session->mailbox.request_fd, error)) ||
	    !(session->saved = open_input(options, session->is_interactive, session->workers, error)) ||
	    !prepare_process(session, error))
		return false;

	const struct archive *const archive = session->saved->archive;
	session->saved->profile.config.baseline = session->baseline;
	session->query.event = archive->facts.event;
	if (!(options->given & BIT(SETTING_WINDOW)))
		session->query.window_ns = NEVER;
	session->schedule.interval_ns =
		options->given & BIT(SETTING_INTERVAL) ? options->interval_ns : archive->facts.interval_ns;
	return file_source_check_keys(session->saved, &session->query, error) &&
	       file_source_choose_metrics(session->saved, options, error) &&
	       sort_option_apply(options, &archive->events, &archive->metrics, &session->query, error);
}

bool session_init(struct session *session, const struct options *options, bool is_interactive, struct error *error)
{
	*session = (struct session){
		.options = options,
		.is_interactive = is_interactive,
		.target.cgroup_fd = -1,
		.workload = WORKLOAD_NONE,
		.query = options->query,
		.signal_fd = -1,
	};
	schedule_init(&session->schedule, options->interval_ns, options->query.window_ns, is_interactive);
	session->schedule.keeps_history = options->format->wants_archive;
	if (!mailbox_init(&session->mailbox, error) ||
	    (options->output && !output_name_check(options, options->output, error)) || !check_descriptors(error) ||
	    (options->baseline && !(session->baseline = open_baseline(options, session->mailbox.request_fd, error))))
		return false;
	if (options->input)
		return load_input(session, error);
	if (!check_namespaces(error) || !target_init(&session->target, &options->target, error) ||
	    !features_probe(&session->features, error) || !choose_evlist(session, error) ||
	    !prepare_command(session, error))
		return false;
	raise_file_limit();
	if (!prepare_process(session, error) ||
	    !target_choose_reach(&session->target, &options->target, session->workload.pid, &session->features,
	                         &session->notices, error))
		return false;
	watch_target(session);
	if (!capture_open(&session->capture, &session->target, options->ring_pages, error))
		return false;
	if (options->verbose)
		verbose_report(&session->capture);
	return true;
}

static bool start_replay(struct session *session, const struct query *query, struct error *error)
{
	const struct file_source_config config = { &session->mailbox,      session->workers, session->saved,
		                                   session->options->pmus, *query,           session->is_interactive };

	return (session->replay = file_source_start(&config, error));
}

static bool start_collector(struct session *session, const struct query *query, struct error *error)
{
	const struct collector_config config = {
		.mailbox = &session->mailbox,
		.capture = &session->capture,
		.target_exit = &session->target_exit,
		.notices = &session->notices,
		.search = &session->options->search,
		.baseline = session->baseline,
		.schedule = session->schedule,
		.query = *query,
		.memory_budget = options_memory_budget(session->options),
	};

	session->collector = collector_start(&config, error);
	return session->collector && (!session->workload.pid || workload_release(&session->workload, error));
}

bool session_start(struct session *session, const struct query *query, struct error *error)
{
	return (session->saved ? start_replay : start_collector)(session, query, error);
}

bool session_take_signal(const struct session *session, struct signalfd_siginfo *signal)
{
	return read(session->signal_fd, signal, sizeof(*signal)) == sizeof(*signal);
}

void session_deinit(struct session *session)
{
	collector_destroy(session->collector);
	file_source_destroy(session->replay);
	workers_destroy(session->workers);
	loaded_profile_destroy(session->saved);
	loaded_profile_destroy(session->baseline);
	workload_deinit(&session->workload);
	target_exit_deinit(&session->target_exit);
	capture_deinit(&session->capture);
	mailbox_deinit(&session->mailbox);
	notices_deinit(&session->notices);
	target_deinit(&session->target);
	close_fd(&session->signal_fd);
}
