#include "src/report/list.h"

#include "src/base/text.h"

static void write_line(FILE *out, const char *name, const char *kind, const char *description, const char *suffix)
{
	AUTO_FREE char *line = easprintf("%-30s %-10s %s%s", name, kind, description, suffix);
	AUTO_FREE char *escaped = text_escape(text_trim(line), ESCAPE_UNPRINTABLE);

	fprintf(out, "%s\n", escaped);
}

void list_write_event(FILE *out, const struct known_event *event)
{
	write_line(out, event->name, known_kind_name(event->kind), event->description,
	           event->counts_only ? "; only counts" : "");
}

void list_write_metric(FILE *out, const struct metric_choice *metric)
{
	AUTO_FREE char *help =
		easprintf("%s%s", metric->help ? metric->help : "", metric->help && metric->formula ? ": " : "");

	write_line(out, metric->name, "metric", help, metric->formula ? metric->formula : "");
}
