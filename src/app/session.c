#include "src/app/session.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

#include "src/app/output_name.h"
#include "src/file/file_source.h"
#include "src/file/folder/file_list.h"
#include "src/file/folder_source.h"
#include "src/file/open.h"
#include "src/live/live_source.h"

/* Without free descriptors, later code would mistake unopenable files in /proc and /sys for missing ones. */
static bool check_descriptors(struct error *error)
{
	AUTO_CLOSE int first = open("/", O_PATH | O_CLOEXEC), second = open("/", O_PATH | O_CLOEXEC);

	return (first >= 0 && second >= 0) ||
	       FAIL(error, ERROR_SYSTEM, "cannot open a descriptor: %m. Raise the limit (ulimit -n)");
}

/* The command must not inherit the raised limit, so with a command this is called after the fork. */
static void raise_file_limit(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static bool prepare_command(struct session *session, struct error *error)
{
	const struct options *const options = session->options;
	enum workload_streams streams = STREAMS_SHARED;

	if (session->is_interactive)
		streams = STREAMS_CAPTURED;
	else if (options->format->is_machine_readable && !options->output && !options->record.folder)
		streams = STREAMS_STDOUT_TO_STDERR;
	if (!workload_prepare(&session->workload, options->target.command, streams, error))
		return false;
	raise_file_limit();
	return true;
}

/* Sets up signals. Call this after the command is forked, so that the command does not inherit the settings. */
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

/* The first source that accepts the options is opened. The last one is the default. */
static const struct source_ops *const sources[] = { &folder_source_ops, &file_source_ops, &live_source_ops };

static bool open_source(struct session *session, struct error *error)
{
	const struct source_config config = { session->options, session->is_interactive, session->mailbox.request_fd };
	size_t chosen = 0;

	while (chosen + 1 < ARRAY_SIZE(sources) && !sources[chosen]->accepts(session->options))
		chosen++;
	if (!session->options->target.command)
		raise_file_limit();
	return (session->source = sources[chosen]->open(&config, error));
}

static bool load_baseline(struct session *session, struct error *error)
{
	const struct options *const options = session->options;

	return (session->baseline = file_list_is_folder(options->baseline) ||
	                                            (options_have_range(options) && !options->inputs.count)
	                                    ? folder_source_open_baseline(options, error)
	                                    : open_baseline(options, session->mailbox.request_fd, error));
}

bool session_init(struct session *session, const struct options *options, bool is_interactive, struct error *error)
{
	*session = (struct session){
		.options = options, .is_interactive = is_interactive, .workload = WORKLOAD_NONE, .signal_fd = -1
	};
	if (!mailbox_init(&session->mailbox, error) ||
	    (options->output && !output_name_check(options, options->output, error)) || !check_descriptors(error) ||
	    (options->baseline && !load_baseline(session, error)) || !open_source(session, error) ||
	    (options->target.command && !prepare_command(session, error)) || !prepare_process(session, error))
		return false;
	return !session->source->ops->attach ||
	       session->source->ops->attach(session->source, session->workload.pid, error);
}

bool session_start(struct session *session, const struct query *query, struct error *error)
{
	session->collector = collector_start(session->source, session->baseline, &session->mailbox, query, error);
	return session->collector && (!session->workload.pid || workload_release(&session->workload, error));
}

bool session_take_signal(const struct session *session, struct signalfd_siginfo *signal)
{
	return read(session->signal_fd, signal, sizeof(*signal)) == sizeof(*signal);
}

void session_deinit(struct session *session)
{
	collector_destroy(session->collector);
	workload_deinit(&session->workload);
	if (session->source)
		session->source->ops->destroy(session->source);
	loaded_profile_destroy(session->baseline);
	mailbox_deinit(&session->mailbox);
	close_fd(&session->signal_fd);
}
