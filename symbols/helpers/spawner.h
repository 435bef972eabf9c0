/*
 * Starts helper processes. They are forked from the spawner, which is itself forked while ptop is small and has one
 * thread, so a helper has none of a profile's memory and none of ptop's descriptors. There is no exec: a mode of the
 * binary that opens files on request would lend its file capabilities to whoever runs it.
 *
 * There is one spawner for the whole process, and any thread may call these functions.
 */
#pragma once

#include "symbols/helpers/channel.h"

/* Call this before any thread starts. A spawner that is missing or has been killed is started when it is next needed.
 */
void spawner_start(void);

/* Ends all helpers. It does not wait for one that a file server holds up. */
void spawner_stop(void);

/*
 * Starts a helper that runs `function` on its end of a new socket, and then exits. Returns ptop's end and sets the pid,
 * or returns -1 with errno set, which is EUSERS if the process could not start.
 */
int spawner_spawn(helper_function *function, int socket_type, int32_t *pid);

void spawner_kill(int32_t pid);
