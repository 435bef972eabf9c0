/* Finds running processes by their exact name, for -p. ptop itself is never among them. */
#pragma once

#include "src/base/error.h"
#include "src/base/vector.h"

/*
 * Appends the pids of the processes with this name. The kernel keeps only the start of a long name, so the rest is
 * compared with the name of the program or script that the process runs.
 */
void process_names_find(const char *name, id_vector *pids);

/* Says that no process has the name, and suggests one that may have been meant. */
void process_names_refuse(const char *name, struct error *error);
