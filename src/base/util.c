#include "src/base/util.h"

#include <malloc.h>
#include <stdarg.h>
#include <string.h>

void allocator_set_up(void)
{
	/* Left to itself, glibc raises this as large blocks are freed, and then never gives them back. */
	mallopt(M_MMAP_THRESHOLD, 256 * KIB);

	/* What one thread frees another can then use. Readers allocate nothing, so few threads contend for it. */
	mallopt(M_ARENA_MAX, 1);
}

static void *or_abort(void *pointer)
{
	if (!pointer) {
		fputs("ptop: out of memory\n", stderr);
		abort();
	}
	return pointer;
}

void *ecalloc(size_t count, size_t size)
{
	return or_abort(calloc(MAX(count, 1), size));
}

void *ereallocarray(void *pointer, size_t count, size_t size)
{
	return or_abort(reallocarray(pointer, MAX(count, 1), size));
}

char *estrdup(const char *text)
{
	return or_abort(strdup(text));
}

char *estrndup(const char *text, size_t length)
{
	return or_abort(strndup(text, length));
}

char *easprintf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	const int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return or_abort(length < 0 ? NULL : text);
}
