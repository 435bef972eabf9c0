/* The main thread's loop in batch mode: it asks the collector for one interval after another, and writes each one. */
#pragma once

#include "src/app/session.h"

/* Runs a prepared session to its end, and sets `status` to ptop's exit status. */
MUST_CHECK bool batch_loop_run(struct session *session, int *status, struct error *error);
