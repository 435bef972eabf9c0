/* Works out when in the window each thread or process ran, waited for a CPU or was blocked. */
#pragma once

#include "src/profile/aggregate/aggregate.h"

/* Gives the snapshot's rows their states, if they are for the screen and by task, and the events tell all states. */
void task_states_add(struct aggregate *aggregate, struct snapshot *snapshot);

/*
 * Chooses the state of each point, so that the states have their true proportions over a few points. `shares` has the
 * threads that were in each state, on average. One thread that runs makes its process run, however many are blocked.
 */
void task_states_choose(const float shares[STATE_POINTS][TASK_STATE_COUNT], uint8_t states[STATE_POINTS]);
