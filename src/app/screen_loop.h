/* The main thread's loop in interactive mode: it passes keys to the UI, queries to the collector, and answers back. */
#pragma once

#include "src/app/session.h"

/* Runs a prepared session until the user quits. */
MUST_CHECK bool screen_loop_run(struct session *session, struct error *error);
