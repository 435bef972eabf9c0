/* String helpers: they parse what users type, and escape and measure untrusted text for the terminal. */
#pragma once

#include <wchar.h>

#include "src/base/vector.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* in UTF-8; some editors start a file with it */

/* Copies as much as fits and zeroes the rest of `to`, so that the array can be compared as bytes. */
void text_copy(char *to, size_t size, const char *from);

/* Appends as much as fits to the string in an array of `size` bytes. */
void text_append(char *to, size_t size, const char *format, ...) PRINTF(3, 4);

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return *text == *prefix ? strncmp(text, prefix, strlen(prefix)) == 0 : !*prefix;
}

/* Returns the element of `names` that equals `wanted`, failing that one that differs only in case, or NULL. */
const char *text_find(const string_vector *names, const char *wanted);

/* Removes white space from both ends in place, and returns the new start. */
char *text_trim(char *text);

/* Splits at any of the characters in `separators`, and appends trimmed copies of the parts that are not empty. */
void text_split(const char *text, const char *separators, string_vector *parts);

/* Parses an unsigned decimal integer. Only white space may surround it. */
MUST_CHECK bool text_to_number(const char *text, uint64_t *number);

enum escape {
	ESCAPE_INVALID,     /* bytes that are not a valid character in the thread's locale */
	ESCAPE_UNPRINTABLE, /* invalid bytes, control characters, and bidirectional overrides */
};

/* Returns a copy in which the bytes that `what` selects are written as \xNN. The caller frees it. */
char *text_escape(const char *text, enum escape what);

/* Returns the number of terminal columns that escaped text takes. */
int32_t text_width(const char *text);

/* Escapes the text and appends it as lines of at most `width` columns, broken at spaces where possible. */
void text_wrap(const char *text, int32_t width, string_vector *lines);

/* Returns how many bytes of escaped text fit into `width` columns. */
size_t text_fit(const char *text, int32_t width);

/* Decodes the character at `text`. Returns its length in bytes, or 0 if it is invalid. */
size_t text_decode(const char *text, wchar_t *character);
