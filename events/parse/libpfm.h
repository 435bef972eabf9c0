/*
 * Encodes the event names that CPU vendors define, using libpfm4. This is a separate module because libpfm4's headers
 * replace the kernel's. Only one thread at a time may use it.
 */
#pragma once

#include "events/event.h"

enum libpfm_answer {
	LIBPFM_ENCODED,
	LIBPFM_UNKNOWN,
	LIBPFM_MISUSED,  /* the event exists, but its unit masks or attributes are wrong */
	LIBPFM_OTHER_CPU /* the name starts with a CPU model that this machine does not have */
};

/* Sets the event's encodings, privilege levels and normalized name. With LIBPFM_MISUSED, `*reason` says why. */
enum libpfm_answer libpfm_encode(const struct pmus *pmus, const char *name, struct event *event, const char **reason);

bool libpfm_knows_cpu(void);

/* Calls `visit` for each event of this machine's cores. `name` is valid only during the call. */
void libpfm_for_each(void (*visit)(void *context, const char *name, const char *description), void *context);
