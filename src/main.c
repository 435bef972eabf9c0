/* ptop's entry point. It parses the options, and runs a session (src/app/session.h) in batch or interactive mode. */
#include <locale.h>
#include <sys/auxv.h>

#include "config.h"
#include "events/probe/catalog.h"
#include "src/app/batch_loop.h"
#include "src/app/first_word.h"
#include "src/app/list_events.h"
#include "src/app/record_loop.h"
#include "src/app/screen_loop.h"
#include "src/cli/command_line.h"
#include "src/report/message.h"
#include "src/report/output_format.h"
#include "symbols/helpers/spawner.h"

static bool show(const struct options *options, int *status, struct error *error)
{
	const bool is_interactive = !options->batch && !options->has_count && isatty(STDOUT_FILENO);
	struct session session;
	const bool ok = session_init(&session, options, is_interactive, error) &&
	                (is_interactive ? screen_loop_run(&session, error) : batch_loop_run(&session, status, error));

	session_deinit(&session);
	return ok;
}

static bool run(const struct options *options, int *status, struct error *error)
{
	if (options->mode == MODE_HELP)
		command_line_write_help(stdout);
	if (options->mode == MODE_VERSION)
		puts(PACKAGE_STRING);
	if (options->mode == MODE_LIST && !list_events_run(options, error))
		return false;
	if (options->mode != MODE_PROFILE)
		return (fflush(stdout) == 0 && !ferror(stdout)) ||
		       FAIL(error, ERROR_SYSTEM, "cannot write to standard output: %m");

	spawner_start();

	const bool ok = options->record.folder ? record_loop_run(options, status, error) : show(options, status, error);
	spawner_stop();
	return ok;
}

/* With file capabilities, no library may parse a file that the user chooses. ptop itself uses secure_getenv. */
static void drop_unsafe_settings(void)
{
	static const char *const names[] = { "TERMINFO",
		                             "TERMINFO_DIRS",
		                             "TERMCAP",
		                             "TERMPATH",
		                             "LIBPFM_DEBUG",
		                             "LIBPFM_DEBUG_STDOUT",
		                             "LIBPFM_DISABLED_PMUS",
		                             "LIBPFM_ENCODE_INACTIVE",
		                             "LIBPFM_FORCE_PMU",
		                             "LIBPFM_PROC_CPUINFO",
		                             "LIBPFM_VERBOSE" };

	for (size_t i = 0; getauxval(AT_SECURE) && i < ARRAY_SIZE(names); i++)
		unsetenv(names[i]);
}

int main(int argc, char **argv)
{
	const char *const sysfs = secure_getenv("SYSFS_PATH"); /* as in perf */
	struct pmus pmus;
	struct options options;
	struct error error;
	int status = 0;

	setlocale(LC_CTYPE, ""); /* not LC_NUMERIC: numbers have the same format everywhere */

	allocator_set_up();
	output_formats_set_up();
	drop_unsafe_settings();
	pmus_load(&pmus, sysfs && *sysfs ? sysfs : "/sys");
	pmus.can_measure = catalog_can_measure;
	options_init(&options, &pmus);
	if (!command_line_parse(&options, argc, argv, &error) || !first_word_check(&options, argv, &error) ||
	    !run(&options, &status, &error)) {
		status = (int)error.kind;
		if (*error.message)
			report_message(error.message);
	}
	options_deinit(&options);
	pmus_deinit(&pmus);
	return status;
}
