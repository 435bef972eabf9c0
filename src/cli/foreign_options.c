#include "src/cli/foreign_options.h"

#include "src/base/text.h"

static const struct {
	const char *names[5];
	const char *advice;
} foreign_options[] = {
	{ { "-f", "-ff", "--follow-forks", "--subprocesses", "--inherit" },
	  "threads and children are followed unless --no-inherit is given, so leave the option out" },
	{ { "-H", "--threads", "--per-thread" }, "for a row for each thread, use -s thread" },
	{ { "-1", "-A", "--per-cpu", "--per-core", "--sample-cpu" }, "for a row for each CPU, use -s cpu" },
	{ { "--duration", "--time", "--timeout", "--seconds" }, "to profile for 30 seconds, use -b -d 30s" },
	{ { "-I", "--interval", "--interval-print" }, "for a snapshot every second, use -n 0 -d 1s" },
	{ { "-r", "--rate", "--frequency", "--hz" }, "the rate of samples is set as in -F 99" },
	{ { "--all-user" }, "to hide kernel code, use -K" },
	{ { "--all-kernel" }, "to hide user code, use -U" },
	{ { "-P", "--pids", "--name", "--process" }, "processes are chosen by id or name with -p" },
	{ { "--events" }, "events are chosen with -e" },
	{ { "--flamegraph", "--flame", "--svg" }, "for a flame graph, use -g -o flame.svg" },
	{ { "--json", "--csv", "-x" }, "the output format is chosen as in --format json or --format csv" },
	{ { "-T", "--syscall-times", "--summary", "--summary-only" },
	  "for the counts and times of system calls, use -s syscall" },
	{ { "--usage" }, "the options are listed by --help" },
	{ { "--tui" }, "the screen is the default, so leave the option out" },
};

const char *foreign_options_advise(const char *word)
{
	AUTO_FREE char *name = estrndup(word, strcspn(word, "=,"));

	for (size_t i = 0; i < ARRAY_SIZE(foreign_options); i++)
		for (size_t j = 0; j < ARRAY_SIZE(foreign_options->names) && foreign_options[i].names[j]; j++)
			if (strcmp(name, foreign_options[i].names[j]) == 0)
				return foreign_options[i].advice;
	return NULL;
}
