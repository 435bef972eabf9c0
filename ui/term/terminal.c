#include "ui/term/terminal.h"

#include <curses.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "src/base/text.h"

enum {
	ESCAPE_DELAY_MS = 25
};

/*
 * The modes and the escape sequence that restore the terminal. This is the one mutable global, as a signal handler can
 * be given data in no other way. It is written before any handler is installed.
 */
static struct {
	struct termios modes;
	char sequence[256];
} recovery;

static void restore(void)
{
	const ssize_t ignored = write(STDOUT_FILENO, recovery.sequence, strlen(recovery.sequence));

	(void)ignored;
	tcsetattr(STDOUT_FILENO, TCSANOW, &recovery.modes);
}

static void on_fatal_signal(int number)
{
	restore();
	raise(number); /* the action is the default one again */
}

/* Any thread may call quick_exit. Closing standard output keeps the main thread from drawing afterwards. */
static void on_quick_exit(void)
{
	const int code = errno;

	if (*recovery.sequence)
		restore();
	close(STDOUT_FILENO);
	errno = code;
}

static void add_to_recovery(const char *sequence)
{
	if (sequence && !strstr(sequence, "$<")) /* padding is for curses to interpret */
		text_append(recovery.sequence, sizeof(recovery.sequence), "%s", sequence);
}

static void replace_handler(int number, void (*expected)(int), void (*handler)(int))
{
	struct sigaction action;

	if (sigaction(number, NULL, &action) == 0 && action.sa_handler == expected)
		sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = (int)SA_RESETHAND }, NULL);
}

/* Covers the signals that kill by default, except those that the session reads from its signalfd. */
static void replace_fatal_handlers(void (*expected)(int), void (*handler)(int))
{
	static const int fatal[] = { SIGQUIT, SIGILL,  SIGTRAP, SIGABRT,   SIGBUS,  SIGFPE, SIGUSR1, SIGSEGV,
		                     SIGUSR2, SIGALRM, SIGXCPU, SIGVTALRM, SIGPROF, SIGIO,  SIGPWR,  SIGSYS };

	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		replace_handler(fatal[i], expected, handler);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		replace_handler(number, expected, handler);
}

static void prepare_recovery(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

	recovery.sequence[0] = '\0';
	if (has_mouse())
		add_to_recovery("\033[?1006;1000l");
	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++)
		add_to_recovery(tigetstr(capabilities[i]));
	replace_fatal_handlers(SIG_DFL, on_fatal_signal);
	at_quick_exit(on_quick_exit);
}

bool terminal_open(struct terminal *terminal, struct error *error)
{
	const char *const type = getenv("TERM");

	*terminal = (struct terminal){ .input = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re") };
	if (!terminal->input || tcgetattr(STDOUT_FILENO, &recovery.modes))
		return FAIL(error, ERROR_SYSTEM, "there is no terminal to read keys from. Use -b to print snapshots");
	if (getauxval(AT_SECURE))
		unsetenv("HOME"); /* for ~/.terminfo; a command has been forked by now, and keeps it */
	terminal->screen = newterm(NULL, stdout, terminal->input);
	if (!terminal->screen) /* terminfo lacks the type, as often over ssh, and nearly all terminals act like xterm */
		terminal->screen = newterm("xterm", stdout, terminal->input);
	if (!terminal->screen || !tigetstr("cup"))
		return FAIL(error, ERROR_SYSTEM,
		            "cannot draw on a terminal of type '%s'. Try TERM=xterm, or use -b to print snapshots",
		            type ? type : "");

	/* Until it has once been resumed, ncurses makes a write() of every move of the cursor. */
	endwin();
	refresh();
	cbreak();
	noecho();
	nonl();
	nodelay(stdscr, TRUE);
	keypad(stdscr, TRUE);
	leaveok(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	typeahead(-1);
	curs_set(0);
	mouseinterval(0);
	mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
	prepare_recovery();
	return true;
}

void terminal_close(struct terminal *terminal)
{
	if (terminal->screen) {
		endwin();
		replace_fatal_handlers(on_fatal_signal, SIG_DFL);
		recovery.sequence[0] = '\0';
		delscreen(terminal->screen);
	}
	if (terminal->input && terminal->input != stdin)
		fclose(terminal->input);
}

void terminal_reset(void)
{
	struct winsize size;

	/* After SIGSTOP the shell has put its own modes back. */
	if (!isendwin())
		reset_prog_mode();
	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, TRUE);
}

void terminal_suspend(void)
{
	sigset_t stop;

	endwin();

	/* SIGTSTP rather than SIGSTOP: the kernel ignores it where no shell could ever continue us. */
	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	signal(SIGTSTP, SIG_DFL);
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
	pthread_sigmask(SIG_BLOCK, &stop, NULL);
	terminal_reset();
}
