#include "src/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <strings.h>
#include <wchar.h>
#include <wctype.h>

void text_copy(char *to, size_t size, const char *from)
{
	const size_t length = strnlen(from, size - 1);

	memcpy(to, from, length);
	memset(to + length, 0, size - length);
}

void text_append(char *to, size_t size, const char *format, ...)
{
	const size_t length = strlen(to);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(to + length, size - length, format, arguments);
	va_end(arguments);
}

const char *text_find(const string_vector *names, const char *wanted)
{
	const char *found = NULL;

	vector_for_each(name, names)
		if (strcmp(*name, wanted) == 0 || (!found && strcasecmp(*name, wanted) == 0))
			found = *name;
	return found;
}

static const char *skip_space(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

char *text_trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + (skip_space(text) - text);
}

void text_split(const char *text, const char *separators, string_vector *parts)
{
	AUTO_FREE char *copy = estrdup(text);

	for (char *rest = copy; rest;) {
		const char *const part = text_trim(strsep(&rest, separators));

		if (*part)
			vector_push(parts, estrdup(part));
	}
}

/* Returns the text after the number and any white space, or NULL if there is no valid number. */
static const char *read_number(const char *text, uint64_t *number)
{
	char *end;

	text = skip_space(text);
	if (!isdigit((unsigned char)*text))
		return NULL;
	errno = 0;
	*number = strtoull(text, &end, 10);
	return errno ? NULL : skip_space(end);
}

bool text_to_number(const char *text, uint64_t *number)
{
	const char *const rest = read_number(text, number);

	return rest && !*rest;
}

size_t text_decode(const char *text, wchar_t *character)
{
	mbstate_t state = { 0 };

	*character = (unsigned char)*text;
	if (*character < 0x80)
		return 1;

	const size_t length = mbrtowc(character, text, strnlen(text, 4), &state);
	return length <= 4 && *character <= 0x10ffff ? length : 0;
}

static bool is_printable(wchar_t character)
{
	const bool reorders =
		(character >= 0x202a && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);

	return iswprint((wint_t)character) && !reorders;
}

/* Returns the length of the printable ASCII prefix. For nearly all names that is the whole string. */
static size_t ascii_prefix_length(const char *text)
{
	size_t length = 0;

	while ((unsigned char)(text[length] - ' ') <= '~' - ' ')
		length++;
	return length;
}

char *text_escape(const char *text, enum escape what)
{
	if (!text[ascii_prefix_length(text)])
		return estrdup(text);

	char *const escaped = ereallocarray(NULL, strlen(text) + 1, 4);
	char *end = escaped;

	while (*text) {
		wchar_t character;
		const size_t length = text_decode(text, &character);

		if (length && (what == ESCAPE_INVALID || is_printable(character))) {
			end = mempcpy(end, text, length);
			text += length;
			continue;
		}
		for (size_t i = 0; i < MAX(length, 1); i++)
			end += snprintf(end, 5, "\\x%02x", (unsigned char)*text++);
	}
	*end = '\0';
	return escaped;
}

/* Scans the text until it ends or would exceed `limit` columns. Returns the bytes scanned, and sets `*width`. */
static size_t measure(const char *text, int32_t limit, int32_t *width)
{
	size_t scanned = MIN(ascii_prefix_length(text), (size_t)MAX(limit, 0));

	for (*width = (int32_t)scanned; text[scanned];) {
		wchar_t character;
		const size_t length = text_decode(text + scanned, &character);
		const int32_t columns = length && character >= 0x80 ? wcwidth(character) : 1;

		if (*width + columns > limit)
			break;
		*width += MAX(columns, 0);
		scanned += MAX(length, 1);
	}
	return scanned;
}

int32_t text_width(const char *text)
{
	int32_t width;

	measure(text, INT32_MAX - 2, &width);
	return width;
}

size_t text_fit(const char *text, int32_t width)
{
	int32_t used;

	return measure(text, width, &used);
}

void text_wrap(const char *text, int32_t width, string_vector *lines)
{
	AUTO_FREE char *escaped = text_escape(text, ESCAPE_UNPRINTABLE);
	const char *rest = escaped;

	do {
		size_t taken = text_fit(rest, MAX(width, 2)); /* room for any character */
		const char *const space = rest[taken] ? memrchr(rest, ' ', taken + 1) : NULL;

		if (space && space > rest + taken / 2)
			taken = (size_t)(space - rest);
		vector_push(lines, estrndup(rest, taken));
		rest += taken + (rest[taken] == ' ');
	} while (*rest);
}
