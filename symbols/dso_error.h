/* Why some or all of a DSO's code has no name. */
#pragma once

#include <errno.h>
#include <stdbool.h>

enum dso_error {
	DSO_ERROR_NONE,
	DSO_ERROR_STRIPPED, /* only exported functions have names */
	DSO_ERROR_GONE,     /* deleted or replaced, and no process that maps it is left */
	DSO_ERROR_DENIED,
	DSO_ERROR_CHANGED, /* written to since it was mapped */
	DSO_ERROR_NOT_ELF,
	DSO_ERROR_DAMAGED,
	DSO_ERROR_TOO_BIG,
	DSO_ERROR_HIDDEN, /* the kernel does not give its addresses */
	DSO_ERROR_GENERATED,
	DSO_ERROR_FOREIGN,   /* the map of generated code is another process's */
	DSO_ERROR_UNMAPPED,  /* ptop does not know what was mapped there */
	DSO_ERROR_ELSEWHERE, /* a recording's file or kernel is not here, or is another build */
	DSO_ERROR_UNPROVEN,  /* the recording has nothing to identify the file by */
	DSO_ERROR_NO_DESCRIPTORS,
	DSO_ERROR_NO_MEMORY,
	DSO_ERROR_UNREADABLE, /* its file system gave an error */
	DSO_ERROR_GO_TABLE,   /* a stripped Go program whose .gopclntab cannot be read */
	DSO_ERROR_PARSER_DIED,
	DSO_ERROR_PARSER_HUNG,
	DSO_ERROR_NO_HELPER, /* a helper process or its thread could not start, or the opener has died */
	DSO_ERROR_COUNT
};

/* Returns the error for the errno of a shortage, a file system or a helper process, and `otherwise` for any other. */
static inline enum dso_error dso_error_of_errno(int code, enum dso_error otherwise)
{
	if (code == EMFILE || code == ENFILE)
		return DSO_ERROR_NO_DESCRIPTORS;
	if (code == ECHILD || code == ETIME)
		return code == ECHILD ? DSO_ERROR_PARSER_DIED : DSO_ERROR_PARSER_HUNG;
	if (code == EUSERS)
		return DSO_ERROR_NO_HELPER;
	if (code == ENOMEM)
		return DSO_ERROR_NO_MEMORY;
	return code == EIO || code == ENOTCONN || code == ETIMEDOUT ? DSO_ERROR_UNREADABLE : otherwise;
}

/* Returns the explanation, as the rest of a sentence that starts with the file's name. */
const char *dso_error_explain(enum dso_error error);

/* Whether another try may succeed. */
static inline bool dso_error_is_transient(enum dso_error error)
{
	return error == DSO_ERROR_NO_DESCRIPTORS || error == DSO_ERROR_NO_MEMORY || error == DSO_ERROR_UNREADABLE ||
	       error == DSO_ERROR_NO_HELPER;
}

static inline bool dso_error_is_of_parser(enum dso_error error)
{
	return error == DSO_ERROR_PARSER_DIED || error == DSO_ERROR_PARSER_HUNG;
}
