/* Why some or all of an image's code has no name. */
#pragma once

#include <errno.h>
#include <stdbool.h>

enum trouble {
	TROUBLE_NONE,
	TROUBLE_STRIPPED, /* only exported functions have names */
	TROUBLE_GONE,     /* deleted or replaced, and no process that maps it is left */
	TROUBLE_DENIED,
	TROUBLE_CHANGED, /* written to since it was mapped */
	TROUBLE_NOT_ELF,
	TROUBLE_DAMAGED,
	TROUBLE_TOO_BIG,
	TROUBLE_HIDDEN, /* the kernel does not give its addresses */
	TROUBLE_GENERATED,
	TROUBLE_FOREIGN,   /* the map of generated code is another process's */
	TROUBLE_UNMAPPED,  /* ptop does not know what was mapped there */
	TROUBLE_ELSEWHERE, /* a recording's file or kernel is not here, or is another build */
	TROUBLE_UNPROVEN,  /* the recording has nothing to tell its file by */
	TROUBLE_NO_DESCRIPTORS,
	TROUBLE_NO_MEMORY,
	TROUBLE_UNREADABLE, /* its file system gave an error */
	TROUBLE_COUNT
};

/* For an errno that says nothing of the file itself, so that no other cause may be named. Else `otherwise`. */
static inline enum trouble trouble_of_errno(int code, enum trouble otherwise)
{
	if (code == EMFILE || code == ENFILE)
		return TROUBLE_NO_DESCRIPTORS;
	if (code == ENOMEM)
		return TROUBLE_NO_MEMORY;
	return code == EIO || code == ENOTCONN || code == ETIMEDOUT ? TROUBLE_UNREADABLE : otherwise;
}

/* The rest of a sentence that starts with the file. */
const char *trouble_explain(enum trouble trouble);

/* Whether another try may succeed. */
static inline bool trouble_is_passing(enum trouble trouble)
{
	return trouble == TROUBLE_NO_DESCRIPTORS || trouble == TROUBLE_NO_MEMORY || trouble == TROUBLE_UNREADABLE;
}
