/* Encodes the terms of an event written as PMU/TERMS/: the PMU's formats and aliases, and plain config words. */
#pragma once

#include "events/event.h"
#include "events/parse/event_spec.h"

/* Adds an encoding for `pmu` to the event, and names the event PREFIX/TERMS/. After a failure, discard the event. */
MUST_CHECK bool terms_encode(const struct pmu *pmu, const char *prefix, struct event_spec *spec, struct event *event,
                             struct error *error);

/* Returns whether the PMU has the alias, in any letter case. If so, copies the PMU's spelling to `name`. */
bool terms_find_alias(const struct pmu *pmu, const char *typed, char name[EVENT_NAME_SIZE]);

/* Parses a decimal number, or a hexadecimal number after 0x. */
MUST_CHECK bool terms_read_number(const char *text, uint64_t *number);

/* Parses a raw event code, such as r1a8. */
MUST_CHECK bool terms_read_raw(const char *text, uint64_t *code);
