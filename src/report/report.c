#include "src/report/report.h"

#include <strings.h>

#include "config.h"
#include "src/base/text.h"

#ifndef HAVE_JANSSON
#define report_json NULL
#endif

const struct format report_formats[] = {
	{ .name = "text", .write = report_text, .usual_rows = 40, .calls = CALLS_OF_ROWS },
	{ .name = "json", .write = report_json, .library = "Jansson (libjansson-dev)", .for_programs = true },
	{ .name = "folded", .write = report_folded, .for_programs = true, .calls = CALLS_PATHS },
	{ .name = NULL },
};

bool report_find_format(const char *name, const struct format **format, struct error *error)
{
	char all[128] = "";

	for (*format = report_formats; (*format)->name; ++*format) {
		if (strcasecmp(name, (*format)->name) == 0)
			return (*format)->write ||
			       FAIL(error, ERROR_SYSTEM, "this ptop cannot write %s. Build it with %s", (*format)->name,
			            (*format)->library);
		text_append(all, sizeof(all), "%s%s", *all ? ", " : "", (*format)->name);
	}
	return FAIL(error, ERROR_USAGE, "'%s' is not an output format. The formats are %s", name, all);
}

void report_message(const char *message)
{
	AUTO_FREE char *copy = estrdup(message);
	const char *lead = "ptop: ";

	for (char *rest = copy; rest; lead = "      ") {
		AUTO_FREE char *line = text_escape(strsep(&rest, "\n"), ESCAPE_UNPRINTABLE);

		fprintf(stderr, "%s%s\n", lead, line);
	}
}
