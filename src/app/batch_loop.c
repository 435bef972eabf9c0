#include "src/app/batch_loop.h"

#include <limits.h>
#include <signal.h>

#include "src/app/atomic_file.h"
#include "src/app/fail_if.h"
#include "src/app/output.h"
#include "src/app/output_name.h"
#include "src/base/thread.h"
#include "src/report/message.h"
#include "src/report/output_format.h"

/* How long ptop waits for a signalled command to exit, so that it can return the command's status. */
#define COMMAND_TIMEOUT_NS (2 * SECOND)

struct batch {
	struct session *session;
	bool writes_files; /* each snapshot goes to its own file, and `output` is unused */
	struct output output;
	struct output_namer namer;
	struct fail_if fail_if;
	int signal; /* the signal that interrupted the run, or 0 */
};

static void take_signals(struct batch *batch)
{
	struct signalfd_siginfo signal;

	while (session_take_signal(batch->session, &signal)) {
		batch->signal = (int)signal.ssi_signo;
		output_note_signal(&batch->output);
		mailbox_request(&batch->session->mailbox, REQUEST_FINISH, NULL);
		if (signal.ssi_code != SI_KERNEL) /* the command has received the terminal's signals too */
			workload_signal(&batch->session->workload, batch->signal);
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

static bool write_file(struct batch *batch, const struct snapshot *snapshot, struct error *error)
{
	const struct options *const options = batch->session->options;
	AUTO_FREE char *path = output_name_next(&batch->namer, options, snapshot->began_ns + snapshot->from_ns, error);

	return path && atomic_file_write(path, false, options->format, snapshot, error);
}

static bool write_snapshot(struct batch *batch, const struct snapshot *snapshot, struct error *error)
{
	const struct output_format *const format = batch->session->options->format;

	if (format->has_no_notices)
		report_notices(snapshot);
	if (batch->writes_files)
		return write_file(batch, snapshot, error);
	output_format_write(format, batch->output.stream, snapshot);
	return output_flush(&batch->output, error);
}

static struct query first_query(const struct session *session)
{
	const struct options *const options = session->options;
	const struct source *const source = session->source;
	struct query query = source->query;

	query.from_ns = source->first_ns;
	query.to_ns = !options->has_count && (options->target.command || session->source->ops->is_file)
	                      ? NEVER
	                      : query.from_ns + session->source->interval_ns;
	if (!options->has_row_limit)
		query.row_limit = options->format->default_rows;
	if (options->format->calls != CALLS_WITH_ROWS ||
	    (source->has_stacks && query.keys & (BIT(KEY_SYMBOL) | KEYS_WAKER) && !(query.keys & KEYS_IN_FUNCTION)))
		query.calls.shape = options->format->calls;
	query.calls.is_detailed = query.calls.shape == CALLS_FLAME;
	query.wants_archive = options->format->wants_archive;
	return query;
}

static bool print_snapshots(struct batch *batch, struct error *error)
{
	struct session *const session = batch->session;
	const uint64_t count = session->options->has_count ? session->options->count : 1;
	struct query query = first_query(session);

	if (!session_start(session, &query, error))
		return false;
	for (;;) {
		struct snapshot *const snapshot = await_snapshot(batch);
		const bool is_last = ++query.serial == count || snapshot->state == RUN_ENDED ||
		                     (batch->signal && session->source->ops->is_file);
		const bool is_written = write_snapshot(batch, snapshot, error);

		if (session->options->has_fail_if)
			fail_if_add(&batch->fail_if, session->options, mailbox_take_changes(&session->mailbox));

		/* The slices of a saved profile can be longer than an interval. */
		query.from_ns = MAX(query.to_ns, snapshot->to_ns);
		snapshot_destroy(snapshot);
		if (is_last || !is_written)
			return is_written;
		query.to_ns = query.from_ns + session->source->interval_ns;
		mailbox_request(&session->mailbox, REQUEST_QUERY, &query);
	}
}

static bool open_output(struct batch *batch, struct error *error)
{
	const struct options *const options = batch->session->options;
	char name[PATH_MAX];

	if (options->output && !output_name_at(options, clock_read_ns(CLOCK_REALTIME), name, error))
		return false;
	batch->writes_files = options->format->is_one_snapshot && options->output && atomic_file_is_possible(name);
	if (batch->writes_files)
		return atomic_file_check(name, error);
	if (!output_open(&batch->output, options->output, batch->session->signal_fd, error))
		return false;
	if (!options->format->wants_archive || !isatty(batch->output.fd))
		return true;

	struct error ignored;
	(void)!output_close(&batch->output, &ignored);
	return FAIL(error, ERROR_USAGE, "a pprof file is not for a terminal. Name one with -o");
}

bool batch_loop_run(struct session *session, int *status, struct error *error)
{
	struct batch batch = { .session = session };

	if (!open_output(&batch, error))
		return false;

	const bool printed = print_snapshots(&batch, error),
		   closed = batch.writes_files || output_close(&batch.output, error);

	/* ptop kills a command that outlasts the snapshots, so such a command has no exit status to pass on. */
	*status = batch.signal && session->workload.pid ? 128 + batch.signal : 0;
	workload_wait(&session->workload, batch.signal ? COMMAND_TIMEOUT_NS : 0, status);
	if (printed && closed && session->options->has_fail_if) {
		if (*status)
			report_message("--fail-if is not checked, as the command has failed.");
		else
			*status = fail_if_report(&batch.fail_if, session->options);
	}
	fail_if_deinit(&batch.fail_if);
	return printed && closed;
}
