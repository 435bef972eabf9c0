/* The table of built-in metrics, such as IPC and cache miss rates. */
#pragma once

#include <stdbool.h>

#include "events/cpu_model.h"

struct builtin_metric {
	const char *name, *title;
	const char *formula; /* a ratio of two generic events, the numerator first */
	bool is_for_code;    /* meaningful for rows of code, and not only for tasks and CPUs */
	bool on_request;     /* shown only if the user asks for it */
	/* The thresholds for colouring a value. `bad` is below `poor` if less is worse. Both are 0 for no colour. */
	double poor, bad;
	const char *help;
};

/*
 * Returns the variant of a metric whose title, thresholds and help fit what its events mean on this vendor's CPUs, or
 * the metric itself.
 */
const struct builtin_metric *builtin_for_vendor(const struct builtin_metric *builtin, enum cpu_vendor vendor);

/* The most useful metrics come first. A NULL name ends the table. */
extern const struct builtin_metric builtin_metrics[];
