/* The screen's loop: carries keys to the UI, its queries to the collector, and snapshots back. It never blocks. */
#include <errno.h>
#include <signal.h>

#include "src/app/save_thread.h"
#include "src/app/session.h"
#include "src/base/thread.h"
#include "ui/ui.h"

/* Keys typed ahead of an answer wait for it this long, so that they act on the rows that the user meant. */
#define TYPE_AHEAD_NS (300 * MILLISECOND)

/* A picker needs longer, as it asks the kernel. */
#define PICKER_TYPE_AHEAD_NS (2 * SECOND)

/* A command that floods its output is redrawn no more often than this. */
#define OUTPUT_REDRAW_NS (100 * MILLISECOND)

struct live {
	struct session *session;
	struct ui *ui;
	struct save_thread save_thread;
	bool awaits_archive;
	uint64_t keys_held_until_ns, redraw_ns;
	bool quit;
};

static void take_signals(struct live *live)
{
	struct signalfd_siginfo signal;

	while (session_take_signal(live->session, &signal)) {
		if (signal.ssi_signo == SIGTSTP)
			ui_suspend(live->ui);
		else if (signal.ssi_signo == SIGWINCH || signal.ssi_signo == SIGCONT)
			ui_reset(live->ui);
		else
			live->quit = true;
		live->keys_held_until_ns = MAX(live->keys_held_until_ns, 1); /* a taller screen needs more rows */
		live->redraw_ns = 0;
	}
}

static void take_output(struct live *live)
{
	char bytes[64 * KIB];
	const ssize_t length = read(live->session->workload.output_fd, bytes, sizeof(bytes));

	if (length > 0 && ui_add_output(live->ui, bytes, (size_t)length))
		live->redraw_ns = MIN(live->redraw_ns, now_ns() + OUTPUT_REDRAW_NS);
	if (length == 0 || (length < 0 && errno != EAGAIN))
		close_fd(&live->session->workload.output_fd);
}

static void take_keys(struct live *live)
{
	const uint32_t commands = ui_read_keys(live->ui);

	if (commands & UI_EDIT)
		mailbox_send_edit(&live->session->mailbox, ui_edit(live->ui));
	mailbox_request(&live->session->mailbox,
	                (commands & UI_EDIT ? REQUEST_EDITS : 0U) | (commands & UI_CHOICES ? REQUEST_CHOICES : 0U) |
	                        (commands & UI_QUERY ? REQUEST_QUERY : 0U) | (commands & UI_SAVE ? REQUEST_SAVE : 0U) |
	                        (commands & UI_VIEWPORT ? REQUEST_VIEWPORT : 0U) |
	                        (commands & UI_RESTART_WINDOW ? REQUEST_RESTART_WINDOW : 0U) |
	                        (commands & UI_TOGGLE_SAMPLING ? REQUEST_TOGGLE_SAMPLING : 0U),
	                ui_query(live->ui));
	live->keys_held_until_ns =
		commands & UI_QUERY
			? now_ns() + (commands & (UI_EDIT | UI_CHOICES) ? PICKER_TYPE_AHEAD_NS : TYPE_AHEAD_NS)
			: 0;
	if (commands & UI_WRITE_VIEW)
		save_thread_add(&live->save_thread, (struct save){ .text = ui_take_view(live->ui) });
	live->awaits_archive |= (commands & UI_SAVE) != 0;
	live->quit |= (commands & UI_QUIT) != 0;
	if (commands & UI_REDRAW)
		live->redraw_ns = 0;
}

static void take_to_save(struct live *live)
{
	struct snapshot *const snapshot = mailbox_take_to_save(&live->session->mailbox);

	if (snapshot)
		save_thread_add(&live->save_thread, (struct save){ .snapshot = snapshot });
	live->awaits_archive &= !snapshot;
}

static void take_answers(struct live *live)
{
	struct snapshot *const snapshot = mailbox_take_snapshot(&live->session->mailbox);
	struct choices *const choices = mailbox_take_choices(&live->session->mailbox);
	AUTO_FREE char *refusal = mailbox_take_refusal(&live->session->mailbox);

	take_to_save(live);

	AUTO_FREE char *saved = save_thread_finish(&live->save_thread);
	if (saved) {
		ui_tell(live->ui, saved);
		live->redraw_ns = 0;
	}
	if (choices)
		ui_offer(live->ui, choices);
	if (refusal)
		ui_refuse(live->ui, refusal);
	if (snapshot && ui_show(live->ui, snapshot)) {
		live->keys_held_until_ns = 1;
		live->redraw_ns = 0;
	}
}

static void turn(struct live *live)
{
	enum {
		KEYS,
		SNAPSHOTS,
		SIGNALS,
		OUTPUT
	};
	const uint64_t held_ns = live->keys_held_until_ns;
	struct pollfd fds[] = {
		[KEYS] = { .fd = ui_input_fd(live->ui), .events = held_ns ? 0 : POLLIN },
		[SNAPSHOTS] = { .fd = live->session->mailbox.snapshot_fd, .events = POLLIN },
		[SIGNALS] = { .fd = live->session->signal_fd, .events = POLLIN },
		[OUTPUT] = { .fd = live->session->workload.output_fd, .events = POLLIN },
	};

	poll_until(fds, ARRAY_SIZE(fds), MIN(held_ns ? held_ns : NEVER, live->redraw_ns));
	if (fds[KEYS].revents & ~POLLIN) { /* the terminal has gone */
		live->quit = true;
		return;
	}
	if (fds[SIGNALS].revents)
		take_signals(live);
	if (fds[OUTPUT].revents)
		take_output(live);
	if (fds[SNAPSHOTS].revents)
		take_answers(live);
	if (fds[KEYS].revents || (held_ns && now_ns() >= live->keys_held_until_ns))
		take_keys(live);
	if (!live->quit && now_ns() >= live->redraw_ns) {
		ui_draw(live->ui);
		live->redraw_ns = NEVER;
	}
}

/* What was asked for is saved, though the user has quit. Only a further signal gives that up. */
static void finish_saving(struct live *live)
{
	struct pollfd fds[] = { { .fd = live->session->mailbox.snapshot_fd, .events = POLLIN },
		                { .fd = live->session->signal_fd, .events = POLLIN } };
	struct signalfd_siginfo signal;

	for (uint64_t tell_ns = now_ns() + SECOND; live->awaits_archive || live->save_thread.is_busy;) {
		poll_until(fds, ARRAY_SIZE(fds), now_ns() + OUTPUT_REDRAW_NS);
		wakeup_clear(fds[0].fd);
		take_to_save(live);

		AUTO_FREE char *saved = save_thread_finish(&live->save_thread);
		if (saved)
			report_message(saved);
		if (now_ns() >= tell_ns) {
			report_message("Still saving. Ctrl-C gives that up.");
			tell_ns = NEVER;
		}
		while (session_take_signal(live->session, &signal))
			if (signal.ssi_signo == SIGINT || signal.ssi_signo == SIGTERM)
				_exit(128 + (int)signal.ssi_signo);
	}
}

bool screen_loop_run(struct session *session, struct error *error)
{
	const struct ui_config config = {
		.query = session->query,
		.interval_ns = session->schedule.interval_ns,
		.has_command = session->options->target.command,
		.has_window = session->options->has_window,
		.is_of_file = session->saved,
	};
	struct live live = { .session = session,
		             .ui = ui_create(&config, error),
		             .redraw_ns = NEVER,
		             .save_thread.wakeup_fd = session->mailbox.snapshot_fd };
	const bool ok = live.ui && session_start(session, ui_query(live.ui), error);

	live.keys_held_until_ns = now_ns() + TYPE_AHEAD_NS;
	while (ok && !live.quit)
		turn(&live);
	ui_destroy(live.ui);
	finish_saving(&live);
	return ok;
}
