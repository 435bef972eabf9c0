/* Messages for the user on standard error: errors, warnings and the notices of a snapshot. */
#pragma once

#include "src/profile/query/snapshot.h"

/* Prints a message after "ptop: ". Unprintable characters are escaped, and lines after the first are indented. */
void report_message(const char *message);

/* Prints the notices that affect a snapshot's figures and, if there is a baseline, the change in total cost. */
void report_notices(const struct snapshot *snapshot);
