#include "src/base/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "src/base/clock.h"

#define SPACE " \t\r\n"
#define DIGITS "0123456789"

/* A table of units ends with a NULL name. */
struct unit {
	const char *names; /* separated by spaces */
	uint64_t factor;
};

static const struct unit time_units[] = {
	{ "ns nsec", 1 },
	{ "us usec \xc2\xb5s \xce\xbcs", 1000 },
	{ "ms msec", MILLISECOND },
	{ "s sec secs second seconds", SECOND },
	{ "m min mins minute minutes", 60 * SECOND },
	{ "h hr hour hours", 3600 * SECOND },
	{ "d day days", 86400 * SECOND },
	{ NULL, 0 },
};

static const struct unit count_units[] = { { "k", 1000 }, { "M", 1000000 }, { "G", 1000000000 }, { NULL, 0 } };

static const struct unit rate_units[] = {
	{ "Hz /s", 1 }, { "k kHz k/s", 1000 }, { "M MHz", 1000000 }, { "G GHz", 1000000000 }, { NULL, 0 },
};

static const struct unit size_units[] = {
	{ "B", 1 },
	{ "K KB Ki KiB", UINT64_C(1) << 10 },
	{ "M MB Mi MiB", UINT64_C(1) << 20 },
	{ "G GB Gi GiB", UINT64_C(1) << 30 },
	{ "T TB Ti TiB", UINT64_C(1) << 40 },
	{ NULL, 0 },
};

/* One number with its unit. */
struct amount {
	uint64_t value;
	uint64_t factor; /* of the unit; 0 if none was given */
	bool is_rounded;
	char initial; /* the unit's first letter as it was typed */
};

/* Returns 0 if no unit has this name. */
static uint64_t find_factor(const struct unit *units, const char *typed, size_t length)
{
	for (; units->names; units++)
		for (const char *name = units->names; *name; name += strcspn(name, " "), name += *name == ' ')
			if (strcspn(name, " ") == length && strncasecmp(name, typed, length) == 0)
				return units->factor;
	return 0;
}

/* Returns the text after the amount, or NULL if there is no valid one. A number alone is multiplied by `usual`. */
static const char *read_amount(const char *text, const struct unit *units, uint64_t usual, struct amount *amount)
{
	char *end;

	text += strspn(text, SPACE);
	text += *text == '+';
	if (!isdigit((unsigned char)text[*text == '.']) || strncasecmp(text, "0x", 2) == 0)
		return NULL;

	const double number = strtod(text, &end);
	const char *const unit = end + strspn(end, SPACE);
	const size_t length = strcspn(unit, SPACE DIGITS);

	*amount = (struct amount){ .factor = find_factor(units, unit, length), .initial = *unit };
	if (length && !amount->factor)
		return NULL;

	const uint64_t factor = length ? amount->factor : usual;
	if (end == text + strspn(text, DIGITS)) { /* a double does not hold every integer of 64 bits */
		errno = 0;
		if (__builtin_mul_overflow(strtoull(text, NULL, 10), factor, &amount->value) || errno)
			return NULL;
	} else {
		const double scaled = number * (double)factor;

		if (round(scaled) >= 0x1p64)
			return NULL;
		amount->value = (uint64_t)round(scaled);
		amount->is_rounded = fabs(scaled - round(scaled)) > scaled * 1e-14;
	}
	return unit + length + strspn(unit + length, SPACE);
}

bool quantity_parse_time(const char *text, uint64_t *ns)
{
	struct amount amount;

	*ns = 0;
	for (uint64_t previous = UINT64_MAX;; previous = amount.factor) {
		const bool is_first = previous == UINT64_MAX;

		text = read_amount(text, time_units, SECOND, &amount);
		if (!text || amount.factor >= previous || (!amount.factor && !is_first) ||
		    __builtin_add_overflow(*ns, amount.value, ns))
			return false;
		if (!*text)
			return true;
	}
}

static bool read_only_amount(const char *text, const struct unit *units, struct amount *amount)
{
	const char *const rest = read_amount(text, units, 1, amount);

	return rest && !*rest;
}

static bool parse_whole(const char *text, const struct unit *units, uint64_t *value)
{
	struct amount amount;

	if (!read_only_amount(text, units, &amount))
		return false;
	*value = amount.value;
	return !amount.is_rounded && amount.initial != 'm';
}

bool quantity_parse_count(const char *text, uint64_t *count)
{
	return parse_whole(text, count_units, count);
}

bool quantity_parse_rate(const char *text, uint64_t *hertz)
{
	return parse_whole(text, rate_units, hertz);
}

bool quantity_parse_size(const char *text, uint64_t *bytes)
{
	struct amount amount;

	if (!read_only_amount(text, size_units, &amount))
		return false;
	*bytes = amount.value;
	return !amount.is_rounded || amount.factor > 1;
}

const char *quantity_explain_count(const char *text)
{
	struct amount amount;
	uint64_t ns;

	if (read_only_amount(text, rate_units, &amount))
		return amount.initial == 'm'
		               ? ". A lower-case m could mean minutes or thousandths: write M for millions"
		       : amount.is_rounded ? ". It must be a whole number"
		                           : "";
	if (quantity_parse_time(text, &ns))
		return ". That is a time";
	return strtod(text, NULL) >= 0x1p64 ? ". That is too large" : "";
}
