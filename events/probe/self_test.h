/*
 * Runs a hardware event on ptop's own thread for a moment. That it opens proves little: hypervisors have counters that
 * stay at 0, and others that count and never interrupt.
 */
#pragma once

#include "events/event.h"
#include "events/probe/features.h"

enum self_test_outcome {
	SELF_TEST_WORKS, /* or the trial could not tell */
	SELF_TEST_GETS_NO_COUNTER,
	SELF_TEST_COUNTS_NOTHING,
	SELF_TEST_TAKES_NO_SAMPLES
};

/* How often a second the event happens while a thread spins; 0 if it does not, or that cannot be told. */
double self_test_rate(const struct event *event, const struct features *features);

/* For an event that any running thread has, such as cycles. */
enum self_test_outcome self_test_sample(const struct event *event, const struct features *features);
