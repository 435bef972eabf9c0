#include "src/file/folder/stretch_notices.h"

#include "src/base/moment.h"
#include "src/base/text.h"
#include "src/file/folder/overview.h"
#include "src/report/layout/time_of_day.h"

enum {
	MAX_TOLD_MARKS = 4,
	LEAST_EXCESS_DIVISOR = 32
};

/* Less than this between two files is only rounding. */
#define LEAST_GAP_NS (50 * MILLISECOND)

static void add_damaged(const struct folder_index *index, struct span window, notice_vector *notices)
{
	const struct listed_file *first = NULL;
	size_t count = 0;

	vector_for_each(file, &index->damaged) {
		const struct span span = (*file)->name.span;

		if (!(*file)->is_recorded || (span.from_ns < window.to_ns && span.to_ns > window.from_ns))
			first = count++ ? first : *file;
	}

	AUTO_FREE char *others = count > 1 ? easprintf(", and %zu more", count - 1) : estrdup("");
	if (first)
		notices_add(notices, NOTICE_DAMAGED, "A file is left out%s: %s: %s.", others, first->path,
		            folder_index_facts_of(index, first)->failure);
}

static void describe_mark(const struct mark *mark, char *text, size_t size)
{
	static const char *const causes[] = { [MARK_RESTART] = "The recorder did not run",
		                              [MARK_REBOOT] = "The machine was rebooted, and not recorded",
		                              [MARK_SUSPEND] = "The machine was suspended",
		                              [MARK_CLOCK] = "The clock was set" };

	text_append(text, size, "%s%s from %s.", *text ? " " : "",
	            mark->to_ns < mark->from_ns ? "The clock was set back" : causes[mark->kind],
	            calendar_range(mark->from_ns, mark->to_ns).text);
}

static uint64_t count_missing(const struct archive *archive)
{
	uint64_t missing_ns = 0;

	vector_for_each(slice, &archive->slices) {
		uint64_t open_ns = 0;

		vector_for_each(event, &archive->events)
			open_ns = MAX(open_ns, archived_slice_open_ns(slice, event->id));
		missing_ns += minus_or_zero(slice->to_ns - slice->from_ns, open_ns);
	}
	return missing_ns;
}

static void add_gaps(const struct folder_index *index, struct span window, struct archive *archive)
{
	const uint64_t missing_ns = count_missing(archive);
	mark_vector marks = overview_marks(index, window);
	char causes[KIB] = "", repeats[KIB] = "";
	size_t cause_count = 0, repeat_count = 0;

	vector_for_each(mark, &marks) {
		const bool is_repeat = mark->to_ns < mark->from_ns;

		if ((is_repeat ? repeat_count++ : cause_count++) < MAX_TOLD_MARKS)
			describe_mark(mark, is_repeat ? repeats : causes, KIB);
	}
	if (cause_count > MAX_TOLD_MARKS)
		text_append(causes, sizeof(causes), " There are %zu more such gaps.", cause_count - MAX_TOLD_MARKS);
	if (missing_ns >= window.to_ns - window.from_ns)
		notices_add(&archive->info.notices, NOTICE_GAP, "Nothing was recorded in this stretch.%s%s",
		            *causes ? " " : "", causes);
	else if (missing_ns >= LEAST_GAP_NS)
		notices_add(&archive->info.notices, NOTICE_GAP,
		            "%s of this stretch is not recorded, and counts in no rate.%s%s",
		            units_lifetime(missing_ns).text, *causes ? " " : "", causes);
	if (*repeats)
		notices_add(&archive->info.notices, NOTICE_CLOCK,
		            "%s That time of day was twice, and both are added up.", repeats);
	vector_deinit(&marks);
}

static void add_daylight_saving(struct span window, notice_vector *notices)
{
	const int64_t before = moment_utc_offset(window.from_ns), after = moment_utc_offset(window.to_ns - 1);
	uint64_t low = window.from_ns / SECOND, high = (window.to_ns - 1) / SECOND;

	while (before != after && low + 1 < high)
		*(moment_utc_offset((low + high) / 2 * SECOND) == before ? &low : &high) = (low + high) / 2;
	if (before != after)
		notices_add(notices, NOTICE_CLOCK,
		            "Local time went %s %s to %s, as for daylight saving. No time is %s.",
		            after > before ? "forward" : "back",
		            units_lifetime((uint64_t)labs(after - before) * SECOND).text,
		            calendar_time(high * SECOND, TIME_FULL).text, after > before ? "missing" : "counted twice");
}

void stretch_add_notices(const struct folder_index *index, struct span asked, struct archive *archive)
{
	const struct span window = { archive->info.began_ns + archive_span(archive).from_ns,
		                     archive->info.began_ns + archive_span(archive).to_ns };
	const uint64_t excess_ns =
		MAX(minus_or_zero(asked.from_ns, window.from_ns), minus_or_zero(window.to_ns, asked.to_ns));

	add_damaged(index, window, &archive->info.notices);
	add_gaps(index, window, archive);
	add_daylight_saving(window, &archive->info.notices);
	if (excess_ns > MAX(archive->info.interval_ns, (asked.to_ns - asked.from_ns) / LEAST_EXCESS_DIVISOR))
		notices_add(
			&archive->info.notices, NOTICE_WIDER,
			"The stretch is widened to %s: older intervals are kept only together with their neighbours.",
			calendar_range(window.from_ns, window.to_ns).text);
}
