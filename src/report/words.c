#include "src/report/words.h"

#include <inttypes.h>
#include <math.h>

struct words words_amount(double amount)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E" };
	struct words words;
	size_t step = 0;

	for (; amount >= 999.5 && step + 1 < ARRAY_SIZE(prefixes); step++)
		amount /= 1000;

	const int decimals = step ? (amount < 9.995) + (amount < 99.95) : amount > 0 && amount < 9.95;
	snprintf(words.text, sizeof(words.text), "%.*f%s", decimals, amount, prefixes[step]);
	return words;
}

struct words words_seconds(double seconds)
{
	const double unit = seconds < 1 ? 100 : 10;
	struct words words;

	snprintf(words.text, sizeof(words.text), "%.10g s", round(seconds * unit) / unit);
	return words;
}

struct words words_elapsed(uint64_t ns)
{
	const uint64_t seconds = ns / SECOND, minutes = seconds / 60;
	struct words words;

	if (minutes < 60)
		snprintf(words.text, sizeof(words.text), "%" PRIu64 ":%02" PRIu64, minutes, seconds % 60);
	else
		snprintf(words.text, sizeof(words.text), "%" PRIu64 ":%02" PRIu64 ":%02" PRIu64, minutes / 60,
		         minutes % 60, seconds % 60);
	return words;
}

struct words words_rate(const struct event *event)
{
	struct words words;

	if (event->rate.period)
		snprintf(words.text, sizeof(words.text), "period %" PRIu64, event->rate.period);
	else
		snprintf(words.text, sizeof(words.text), "%" PRIu64 " Hz", event->rate.frequency);
	return words;
}

struct words words_flow(const struct event *event, uint64_t count, double seconds)
{
	const double rate = seconds > 0 ? (double)count / seconds : 0;
	struct words words;

	if (event_is_clock(event))
		snprintf(words.text, sizeof(words.text), "%.2f CPUs", rate / (double)SECOND);
	else
		snprintf(words.text, sizeof(words.text), "%.20s/s", words_amount(rate).text);
	return words;
}
