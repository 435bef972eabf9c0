/* What the instructions around a return address say of how it came to be on a stack. */
#pragma once

#include "symbols/code/code_reader.h"

enum return_site {
	SITE_UNEXAMINED,
	SITE_UNREADABLE,
	SITE_AFTER_CALL,
	SITE_SIGRETURN, /* the kernel has put it there for a signal handler */
	SITE_NO_CALL
};

/* SITE_UNEXAMINED while the reader is pending. */
enum return_site return_site_examine(struct code_reader *reader, uint64_t offset);
