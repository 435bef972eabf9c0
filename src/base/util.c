#include "src/base/util.h"

#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <string.h>

/*
 * This quick_exit handler is registered first, so it runs last, after the terminal has been restored. The other
 * handlers preserve errno.
 */
static void report_out_of_memory(void)
{
	static const char message[] = "ptop: out of memory. Allow it more (ulimit -v), or lower --memory or -m\n";
	const ssize_t ignored = errno == ENOMEM ? write(STDERR_FILENO, message, sizeof(message) - 1) : 0;

	(void)ignored;
}

void allocator_set_up(void)
{
	/* By default glibc raises this threshold as large blocks are freed, and then never returns their memory. */
	mallopt(M_MMAP_THRESHOLD, 256 * KIB);

	/* Raw stacks come and go by the megabyte, and memory that is given back has to be faulted in again. */
	mallopt(M_TRIM_THRESHOLD, 2 * MIB);

	/* One arena lets any thread reuse freed memory. Readers allocate nothing, so there is little contention. */
	mallopt(M_ARENA_MAX, 1);
	at_quick_exit(report_out_of_memory);
}

void out_of_memory(void)
{
	errno = ENOMEM;
	quick_exit(EXIT_FAILURE);
}

void *or_out_of_memory(void *pointer)
{
	if (!pointer)
		out_of_memory();
	return pointer;
}

void *emalloc(size_t size)
{
	return or_out_of_memory(malloc(MAX(size, 1)));
}

void *ecalloc(size_t count, size_t size)
{
	return or_out_of_memory(calloc(MAX(count, 1), size));
}

void *ereallocarray(void *pointer, size_t count, size_t size)
{
	return or_out_of_memory(reallocarray(pointer, MAX(count, 1), size));
}

char *estrdup(const char *text)
{
	return or_out_of_memory(strdup(text));
}

char *estrndup(const char *text, size_t length)
{
	return or_out_of_memory(strndup(text, length));
}

char *easprintf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	const int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return or_out_of_memory(length < 0 ? NULL : text);
}
