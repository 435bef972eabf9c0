#include "src/report/layout/time_of_day.h"

#include "src/base/text.h"

static bool find_local_time(const struct snapshot *snapshot, int64_t time_ns, struct tm *local, uint64_t *rest_ns)
{
	int64_t calendar_ns;

	if (!snapshot_has_time_of_day(snapshot) || __builtin_add_overflow(snapshot->began_ns, time_ns, &calendar_ns) ||
	    calendar_ns < 0)
		return false;
	*rest_ns = (uint64_t)calendar_ns % SECOND;
	return localtime_r(&(time_t){ calendar_ns / (int64_t)SECOND }, local);
}

struct short_text time_of_day(const struct snapshot *snapshot, int64_t time_ns, enum time_style style)
{
	struct short_text text = { "" };
	struct tm local;
	uint64_t rest_ns;

	if (!find_local_time(snapshot, time_ns, &local, &rest_ns))
		return text;
	if (style == TIME_CLOCK)
		strftime(text.text, sizeof(text.text), "%H:%M:%S", &local);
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
