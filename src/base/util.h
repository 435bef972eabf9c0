/* The attributes, scope clean-up, allocation functions and arithmetic macros that every layer uses. */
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

/* Most of the memory of such a build is its sanitizer's. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED true
#elif defined(__has_feature)
#define IS_SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define IS_SANITIZED false
#endif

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

/* Transfers ownership of a descriptor: returns *fd and sets it to -1. */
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

/* Configures malloc and the out-of-memory message. Call it before any thread starts. */
void allocator_set_up(void);

/* Exits with a message and status 1. Any thread may call it. */
void out_of_memory(void) __attribute__((noreturn));

/* Checks the result of a library's allocation: returns `pointer`, or calls out_of_memory if it is NULL. */
void *or_out_of_memory(void *pointer) __attribute__((returns_nonnull));

/*
 * These functions exit when memory runs out. Callers check untrusted sizes against a stated limit first, so bad input
 * alone cannot cause that.
 */
void *emalloc(size_t size) __attribute__((malloc, returns_nonnull));
void *ecalloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *ereallocarray(void *pointer, size_t count, size_t size) __attribute__((returns_nonnull));
char *estrdup(const char *text) __attribute__((malloc, returns_nonnull));
char *estrndup(const char *text, size_t length) __attribute__((malloc, returns_nonnull));
char *easprintf(const char *format, ...) PRINTF(1, 2) __attribute__((malloc, returns_nonnull));
