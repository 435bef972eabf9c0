#include "src/report/layout/units.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/text.h"

struct short_text units_amount(double amount)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E" };
	struct short_text result;
	size_t step = 0;

	for (; amount >= 999.5 && step + 1 < ARRAY_SIZE(prefixes); step++)
		amount /= 1000;

	const int decimals = step ? (amount < 9.995) + (amount < 99.95) : amount > 0 && amount < 9.95;
	snprintf(result.text, sizeof(result.text), "%.*f%s", decimals, amount, prefixes[step]);
	return result;
}

struct short_text units_seconds(double seconds)
{
	const double unit = seconds < 1 ? 100 : 10;
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%.10g s", round(seconds * unit) / unit);
	return result;
}

struct short_text units_elapsed(uint64_t ns)
{
	const uint64_t seconds = ns / SECOND, minutes = seconds / 60;
	struct short_text result;

	if (minutes < 60)
		snprintf(result.text, sizeof(result.text), "%" PRIu64 ":%02" PRIu64, minutes, seconds % 60);
	else
		snprintf(result.text, sizeof(result.text), "%" PRIu64 ":%02" PRIu64 ":%02" PRIu64, minutes / 60,
		         minutes % 60, seconds % 60);
	return result;
}

struct short_text units_sample_rate(const struct event *event)
{
	struct short_text result;

	if (event->counts_only)
		snprintf(result.text, sizeof(result.text), "only counts");
	else if (event->is_traced)
		snprintf(result.text, sizeof(result.text), "exact");
	else if (event_is_wait(event))
		snprintf(result.text, sizeof(result.text), "every wait");
	else if (event_is_syscalls(event))
		snprintf(result.text, sizeof(result.text), "every call");
	else if (event_computed(event))
		snprintf(result.text, sizeof(result.text), "by the clock");
	else if (event->is_amount)
		snprintf(result.text, sizeof(result.text), "amount");
	else if (event->rate.period == UINT64_MAX)
		snprintf(result.text, sizeof(result.text), "rate unknown");
	else if (event->rate.period)
		snprintf(result.text, sizeof(result.text), "period %" PRIu64, event->rate.period);
	else
		snprintf(result.text, sizeof(result.text), "%" PRIu64 " Hz", event->rate.frequency);
	return result;
}

struct short_text units_event_rate(const struct event_summary *summary, uint64_t count)
{
	const char *const unit = summary->event.unit;
	const double rate = summary_rate(summary, count);
	struct short_text result;

	if (summary->event.is_amount)
		snprintf(result.text, sizeof(result.text), "%.20s%s%s", units_amount(rate).text, *unit ? " " : "",
		         unit);
	else if (event_is_clock(&summary->event))
		snprintf(result.text, sizeof(result.text), "%.2f CPUs", rate / (double)SECOND);
	else if (event_is_wait(&summary->event))
		snprintf(result.text, sizeof(result.text), "%.2f threads", rate / (double)SECOND);
	else if (event_counts_time(&summary->event))
		snprintf(result.text, sizeof(result.text), "%.0f%% of the time", 100 * rate / (double)SECOND);
	else if (strcmp(unit, "Joules") == 0)
		snprintf(result.text, sizeof(result.text), "%.20s W", units_ratio(rate).text);
	else if (*unit)
		snprintf(result.text, sizeof(result.text), "%.20s %s/s", units_ratio(rate).text, unit);
	else
		snprintf(result.text, sizeof(result.text), "%.20s/s", units_amount(rate).text);
	return result;
}

struct short_text units_ratio(double value)
{
	const double magnitude = fabs(value);
	struct short_text result;

	if (magnitude >= 1e18 || (magnitude > 0 && magnitude < 0.00995)) {
		snprintf(result.text, sizeof(result.text), "%.1e", value);

		char *const exponent = strchr(result.text, 'e');
		snprintf(exponent + 1, 8, "%d", (int)strtol(exponent + 1, NULL, 10) % 1000);
	} else if (magnitude >= 999.5) {
		snprintf(result.text, sizeof(result.text), "%s%.20s", value < 0 ? "-" : "",
		         units_amount(magnitude).text);
	} else {
		snprintf(result.text, sizeof(result.text), "%.*f",
		         magnitude != 0 ? (magnitude < 99.95) + (magnitude < 9.995) + (magnitude < 0.0995) : 0,
		         magnitude != 0 ? value : 0);
	}
	return result;
}

struct short_text units_estimate(const struct metric_summary *metric, const struct estimate *estimate)
{
	if (isnan(estimate->value))
		return (struct short_text){ "-" };

	struct short_text result = units_ratio(estimate->value);
	if (metric->is_category && estimate->value <= 100) /* a percentage, which may be next to nothing */
		snprintf(result.text, sizeof(result.text), "%.1f", estimate->value);
	text_append(result.text, sizeof(result.text), "%s", metric->unreliable_reason ? "?" : "");
	return result;
}

struct short_text units_duration(double ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct short_text result;
	size_t step = 0;

	for (; ns >= 999.5 && step + 1 < ARRAY_SIZE(units); step++)
		ns /= 1000;
	snprintf(result.text, sizeof(result.text), "%.*f%s", step ? (ns < 9.995) + (ns < 99.95) : 0, ns,
	         ns >= 0.5 ? units[step] : "");
	return result;
}

struct short_text units_cost(const struct snapshot *snapshot, double cost)
{
	return event_counts_time(snapshot_sort_event(snapshot)) ? units_duration(cost) : units_amount(cost);
}

struct short_text units_cost_delta(const struct snapshot *snapshot, const struct delta *delta)
{
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%s%s%.20s", delta->is_noise ? "~" : "",
	         delta->change < 0 ? "-" : "+", units_cost(snapshot, fabs(delta->change)).text);
	return result;
}

struct short_text units_relative_delta(const struct delta *delta)
{
	const char *const mark = delta->is_noise ? "~" : "";
	struct short_text result;

	if (delta->before <= 0)
		snprintf(result.text, sizeof(result.text), "%s", delta->change > 0 ? "new" : "-");
	else if (delta->change >= 9.995 * delta->before)
		snprintf(result.text, sizeof(result.text), "%sx%.20s", mark,
		         units_amount(1 + delta->change / delta->before).text);
	else
		snprintf(result.text, sizeof(result.text), "%s%+.0f%%", mark, 100 * delta->change / delta->before);
	return result;
}

struct short_text units_cost_before_and_after(const struct snapshot *snapshot, const struct delta *delta)
{
	const char *const per = snapshot->baseline.compares_totals ? "" : "/s";
	struct short_text result = { "" };

	text_append(result.text, sizeof(result.text), "%s%s to %s%s, %s", units_cost(snapshot, delta->before).text, per,
	            units_cost(snapshot, MAX(delta->before + delta->change, 0)).text, per,
	            units_relative_delta(delta).text);
	return result;
}

struct short_text units_memory_levels(const struct mem_branch_stats *sums, size_t max_levels)
{
	const uint64_t with_level = mem_branch_stats_with_level(sums);
	struct mem_branch_stats left = with_level ? *sums : (struct mem_branch_stats){ 0 };
	struct short_text result = { "" };

	while (max_levels-- && mem_branch_stats_with_level(&left)) {
		enum memory_level top = MEMORY_L1;

		for (enum memory_level level = top; level < MEMORY_LEVEL_COUNT; level++)
			top = left.levels[level] > left.levels[top] ? level : top;
		text_append(result.text, sizeof(result.text), "%s%s:%.0f%%", *result.text ? "," : "",
		            memory_level_name(top), percent_of(left.levels[top], with_level));
		left.levels[top] = 0;
	}
	return result;
}
