/* Checks whether a return address is plausible, from the instructions around it. */
#pragma once

#include "symbols/code/code_reader.h"

enum return_site {
	SITE_UNEXAMINED,
	SITE_UNREADABLE,
	SITE_AFTER_CALL,
	SITE_SIGRETURN, /* the kernel has pushed the address for a signal handler */
	SITE_NO_CALL
};

/* Classifies the return address at this offset. Returns SITE_UNEXAMINED while the reader is pending. */
enum return_site return_site_examine(struct code_reader *reader, uint64_t offset);

/* If a direct call ends at this offset, sets `target` to the offset that it calls. Otherwise returns false. */
bool return_site_callee(struct code_reader *reader, uint64_t offset, uint64_t *target);
