/* Reading what people type, and making outside text safe to show. */
#pragma once

#include <wchar.h>

#include "src/base/vector.h"

/* Copies as much as fits and zeroes the rest, so that the array can be compared as bytes. */
void text_copy(char *to, size_t size, const char *from);

/* Adds as much as fits to the string in an array of `size` bytes. */
void text_append(char *to, size_t size, const char *format, ...) PRINTF(3, 4);

static inline bool text_starts_with(const char *text, const char *prefix)
{
	return *text == *prefix ? strncmp(text, prefix, strlen(prefix)) == 0 : !*prefix;
}

/* The one of `names` that is `wanted`, in another letter case if need be; NULL if there is none. */
const char *text_find(const string_vector *names, const char *wanted);

/* Cuts white space from both ends, in place. */
char *text_trim(char *text);

/* Appends copies of the parts between any of `separators`, trimmed. Empty parts are left out. */
void text_split(const char *text, const char *separators, string_vector *parts);

/* A whole decimal number with no sign, and white space around it at most. */
MUST_CHECK bool text_to_number(const char *text, uint64_t *number);

/* A number of bytes, with an optional K, M or G (powers of 1024) and B or iB, in any letter case. */
MUST_CHECK bool text_to_size(const char *text, uint64_t *bytes);

enum escape {
	ESCAPE_INVALID,     /* bytes that are no character in the thread's locale */
	ESCAPE_UNPRINTABLE, /* those, control characters, and characters that reorder text */
};

/* A copy with such bytes written as \xNN. */
char *text_escape(const char *text, enum escape what);

/* The columns that escaped text takes on a terminal. */
int32_t text_width(const char *text);

/* Appends the text, escaped, as lines of at most `width` columns. It breaks them at spaces where it can. */
void text_wrap(const char *text, int32_t width, string_vector *lines);

/* How many bytes of escaped text fit into `width` columns. */
size_t text_fit(const char *text, int32_t width);

/* The length of the character at `text`, or 0 if there is no valid one. */
size_t text_decode(const char *text, wchar_t *character);
