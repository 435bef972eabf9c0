#include "src/report/layout/units.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/text.h"
#include "src/profile/warnings/completeness.h"

struct short_text format_amount(double amount)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E" };
	struct short_text words;
	size_t step = 0;

	for (; amount >= 999.5 && step + 1 < ARRAY_SIZE(prefixes); step++)
		amount /= 1000;

	const int decimals = step ? (amount < 9.995) + (amount < 99.95) : amount > 0 && amount < 9.95;
	snprintf(words.text, sizeof(words.text), "%.*f%s", decimals, amount, prefixes[step]);
	return words;
}

struct short_text format_seconds(double seconds)
{
	const double unit = seconds < 1 ? 100 : 10;
	struct short_text words;

	snprintf(words.text, sizeof(words.text), "%.10g s", round(seconds * unit) / unit);
	return words;
}

struct short_text format_elapsed(uint64_t ns)
{
	const uint64_t seconds = ns / SECOND, minutes = seconds / 60;
	struct short_text words;

	if (minutes < 60)
		snprintf(words.text, sizeof(words.text), "%" PRIu64 ":%02" PRIu64, minutes, seconds % 60);
	else
		snprintf(words.text, sizeof(words.text), "%" PRIu64 ":%02" PRIu64 ":%02" PRIu64, minutes / 60,
		         minutes % 60, seconds % 60);
	return words;
}

struct short_text format_rate(const struct event *event)
{
	struct short_text words;

	if (event->counts_only)
		snprintf(words.text, sizeof(words.text), "only counts");
	else if (event_is_wait(event))
		snprintf(words.text, sizeof(words.text), "every wait");
	else if (event->is_amount)
		snprintf(words.text, sizeof(words.text), "amount");
	else if (event->rate.period == UINT64_MAX)
		snprintf(words.text, sizeof(words.text), "rate unknown");
	else if (event->rate.period)
		snprintf(words.text, sizeof(words.text), "period %" PRIu64, event->rate.period);
	else
		snprintf(words.text, sizeof(words.text), "%" PRIu64 " Hz", event->rate.frequency);
	return words;
}

struct short_text format_flow(const struct event_summary *summary, uint64_t count)
{
	const char *const unit = summary->event.unit;
	const double rate = summary_rate(summary, count);
	struct short_text words;

	if (summary->event.is_amount)
		snprintf(words.text, sizeof(words.text), "%.20s%s%s", format_amount(rate).text, *unit ? " " : "", unit);
	else if (event_is_clock(&summary->event))
		snprintf(words.text, sizeof(words.text), "%.2f CPUs", rate / (double)SECOND);
	else if (event_is_wait(&summary->event))
		snprintf(words.text, sizeof(words.text), "%.2f threads", rate / (double)SECOND);
	else if (strcmp(unit, "Joules") == 0)
		snprintf(words.text, sizeof(words.text), "%.20s W", format_ratio(rate).text);
	else if (*unit)
		snprintf(words.text, sizeof(words.text), "%.20s %s/s", format_ratio(rate).text, unit);
	else
		snprintf(words.text, sizeof(words.text), "%.20s/s", format_amount(rate).text);
	return words;
}

struct short_text format_ratio(double value)
{
	const double size = fabs(value);
	struct short_text words;

	if (size >= 1e18 || (size > 0 && size < 0.00995)) {
		snprintf(words.text, sizeof(words.text), "%.1e", value);

		char *const exponent = strchr(words.text, 'e');
		snprintf(exponent + 1, 8, "%d", (int)strtol(exponent + 1, NULL, 10) % 1000);
	} else if (size >= 999.5) {
		snprintf(words.text, sizeof(words.text), "%s%.20s", value < 0 ? "-" : "", format_amount(size).text);
	} else {
		snprintf(words.text, sizeof(words.text), "%.*f",
		         size != 0 ? (size < 99.95) + (size < 9.995) + (size < 0.0995) : 0, size != 0 ? value : 0);
	}
	return words;
}

struct short_text format_estimate(const struct metric_summary *metric, const struct estimate *estimate)
{
	if (isnan(estimate->value))
		return (struct short_text){ "-" };

	struct short_text words = format_ratio(estimate->value);
	text_append(words.text, sizeof(words.text), "%s", metric->doubt ? "?" : "");
	return words;
}

char *format_stacks(const struct snapshot *snapshot)
{
	const double *const percents = snapshot->stack_percents;
	char text[256] = "";
	double all = 0;

	for (size_t end = 0; end < STACK_END_COUNT; end++) {
		all += percents[end];
		if (end == STACK_COMPLETE || percents[end] >= 0.05)
			text_append(text, sizeof(text), "%s%.1f%% %s", end ? ", " : "", percents[end],
			            stack_end_infos[end].words);
	}
	return estrdup(all > 0 ? text : "none in this window");
}

struct short_text format_cost(const struct snapshot *snapshot, double cost)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	const struct event *const event = &snapshot->events.items[snapshot->sorting].event;
	struct short_text words;
	size_t step = 0;

	if (!event_is_clock(event) && !event_is_wait(event))
		return format_amount(cost);
	for (; cost >= 999.5 && step + 1 < ARRAY_SIZE(units); step++)
		cost /= 1000;
	snprintf(words.text, sizeof(words.text), "%.*f%s", step ? (cost < 9.995) + (cost < 99.95) : 0, cost,
	         cost >= 0.5 ? units[step] : "");
	return words;
}

struct short_text format_cost_change(const struct snapshot *snapshot, const struct delta *delta)
{
	struct short_text words;

	snprintf(words.text, sizeof(words.text), "%s%s%.20s", delta->is_noise ? "~" : "", delta->change < 0 ? "-" : "+",
	         format_cost(snapshot, fabs(delta->change)).text);
	return words;
}

struct short_text format_relative_change(const struct delta *delta)
{
	const char *const mark = delta->is_noise ? "~" : "";
	struct short_text words;

	if (delta->before <= 0)
		snprintf(words.text, sizeof(words.text), "%s", delta->change > 0 ? "new" : "-");
	else if (delta->change >= 9.995 * delta->before)
		snprintf(words.text, sizeof(words.text), "%sx%.20s", mark,
		         format_amount(1 + delta->change / delta->before).text);
	else
		snprintf(words.text, sizeof(words.text), "%s%+.0f%%", mark, 100 * delta->change / delta->before);
	return words;
}

struct short_text format_cost_before_and_after(const struct snapshot *snapshot, const struct delta *delta)
{
	const char *const per = snapshot->baseline.is_of_runs ? "" : "/s";
	struct short_text words = { "" };

	text_append(words.text, sizeof(words.text), "%s%s to %s%s, %s", format_cost(snapshot, delta->before).text, per,
	            format_cost(snapshot, MAX(delta->before + delta->change, 0)).text, per,
	            format_relative_change(delta).text);
	return words;
}

char *format_total_cost(const struct snapshot *snapshot)
{
	return easprintf("%s of %s%s", format_cost_before_and_after(snapshot, &snapshot->baseline.cost).text,
	                 snapshot->events.items[snapshot->sorting].event.name,
	                 snapshot->baseline.is_of_runs && snapshot_has_time(snapshot) ? " for the whole run" : "");
}

char *format_emptiness(const struct snapshot *snapshot)
{
	const struct event_summary *const sorting = &snapshot->events.items[snapshot->sorting];
	const enum sample_attr_kind detail = query_sample_attr(&snapshot->query);

	if (sorting->event.counts_only)
		return estrdup("No event is sampled, so there are no rows.");
	if (detail && sorting->event.sample_attr != detail)
		return easprintf("No event has %s.", detail == SAMPLE_ATTR_DATA ? "data addresses" : "branches");
	if (sorting->total.count && (*snapshot->query.filter || query_has_sample_filter(&snapshot->query)))
		return estrdup("Nothing passes the filters.");
	if (sorting->total.count)
		return estrdup("No samples here in this window.");
	if (snapshot->losses.lost || snapshot->losses.dropped)
		return easprintf("No samples of %s in this window, in which samples were lost.", sorting->event.name);
	return easprintf(sorting->open_ns || snapshot->from_ns == snapshot->to_ns
	                         ? "No samples of %s in this window."
	                         : "%s was not measured in this window.",
	                 sorting->event.name);
}

char *format_baseline(const struct snapshot *snapshot)
{
	const struct baseline_summary *const baseline = &snapshot->baseline;

	if (baseline->name && !snapshot_has_time(snapshot))
		return estrdup(baseline->name);
	if (baseline->name)
		return easprintf("%s (%s)", baseline->name,
		                 format_seconds(seconds_of(baseline->to_ns - baseline->from_ns)).text);
	return easprintf("%s to %s", format_elapsed(baseline->from_ns).text, format_elapsed(baseline->to_ns).text);
}

struct short_text format_levels(const struct mem_branch_stats *sums, size_t most)
{
	const uint64_t placed = mem_branch_stats_with_level(sums);
	struct mem_branch_stats left = placed ? *sums : (struct mem_branch_stats){ 0 };
	struct short_text words = { "" };

	while (most-- && mem_branch_stats_with_level(&left)) {
		enum memory_level top = MEMORY_L1;

		for (enum memory_level level = top; level < MEMORY_LEVEL_COUNT; level++)
			top = left.levels[level] > left.levels[top] ? level : top;
		text_append(words.text, sizeof(words.text), "%s%s:%.0f%%", *words.text ? "," : "",
		            memory_level_name(top), percent_of(left.levels[top], placed));
		left.levels[top] = 0;
	}
	return words;
}
