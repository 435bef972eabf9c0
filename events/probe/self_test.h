/*
 * Tests a hardware event by running it briefly on ptop's own thread. That an event opens proves little: some
 * hypervisors have counters that stay at 0, or that count but never interrupt.
 */
#pragma once

#include "events/event.h"
#include "events/probe/features.h"

enum self_test_outcome {
	SELF_TEST_WORKS, /* also returned if the self-test was inconclusive */
	SELF_TEST_GETS_NO_COUNTER,
	SELF_TEST_COUNTS_NOTHING,
	SELF_TEST_TAKES_NO_SAMPLES
};

/* Returns the event's occurrences per second while a thread spins, or 0 if there are none or the rate is unknown. */
double self_test_rate(const struct event *event, const struct features *features);

/* Checks that the event counts and takes samples. Any running thread must cause the event, as with cycles. */
enum self_test_outcome self_test_sample(const struct event *event, const struct features *features);
