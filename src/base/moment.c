#include "src/base/moment.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "src/base/clock.h"
#include "src/base/quantity.h"
#include "src/base/text.h"

enum {
	DAY_SECONDS = 86400,
	FIRST_YEAR = 1970,
	LAST_YEAR = 2099
};

/* What the text says. `fields` has a date only with `has_date`. */
struct reading {
	struct tm fields;
	uint64_t fraction_ns;
	bool has_date, has_offset;
};

int64_t moment_utc_offset(uint64_t time_ns)
{
	struct tm local = { 0 };

	localtime_r(&(time_t){ (time_t)(time_ns / SECOND) }, &local);
	return local.tm_gmtoff;
}

static struct tm local_day(uint64_t time_ns, int32_t days_later)
{
	const time_t seconds =
		(time_t)(time_ns / SECOND) + moment_utc_offset(time_ns) + (time_t)days_later * DAY_SECONDS;
	struct tm day = { 0 };

	gmtime_r(&seconds, &day);
	return day;
}

static void set_date(struct tm *fields, struct tm day)
{
	fields->tm_year = day.tm_year;
	fields->tm_mon = day.tm_mon;
	fields->tm_mday = day.tm_mday;
}

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t");
}

/* Returns the rest of the text. */
static const char *read_date(const char *text, uint64_t now, struct reading *reading)
{
	static const char *const days[] = { "TODAY", "YESTERDAY" };
	struct tm day = { 0 };
	const char *rest = strptime(text, "%Y-%m-%d", &day);

	for (int32_t age = 0; age < (int32_t)ARRAY_SIZE(days); age++) {
		if (text_starts_with(text, days[age])) {
			day = local_day(now, -age);
			rest = text + strlen(days[age]);
		}
	}
	set_date(&reading->fields, day);
	reading->has_date = rest;
	return rest ? skip_spaces(rest + (*rest == 'T')) : text;
}

/* `text` is in upper case. */
static bool read_text(const char *text, uint64_t now, struct reading *reading)
{
	const char *rest = read_date(text, now, reading);

	if (reading->has_date && !*rest)
		return true;
	rest = strptime(rest, "%H:%M", &reading->fields);
	if (rest && *rest == ':')
		rest = strptime(rest, ":%S", &reading->fields);
	if (rest && *rest == '.' && isdigit((unsigned char)rest[1]))
		for (uint64_t unit_ns = SECOND / 10; isdigit((unsigned char)*++rest); unit_ns /= 10)
			reading->fraction_ns += (uint64_t)(*rest - '0') * unit_ns;
	reading->has_offset = rest && *rest && reading->has_date;
	if (reading->has_offset)
		rest = strptime(rest, "%z", &reading->fields);
	return rest && !*rest;
}

/* Finds when local time was as the fields say, earliest first: once, but never or twice where clocks change. */
static size_t find_local_times(struct tm fields, uint64_t times_ns[2])
{
	const time_t as_utc = timegm(&fields);
	size_t count = 0;

	for (time_t day = -1; day <= 1; day += 2) {
		const int64_t offset = moment_utc_offset((uint64_t)MAX(as_utc + day * DAY_SECONDS, 0) * SECOND);
		const uint64_t time_ns = (uint64_t)MAX(as_utc - offset, 0) * SECOND;

		if (moment_utc_offset(time_ns) == offset && !(count && *times_ns == time_ns))
			times_ns[count++] = time_ns;
	}
	return count;
}

static uint64_t choose_day(struct tm fields, uint64_t now, uint64_t after_ns)
{
	uint64_t times_ns[2], chosen_ns = 0;

	for (int32_t days = -2; days <= 2; days++) {
		set_date(&fields, local_day(after_ns ? after_ns : now, days));
		for (size_t i = 0, count = find_local_times(fields, times_ns); i < count; i++)
			if (after_ns ? !chosen_ns && times_ns[i] > after_ns : times_ns[i] <= now)
				chosen_ns = times_ns[i];
	}
	return chosen_ns;
}

static bool find_dated(const char *text, const struct reading *reading, uint64_t *time_ns, struct error *error)
{
	struct tm normal = reading->fields;
	const time_t as_utc = timegm(&normal);
	uint64_t times_ns[2] = { 0 };

	if (normal.tm_year + 1900 < FIRST_YEAR || normal.tm_year + 1900 > LAST_YEAR)
		return FAIL(error, ERROR_USAGE, "'%.100s' is not in the years %d to %d", text, FIRST_YEAR, LAST_YEAR);
	if (normal.tm_mon != reading->fields.tm_mon && reading->fields.tm_sec < 60)
		return FAIL(error, ERROR_USAGE, "'%.100s' is a day that does not exist", text);
	if (reading->has_offset) {
		*time_ns = (uint64_t)MAX(as_utc - reading->fields.tm_gmtoff, 0) * SECOND;
		return true;
	}

	const size_t count = find_local_times(reading->fields, times_ns);
	*time_ns = *times_ns;
	if (count < 2)
		return count || FAIL(error, ERROR_USAGE, "'%.100s' never was: the clocks went forward over it", text);

	char offsets[2][8];
	for (size_t i = 0; i < count; i++)
		strftime(offsets[i], sizeof(offsets[i]), "%z",
		         localtime_r(&(time_t){ (time_t)(times_ns[i] / SECOND) }, &normal));
	return FAIL(error, ERROR_USAGE, "'%.100s' was twice, as the clocks went back. Add %s for the first, or %s",
	            text, offsets[0], offsets[1]);
}

bool moment_parse(const char *text, uint64_t now, uint64_t after_ns, uint64_t *time_ns, struct error *error)
{
	AUTO_FREE char *copy = estrdup(text);
	char *const upper = text_trim(copy);
	struct reading reading = { 0 };
	uint64_t age_ns = 0;

	tzset();
	for (char *letter = upper; *letter; letter++)
		*letter = (char)toupper((unsigned char)*letter);
	if (strcmp(upper, "NOW") == 0 || (*upper == '-' && quantity_parse_time(upper + 1, &age_ns))) {
		*time_ns = minus_or_zero(now, age_ns);
		return true;
	}
	if (!read_text(upper, now, &reading))
		return FAIL(error, ERROR_USAGE,
		            "'%.100s' is not a time. Write 03:00, 03:00:20, 2026-12-28 03:00, yesterday 03:00, or -10m "
		            "for ten minutes ago",
		            text);
	if (!reading.has_date)
		*time_ns = choose_day(reading.fields, now, after_ns);
	else if (!find_dated(text, &reading, time_ns, error))
		return false;
	*time_ns += reading.fraction_ns;
	return true;
}
