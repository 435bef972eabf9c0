/* The terms of an event that is written PMU/TERMS/: the PMU's formats and aliases, and the config words themselves. */
#pragma once

#include "events/parse/lookup.h"

/* Adds an encoding to the event, and names it with `prefix` for the PMU. After a failure, drop the event. */
MUST_CHECK bool terms_encode(const struct pmu *pmu, const char *prefix, struct event_spec *spec, struct event *event,
                             struct error *error);

/* If the PMU has the alias, gives the spelling that it has for it. */
bool terms_find_alias(const struct pmu *pmu, const char *typed, char name[EVENT_NAME_SIZE]);

/* Decimal, or hexadecimal after 0x. */
MUST_CHECK bool terms_read_number(const char *text, uint64_t *number);

/* As in r1a8. */
MUST_CHECK bool terms_read_raw(const char *text, uint64_t *code);
