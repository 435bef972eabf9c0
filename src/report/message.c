#include "src/report/message.h"

#include "src/base/text.h"
#include "src/report/layout/describe.h"

void report_notices(const struct snapshot *snapshot)
{
	vector_for_each(notice, &snapshot->notices)
		if (notice->kind != NOTICE_TARGET_EXITED && notice->kind != NOTICE_NO_PMU &&
		    notice->kind != NOTICE_IDLE)
			report_message(notice->text);
	if (snapshot->baseline.is_compared) {
		AUTO_FREE char *cost = describe_total_cost(snapshot), *line = easprintf("Cost: %s.", cost);

		report_message(line);
	}
}

void report_message(const char *message)
{
	AUTO_FREE char *copy = estrdup(message);
	const char *prefix = "ptop: ";

	for (char *rest = copy; rest; prefix = "      ") {
		AUTO_FREE char *line = text_escape(strsep(&rest, "\n"), ESCAPE_UNPRINTABLE);

		fprintf(stderr, "%s%s\n", prefix, line);
	}
}
