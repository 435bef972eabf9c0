/* Chooses the style of a figure or of a kind of code, so that a colour means the same in every view. */
#pragma once

#include "src/profile/query/snapshot.h"
#include "ui/term/draw.h"

#define HOT_PERCENT 20.0
#define WARM_PERCENT 5.0

static inline enum style style_of_share(double percent)
{
	return percent >= HOT_PERCENT ? STYLE_HOT : percent >= WARM_PERCENT ? STYLE_WARM : STYLE_PLAIN;
}

static inline enum style style_of_code(enum code_kind code)
{
	static const enum style styles[] = { [CODE_MIXED] = STYLE_GENERATED,       [CODE_USER] = STYLE_USER,
		                             [CODE_KERNEL] = STYLE_KERNEL,         [CODE_GENERATED] = STYLE_GENERATED,
		                             [CODE_INTERPRETED] = STYLE_GENERATED, [CODE_OTHER] = STYLE_FAINT };

	return styles[code];
}

static inline enum style style_of_delta(const struct delta *delta)
{
	return delta->is_noise ? STYLE_FAINT : delta->change < 0 ? STYLE_GOOD : STYLE_BAD;
}

/* Returns `fine` for a reliable value that is neither poor nor bad. */
static inline enum style style_of_estimate(const struct metric_summary *metric, const struct estimate *value,
                                           enum style fine)
{
	if (metric->unreliable_reason)
		return STYLE_FAINT;
	return value->verdict == VERDICT_BAD ? STYLE_BAD : value->verdict == VERDICT_POOR ? STYLE_WARNING : fine;
}
