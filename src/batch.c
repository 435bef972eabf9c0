/* Batch mode: asks for one interval after another, and prints each. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "src/base/thread.h"
#include "src/session.h"

/* How long a command that was passed a signal gets to end, so that its status can be ours. */
#define COMMAND_PATIENCE_NS (2 * SECOND)

struct batch {
	struct session *session;
	FILE *out;
	const char *out_name;
	int signal; /* that interrupted the run, or 0 */
};

static bool refuse_output(const struct batch *batch, struct error *error)
{
	return FAIL(error, ERROR_SYSTEM, "cannot write to %s: %m", batch->out_name);
}

/* Opened before the run, to fail early, but emptied only when there is something to put in it. */
static bool open_output(struct batch *batch, struct error *error)
{
	const char *const path = batch->session->options->output;

	batch->out_name = path ? path : "standard output";
	batch->out = path ? fdopen(open(path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, 0666), "w") : stdout;
	return batch->out || refuse_output(batch, error);
}

static bool empty_output(const struct batch *batch, struct error *error)
{
	struct stat status;

	if (batch->out == stdout || fstat(fileno(batch->out), &status) || !S_ISREG(status.st_mode))
		return true;
	return ftruncate(fileno(batch->out), 0) == 0 || refuse_output(batch, error);
}

static void take_signals(struct batch *batch)
{
	struct signalfd_siginfo signal;

	while (session_take_signal(batch->session, &signal)) {
		batch->signal = (int)signal.ssi_signo;
		mailbox_request(&batch->session->mailbox, REQUEST_FINISH, NULL);
		if (signal.ssi_code != SI_KERNEL) /* what comes from the terminal, the command has had too */
			command_signal(&batch->session->command, batch->signal);
	}
}

static struct snapshot *await_snapshot(struct batch *batch)
{
	struct pollfd fds[] = { { .fd = batch->session->mailbox.snapshot_fd, .events = POLLIN },
		                { .fd = batch->session->signal_fd, .events = POLLIN } };
	struct snapshot *snapshot;

	while (!(snapshot = mailbox_take_snapshot(&batch->session->mailbox))) {
		poll_until(fds, ARRAY_SIZE(fds), NEVER);
		take_signals(batch);
	}
	return snapshot;
}

static bool print_snapshots(struct batch *batch, struct error *error)
{
	struct session *const session = batch->session;
	const struct options *const options = session->options;
	const uint64_t count = options->has_count ? options->count : 1;
	struct query query = session->query;

	query.to_ns = !options->has_count && options->target.command ? NEVER : session->schedule.interval_ns;
	if (!options->has_row_limit)
		query.row_limit = options->format->usual_rows;
	if (!session_start(session, &query, error))
		return false;
	for (uint64_t printed = 0;;) {
		struct snapshot *const snapshot = await_snapshot(batch);
		const bool is_last = ++printed == count || snapshot->state == RUN_ENDED;
		bool ok = printed > 1 || empty_output(batch, error);

		if (ok)
			options->format->write(batch->out, snapshot);
		snapshot_destroy(snapshot);

		/* A reader that has had enough, such as head, is no failure to report. */
		if (ok && (fflush(batch->out) || ferror(batch->out))) {
			ok = refuse_output(batch, error);
			if (errno == EPIPE)
				error->message[0] = '\0';
		}
		if (!ok || is_last)
			return ok;
		query.from_ns = query.to_ns;
		query.to_ns += session->schedule.interval_ns;
		mailbox_request(&session->mailbox, REQUEST_QUERY, &query);
	}
}

bool batch_run(struct session *session, int *status, struct error *error)
{
	struct batch batch = { .session = session };

	if (!open_output(&batch, error))
		return false;

	bool ok = print_snapshots(&batch, error);
	if (batch.out != stdout && fclose(batch.out) && ok)
		ok = refuse_output(&batch, error);

	/* A command that outlasts the snapshots is ended by us, and so has no status of its own. */
	*status = batch.signal && session->command.pid ? 128 + batch.signal : 0;
	command_wait(&session->command, batch.signal ? COMMAND_PATIENCE_NS : 0, status);
	return ok;
}
