#include "src/file/folder/recorded_name.h"

#include <inttypes.h>
#include <string.h>

#include "src/base/clock.h"
#include "src/base/text.h"

#define START_FORMAT "%Y%m%dT%H%M%S"
#define MAX_NUMBER (UINT64_C(1) << 40) /* of milliseconds or intervals */

void recorded_name_format(const struct recorded_name *name, char text[RECORDED_NAME_SIZE])
{
	const uint64_t from_ms = name->span.from_ns / MILLISECOND;
	struct tm utc;

	strftime(text, RECORDED_NAME_SIZE, START_FORMAT, gmtime_r(&(time_t){ (time_t)(from_ms / 1000) }, &utc));
	text_append(text, RECORDED_NAME_SIZE,
	            ".%03" PRIu64 "Z_%" PRIu64 "ms_%08" PRIx64 "_%" PRIu64 "-%" PRIu64 ".pb.gz", from_ms % 1000,
	            name->span.to_ns / MILLISECOND - from_ms, name->recorder, name->first, name->last);
}

/* Reads the number after the next separators. They are checked afterwards, by formatting the name again. */
static uint64_t next_number(char **rest, int base)
{
	*rest += strspn(*rest, ".Z_ms-");
	return strtoull(*rest, rest, base);
}

bool recorded_name_parse(const char *text, struct recorded_name *name)
{
	struct tm utc = { 0 };
	char *rest = strptime(text, START_FORMAT, &utc), again[RECORDED_NAME_SIZE];

	if (!rest)
		return false;

	const uint64_t from_ms = (uint64_t)timegm(&utc) * 1000 + next_number(&rest, 10),
		       length_ms = next_number(&rest, 10);
	name->span = (struct span){ from_ms * MILLISECOND, (from_ms + length_ms) * MILLISECOND };
	name->recorder = next_number(&rest, 16);
	name->first = next_number(&rest, 10);
	name->last = next_number(&rest, 10);
	recorded_name_format(name, again);
	return strcmp(again, text) == 0 && name->first <= name->last && MAX(name->last, length_ms) < MAX_NUMBER &&
	       from_ms < 4 * MAX_NUMBER;
}
