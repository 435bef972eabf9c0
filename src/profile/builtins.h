/* The one table of built-in metrics. */
#pragma once

#include "src/base/util.h"

struct builtin_metric {
	const char *name, *title;
	const char *formula; /* of two generic events, the numerator first */
	uint32_t keys;       /* the row keys by which it means something */
	bool on_request;     /* it does not appear by itself */
	double poor, bad; /* values from which it is coloured; `bad` is the lower if less is worse; both 0 for never */
	const char *help;
};

/* The more telling come first. A NULL name ends them. */
extern const struct builtin_metric builtin_metrics[];
