/*
 * Parses the event lists of -e:
 *
 *     LIST  = ITEM, ITEM ...
 *     ITEM  = EVENT | {EVENT, EVENT ...}[:MODIFIERS][@RATE]
 *     EVENT = NAME[:MODIFIERS][/TERMS/[MODIFIERS]][@RATE]
 *
 * The events point into `pmus`. The message of a usage error marks its position in the text.
 */
#pragma once

#include "events/event.h"

/* Parses a list and appends its events. */
MUST_CHECK bool events_parse(const struct pmus *pmus, const char *text, event_vector *events, struct error *error);

/* Parses text that must describe exactly one event. */
MUST_CHECK bool event_parse(const struct pmus *pmus, const char *text, struct event *event, struct error *error);

/* Returns the element of `events` that `text` names, or one that counts the same, or NULL. */
struct event *events_find(const struct pmus *pmus, const event_vector *events, const char *text);
