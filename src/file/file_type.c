#include "src/file/file_type.h"

#include <regex.h>

#include "events/perf_data/header.h"
#include "src/base/cursor.h"
#include "src/base/text.h"
#include "src/file/folded_read.h"

#define GPERFTOOLS "ptop does not read. Convert it with: pprof -proto PROGRAM FILE > profile.pb.gz"

/*
 * Text formats that ptop recognizes and does not read. Each pattern is an extended regular expression, tried on each
 * line.
 */
static const struct {
	const char *pattern, *refusal;
} foreign_texts[] = {
	{ "speedscope\\.app/file-format-schema|\"shared\" *: *\\{ *(\"frames\"|$)",
	  "it is in speedscope's format, which ptop does not read. Have the profiler write folded stacks (py-spy: "
	  "--format raw)" },
	{ "\"callFrame\" *:",
	  "it is a .cpuprofile of V8, which ptop does not read. Profile the program with ptop, and node "
	  "--perf-basic-prof" },
	{ "^(heap|goroutine|threadcreate) profile: |^--- (contention|mutex|heap)",
	  "it is a text profile of gperftools or Go, which " GPERFTOOLS },
	{ "^# ========$|^[^;]* [0-9]+\\.[0-9]{6,9}: |^\t +[0-9a-f]+ .* \\(.*\\)\r?$",
	  "it is the text of perf script or perf report, which ptop does not read. Open the perf.data itself, or "
	  "convert perf script's with: stackcollapse-perf.pl FILE > stacks.folded" },
};

static bool has_match(const char *text, const char *pattern)
{
	regex_t compiled;

	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB | REG_NEWLINE))
		return false;

	const bool matches = regexec(&compiled, text, 0, NULL, 0) == 0;
	regfree(&compiled);
	return matches;
}

static bool is_text(const uint8_t *head, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (head[i] < ' ' && head[i] != '\t' && head[i] != '\n' && head[i] != '\r' && head[i] != '\033')
			return false;
	return true;
}

static struct file_identification identify_text(const uint8_t *head, size_t size)
{
	AUTO_FREE char *text = estrndup((const char *)head, size);
	const char *const start = text + strspn(text, " \t\r\n");

	if (!*start)
		return (struct file_identification){ FILE_TYPE_EMPTY, "it is empty" };
	if (folded_matches(text, size == FILE_TYPE_HEAD_BYTES))
		return (struct file_identification){ FILE_TYPE_FOLDED, NULL };
	for (size_t i = 0; i < ARRAY_SIZE(foreign_texts); i++)
		if (has_match(text, foreign_texts[i].pattern))
			return (struct file_identification){ FILE_TYPE_FOREIGN, foreign_texts[i].refusal };
	return (struct file_identification){ FILE_TYPE_TEXT,
		                             "it is text, and not a profile: folded stacks have lines like "
		                             "\"main;parse 75\", and --format pprof saves a run" };
}

/* A CPU profile of gperftools starts with the words 0, 3, 0, of 32 or 64 bits each. */
static bool is_gperftools(const uint8_t *head, size_t size)
{
	static const uint64_t wide[] = { 0, 3, 0 };
	static const uint32_t narrow[] = { 0, 3, 0 };

	return size >= sizeof(wide) &&
	       (memcmp(head, wide, sizeof(wide)) == 0 || memcmp(head, narrow, sizeof(narrow)) == 0);
}

/* pprof has no magic number. Its field numbers are small, and each field is a varint or is length-delimited. */
static bool is_pprof(const uint8_t *head, size_t size)
{
	enum {
		FIELDS = 32,
		LENGTH_DELIMITED = 2
	};

	for (struct cursor rest = cursor_over(head, size); rest.left && !rest.failed;) {
		const uint64_t tag = cursor_leb128(&rest, false), value = cursor_leb128(&rest, false);

		if (!rest.failed && (!(tag >> 3) || tag >> 3 >= FIELDS || (tag & 7 && (tag & 7) != LENGTH_DELIMITED)))
			return false;
		if (tag & 7)
			cursor_take(&rest, (size_t)value);
	}
	return true;
}

struct file_identification file_type_identify(const uint8_t *head, size_t size)
{
	if (size >= sizeof(uint64_t) && perf_header_matches(head, size))
		return (struct file_identification){ FILE_TYPE_PERF, NULL };
	if (size >= sizeof("FLR") && memcmp(head, "FLR", sizeof("FLR")) == 0)
		return (struct file_identification){
			FILE_TYPE_FOREIGN,
			"it is a Java Flight Recorder file, which ptop does not read. Convert it with "
			"async-profiler's: jfrconv --cpu -o collapsed FILE stacks.folded"
		};
	if (is_gperftools(head, size))
		return (struct file_identification){ FILE_TYPE_FOREIGN,
			                             "it is a CPU profile of gperftools, which " GPERFTOOLS };
	if (is_text(head, size))
		return identify_text(head, size);
	return (struct file_identification){ is_pprof(head, size) ? FILE_TYPE_PPROF : FILE_TYPE_UNKNOWN, NULL };
}
