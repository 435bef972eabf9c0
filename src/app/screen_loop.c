#include "src/app/screen_loop.h"

#include <errno.h>
#include <signal.h>

#include "src/app/save_thread.h"
#include "src/base/thread.h"
#include "src/report/message.h"
#include "ui/ui.h"

/* Keys that are typed ahead wait this long for an answer, so that they act on the rows that the user meant. */
#define TYPE_AHEAD_NS (300 * MILLISECOND)

/* The picker waits longer, because its answer needs calls into the kernel. */
#define PICKER_TYPE_AHEAD_NS (2 * SECOND)

/* The command's output causes a redraw at most this often. */
#define OUTPUT_REDRAW_NS (100 * MILLISECOND)

enum {
	PRINTED_OUTPUT_LINES = 10
};

struct screen_loop {
	struct session *session;
	struct ui *ui;
	struct save_thread save_thread;
	bool awaits_archive;
	uint64_t keys_held_until_ns, redraw_ns;
	int failure; /* the exit status of the started command, once it has failed */
	bool quit;
};

static void take_signals(struct screen_loop *loop)
{
	struct signalfd_siginfo signal;

	while (session_take_signal(loop->session, &signal)) {
		if (signal.ssi_signo == SIGTSTP)
			ui_suspend(loop->ui);
		else if (signal.ssi_signo == SIGWINCH || signal.ssi_signo == SIGCONT)
			ui_reset(loop->ui);
		else
			loop->quit = true;
		loop->keys_held_until_ns = MAX(loop->keys_held_until_ns, 1); /* a taller screen needs more rows */
		loop->redraw_ns = 0;
	}
}

static void take_output(struct screen_loop *loop)
{
	char bytes[64 * KIB];
	const ssize_t length = read(loop->session->workload.output_fd, bytes, sizeof(bytes));

	if (length > 0 && ui_add_output(loop->ui, bytes, (size_t)length))
		loop->redraw_ns = MIN(loop->redraw_ns, now_ns() + OUTPUT_REDRAW_NS);
	if (length == 0 || (length < 0 && errno != EAGAIN))
		close_fd(&loop->session->workload.output_fd);
}

/* The pipe holds no more than one read takes, so all that the command itself wrote has then been taken. */
static void check_command(struct screen_loop *loop)
{
	if (loop->failure || !(loop->failure = workload_failure(&loop->session->workload)))
		return;
	if (loop->session->workload.output_fd >= 0)
		take_output(loop);
	ui_show_failure(loop->ui);
	loop->redraw_ns = 0;
}

/* Returns the message about a failed command to print after the screen, or NULL. The caller frees it. */
static char *describe_failure(const struct screen_loop *loop)
{
	if (!loop->failure)
		return NULL;

	string_vector lines = ui_last_output(loop->ui, PRINTED_OUTPUT_LINES);
	char *text = easprintf("%s failed with status %d%s", loop->session->workload.name, loop->failure,
	                       lines.count ? ". Its output ends with:" : ", and wrote nothing.");

	vector_for_each(line, &lines) {
		AUTO_FREE char *start = text;

		text = easprintf("%s\n%s", start, *line);
	}
	string_vector_deinit(&lines);
	return text;
}

static void take_keys(struct screen_loop *loop)
{
	const uint32_t commands = ui_read_keys(loop->ui);

	if (commands & UI_EDIT)
		mailbox_send_edit(&loop->session->mailbox, ui_edit(loop->ui));
	mailbox_request(&loop->session->mailbox,
	                (commands & UI_EDIT ? REQUEST_EDITS : 0U) | (commands & UI_CHOICES ? REQUEST_CHOICES : 0U) |
	                        (commands & UI_QUERY ? REQUEST_QUERY : 0U) | (commands & UI_SAVE ? REQUEST_SAVE : 0U) |
	                        (commands & UI_VIEWPORT ? REQUEST_VIEWPORT : 0U) |
	                        (commands & UI_RESTART_WINDOW ? REQUEST_RESTART_WINDOW : 0U) |
	                        (commands & UI_TOGGLE_SAMPLING ? REQUEST_TOGGLE_SAMPLING : 0U),
	                ui_query(loop->ui));
	loop->keys_held_until_ns =
		commands & UI_QUERY
			? now_ns() + (commands & (UI_EDIT | UI_CHOICES) ? PICKER_TYPE_AHEAD_NS : TYPE_AHEAD_NS)
			: 0;
	if (commands & UI_WRITE_VIEW)
		save_thread_add(&loop->save_thread, (struct save){ .text = ui_take_view(loop->ui) });
	loop->awaits_archive |= (commands & UI_SAVE) != 0;
	loop->quit |= (commands & UI_QUIT) != 0;
	if (commands & UI_REDRAW)
		loop->redraw_ns = 0;
}

static void take_to_save(struct screen_loop *loop)
{
	struct snapshot *const snapshot = mailbox_take_to_save(&loop->session->mailbox);

	if (snapshot)
		save_thread_add(&loop->save_thread, (struct save){ .snapshot = snapshot });
	loop->awaits_archive &= !snapshot;
}

static void take_answers(struct screen_loop *loop)
{
	struct snapshot *const snapshot = mailbox_take_snapshot(&loop->session->mailbox);
	struct choices *const choices = mailbox_take_choices(&loop->session->mailbox);
	AUTO_FREE char *refusal = mailbox_take_refusal(&loop->session->mailbox);

	take_to_save(loop);

	AUTO_FREE char *saved = save_thread_finish(&loop->save_thread);
	if (saved) {
		ui_tell(loop->ui, saved);
		loop->redraw_ns = 0;
	}
	if (snapshot)
		check_command(loop);
	if (choices)
		ui_offer(loop->ui, choices);
	if (refusal)
		ui_refuse(loop->ui, refusal);
	if (snapshot && ui_show(loop->ui, snapshot)) {
		loop->keys_held_until_ns = 1;
		loop->redraw_ns = 0;
	}
}

static void poll_once(struct screen_loop *loop)
{
	enum {
		KEYS,
		SNAPSHOTS,
		SIGNALS,
		OUTPUT
	};
	const uint64_t held_ns = loop->keys_held_until_ns;
	struct pollfd fds[] = {
		[KEYS] = { .fd = ui_input_fd(loop->ui), .events = held_ns ? 0 : POLLIN },
		[SNAPSHOTS] = { .fd = loop->session->mailbox.snapshot_fd, .events = POLLIN },
		[SIGNALS] = { .fd = loop->session->signal_fd, .events = POLLIN },
		[OUTPUT] = { .fd = loop->session->workload.output_fd, .events = POLLIN },
	};

	poll_until(fds, ARRAY_SIZE(fds), MIN(held_ns ? held_ns : NEVER, loop->redraw_ns));
	if (fds[KEYS].revents & ~POLLIN) { /* the terminal has gone */
		loop->quit = true;
		return;
	}
	if (fds[SIGNALS].revents)
		take_signals(loop);
	if (fds[OUTPUT].revents)
		take_output(loop);
	if (fds[SNAPSHOTS].revents)
		take_answers(loop);
	if (fds[KEYS].revents || (held_ns && now_ns() >= loop->keys_held_until_ns))
		take_keys(loop);
	if (!loop->quit && now_ns() >= loop->redraw_ns)
		loop->redraw_ns = ui_draw(loop->ui);
}

/* Finishes the saves that the user requested before quitting. Only a further signal abandons them. */
static void finish_saving(struct screen_loop *loop)
{
	struct pollfd fds[] = { { .fd = loop->session->mailbox.snapshot_fd, .events = POLLIN },
		                { .fd = loop->session->signal_fd, .events = POLLIN } };
	struct signalfd_siginfo signal;

	for (uint64_t tell_ns = now_ns() + SECOND; loop->awaits_archive || loop->save_thread.is_busy;) {
		poll_until(fds, ARRAY_SIZE(fds), now_ns() + OUTPUT_REDRAW_NS);
		wakeup_clear(fds[0].fd);
		take_to_save(loop);

		AUTO_FREE char *saved = save_thread_finish(&loop->save_thread);
		if (saved)
			report_message(saved);
		if (now_ns() >= tell_ns) {
			report_message("Still saving. Ctrl-C gives that up.");
			tell_ns = NEVER;
		}
		while (session_take_signal(loop->session, &signal))
			if (signal.ssi_signo == SIGINT || signal.ssi_signo == SIGTERM)
				_exit(128 + (int)signal.ssi_signo);
	}
}

bool screen_loop_run(struct session *session, struct error *error)
{
	const struct ui_config config = {
		.query = session->source->query,
		.interval_ns = session->source->interval_ns,
		.has_command = session->options->target.command,
		.has_window = session->options->has_window,
		.is_of_file = session->source->ops->is_file,
	};
	struct screen_loop loop = { .session = session,
		                    .ui = ui_create(&config, error),
		                    .redraw_ns = NEVER,
		                    .save_thread.wakeup_fd = session->mailbox.snapshot_fd };
	const bool ok = loop.ui && session_start(session, ui_query(loop.ui), error);

	loop.keys_held_until_ns = now_ns() + TYPE_AHEAD_NS;
	while (ok && !loop.quit)
		poll_once(&loop);
	if (ok)
		check_command(&loop);

	AUTO_FREE char *failure = describe_failure(&loop);
	ui_destroy(loop.ui);
	if (failure)
		report_message(failure);
	finish_saving(&loop);
	return ok;
}
