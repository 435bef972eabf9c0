/*
 * The grammar of -e:
 *
 *     LIST  = ITEM, ITEM ...
 *     ITEM  = EVENT | {EVENT, EVENT ...}[:MODIFIERS][@RATE]
 *     EVENT = NAME[:MODIFIERS][/TERMS/[MODIFIERS]][@RATE]
 *
 * Events point into `pmus`. An error shows where in the text it is.
 */
#pragma once

#include "events/event.h"

/* Appends the events of a list. */
MUST_CHECK bool events_parse(const struct pmus *pmus, const char *text, event_vector *events, struct error *error);

/* The text must stand for one event. */
MUST_CHECK bool event_parse(const struct pmus *pmus, const char *text, struct event *event, struct error *error);

/* The event that `text` names, or one that counts the same; NULL if there is none. */
struct event *events_find(const struct pmus *pmus, const event_vector *events, const char *text);
