/* The main thread with a screen: passes keys to the UI, its queries to the collector, and the answers back. */
#pragma once

#include "src/app/session.h"

/* Runs a prepared session until the user quits. */
MUST_CHECK bool screen_loop_run(struct session *session, struct error *error);
