/* The one table of built-in metrics. */
#pragma once

#include <stdbool.h>

#include "events/cpu_vendor.h"

struct builtin_metric {
	const char *name, *title;
	const char *formula; /* of two generic events, the numerator first */
	bool is_for_code;    /* it means something for rows of code, and not only for those of tasks and CPUs */
	bool on_request;     /* it does not appear by itself */
	double poor, bad; /* values from which it is coloured; `bad` is the lower if less is worse; both 0 for never */
	const char *help;
};

/* The same metric, with the title, colours and help that fit what its events mean on this vendor's CPUs. */
const struct builtin_metric *builtin_for_vendor(const struct builtin_metric *builtin, enum cpu_vendor vendor);

/* The more telling come first. A NULL name ends them. */
extern const struct builtin_metric builtin_metrics[];
