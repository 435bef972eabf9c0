/* The lines of the event and metric pickers: what there is to choose from, narrowed by what the user has typed. */
#pragma once

#include "ui/state.h"

/* It points into the UI's snapshot, choices and picker, so it lasts until one of them changes. */
struct offer {
	const char *name, *kind, *help, *formula; /* the last two may be NULL */
	const struct event_summary *event;        /* if it is an open event */
	bool is_on, is_possible;
	bool is_typed; /* it is the text itself */
	uint32_t rank; /* of the match; the best is 0 */
	size_t place;
};

typedef VECTOR(struct offer) offer_vector;

/* For the picker that is open, the best matches first. */
void offers_collect(const struct ui *ui, offer_vector *offers);

/* Puts the open events on top of the list, where they stay when they are removed; or only those that it lacks. */
void offers_pin_events(struct ui *ui, bool all);
