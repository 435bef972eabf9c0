#include "src/report/output_format.h"

#include <locale.h>
#include <strings.h>

#include "config.h"
#include "src/base/text.h"
#include "src/report/format/csv.h"
#include "src/report/format/folded.h"
#include "src/report/format/json.h"
#include "src/report/format/svg.h"
#include "src/report/format/text.h"
#include "src/report/pprof/write.h"

#ifdef HAVE_JANSSON
#include <jansson.h>
#else
#define report_write_json NULL
#endif

#ifndef HAVE_PPROF
#define report_write_pprof NULL
#endif

const struct output_format output_formats[] = {
	{ .name = "text", .write = report_write_text, .default_rows = 40, .calls = CALLS_WITH_ROWS },
	{ .name = "json",
	  .write = report_write_json,
	  .library = "Jansson (libjansson-dev)",
	  .is_machine_readable = true,
	  .suffixes = { ".json", ".jsonl" } },
	{ .name = "csv",
	  .write = report_write_csv,
	  .is_machine_readable = true,
	  .has_no_notices = true,
	  .suffixes = { ".csv" } },
	{ .name = "folded",
	  .write = report_write_folded,
	  .is_machine_readable = true,
	  .calls = CALLS_PATHS,
	  .has_no_notices = true,
	  .suffixes = { ".folded" } },
	{ .name = "pprof",
	  .write = report_write_pprof,
	  .library = PPROF_LIBRARIES,
	  .is_machine_readable = true,
	  .wants_archive = true,
	  .has_no_notices = true,
	  .is_one_snapshot = true,
	  .is_private = true,
	  .suffixes = { ".pb.gz", ".pprof", ".pb" } },
	{ .name = "svg",
	  .write = report_write_svg,
	  .is_machine_readable = true,
	  .calls = CALLS_FLAME,
	  .has_no_notices = true,
	  .is_one_snapshot = true,
	  .suffixes = { ".svg" } },
	{ .name = NULL },
};

bool output_format_find(const char *name, const struct output_format **format, struct error *error)
{
	char names[128] = "";

	for (*format = output_formats; (*format)->name; ++*format) {
		if (strcasecmp(name, (*format)->name) == 0)
			return (*format)->write ||
			       FAIL(error, ERROR_SYSTEM, "this ptop cannot write %s. Build it with %s", (*format)->name,
			            (*format)->library);
		text_append(names, sizeof(names), "%s%s", *names ? ", " : "", (*format)->name);
	}
	return FAIL(error, ERROR_USAGE, "'%s' is not an output format. The formats are %s", name, names);
}

const struct output_format *output_format_of_path(const char *path, size_t *stem_length)
{
	for (const struct output_format *format = output_formats; format->name; format++) {
		for (size_t i = 0; i < ARRAY_SIZE(format->suffixes) && format->suffixes[i]; i++) {
			*stem_length = (size_t)minus_or_zero(strlen(path), strlen(format->suffixes[i]));
			if (strcasecmp(path + *stem_length, format->suffixes[i]) == 0)
				return format;
		}
	}
	*stem_length = strlen(path);
	return NULL;
}

void output_formats_set_up(void)
{
#ifdef HAVE_JANSSON
	/* By default Jansson silently omits a value that it cannot allocate. emalloc exits instead. */
	json_set_alloc_funcs(emalloc, free);
#endif
}

void output_format_write(const struct output_format *format, FILE *out, const struct snapshot *snapshot)
{
	const locale_t utf8 = format->is_machine_readable ? newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL) : NULL,
		       previous = uselocale(utf8);

	format->write(out, snapshot);
	uselocale(previous);
	if (utf8)
		freelocale(utf8);
}
