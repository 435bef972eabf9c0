/* An error carries a message with its cause and remedy up to main, which alone prints the message and exits. */
#pragma once

#include <errno.h>

#include "src/base/util.h"

/* The values are the exit statuses. */
enum error_kind {
	ERROR_SYSTEM = 1,     /* cannot measure, read or write */
	ERROR_USAGE = 2,      /* a wrong command line */
	ERROR_REGRESSION = 3, /* the cost has risen by more than --fail-if allows */
	ERROR_NOT_EXECUTABLE = 126,
	ERROR_NOT_FOUND = 127,
};

/* The program's name as invoked, for commands that a message suggests. A bare "ptop" may run Free Pascal's ptop. */
#define OWN_NAME program_invocation_name

struct error {
	enum error_kind kind;
	char message[2048];
};

void error_set(struct error *error, enum error_kind kind, const char *format, ...) PRINTF(3, 4);

/* Appends to the message, truncating what does not fit. */
void error_append(struct error *error, const char *format, ...) PRINTF(2, 3);

/* Prepends context to the message. */
void error_prefix(struct error *error, const char *format, ...) PRINTF(2, 3);

/* For `return FAIL(error, ...)` in a function that returns whether it succeeded. */
#define FAIL(...) (error_set(__VA_ARGS__), false)
