#include "src/profile/query/bottleneck.h"

#include <math.h>

/* The first two are in percent of slots, and are those of Intel's method. */
#define NOTABLE_LOSS 20.0
#define MOSTLY_RETIRING 70.0
#define MAX_ERROR_OF_A_TIE 15.0
#define DOMINANT_CORES 0.75

struct estimate topdown_estimate(const struct topdown_result *result, enum topdown_category category)
{
	const int32_t index = result->cores->metrics[category];

	return index < 0           ? (struct estimate){ NAN, NAN, VERDICT_FINE }
	       : result->estimates ? result->estimates[index]
	                           : result->snapshot->metrics.items[index].whole;
}

bool topdown_is_known(const struct topdown_result *result)
{
	for (enum topdown_category category = 0; category < TOPDOWN_FIRST_OF_LEVEL_2; category++)
		if (result->cores->metrics[category] >= 0 && isnan(topdown_estimate(result, category).value))
			return false;
	return true;
}

const char *topdown_unreliable_reason(const struct topdown_result *result)
{
	for (enum topdown_category category = 0; category < TOPDOWN_CATEGORIES; category++) {
		const int32_t index = result->cores->metrics[category];

		if (index >= 0 && result->snapshot->metrics.items[index].unreliable_reason)
			return result->snapshot->metrics.items[index].unreliable_reason;
	}
	return NULL;
}

static bool is_ahead(struct estimate a, struct estimate b)
{
	return a.value - b.value > hypot(a.error, b.error);
}

/* A hybrid CPU's small cores divide fewer categories. So the type of core that had most slots is asked as well. */
static enum topdown_category deepen(const struct topdown_result *result, enum topdown_category category)
{
	const enum topdown_category first = topdown_first_part(category);

	for (struct topdown_result part = *result;
	     category != TOPDOWN_SMT && part.cores < result->snapshot->topdown.items + result->snapshot->topdown.count;
	     part.cores++) {
		const struct estimate a = topdown_estimate(&part, first), b = topdown_estimate(&part, first + 1);

		if (!isnan(a.value) && topdown_estimate(&part, TOPDOWN_SLOTS).value >=
		                               DOMINANT_CORES * topdown_estimate(result, TOPDOWN_SLOTS).value)
			return is_ahead(a, b) ? first : is_ahead(b, a) ? first + 1 : category;
		if (result->cores->core)
			break;
	}
	return category;
}

/* Returns the category of level 1 other than `except` that loses most slots. */
static enum topdown_category largest_loss(const struct topdown_result *result, enum topdown_category except)
{
	enum topdown_category largest = except == TOPDOWN_BACKEND ? TOPDOWN_FRONTEND : TOPDOWN_BACKEND;

	for (enum topdown_category category = TOPDOWN_BAD_SPECULATION; category <= TOPDOWN_SMT; category++)
		if (category != except &&
		    topdown_estimate(result, category).value > topdown_estimate(result, largest).value)
			largest = category;
	return largest;
}

struct bottleneck topdown_bottleneck(const struct topdown_result *result)
{
	const enum topdown_category worst = largest_loss(result, TOPDOWN_SLOTS);
	const struct estimate loss = topdown_estimate(result, worst),
			      retiring = topdown_estimate(result, TOPDOWN_RETIRING),
			      next = topdown_estimate(result, largest_loss(result, worst));
	const bool retires = retiring.value >= MOSTLY_RETIRING || loss.value < NOTABLE_LOSS;

	if (!topdown_is_known(result))
		return (struct bottleneck){ 0 };
	if (retires ? !is_ahead(retiring, loss) : !is_ahead(loss, next))
		return (struct bottleneck){ hypot(loss.error, (retires ? retiring : next).error) <= MAX_ERROR_OF_A_TIE
			                            ? "mixed"
			                            : NULL,
			                    TOPDOWN_SLOTS };

	const enum topdown_category category = deepen(result, retires ? TOPDOWN_RETIRING : worst);
	return (struct bottleneck){ topdown_infos[category].word, category };
}
