#include "src/report/report.h"

#include <locale.h>
#include <strings.h>

#include "config.h"
#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/report/layout/units.h"

#ifdef HAVE_JANSSON
#include <jansson.h>
#else
#define report_json NULL
#endif

#define PPROF_LIBRARIES "Jansson and protobuf-c (libjansson-dev, libprotobuf-c-dev, protobuf-c-compiler)"

#ifndef HAVE_PPROF
#define report_pprof NULL

struct archive *report_read_pprof(__attribute__((unused)) int fd, struct error *error)
{
	error_set(error, ERROR_SYSTEM, "this ptop cannot read profiles. Build it with " PPROF_LIBRARIES);
	return NULL;
}
#endif

const struct output_format report_formats[] = {
	{ .name = "text", .write = report_text, .usual_rows = 40, .calls = CALLS_OF_ROWS },
	{ .name = "json",
	  .write = report_json,
	  .library = "Jansson (libjansson-dev)",
	  .for_programs = true,
	  .endings = { ".json", ".jsonl" } },
	{ .name = "csv", .write = report_csv, .for_programs = true, .has_no_notices = true, .endings = { ".csv" } },
	{ .name = "folded",
	  .write = report_folded,
	  .for_programs = true,
	  .calls = CALLS_PATHS,
	  .has_no_notices = true,
	  .endings = { ".folded" } },
	{ .name = "pprof",
	  .write = report_pprof,
	  .library = PPROF_LIBRARIES,
	  .for_programs = true,
	  .wants_archive = true,
	  .has_no_notices = true,
	  .is_one_snapshot = true,
	  .is_private = true,
	  .endings = { ".pb.gz", ".pprof", ".pb" } },
	{ .name = "svg",
	  .write = report_svg,
	  .for_programs = true,
	  .calls = CALLS_FLAME,
	  .has_no_notices = true,
	  .is_one_snapshot = true,
	  .endings = { ".svg" } },
	{ .name = NULL },
};

bool report_find_format(const char *name, const struct output_format **format, struct error *error)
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

const struct output_format *report_format_of_name(const char *name, size_t *stem_length)
{
	for (const struct output_format *format = report_formats; format->name; format++) {
		for (size_t i = 0; i < ARRAY_SIZE(format->endings) && format->endings[i]; i++) {
			*stem_length = (size_t)minus_or_zero(strlen(name), strlen(format->endings[i]));
			if (strcasecmp(name + *stem_length, format->endings[i]) == 0)
				return format;
		}
	}
	*stem_length = strlen(name);
	return NULL;
}

void report_set_up(void)
{
#ifdef HAVE_JANSSON
	/* Jansson would leave out what it has no room for. */
	json_set_alloc_funcs(emalloc, free);
#endif
}

void report_write(const struct output_format *format, FILE *out, const struct snapshot *snapshot)
{
	const locale_t utf8 = format->for_programs ? newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL) : NULL,
		       before = uselocale(utf8);

	format->write(out, snapshot);
	uselocale(before);
	if (utf8)
		freelocale(utf8);
}

void report_notices(const struct snapshot *snapshot)
{
	vector_for_each(notice, &snapshot->notices)
		if (notice->kind != NOTICE_TARGET_EXITED && notice->kind != NOTICE_NO_PMU &&
		    notice->kind != NOTICE_IDLE)
			report_message(notice->text);
	if (snapshot->baseline.is_compared) {
		AUTO_FREE char *cost = format_total_cost(snapshot), *line = easprintf("Cost: %s.", cost);

		report_message(line);
	}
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
