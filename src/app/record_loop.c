#include "src/app/record_loop.h"

#include <signal.h>

#include "src/base/thread.h"
#include "src/recorder/pusher.h"
#include "src/recorder/recorder.h"
#include "src/recorder/wall_clock.h"
#include "src/report/message.h"

#define COMMAND_TIMEOUT_NS (2 * SECOND)
#define CLOCK_POLL_NS SECOND
#define LONGEST_DOUBT_NS (3600 * SECOND)

/* An interval that is about to end is not cut short, as its answer may be on the way. */
#define LEAST_CUT_NS (1500 * MILLISECOND)

struct record_loop {
	struct session session;
	struct recorder recorder;
	struct pusher *pusher; /* NULL without --push */
	struct wall_clock clock;
	struct query query;
	uint64_t told; /* a mask of the enum notice_kind that have been printed */
	int signal;
};

static void take_signals(struct record_loop *loop)
{
	struct signalfd_siginfo signal;

	while (session_take_signal(&loop->session, &signal)) {
		loop->signal = (int)signal.ssi_signo;
		mailbox_request(&loop->session.mailbox, REQUEST_FINISH, NULL);
		if (signal.ssi_code != SI_KERNEL) /* the command has received the terminal's signals too */
			workload_signal(&loop->session.workload, loop->signal);
	}
}

static void follow_clock(struct record_loop *loop)
{
	const struct clock_reading now = wall_clock_read();
	const uint64_t run_ns = now.monotonic_ns - loop->session.source->origin_ns;

	if (wall_clock_poll(&loop->clock, now) && run_ns > loop->query.from_ns &&
	    run_ns + LEAST_CUT_NS < loop->query.to_ns && !loop->signal) {
		loop->query.to_ns = run_ns;
		mailbox_request(&loop->session.mailbox, REQUEST_QUERY, &loop->query);
	}
}

static struct snapshot *await_snapshot(struct record_loop *loop)
{
	struct pollfd fds[] = { { .fd = loop->session.mailbox.snapshot_fd, .events = POLLIN },
		                { .fd = loop->session.signal_fd, .events = POLLIN } };
	struct snapshot *snapshot;

	do {
		poll_until(fds, ARRAY_SIZE(fds), now_ns() + CLOCK_POLL_NS);
		if (fds[1].revents)
			take_signals(loop);
		follow_clock(loop);
	} while (!(snapshot = mailbox_take_snapshot(&loop->session.mailbox)));
	return snapshot;
}

/* A log gets each kind of notice once. The files have them all. */
static void tell(struct record_loop *loop, const struct snapshot *snapshot)
{
	_Static_assert(NOTICE_KIND_COUNT <= 64, "each kind has a bit");
	AUTO_FREE char *start = easprintf("Recording %s. Look at it with: %s -i %s", snapshot->target, OWN_NAME,
	                                  loop->recorder.options->folder);

	if (!loop->query.serial)
		report_message(start);
	vector_for_each(notice, &snapshot->notices) {
		if (notice->kind != NOTICE_IDLE && notice->kind != NOTICE_NO_PMU && !(loop->told >> notice->kind & 1))
			report_message(notice->text);
		loop->told |= UINT64_C(1) << notice->kind;
	}
}

/* Intervals end when the time of day is a multiple of their length. The collector rounds that up to its next slice. */
static void ask_for_next(struct record_loop *loop, uint64_t from_ns)
{
	const struct source *const source = loop->session.source;
	const uint64_t real_ns = source->origin_ns + from_ns + loop->clock.offset_ns + MILLISECOND;

	loop->query.serial++;
	loop->query.from_ns = from_ns;
	loop->query.to_ns =
		from_ns + MAX(source->interval_ns - real_ns % source->interval_ns, MILLISECOND + 1) - MILLISECOND;
	mailbox_request(&loop->session.mailbox, REQUEST_QUERY, &loop->query);
}

/* Returns false after the last interval. */
static bool record_interval(struct record_loop *loop)
{
	const uint64_t origin_ns = loop->session.source->origin_ns;
	struct snapshot *const snapshot = await_snapshot(loop);
	const bool goes_on = snapshot->state != RUN_ENDED;
	const struct clock_reading now = wall_clock_read();
	mark_vector marks = { 0 };

	tell(loop, snapshot);
	snapshot->archive->info.began_ns = origin_ns + loop->clock.offset_ns;
	wall_clock_advance(&loop->clock, origin_ns + snapshot->to_ns, &marks);
	if (goes_on)
		ask_for_next(loop, MAX(loop->query.to_ns, snapshot->to_ns));
	recorder_add(
		&loop->recorder, snapshot->archive,
		(struct recorder_times){ minus_or_zero(now.real_ns, now.boot_ns),
	                                 wall_clock_for_ages(&loop->clock, now,
	                                                     MIN(loop->recorder.options->keep_ns, LONGEST_DOUBT_NS)) });
	vector_append(&loop->recorder.marks, marks.items, marks.count);
	pusher_wake(loop->pusher);
	vector_deinit(&marks);
	snapshot_destroy(snapshot);
	return goes_on;
}

static bool record(struct record_loop *loop, int *status, struct error *error)
{
	const struct source *const source = loop->session.source;

	loop->query = query_for_saving(&source->query);
	loop->query.to_ns = source->interval_ns;
	if ((loop->pusher &&
	     !pusher_start(loop->pusher, &loop->recorder.directory, loop->recorder.next_serial, error)) ||
	    !session_start(&loop->session, &loop->query, error))
		return false;
	wall_clock_init(&loop->clock, wall_clock_read());
	loop->clock.offset_ns = source->began_ns - source->origin_ns;
	while (record_interval(loop))
		continue;
	*status = loop->signal && loop->session.workload.pid ? 128 + loop->signal : 0;
	workload_wait(&loop->session.workload, loop->signal ? COMMAND_TIMEOUT_NS : 0, status);
	return !loop->recorder.pending ||
	       FAIL(error, ERROR_SYSTEM, "the end of the recording is lost, as %s could not be written to",
	            loop->recorder.options->folder);
}

static bool run_session(struct record_loop *loop, const struct options *options, int *status, struct error *error)
{
	bool ok = session_init(&loop->session, options, false, error);

	if (ok) {
		ok = recorder_init(&loop->recorder, &options->record, loop->session.source->interval_ns, error) &&
		     record(loop, status, error);
		pusher_stop(loop->pusher);
		recorder_deinit(&loop->recorder);
	}
	session_deinit(&loop->session);
	return ok;
}

bool record_loop_run(const struct options *options, int *status, struct error *error)
{
	struct record_loop loop = { 0 };
	const bool ok = (!options->record.push_url || (loop.pusher = pusher_create(&options->record, error))) &&
	                run_session(&loop, options, status, error);

	pusher_destroy(loop.pusher);
	return ok;
}
