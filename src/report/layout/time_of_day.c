#include "src/report/layout/time_of_day.h"

#include "src/base/text.h"

struct short_text time_of_day(const struct snapshot *snapshot, int64_t time_ns, enum time_style style)
{
	int64_t calendar_ns;

	return snapshot_has_time_of_day(snapshot) &&
	                       !__builtin_add_overflow(snapshot->began_ns, time_ns, &calendar_ns) && calendar_ns >= 0
	               ? calendar_time((uint64_t)calendar_ns, style)
	               : (struct short_text){ "" };
}

struct short_text calendar_time(uint64_t calendar_ns, enum time_style style)
{
	const uint64_t rest_ns = calendar_ns % SECOND;
	struct short_text text = { "" };
	struct tm local;

	if (!localtime_r(&(time_t){ (time_t)(calendar_ns / SECOND) }, &local))
		return text;
	if (style == TIME_CLOCK)
		strftime(text.text, sizeof(text.text), "%H:%M:%S", &local);
	else if (style == TIME_MINUTE)
		strftime(text.text, sizeof(text.text), "%H:%M", &local);
	else if (style == TIME_DATE)
		strftime(text.text, sizeof(text.text), "%Y-%m-%d", &local);
	else if (style == TIME_SHORT_DATE)
		strftime(text.text, sizeof(text.text), "%b%d", &local);
	else if (style == TIME_FULL)
		strftime(text.text, sizeof(text.text), "%Y-%m-%d %H:%M:%S %z", &local);
	else if (strftime(text.text, sizeof(text.text), "%Y-%m-%dT%H:%M:%S", &local))
		text_append(text.text, sizeof(text.text), ".%03d%c%02ld:%02ld", (int)(rest_ns / MILLISECOND),
		            local.tm_gmtoff < 0 ? '-' : '+', labs(local.tm_gmtoff) / 3600,
		            labs(local.tm_gmtoff) / 60 % 60);
	return text;
}

static struct range_text range_in(uint64_t from_ns, uint64_t to_ns, enum time_style date, enum time_style across_days)
{
	const struct short_text from_date = calendar_time(from_ns, date), to_date = calendar_time(to_ns, date);
	const bool is_one_day =
		strcmp(calendar_time(from_ns, TIME_DATE).text, calendar_time(to_ns, TIME_DATE).text) == 0;
	const enum time_style clock = is_one_day || to_ns - from_ns < 3600 * SECOND ? TIME_CLOCK : across_days;
	struct range_text text = { "" };

	text_append(text.text, sizeof(text.text), "%s %s to %s%s%s", from_date.text, calendar_time(from_ns, clock).text,
	            is_one_day ? "" : to_date.text, is_one_day ? "" : " ", calendar_time(to_ns, clock).text);
	return text;
}

struct range_text calendar_range(uint64_t from_ns, uint64_t to_ns)
{
	return range_in(from_ns, to_ns, TIME_DATE, TIME_CLOCK);
}

struct range_text calendar_short_range(uint64_t from_ns, uint64_t to_ns)
{
	return range_in(from_ns, to_ns, TIME_SHORT_DATE, TIME_MINUTE);
}

struct short_text units_lifetime(uint64_t ns)
{
	const uint64_t seconds = ns / SECOND, minutes = seconds / 60, hours = minutes / 60;
	struct short_text text = { "" };

	if (!minutes)
		return units_duration((double)ns);
	if (!hours)
		text_append(text.text, sizeof(text.text), "%dm%02ds", (int)minutes, (int)(seconds % 60));
	else if (hours < 24)
		text_append(text.text, sizeof(text.text), "%dh%02dm", (int)hours, (int)(minutes % 60));
	else
		text_append(text.text, sizeof(text.text), "%dd%02dh", (int)(hours / 24), (int)(hours % 24));
	return text;
}
