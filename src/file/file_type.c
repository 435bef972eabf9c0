#include "src/file/file_type.h"

#include <regex.h>

#include "events/perf_data/header.h"
#include "src/base/cursor.h"
#include "src/base/text.h"
#include "src/file/folded_read.h"

#define GPERFTOOLS "ptop does not read. Convert it with: pprof -proto PROGRAM FILE > profile.pb.gz"

enum {
	PPROF_FIELD_LIMIT = 32, /* pprof has no magic number, but its field numbers are small */
	LENGTH_DELIMITED = 2,
	TAR_HEADER_BYTES = 512,
	TAR_CHECKSUM_OFFSET = 148
};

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
	  "it is a .cpuprofile of V8, which ptop does not read. Profile the program with ptop itself" },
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

/* Whether the bytes are protobuf fields with numbers below `field_limit`, each a varint or length-delimited. */
static bool is_protobuf(const uint8_t *head, size_t size, uint64_t field_limit)
{
	for (struct cursor rest = cursor_over(head, size); rest.left && !rest.failed;) {
		const uint64_t tag = cursor_leb128(&rest, false), value = cursor_leb128(&rest, false);

		if (!rest.failed &&
		    (!(tag >> 3) || tag >> 3 >= field_limit || (tag & 7 && (tag & 7) != LENGTH_DELIMITED)))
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

	const bool is_pprof = is_protobuf(head, size, PPROF_FIELD_LIMIT);
	return (struct file_identification){ is_pprof ? FILE_TYPE_PPROF : FILE_TYPE_UNKNOWN, NULL };
}

/* Whether the bytes may start one of the compressed files or archives that extract.c opens. */
static bool may_be_container(const uint8_t *head)
{
	/* gzip, xz, zstd, bzip2 and zip */
	static const char *const magics[] = { "\x1f\x8b", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd", "BZh", "PK" };

	for (size_t i = 0; i < ARRAY_SIZE(magics); i++)
		if (memcmp(head, magics[i], strlen(magics[i])) == 0)
			return true;

	/* A zstd file may start with a skippable frame, as those of pzstd do. */
	if ((head[0] & 0xf0) == 0x50 && memcmp(head + 1, "\x2a\x4d\x18", 3) == 0)
		return true;

	/* The oldest tar format has no magic number, but every tar header has NUL padding and an octal checksum. */
	char checksum[9] = "";
	memcpy(checksum, head + TAR_CHECKSUM_OFFSET, sizeof(checksum) - 1);
	return memchr(head, '\0', TAR_HEADER_BYTES) && strtoul(checksum, NULL, 8);
}

bool file_type_may_hold_profile(const uint8_t head[FILE_TYPE_HEAD_BYTES])
{
	const enum file_type kind = file_type_identify(head, FILE_TYPE_HEAD_BYTES).kind;

	if (kind == FILE_TYPE_EMPTY || kind == FILE_TYPE_TEXT)
		return false;

	/* The pprof reader skips fields that it does not know, whatever their numbers are. */
	return kind >= FILE_TYPE_FOLDED || may_be_container(head) ||
	       (kind == FILE_TYPE_UNKNOWN && is_protobuf(head, FILE_TYPE_HEAD_BYTES, UINT64_MAX));
}
