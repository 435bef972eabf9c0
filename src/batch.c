/* Batch mode: asks for one interval after another, and prints each. */
#include <signal.h>

#include "src/base/thread.h"
#include "src/output.h"
#include "src/session.h"

/* How long a command that was passed a signal gets to end, so that its status can be ours. */
#define COMMAND_PATIENCE_NS (2 * SECOND)

struct batch {
	struct session *session;
	struct output output;
	int signal; /* that interrupted the run, or 0 */
};

static void take_signals(struct batch *batch)
{
	struct signalfd_siginfo signal;

	while (session_take_signal(batch->session, &signal)) {
		batch->signal = (int)signal.ssi_signo;
		batch->output.in_a_hurry = true;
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

	do {
		poll_until(fds, ARRAY_SIZE(fds), NEVER);
		take_signals(batch);
	} while (!(snapshot = mailbox_take_snapshot(&batch->session->mailbox)));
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
	if (options->format->calls != CALLS_OF_ROWS ||
	    (options->stacks.mode != STACKS_NONE && query.keys == KEYS_SYMBOL))
		query.calls.shape = options->format->calls;
	if (!session_start(session, &query, error))
		return false;
	for (uint64_t printed = 1;; printed++) {
		struct snapshot *const snapshot = await_snapshot(batch);
		const bool is_last = printed == count || snapshot->state == RUN_ENDED;

		options->format->write(batch->output.stream, snapshot);
		snapshot_destroy(snapshot);
		if (!output_flush(&batch->output, error))
			return false;
		if (is_last)
			return true;
		query.from_ns = query.to_ns;
		query.to_ns += session->schedule.interval_ns;
		mailbox_request(&session->mailbox, REQUEST_QUERY, &query);
	}
}

bool batch_run(struct session *session, int *status, struct error *error)
{
	struct batch batch = { .session = session };

	if (!output_open(&batch.output, session->options->output, session->signal_fd, error))
		return false;

	const bool printed = print_snapshots(&batch, error), closed = output_close(&batch.output, error);

	/* A command that outlasts the snapshots is ended by us, and so has no status of its own. */
	*status = batch.signal && session->command.pid ? 128 + batch.signal : 0;
	command_wait(&session->command, batch.signal ? COMMAND_PATIENCE_NS : 0, status);
	return printed && closed;
}
