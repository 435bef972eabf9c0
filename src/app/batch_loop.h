/* Batch mode: asks for one interval after another, and writes each. */
#pragma once

#include "src/app/session.h"

/* Runs a prepared session to its end. `status` gets ptop's exit status. */
MUST_CHECK bool batch_loop_run(struct session *session, int *status, struct error *error);
