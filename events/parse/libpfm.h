/*
 * The names that CPU vendors give their events, through libpfm4. It stands apart because its headers replace the
 * kernel's. One thread at a time uses it.
 */
#pragma once

#include "events/event.h"

enum libpfm_answer {
	LIBPFM_ENCODED,
	LIBPFM_UNKNOWN,
	LIBPFM_MISUSED,  /* the event exists, but its unit masks or attributes are wrong */
	LIBPFM_OTHER_CPU /* the name starts with a model that this machine is not */
};

/* Sets the event's encodings, its levels and its name as libpfm4 spells it. With LIBPFM_MISUSED, `reason` says why. */
enum libpfm_answer libpfm_encode(const struct pmus *pmus, const char *name, struct event *event, const char **reason);

/* Calls `visit` for each event of this machine's cores. The name lasts for the call. */
void libpfm_for_each(void (*visit)(void *context, const char *name, const char *description), void *context);
