#include "src/app/output_name.h"

#include <libgen.h>
#include <sys/stat.h>

#include "src/base/clock.h"
#include "src/base/moment.h"
#include "src/base/text.h"
#include "src/file/folder/recorded_name.h"
#include "src/report/output_format.h"

bool output_name_at(const struct options *options, uint64_t calendar_ns, char name[PATH_MAX], struct error *error)
{
	const time_t seconds = (time_t)(calendar_ns / SECOND);
	struct tm local;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	const bool fits = options->has_count && options->format->is_one_snapshot
	                          ? strftime(name, PATH_MAX, options->output, localtime_r(&seconds, &local)) > 0
	                          : snprintf(name, PATH_MAX, "%s", options->output) < PATH_MAX;
#pragma GCC diagnostic pop
	return fits || FAIL(error, ERROR_USAGE, "the name that -o gives is empty, or longer than the limit of %d bytes",
	                    PATH_MAX - 1);
}

/* Whether this local time occurs for the second time, as after the end of daylight saving time. */
static bool is_repeated_local_time(uint64_t calendar_ns)
{
	const int64_t offset = moment_utc_offset(calendar_ns);
	const int64_t step = moment_utc_offset(minus_or_zero(calendar_ns, 86400 * SECOND)) - offset;

	return step > 0 && moment_utc_offset(calendar_ns - (uint64_t)step * SECOND) == offset + step;
}

static char *add_number(const char *name, uint32_t number)
{
	size_t length;

	output_format_of_path(name, &length);
	return number > 1 ? easprintf("%.*s_%u%s", (int)length, name, number, name + length) : estrdup(name);
}

/*
 * An existing file is spared only while local time repeats. Otherwise a name that recurs is meant to be replaced, as
 * with "%H" to keep the last day.
 */
char *output_name_next(struct output_namer *namer, const struct options *options, uint64_t calendar_ns,
                       struct error *error)
{
	const bool must_be_new =
		options->has_count && strchr(options->output, '%') && is_repeated_local_time(calendar_ns);
	char name[PATH_MAX];
	struct stat status;

	if (!output_name_at(options, calendar_ns, name, error))
		return NULL;
	namer->number = strcmp(name, namer->last_name) == 0 ? namer->number + 1 : 1;
	memcpy(namer->last_name, name, sizeof(name));

	char *path = add_number(name, namer->number);
	while (must_be_new && lstat(path, &status) == 0) {
		free(path);
		path = add_number(name, ++namer->number);
	}
	if (output_name_check(options, path, error))
		return path;
	free(path);
	return NULL;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/*
 * Whether `path` is the file `input`, or is in the perf.data directory `input`, whose files are "data", "data.0" and so
 * on. Beside any folder, a recorder's file counts too.
 */
static bool is_part_of(const char *path, const char *input)
{
	AUTO_FREE char *real = realpath(path, NULL);
	struct stat read, written;

	if (!input || !real || (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &read) : stat(input, &read)))
		return false;
	if (!S_ISDIR(read.st_mode))
		return S_ISREG(read.st_mode) && stat(real, &written) == 0 && is_same_file(&read, &written);
	if (recorded_name_parse(strrchr(real, '/') + 1, &(struct recorded_name){ 0 }))
		return true;
	return text_starts_with(strrchr(real, '/'), "/data") && stat(dirname(real), &written) == 0 &&
	       is_same_file(&read, &written);
}

bool output_name_check(const struct options *options, const char *path, struct error *error)
{
	bool is_input = false;

	vector_for_each(input, &options->inputs)
		is_input |= is_part_of(path, *input);

	return !(is_input || is_part_of(path, options->baseline)) ||
	       FAIL(error, ERROR_USAGE, "-o would overwrite %s, which %s reads. Name another file", path,
	            is_input ? "-i" : "--baseline");
}
