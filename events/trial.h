/*
 * Runs a hardware event on ptop's own thread for a moment. That it opens proves little: hypervisors have counters that
 * stay at 0, and others that count and never interrupt.
 */
#pragma once

#include "events/event.h"
#include "events/features.h"

enum trial_outcome {
	TRIAL_WORKS, /* or the trial could not tell */
	TRIAL_GETS_NO_COUNTER,
	TRIAL_COUNTS_NOTHING,
	TRIAL_TAKES_NO_SAMPLES
};

/* How often a second the event happens while a thread spins; 0 if it does not, or that cannot be told. */
double trial_rate(const struct event *event, const struct features *features);

/* For an event that any running thread has, such as cycles. */
enum trial_outcome trial_sample(const struct event *event, const struct features *features);
