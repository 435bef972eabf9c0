/* Attributes, scope clean-up, allocation and arithmetic that every layer uses. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (UINT32_C(1) << (n))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

#define MUST_CHECK __attribute__((warn_unused_result))
#define UNUSED __attribute__((unused))
#define PRINTF(string, first) __attribute__((format(printf, string, first)))

#define AUTO_FREE __attribute__((cleanup(cleanup_free), unused))
#define AUTO_CLOSE __attribute__((cleanup(close_fd), unused))
#define AUTO_FCLOSE __attribute__((cleanup(cleanup_fclose)))
#define AUTO_CLOSEDIR __attribute__((cleanup(cleanup_closedir)))

static inline void cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

/* Closes *fd if it is open, and marks it closed. */
static inline void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* Moves a descriptor out of its owner. */
static inline int take_fd(int *fd)
{
	const int taken = *fd;

	*fd = -1;
	return taken;
}

static inline void cleanup_fclose(FILE **file)
{
	if (*file)
		fclose(*file);
}

static inline void cleanup_closedir(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

/* Call before any thread starts. */
void allocator_set_up(void);

/* Ends ptop with a message and status 1, from any thread. */
void out_of_memory(void) __attribute__((noreturn));

/* For what a library has allocated. */
void *or_out_of_memory(void *pointer) __attribute__((returns_nonnull));

/*
 * These end ptop when memory runs out. Sizes that come from outside are checked against a stated limit first, so that
 * happens only when the machine has none left.
 */
void *emalloc(size_t size) __attribute__((malloc, returns_nonnull));
void *ecalloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *ereallocarray(void *pointer, size_t count, size_t size) __attribute__((returns_nonnull));
char *estrdup(const char *text) __attribute__((malloc, returns_nonnull));
char *estrndup(const char *text, size_t length) __attribute__((malloc, returns_nonnull));
char *easprintf(const char *format, ...) PRINTF(1, 2) __attribute__((malloc, returns_nonnull));
