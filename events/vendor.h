/*
 * The names that CPU makers give their events, through libpfm4. It stands apart because its headers replace the
 * kernel's. One thread at a time uses it.
 */
#pragma once

#include "events/event.h"

enum vendor_answer {
	VENDOR_ENCODED,
	VENDOR_UNKNOWN,
	VENDOR_MISUSED,  /* the event exists, but its unit masks or attributes are wrong */
	VENDOR_OTHER_CPU /* the name starts with a model that this machine is not */
};

/* Sets the event's encodings, its levels and its name as libpfm4 spells it. With VENDOR_MISUSED, `reason` says why. */
enum vendor_answer vendor_encode(const struct pmus *pmus, const char *name, struct event *event, const char **reason);

/* Calls `visit` for each event of this machine's cores. The name lasts for the call. */
void vendor_for_each(void (*visit)(void *context, const char *name, const char *description), void *context);
